// What each operation of a kernel did in an observed replay.
#pragma once

#include "cpu/exec/block.h"
#include "cpu/profile/fit.h"

// The values of an access's address, or of one side of a comparison.
typedef struct {
    Fitter first; // of each thread's first visit
    union {
        int64_t integer; // an address
        double number;   // a side
    } lowest, highest;
} Series;

static inline bool series_is_fixed(const Series *side)
{
    return side->lowest.number == side->highest.number;
}

typedef struct {
    uint64_t visits; // by threads
    uint64_t trues;  // those in which a comparison was true, or a branch was taken
    Series series[2];
    uint8_t relations; // of a comparison
    bool is_unsigned;
    bool repeats, is_beyond_first_block;
    uint64_t extent[AXES]; // as in Profile
    uint32_t block;        // one more than the block that `seen` is about
    LaneMask seen[MAX_WARPS];
} OpTrace;

typedef struct {
    const Launch *launch;
    const Kernel *kernel;
    OpTrace **ops; // NULL for an operation that is not observed, or that no thread reached
    bool is_complete, is_sampled; // as in Profile
    bool has_whole_block;         // some block ran to its end
    bool has_strays;              // some load or atomic was out of bounds
} Trace;

// Replays a sample of the blocks of `original`, with `block` among them.
Trace trace_launch(CpuRun *original, uint32_t block);
void trace_release(Trace *trace);

static inline const OpTrace *trace_of(const Trace *trace, const Op *op)
{
    return trace->ops[op - trace->kernel->ops];
}

static inline bool op_is_comparison(const Op *op)
{
    if (op->kind != OP_COMPUTE || op->computation->operation != PTX_setp)
        return false;
    OperandType type = op->computation->operands[0];
    return !type.is_float || type.bytes >= sizeof(float);
}

// The first input of a comparison's side.
static inline Slot comparison_input(const Op *op, int side)
{
    return op->in[side * op->inputs / 2];
}

// obstacles.c: adds to the record the comparisons that kept every thread from the stores, an
// stb_ds array.
void obstacles_describe(const Trace *trace, const Op **stores, Finding *record);
