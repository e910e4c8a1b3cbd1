// A library's call is checked from its description, and then made by the real library. The kernels
// and copies that the library issues for it pass straight through.

#include "cuda/interpose/ending.h"
#include "cuda/libraries/binding.h"
#include "runtime/hazards/guard.h"
#include "runtime/tensors/operator.h"

// The start-up code of every program and library calls this, if it exists, before its constructors.
__attribute__((visibility("default"))) void __gmon_start__(void);

void __gmon_start__(void)
{
    binding_bind_new_libraries();
}

static _Thread_local struct {
    bool (*perform)(void);
    CUstream stream;
} current;

// Managed pages stay unprotected until the device is done with them.
static bool perform_and_wait(void)
{
    guard_suspend();
    bool has_succeeded = current.perform();
    UNLOCKED(REAL(cuStreamSynchronize)(current.stream));
    guard_resume();
    return has_succeeded;
}

Status interposer_routine(Routine *routine, CUstream stream, bool (*perform)(void))
{
    ending_catch_up();
    call_current.is_in_driver = true;
    call_current.context = context_current();
    // What an operator of PyTorch reads and writes is known, and its temporaries are not.
    if (!call_current.context || device_current()->fault || operator_is_running() ||
        interposer_is_capturing(stream)) {
        perform();
        return CUDA_SUCCESS;
    }
    interposer_finish_host_functions(stream);
    if (routine_needs_device_values(routine))
        interposer_wait_for_stream(stream);
    current = (typeof(current)){perform, interposer_real_stream(stream)};
    return routine_submit(routine, interposer_stream(stream),
                          guard_stops_device() ? perform_and_wait : perform);
}
