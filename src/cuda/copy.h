// What the driver's and the runtime's copies and fills have in common.
#pragma once

#include "runtime/engine.h"

static inline Status copy_now(Transfer transfer)
{
    return engine->transfer(transfer, NULL);
}

static inline Status copy_in_stream(Transfer transfer, CUstream stream)
{
    transfer.asynchronous = true;
    return engine->transfer(transfer, stream);
}

// Defines both forms of a call that takes the given parameters and makes `transfer` of them.
#define PLAIN_AND_ASYNC(Result, plain, async, transfer, ...) \
    Result api_##plain(__VA_ARGS__)                          \
    {                                                        \
        return copy_now(transfer);                           \
    }                                                        \
    Result api_##async(__VA_ARGS__, CUstream stream)         \
    {                                                        \
        return copy_in_stream(transfer, stream);             \
    }

static inline Transfer copy_of_bytes(uint64_t to, Side to_side, uint64_t from, Side from_side,
                                     size_t bytes)
{
    return (Transfer){
        .to = {to, to_side, 0, 0}, .from = {from, from_side, 0, 0}, .extent = {bytes, 1, 1}};
}

Transfer copy_described(const CUDA_MEMCPY3D *copy);
Transfer copy_fill(CUdeviceptr to, size_t pitch, uint32_t value, uint32_t value_bytes, size_t count,
                   size_t height);

// Moves a region's start to a byte of a row of a slice.
static inline Region copy_region_at(Region region, size_t x, size_t y, size_t z)
{
    if (region.side == SIDE_ARRAY && (x >= region.pitch || y >= region.rows))
        region.rows = 0; // so that nothing fits
    else
        region.address += (z * region.rows + y) * region.pitch + x;
    return region;
}

// For the runtime's copies. The first sets the sides, and the second puts in any CUDA arrays.
Transfer copy_directed(Transfer transfer, enum cudaMemcpyKind direction);
Transfer copy_with_arrays(Transfer transfer, const struct cudaMemcpy3DParms *copy);
