// The runtime's calls on memory whose arguments differ from the driver's: pitched allocations,
// symbols, and copies that are given a direction.
#include "cuda/api.h"

#include "cuda/copy.h"
#include "cuda/runtime/registry.h"
#include "runtime/memory.h"

// --- Allocations

cudaError_t api_cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height)
{
    return (Status)api_cuMemAllocPitch_v2((CUdeviceptr *)pointer, pitch, width, height, 4);
}

cudaError_t api_cudaMalloc3D(struct cudaPitchedPtr *result, struct cudaExtent extent)
{
    size_t rows = 0;
    if (!result)
        return cudaErrorInvalidValue;
    if (__builtin_mul_overflow(extent.height, extent.depth, &rows))
        return cudaErrorMemoryAllocation;
    result->xsize = extent.width;
    result->ysize = extent.height;
    return api_cudaMallocPitch(&result->ptr, &result->pitch, extent.width, rows);
}

// CUDA 12's structure ends after these members.
cudaError_t api_cudaPointerGetAttributes(struct cudaPointerAttributes *result, const void *pointer)
{
    if (!result)
        return cudaErrorInvalidValue;
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_HOST_POINTER};
    void *members[] = {&result->type, &result->device, &result->devicePointer,
                       &result->hostPointer};
    api_cuPointerGetAttributes(COUNT_OF(attributes), attributes, members, (uintptr_t)pointer);

    const Allocation *allocation = memory_at((uintptr_t)pointer);
    if (!allocation)
        result->hostPointer = (void *)pointer;
    else if (memory_is_managed(allocation))
        result->type = cudaMemoryTypeManaged;
    return cudaSuccess;
}

// --- Copies

Transfer copy_directed(Transfer transfer, Direction direction)
{
    static const struct {
        Side from, to;
    } sides[] = {
        [cudaMemcpyHostToHost] = {SIDE_HOST, SIDE_HOST},
        [cudaMemcpyHostToDevice] = {SIDE_HOST, SIDE_DEVICE},
        [cudaMemcpyDeviceToHost] = {SIDE_DEVICE, SIDE_HOST},
        [cudaMemcpyDeviceToDevice] = {SIDE_DEVICE, SIDE_DEVICE},
        [cudaMemcpyDefault] = {SIDE_ANY, SIDE_ANY},
    };
    if (direction >= COUNT_OF(sides)) {
        transfer.invalid = cudaErrorInvalidMemcpyDirection;
        transfer.reason = "the direction is not a cudaMemcpyKind; are the arguments in order?";
        return transfer;
    }
    Side from = sides[direction].from, to = sides[direction].to;
    if ((transfer.from.side == SIDE_ARRAY && from == SIDE_HOST) ||
        (transfer.to.side == SIDE_ARRAY && to == SIDE_HOST)) {
        transfer.invalid = cudaErrorInvalidMemcpyDirection;
        transfer.reason = "the direction puts the CUDA array on the host";
    }
    transfer.from.side = transfer.from.side == SIDE_ARRAY ? SIDE_ARRAY : from;
    transfer.to.side = transfer.to.side == SIDE_ARRAY ? SIDE_ARRAY : to;
    return transfer;
}

Transfer copy_1d(const void *to, const void *from, size_t bytes, Direction direction)
{
    return copy_directed(copy_row(AT(ANY, to), AT(ANY, from), bytes), direction);
}

Transfer copy_2d(Region to, Region from, size_t width, size_t height, Direction direction)
{
    return copy_directed(copy_rows(to, from, width, height, 1), direction);
}

static Region region_at(struct cudaPitchedPtr pointer, struct cudaPos position)
{
    Region region = {(uintptr_t)pointer.ptr, SIDE_DEVICE, pointer.pitch, pointer.ysize};
    return copy_region_at(region, position.x, position.y, position.z);
}

Transfer copy_3d(const struct cudaMemcpy3DParms *copy)
{
    if (!copy)
        return (Transfer){.invalid = cudaErrorInvalidValue};
    Transfer transfer =
        copy_rows(region_at(copy->dstPtr, copy->dstPos), region_at(copy->srcPtr, copy->srcPos),
                  copy->extent.width, copy->extent.height, copy->extent.depth);
    return copy_directed(copy_with_arrays(transfer, copy), copy->kind);
}

static Transfer fill_3d(struct cudaPitchedPtr to, int value, struct cudaExtent extent)
{
    return (Transfer){.to = region_at(to, (struct cudaPos){0}),
                      .extent = {extent.width, extent.height, extent.depth},
                      .pitched = true,
                      .value = (uint8_t)value,
                      .value_bytes = 1};
}

PLAIN_AND_ASYNC(cudaError_t, cudaMemcpy, cudaMemcpyAsync, copy_1d(to, from, bytes, direction),
                void *to, const void *from, size_t bytes, Direction direction)
PLAIN_AND_ASYNC(cudaError_t, cudaMemcpy2D, cudaMemcpy2DAsync,
                copy_2d(copy_pitched(to, to_pitch), copy_pitched(from, from_pitch), width, height,
                        direction),
                void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                size_t height, Direction direction)
PLAIN_AND_ASYNC(cudaError_t, cudaMemcpy3D, cudaMemcpy3DAsync, copy_3d(copy),
                const struct cudaMemcpy3DParms *copy)
PLAIN_AND_ASYNC(cudaError_t, cudaMemset3D, cudaMemset3DAsync, fill_3d(to, value, extent),
                struct cudaPitchedPtr to, int value, struct cudaExtent extent)

// --- Symbols

cudaError_t api_cudaGetSymbolAddress(void **pointer, const void *symbol)
{
    const Allocation *variable = registry_variable(symbol);
    return variable ? ANSWER(pointer, (void *)variable->address) : cudaErrorInvalidSymbol;
}

cudaError_t api_cudaGetSymbolSize(size_t *size, const void *symbol)
{
    const Allocation *variable = registry_variable(symbol);
    return variable ? ANSWER(size, variable->size) : cudaErrorInvalidSymbol;
}

// `inward` if the symbol is the destination.
Transfer copy_symbol(const void *symbol, size_t offset, bool inward, const void *other,
                     size_t bytes, Direction direction)
{
    const Allocation *variable = registry_variable(symbol);
    const void *own = variable ? (void *)(variable->address + offset) : symbol;
    Transfer transfer = copy_1d(inward ? own : other, inward ? other : own, bytes, direction);
    if (!variable) {
        transfer.invalid = cudaErrorInvalidSymbol;
        transfer.reason = "the symbol is not a __device__ or __constant__ variable; pass the "
                          "variable itself, not its address or its name in quotes";
    } else if ((inward ? transfer.to : transfer.from).side == SIDE_HOST) {
        transfer.invalid = cudaErrorInvalidMemcpyDirection;
        transfer.reason = "the direction puts the symbol on the host";
    }
    return transfer;
}

PLAIN_AND_ASYNC(cudaError_t, cudaMemcpyToSymbol, cudaMemcpyToSymbolAsync,
                copy_symbol(symbol, offset, true, from, bytes, direction), const void *symbol,
                const void *from, size_t bytes, size_t offset, Direction direction)
PLAIN_AND_ASYNC(cudaError_t, cudaMemcpyFromSymbol, cudaMemcpyFromSymbolAsync,
                copy_symbol(symbol, offset, false, to, bytes, direction), void *to,
                const void *symbol, size_t bytes, size_t offset, Direction direction)
