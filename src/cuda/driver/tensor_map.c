// The calls that make tensor maps.
#include "runtime/tensor_map.h"

#include "cuda/api.h"
#include "runtime/model_choice.h"

static Status encode(CUtensorMap *result, const TensorMapRequest *request)
{
    if (!device_model_has_clusters(model_chosen()))
        return call_refuse(CUDA_ERROR_NOT_SUPPORTED, "tensor maps need sm_90 or later");
    union {
        CUtensorMap opaque;
        TensorMap map;
    } made = {0};
    Status status = tensor_map_encode(request, &made.map);
    if (!status)
        *result = made.opaque;
    return status;
}

CUresult api_cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                    void *address, const cuuint64_t *sizes,
                                    const cuuint64_t *strides, const cuuint32_t *box,
                                    const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                    CUtensorMapFloatOOBfill fill)
{
    return encode(map, &(TensorMapRequest){map, type, rank, (uintptr_t)address, sizes, strides, box,
                                           steps, interleave, swizzle, promotion, .fill = fill});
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
    return encode(map, &(TensorMapRequest){map, type, rank, (uintptr_t)address, sizes, strides, box,
                                           steps, interleave, swizzle, promotion, fill,
                                           .is_im2col = true, lower, upper});
}

CUresult api_cuTensorMapReplaceAddress(CUtensorMap *map, void *address)
{
    if (!map)
        return CUDA_ERROR_INVALID_VALUE;
    if ((uintptr_t)address % CHUNK_BYTES)
        return call_refuse(CUDA_ERROR_INVALID_VALUE, "globalAddress is not a multiple of 16 bytes");
    memcpy((char *)map + offsetof(TensorMap, address), &address, sizeof address);
    return CUDA_SUCCESS;
}
