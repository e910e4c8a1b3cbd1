// The rules are those that cuda.h gives for each call, and name its parameters. Where the
// driver differs from them, they follow the driver; see tests/conformance/tensor_maps.py.
#include "runtime/tensor_map.h"

#include "runtime/call.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAP_ALIGNMENT = 64, LARGEST_BOX = 256, MOST_PIXELS = 1024, LARGEST_STEP = 8 };
enum { MOST_BOX_BYTES = 228 << 10 };

_Static_assert(sizeof(TensorMap) <= sizeof(CUtensorMap), "a CUtensorMap holds one");

#define REQUIRE(condition, ...)                               \
    if (!(condition)) {                                       \
        char reason[200];                                     \
        snprintf(reason, sizeof reason, __VA_ARGS__);         \
        return call_refuse(CUDA_ERROR_INVALID_VALUE, reason); \
    }

// The driver's order differs from PTX's in three types.
static TensorType type_of(CUtensorMapDataType type)
{
    return type == CU_TENSOR_MAP_DATA_TYPE_FLOAT64       ? TENSOR_F64
           : type == CU_TENSOR_MAP_DATA_TYPE_BFLOAT16    ? TENSOR_BF16
           : type == CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ ? TENSOR_F32_FTZ
                                                         : (TensorType)type;
}

static Status check_choices(const TensorMapRequest *request)
{
    uint32_t least_rank = request->is_im2col || request->interleave ? 3 : 1;
    TensorType type = type_of(request->type);
    REQUIRE(request->place && request->sizes && request->box && request->steps &&
                (request->strides || request->rank == 1) &&
                (!request->is_im2col || (request->lower && request->upper)),
            "one of its pointers is null")
    REQUIRE((uintptr_t)request->place % MAP_ALIGNMENT == 0, "tensorMap is not aligned to 64 bytes")
    REQUIRE(type < TENSOR_TYPE_COUNT && request->interleave <= CU_TENSOR_MAP_INTERLEAVE_32B &&
                request->swizzle <= CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B &&
                request->promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B &&
                request->fill <= CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA,
            "an argument is none of its enumeration's values")
    REQUIRE(request->rank >= least_rank && request->rank <= TENSOR_MAX_RANK,
            "tensorRank is %u, and must be from %u to 5", request->rank, least_rank)
    REQUIRE(!request->fill || (type >= TENSOR_F16 && type <= TENSOR_TF32_FTZ),
            "oobFill asks for NaN, and the elements are integers")
    return CUDA_SUCCESS;
}

static Status check_tensor(const TensorMapRequest *request)
{
    bool is_padded = type_of(request->type) >= TENSOR_U4_PADDED;
    uint32_t alignment = is_padded || request->interleave == CU_TENSOR_MAP_INTERLEAVE_32B ? 32 : 16;
    REQUIRE(request->address % alignment == 0, "globalAddress is not a multiple of %u bytes",
            alignment)
    for (uint32_t i = 0; i < request->rank; i++) {
        REQUIRE(request->sizes[i] && request->sizes[i] <= 1ULL << 32,
                "globalDim[%u] is %" PRIu64 ", and must be from 1 to 2^32", i, request->sizes[i])
        REQUIRE(request->steps[i] && request->steps[i] <= LARGEST_STEP,
                "elementStrides[%u] is %u, and must be from 1 to 8", i, request->steps[i])
    }
    for (uint32_t i = 0; i + 1 < request->rank; i++)
        REQUIRE(request->strides[i] % alignment == 0 && request->strides[i] < 1ULL << 40,
                "globalStrides[%u] is %" PRIu64 ", and must be a multiple of %u below 2^40. It "
                "counts bytes, so the rows may need padding",
                i, request->strides[i], alignment)
    uint32_t group = is_padded ? 128 : type_of(request->type) == TENSOR_U4 ? 2 : 1;
    REQUIRE(request->sizes[0] % group == 0, "globalDim[0] must be a multiple of %u for this type",
            group)
    return CUDA_SUCCESS;
}

static Status check_corners(const TensorMapRequest *request)
{
    int limit = request->rank == 3 ? 1 << 15 : request->rank == 4 ? 1 << 7 : 1 << 4;
    REQUIRE(request->box[1] && request->box[1] <= MOST_PIXELS,
            "pixelsPerColumn is %u, and must be from 1 to 1024", request->box[1])
    for (uint32_t i = 0; i + 2 < request->rank; i++) {
        int lower = request->lower[i], upper = request->upper[i];
        REQUIRE(MIN(lower, upper) >= -limit && MAX(lower, upper) < limit,
                "the corners are %d and %d, and must be from %d to %d", lower, upper, -limit,
                limit - 1)
        REQUIRE(lower < (int64_t)request->sizes[i + !request->interleave] + upper,
                "the corners enclose no pixel")
    }
    return CUDA_SUCCESS;
}

static Status check_box(const TensorMapRequest *request)
{
    const char *first = request->is_im2col ? "channelsPerPixel" : "boxDim[0]";
    TensorType type = type_of(request->type);
    uint32_t row = request->box[0] * tensor_element_bits(type) / 8,
             span = CHUNK_BYTES << MIN(request->swizzle, CU_TENSOR_MAP_SWIZZLE_128B);
    REQUIRE(request->box[0] && request->box[0] <= LARGEST_BOX,
            "%s is %u, and must be from 1 to 256", first, request->box[0])
    for (uint32_t i = 1; !request->is_im2col && i < request->rank; i++)
        REQUIRE(request->box[i] && request->box[i] <= LARGEST_BOX,
                "boxDim[%u] is %u, and must be from 1 to 256", i, request->box[i])
    REQUIRE(type < TENSOR_U4_PADDED || request->box[0] == 128, "%s must be 128 for this type",
            first)
    REQUIRE(row % CHUNK_BYTES == 0, "%s makes a row of %u bytes, which must be a multiple of 16",
            first, row)
    REQUIRE(request->interleave || !request->swizzle || row <= span,
            "%s makes a row of %u bytes, and the swizzle spans only %u", first, row, span)
    uint64_t bytes = row;
    for (uint32_t i = 1; i < (request->is_im2col ? 2 : request->rank); i++)
        bytes *= request->box[i] / (request->is_im2col ? 1 : request->steps[i]);
    REQUIRE(bytes <= MOST_BOX_BYTES, "the box has %" PRIu64 " bytes, more than shared memory",
            bytes)
    return request->is_im2col ? check_corners(request) : CUDA_SUCCESS;
}

Status tensor_map_check(const TensorMapRequest *request)
{
    return check_choices(request) ?: check_tensor(request) ?: check_box(request);
}

TensorMap tensor_map_meaning(const TensorMapRequest *request)
{
    uint8_t swizzle = MIN(request->swizzle, CU_TENSOR_MAP_SWIZZLE_128B);
    TensorMap map = {
        .address = request->address,
        .last_dimension = request->rank - 1,
        .type = type_of(request->type),
        .interleave = request->interleave,
        .swizzle = swizzle,
        .atomicity = request->swizzle - swizzle,
        .fills_nan = request->fill,
        .is_im2col = request->is_im2col,
    };
    for (uint32_t i = 0; i < request->rank; i++) {
        map.sizes[i] = MIN(request->sizes[i], UINT32_MAX); // no coordinate gets that far
        map.steps[i] = request->steps[i];
        map.box[i] = request->is_im2col && i > 1 ? 1 : request->box[i];
        if (i >= 1)
            map.strides[i - 1] = request->strides[i - 1];
        if (i >= 2 && request->is_im2col) {
            map.lower[i - 2] = (int16_t)request->lower[i - 2];
            map.upper[i - 2] = (int16_t)request->upper[i - 2];
        }
    }
    return map;
}
