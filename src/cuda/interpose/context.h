// What the interposer keeps in each of the program's contexts. To the GPU engine, that is a device.
#pragma once

#include "cuda/interpose/interposer.h"
#include "gpu/gpu.h"

typedef struct {
    uint64_t address, bytes;
    bool is_taken;
} Shadow;

typedef struct {
    GpuDevice device; // first, so that each can be had from the other
    CUcontext handle;
    unsigned long long id;
    CUdevice ordinal;
    uint32_t target;       // 90 for sm_90
    CUstream stream;       // the interposer's own, which waits for none of the program's
    Shadow *shadows;       // stb_ds array; the next launch uses one again
    GpuMailbox *mailboxes; // likewise
    bool is_gone;
} RealContext;

// NULL if the thread has none. A record lasts for ever.
RealContext *context_current(void);
int context_attribute(const RealContext *context, CUdevice_attribute attribute);
// Frees the shadows that are not in use. False if there were none.
bool context_trim(RealContext *context);
