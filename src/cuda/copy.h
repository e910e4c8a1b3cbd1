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

// Defines a call and its Async form. `transfer` is an expression over the given parameters.
#define PLAIN_AND_ASYNC(Result, plain, async, transfer, ...) \
    Result api_##plain(__VA_ARGS__)                          \
    {                                                        \
        return copy_now(transfer);                           \
    }                                                        \
    Result api_##async(__VA_ARGS__, CUstream stream)         \
    {                                                        \
        return copy_in_stream(transfer, stream);             \
    }

static inline Transfer copy_row(Region to, Region from, size_t bytes)
{
    return (Transfer){.to = to, .from = from, .extent = {bytes, 1, 1}};
}

static inline Transfer copy_rows(Region to, Region from, size_t width, size_t height, size_t depth)
{
    return (Transfer){.to = to, .from = from, .extent = {width, height, depth}, .pitched = true};
}

#define AT(where, pointer) ((Region){.address = (uintptr_t)(pointer), .side = SIDE_##where})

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

// --- The runtime's copies, in streams and in graphs

typedef enum cudaMemcpyKind Direction;

Transfer copy_directed(Transfer transfer, Direction direction); // sets the two sides
Transfer copy_with_arrays(Transfer transfer, const struct cudaMemcpy3DParms *copy);
Transfer copy_1d(const void *to, const void *from, size_t bytes, Direction direction);
Transfer copy_2d(Region to, Region from, size_t width, size_t height, Direction direction);
Transfer copy_3d(const struct cudaMemcpy3DParms *copy);
Transfer copy_symbol(const void *symbol, size_t offset, bool inward, const void *other,
                     size_t bytes, Direction direction);

static inline Region copy_pitched(const void *pointer, size_t pitch)
{
    return (Region){.address = (uintptr_t)pointer, .pitch = pitch};
}
