// The driver's copies and fills. Each only translates its arguments into a Transfer.
#include "cuda/copy.h"

#include "cuda/api.h"

// --- Copies

PLAIN_AND_ASYNC(CUresult, cuMemcpy, cuMemcpyAsync, copy_row(AT(ANY, to), AT(ANY, from), bytes),
                CUdeviceptr to, CUdeviceptr from, size_t bytes)
PLAIN_AND_ASYNC(CUresult, cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2,
                copy_row(AT(DEVICE, to), AT(HOST, from), bytes), CUdeviceptr to, const void *from,
                size_t bytes)
PLAIN_AND_ASYNC(CUresult, cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2,
                copy_row(AT(HOST, to), AT(DEVICE, from), bytes), void *to, CUdeviceptr from,
                size_t bytes)
PLAIN_AND_ASYNC(CUresult, cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2,
                copy_row(AT(DEVICE, to), AT(DEVICE, from), bytes), CUdeviceptr to, CUdeviceptr from,
                size_t bytes)

static Region region_of(CUmemorytype type, const void *host, CUdeviceptr device, CUarray array,
                        size_t pitch, size_t rows)
{
    if (type == CU_MEMORYTYPE_ARRAY)
        return engine->array_region(array);
    if (type == CU_MEMORYTYPE_HOST)
        return (Region){(uintptr_t)host, SIDE_HOST, pitch, rows};
    return (Region){device, type == CU_MEMORYTYPE_DEVICE ? SIDE_DEVICE : SIDE_ANY, pitch, rows};
}

// The 2D and 3D descriptions name their members alike.
#define REGION(copy, end, rows, z)                                                            \
    copy_region_at(region_of((copy)->end##MemoryType, (copy)->end##Host, (copy)->end##Device, \
                             (copy)->end##Array, (copy)->end##Pitch, rows),                   \
                   (copy)->end##XInBytes, (copy)->end##Y, z)

static Transfer described_2d(const CUDA_MEMCPY2D *copy)
{
    if (!copy)
        return (Transfer){.invalid = CUDA_ERROR_INVALID_VALUE};
    return copy_rows(REGION(copy, dst, 0, 0), REGION(copy, src, 0, 0), copy->WidthInBytes,
                     copy->Height, 1);
}

Transfer copy_described(const CUDA_MEMCPY3D *copy)
{
    if (!copy)
        return (Transfer){.invalid = CUDA_ERROR_INVALID_VALUE};
    return copy_rows(REGION(copy, dst, copy->dstHeight, copy->dstZ),
                     REGION(copy, src, copy->srcHeight, copy->srcZ), copy->WidthInBytes,
                     copy->Height, copy->Depth);
}

PLAIN_AND_ASYNC(CUresult, cuMemcpy2D_v2, cuMemcpy2DAsync_v2, described_2d(copy),
                const CUDA_MEMCPY2D *copy)
PLAIN_AND_ASYNC(CUresult, cuMemcpy3D_v2, cuMemcpy3DAsync_v2, copy_described(copy),
                const CUDA_MEMCPY3D *copy)

// --- Fills

Transfer copy_fill(CUdeviceptr to, size_t pitch, uint32_t value, uint32_t value_bytes, size_t count,
                   size_t height)
{
    return (Transfer){.to = {to, SIDE_DEVICE, pitch, 0},
                      .extent = {MIN(count, SIZE_MAX / value_bytes) * value_bytes, height, 1},
                      .pitched = height > 1,
                      .value = value,
                      .value_bytes = value_bytes};
}

#define FILLS(bits)                                                                           \
    PLAIN_AND_ASYNC(CUresult, cuMemsetD##bits##_v2, cuMemsetD##bits##Async,                   \
                    copy_fill(to, 0, value, sizeof value, count, 1), CUdeviceptr to,          \
                    uint##bits##_t value, size_t count)                                       \
    PLAIN_AND_ASYNC(CUresult, cuMemsetD2D##bits##_v2, cuMemsetD2D##bits##Async,               \
                    copy_fill(to, pitch, value, sizeof value, count, height), CUdeviceptr to, \
                    size_t pitch, uint##bits##_t value, size_t count, size_t height)

FILLS(8)
FILLS(16)
FILLS(32)
