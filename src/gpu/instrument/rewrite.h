// A kernel rewritten to check itself: ordinary PTX, in a module of its own.
#pragma once

#include "gpu/analysis/analysis.h"
#include "gpu/device/clocks.h"

#define CHECKED_KERNEL_NAME "checked_kernel"

typedef struct {
    uint32_t device;      // the GPU's target; a fat binary may hold PTX only for a newer GPU
    uint64_t stack_limit; // the program's, for each thread
    bool is_tiled;
    bool trusts_schedule; // see analyze()
} RewriteOptions;

typedef struct {
    Ir *ir;
    RewriteOptions options;
    Analysis analysis;
    const Step **sites;        // stb_ds array: those that a report can name
    const PtxVariable **roots; // stb_ds array: variables that have a region, after the arguments'
    uint32_t target;           // as in sm_80
    uint32_t argument_roots;
    uint32_t static_shared_words;
    bool has_cells_in_shared; // the shadow of shared memory is itself in shared memory
    bool inlines_only_bounds; // of its accesses to global memory
    bool may_be_lean, is_scheduled_by_compiler;
    const char *obstacle; // why it cannot be checked, or NULL
} Rewritten;

// Rewrites on first use. The program's variables must have their addresses by then.
const Rewritten *rewrite(const PtxProgram *program, const PtxFunction *kernel,
                         RewriteOptions options);

// The text, to be freed. A lean one serves only launches for which gpu_is_lean().
char *rewritten_ptx(const Rewritten *kernel, bool is_lean);

static inline uint32_t rewritten_roots(const Rewritten *kernel)
{
    return kernel->argument_roots + (uint32_t)arrlen(kernel->roots);
}

// The rewritten kernel takes the original's arguments, and then this many more bytes.
static inline size_t rewritten_own_bytes(const Rewritten *kernel)
{
    return sizeof(GpuContext) + rewritten_roots(kernel) * sizeof(GpuRegion);
}

static inline size_t rewritten_argument_bytes(const Rewritten *kernel)
{
    return ROUND_UP(kernel->ir->kernel->parameter_bytes, _Alignof(GpuContext)) +
           rewritten_own_bytes(kernel);
}
