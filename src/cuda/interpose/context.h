// What the interposer keeps for each of the real driver's contexts. Each is a GpuDevice.
#pragma once

#include "cuda/interpose/interposer.h"
#include "gpu/gpu.h"

typedef struct {
    uint64_t address, bytes;
    bool is_taken;
} Shadow;

typedef struct {
    GpuDevice device; // first, so that the two pointers convert by a cast
    CUcontext handle;
    unsigned long long id;
    CUdevice ordinal;
    uint32_t target;       // 90 for sm_90
    size_t stack_limit;    // the program's, for each thread
    CUstream stream;       // the interposer's own, which waits for none of the program's
    Shadow *shadows;       // stb_ds array; reused by later launches
    GpuMailbox *mailboxes; // likewise
    bool is_gone;
} RealContext;

// NULL if the thread has no context. The record is never freed.
RealContext *context_current(void);
int context_attribute(const RealContext *context, CUdevice_attribute attribute);
// Frees the shadows that are not in use. False if there were none.
bool context_trim(RealContext *context);
