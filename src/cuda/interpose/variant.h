// A rewritten kernel, compiled for a context and for as many registers as a launch can spare.
#pragma once

#include "cuda/interpose/context.h"

typedef struct {
    RealContext *context;
    const Rewritten *kernel;
    CUfunction original;
    const Launch *launch;
    bool is_lean;
} Variant;

bool variant_is_loaded(Variant variant);
// The function to launch; or NULL, with the reason in `obstacle`.
CUfunction variant_load(Variant variant, const char **obstacle);

uint64_t variant_attribute(CUfunction function, CUfunction_attribute attribute);
uint64_t variant_resident_blocks(const RealContext *context, CUfunction function, Dim3 block,
                                 uint64_t dynamic_shared);
