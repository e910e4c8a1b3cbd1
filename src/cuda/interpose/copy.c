// Copies are checked before the driver sees them.

#include "cuda/interpose/interposer.h"
#include "cuda/libraries/binding.h"
#include "runtime/hazards/guard.h"

// A CUDA array is not tracked on a GPU, so it is treated like pageable memory.
Region interposer_array_region(CUarray array)
{
    return (Region){(uintptr_t)array, SIDE_HOST, DEVICE_MAX_PITCH, UINT16_MAX};
}

static _Thread_local CUstream copy_stream;

static Status perform(const Transfer *transfer)
{
    if (!transfer->is_shortened)
        return forward();
    // A CUDA array has no address, so nothing is copied then.
    if (!transfer->extent.width ||
        !(allocation_at(transfer->to.address) || allocation_at(transfer->from.address)))
        return CUDA_SUCCESS;
    return UNLOCKED(REAL(cuMemcpyAsync)(transfer->to.address, transfer->from.address,
                                        transfer->extent.width, copy_stream)
                        ?: REAL(cuStreamSynchronize)(copy_stream));
}

// Managed pages stay unprotected until the device is done with them.
static Status perform_and_wait(const Transfer *transfer)
{
    guard_suspend();
    Status status = perform(transfer) ?: UNLOCKED(REAL(cuStreamSynchronize)(copy_stream));
    guard_resume();
    return status;
}

static bool is_guarded_managed(const Allocation *allocation)
{
    return allocation && !allocation->freed && allocation->kind == MEMORY_MANAGED &&
           !allocation->is_unguardable;
}

Status interposer_transfer(Transfer transfer, CUstream stream)
{
    if (!call_current.context || transfer.invalid || binding_is_in_library() ||
        interposer_is_capturing(stream))
        return forward();
    interposer_finish_host_functions(stream);
    const Allocation *to = interposer_memory_at(transfer.to.address),
                     *from = interposer_memory_at(transfer.from.address);
    copy_stream = interposer_real_stream(stream);
    transfer.stream = interposer_stream(stream);
    transfer.perform =
        is_guarded_managed(to) || is_guarded_managed(from) ? perform_and_wait : perform;
    return transfer_submit(&transfer);
}
