// The making of tensor maps, with CUDA's checks on the arguments.
#pragma once

#include "model/tensor_map.h"
#include "runtime/status.h"

// The arguments of cuTensorMapEncodeTiled, or with corners those of cuTensorMapEncodeIm2col.
typedef struct {
    const CUtensorMap *place;
    CUtensorMapDataType type;
    uint32_t rank;
    uint64_t address;
    const cuuint64_t *sizes, *strides;
    const cuuint32_t *box, *steps; // for im2col, the box is the channels and the pixels
    CUtensorMapInterleave interleave;
    CUtensorMapSwizzle swizzle;
    CUtensorMapL2promotion promotion;
    CUtensorMapFloatOOBfill fill;
    bool is_im2col;
    const int *lower, *upper;
} TensorMapRequest;

// Reports why CUDA refuses the call, if it does.
Status tensor_map_check(const TensorMapRequest *request);
TensorMap tensor_map_meaning(const TensorMapRequest *request);
