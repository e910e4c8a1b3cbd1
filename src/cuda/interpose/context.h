// What the interposer keeps for each of the real driver's contexts. Each is a GpuDevice.
#pragma once

#include "cuda/interpose/interposer.h"
#include "gpu/gpu.h"

// Launches take successive pieces of it, so small ones seldom wait for it to be cleared.
typedef struct {
    uint64_t address, bytes;
    uint64_t used, cleared; // the bytes between these two offsets are zero
    uint32_t users;
    bool lasts; // it has one user, and is freed after that
} Shadow;

typedef struct {
    GpuDevice device; // first, so that the two pointers convert by a cast
    CUcontext handle;
    unsigned long long id;
    CUdevice ordinal;
    uint32_t target;       // 90 for sm_90
    size_t memory;         // of its device
    size_t stack_limit;    // the program's, for each thread
    CUstream stream;       // the interposer's own, which waits for none of the program's
    Shadow *shadows;       // stb_ds array; reused by later launches
    GpuMailbox *mailboxes; // likewise
    CUevent *events;       // likewise
    CUfunction summary;    // see gpu_summary_ptx(); NULL until it is loaded
    int attributes[CU_DEVICE_ATTRIBUTE_MAX]; // those that have been asked for
    bool is_preparing; // `stream` has work that a checked kernel must wait for
    bool is_gone;
} RealContext;

// NULL if the thread has no context. The record is never freed.
RealContext *context_current(void);
size_t context_count(void);
// It goes back to `events` after use.
CUevent context_take_event(RealContext *context);
int context_attribute(const RealContext *context, CUdevice_attribute attribute);
// Waits for what the GpuDevice has begun.
Status context_finish_preparing(RealContext *context);
// Frees the shadows that are not in use. False if there were none.
bool context_trim(RealContext *context);
