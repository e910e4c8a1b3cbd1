// One run of a small kernel, as the steps of all its threads in the order that they happened.
#pragma once

#include "model/race/order.h"

enum {
    TRACE_RESIDENT = 3, // blocks at a time: block 3 takes the place of block 0
    TRACE_BLOCKS = TRACE_RESIDENT + 1,
    TRACE_WARPS = 3,
    TRACE_BYTES = WARP_SIZE * 16, // of global memory, and of each block's shared memory
    TRACE_STEPS = 96,
    TRACE_ACCESSES = 512, // counted by lane
};

typedef enum {
    STEP_LOAD,
    STEP_STORE,
    STEP_UPDATE, // an atomic read-modify-write
    STEP_FENCE,
    STEP_SYNC_WARP,
    STEP_BARRIER,
    STEP_ARRIVE, // at the block's counted barrier
    STEP_OPEN,   // that barrier, for the warps that wait at it
    STEP_START,  // of a block
} StepKind;

typedef struct {
    StepKind kind;
    uint32_t block, warp;
    LaneMask lanes;
    uint32_t waiting_warps; // of STEP_OPEN, as a mask
    ClockScope scope;       // of an atomic or a fence
    bool acquires, releases;
    bool is_shared, is_atomic, uses_value;
    uint32_t offset, stride, size; // lane i is at offset + i * stride
} Step;

typedef struct {
    uint32_t warp_count, length;
    Step steps[TRACE_STEPS];
} Trace;

static inline bool step_is_access(const Step *step)
{
    return step->kind <= STEP_UPDATE;
}

static inline uint32_t step_offset(const Step *step, uint32_t lane)
{
    return step->offset + lane * step->stride;
}

void trace_print(const Trace *trace);
