// The calls that make tensor maps.
#include "cuda/api.h"
#include "runtime/engine.h"

CUresult api_cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                    void *address, const cuuint64_t *sizes,
                                    const cuuint64_t *strides, const cuuint32_t *box,
                                    const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                    CUtensorMapFloatOOBfill fill)
{
    return engine->encode_map(map, &(TensorMapRequest){map, type, rank, (uintptr_t)address, sizes,
                                                       strides, box, steps, interleave, swizzle,
                                                       promotion, .fill = fill});
}

CUresult api_cuTensorMapEncodeIm2col(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                     void *address, const cuuint64_t *sizes,
                                     const cuuint64_t *strides, const int *lower, const int *upper,
                                     cuuint32_t channels, cuuint32_t pixels,
                                     const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                     CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                     CUtensorMapFloatOOBfill fill)
{
    const cuuint32_t box[] = {channels, pixels};
    return engine->encode_map(map, &(TensorMapRequest){map, type, rank, (uintptr_t)address, sizes,
                                                       strides, box, steps, interleave, swizzle,
                                                       promotion, fill, .is_im2col = true, lower,
                                                       upper});
}

CUresult api_cuTensorMapReplaceAddress(CUtensorMap *map, void *address)
{
    if (!map)
        return CUDA_ERROR_INVALID_VALUE;
    if ((uintptr_t)address % CHUNK_BYTES)
        return call_refuse(CUDA_ERROR_INVALID_VALUE, "globalAddress is not a multiple of 16 bytes");
    return engine->move_map(map, (uintptr_t)address);
}
