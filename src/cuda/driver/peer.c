// The calls on two devices: access to each other's memory, and copies between them. Every device
// can be given access to every other.
#include "runtime/peer.h"

#include "cuda/api.h"
#include "cuda/copy.h"
#include "cuda/handle.h"

// --- Access

CUresult api_cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
    return api_check_device(device) ?: api_check_device(peer) ?: ANSWER(can, device != peer);
}

CUresult api_cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice from,
                                     CUdevice to)
{
    if (api_check_device(from) || api_check_device(to) || from == to)
        return CUDA_ERROR_INVALID_DEVICE;
    switch (attribute) {
    case CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED:
    case CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED:
    case CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED:
        return ANSWER(value, 1);
    case CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK:
    case CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED:
        return ANSWER(value, 0);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

static Status set_access(Device *owner, bool has_access)
{
    const Device *device = device_current();
    if (has_access == ((owner->peers & device_bit(device)) != 0))
        return has_access ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED
                          : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    peer_set_access(device, owner, has_access);
    return CUDA_SUCCESS;
}

static Status check_peer(CUcontext peer)
{
    bool is_other = handle_get(HANDLE_CONTEXT, peer) && peer != call_current.context;
    return is_other ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult api_cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    Status status = flags ? CUDA_ERROR_INVALID_VALUE : check_peer(peer);
    if (status)
        return status;
    return peer->device == device_current() ? CUDA_ERROR_PEER_ACCESS_UNSUPPORTED
                                            : set_access(peer->device, true);
}

CUresult api_cuCtxDisablePeerAccess(CUcontext peer)
{
    return check_peer(peer) ?: set_access(peer->device, false);
}

cudaError_t api_cudaDeviceEnablePeerAccess(int peer, unsigned flags)
{
    if (api_check_device(peer) || peer == device_current()->ordinal)
        return cudaErrorInvalidDevice;
    return flags ? cudaErrorInvalidValue : set_access(device_at(peer), true);
}

cudaError_t api_cudaDeviceDisablePeerAccess(int peer)
{
    return api_check_device(peer) ?: set_access(device_at(peer), false);
}

// --- Copies. Addresses are unified, so the pointers decide, and the devices need only exist.

static Transfer between_devices(Transfer transfer, int to, int from)
{
    transfer.invalid = transfer.invalid ?: api_check_device(to) ?: api_check_device(from);
    return transfer;
}

static Transfer between_contexts(Transfer transfer, CUcontext to, CUcontext from)
{
    if (!handle_get(HANDLE_CONTEXT, to) || !handle_get(HANDLE_CONTEXT, from))
        transfer.invalid = CUDA_ERROR_INVALID_CONTEXT;
    return transfer;
}

// CUDA_MEMCPY3D has a reserved pointer in place of each context.
static Transfer described_by_driver(const CUDA_MEMCPY3D_PEER *copy)
{
    _Static_assert(sizeof(CUDA_MEMCPY3D) == sizeof *copy, "the two are laid out alike");
    if (!copy)
        return copy_described(NULL);
    CUDA_MEMCPY3D plain;
    memcpy(&plain, copy, sizeof plain);
    Transfer transfer = copy_described(&plain);
    return between_contexts(transfer, copy->dstContext ?: (CUcontext)call_current.context,
                            copy->srcContext ?: (CUcontext)call_current.context);
}

static Transfer described_by_runtime(const struct cudaMemcpy3DPeerParms *copy)
{
    if (!copy)
        return copy_3d(NULL);
    struct cudaMemcpy3DParms plain = {
        copy->srcArray, copy->srcPos, copy->srcPtr, copy->dstArray,
        copy->dstPos,   copy->dstPtr, copy->extent, cudaMemcpyDeviceToDevice};
    return between_devices(copy_3d(&plain), copy->dstDevice, copy->srcDevice);
}

PLAIN_AND_ASYNC(CUresult, cuMemcpyPeer, cuMemcpyPeerAsync,
                between_contexts(copy_row(AT(DEVICE, to), AT(DEVICE, from), bytes), to_context,
                                 from_context),
                CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                size_t bytes)
PLAIN_AND_ASYNC(CUresult, cuMemcpy3DPeer, cuMemcpy3DPeerAsync, described_by_driver(copy),
                const CUDA_MEMCPY3D_PEER *copy)
PLAIN_AND_ASYNC(cudaError_t, cudaMemcpyPeer, cudaMemcpyPeerAsync,
                between_devices(copy_1d(to, from, bytes, cudaMemcpyDeviceToDevice), to_device,
                                from_device),
                void *to, int to_device, const void *from, int from_device, size_t bytes)
PLAIN_AND_ASYNC(cudaError_t, cudaMemcpy3DPeer, cudaMemcpy3DPeerAsync, described_by_runtime(copy),
                const struct cudaMemcpy3DPeerParms *copy)
