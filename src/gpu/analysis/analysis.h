// Which checks each instruction gets on a GPU. The IR says what the instructions mean.
#pragma once

#include "ir/ir.h"

typedef enum {
    STEP_OTHER,
    STEP_ACCESS,
    STEP_BARRIER,
    STEP_COUNTED_BARRIER,
    STEP_WARP_SYNC,
    STEP_BRANCH, // that an uninitialized value may decide
    STEP_CALL,   // of a callee
    STEP_ABORT,
    STEP_SUBSCRIPT,
    STEP_AWAIT_LAUNCH, // griddepcontrol.wait
    STEP_CLOCKED,      // any other that matters to a clocked kernel
} StepKind;

enum { MOST_SOURCES = 4 }; // each takes a register until its value is used

// The positions of loads that a value comes from.
typedef struct {
    uint32_t count, loads[MOST_SOURCES];
} Sources;

// An instruction, with its checks.
typedef struct Step {
    StepKind kind;
    const Instruction *instruction;
    bool releases;
    bool is_for_all;  // it releases the whole block's accesses, as a library may without a barrier
    bool acquires;    // it reads a flag
    bool is_compared; // a barrier that the threads of a block might not all reach
    bool repeats;     // it is checked for races, or compared, only in a sample of the blocks
    bool is_among_bit_tests;
    Sources sources; // of its stored value or its condition

    // Of an access:
    MemoryAccess access;
    PtxSpace space; // as far as its provenance tells; constant memory counts as global
    Provenance provenance;
    bool reads, writes;
    bool is_judged; // it gets the race check
    bool updates;   // the second half of a volatile update, or an atomic that uses the old value
    bool may_poison;
    // A load whose value only one side of a branch uses is race-checked at that branch.
    // The load's `judged_at` is the branch, and the branch's `judges` is the load.
    struct Step *judged_at, *judges;
    bool is_used_if_taken;
    bool meets_narrower; // it spans several words, which narrower accesses may also touch
    bool avoids_flags;   // a load from an array in which the kernel reads no flag
    uint32_t batch;      // the number of steps from here whose bounds can be checked together
    bool is_summed;      // a load whose value goes straight into arithmetic

    // Of an asynchronous operation's operand:
    Agent agent;
    bool is_tensor;
    int64_t map_offset; // where its tensor map lies among the arguments, or -1
} Step;

typedef struct {
    Step *steps; // one for each instruction
    uint32_t count;
    Roots read, written; // by its checked accesses to global memory
    bool has_unseen_writes, has_barriers, has_releases, has_strong_accesses, polls, allocates;
    bool may_abort;         // by an assertion, a trap or a call
    bool polls_in_loop;     // so its blocks may wait for each other
    bool sets_conditions;   // of a graph
    bool is_tiled;          // as in GpuContext
    bool judges_shared;     // some access to shared memory could race
    bool judges_each_block; // and one of those does not repeat
    Roots sole_roots;       // the arguments that some access to global memory surely derives from
    bool has_unrooted;      // some other such access derives from no single argument or variable
    uint32_t tolerates;     // as in GpuContext
    bool may_overlap;       // its module has kernels for launches that start early
    bool is_clocked;        // see device/clocks.h; the next three are set only then
    bool has_operations, has_arrivals,
        builds_maps;      // asynchronous ones; bar.arrive; tensormap.replace
    const char *obstacle; // why the kernel cannot be checked, or NULL
} Analysis;

// With `trusts_schedule` it is not clocked; see is_scheduled_by_compiler().
Analysis analyze(const Ir *ir, bool is_tiled, bool trusts_schedule);
// False if two accesses surely go to different arrays.
bool steps_share_an_array(const Step *a, const Step *b);

static inline bool step_may_reach(const Step *step, PtxSpace space)
{
    return step->kind == STEP_ACCESS && (step->space == space || step->space == PTX_SPACE_GENERIC);
}

static inline bool is_condition_setter(const PtxFunction *external)
{
    return strcmp(external->name, "cudaGraphSetConditional") == 0;
}

// The argument word that an access is known to derive from, or -1.
static inline int analysis_root(const Step *step)
{
    return sole_argument(step->access.roots);
}

// The .global or .const variable that an access is known to derive from, or NULL.
static inline const PtxVariable *analysis_variable(const Step *step)
{
    return step->access.roots == ROOT_VARIABLE ? provenance_variable(step->provenance) : NULL;
}

// --- basic_blocks.c

// Finds the stores and branches whose value is computed from a load, with no branch target between.
void analyze_poison(Analysis *analysis, const Ir *ir);
// Groups loads of shared memory that cannot race.
void analyze_batches(Analysis *analysis, const Ir *ir);

// --- bit_tests.c

void analyze_bit_tests(Analysis *analysis, const Ir *ir);

// --- clocked.c

bool needs_clocks(const Ir *ir);
// Whether its only asynchronous operations are `cp.async` and `wgmma`, in a tiled kernel. A script
// cannot arrange those, so launches that differ only in their arrays and grids wait alike.
bool is_scheduled_by_compiler(const Analysis *analysis, const Ir *ir);
bool is_beyond_clocks(const Ir *ir, const Instruction *instruction);
void analyze_clocked(Analysis *analysis, const Ir *ir, Step *step);
bool may_overlap_launches(const PtxModule *module);

// --- repeats.c

void analyze_repeats(Analysis *analysis, const Ir *ir);

// --- dropped_loads.c

// Defers the race check of each load whose value only one side of the next branch uses.
void analyze_dropped_loads(Analysis *analysis);
