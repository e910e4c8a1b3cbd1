// The state that the trace*.c passes share, and slices: the variables that some operands depend on.
#pragma once

#include "cpu/analysis/graph.h"

typedef struct {
    Decoder *decoder;
    Op *ops;
    uint32_t op_count;
    uint32_t variables; // registers, then the stack, then the mailbox as one
    uint32_t **setters; // for each variable, an stb_ds array of operations
    bool *in_loop;
    bool *is_chosen;   // of a branch, by a pass, for chosen_conditions
    const Op **guards; // the innermost conditional branch that jumps over each operation, or NULL
} Tracer;

#define NO_VARIABLE UINT32_MAX

uint32_t variable_of(const Tracer *tracer, Slot slot);

static inline uint32_t position_of(const Graph *graph, uint32_t label)
{
    return graph->blocks[graph->label_block[label]].start;
}

// The branch that ends the innermost loop around an operation; NULL if there is none.
const Op *loop_around(const Tracer *tracer, const Graph *graph, uint32_t position);

// The first input of an operation that a slice starts from, or follows; it takes all after that.
typedef int InputChoice(const Tracer *tracer, const Op *op);

#define CHOICE(name, first)                             \
    static int name(const Tracer *tracer, const Op *op) \
    {                                                   \
        (void)tracer;                                   \
        return first;                                   \
    }

InputChoice copies, computations, chosen_conditions;

// A flag for each variable. To free().
bool *slice_from(const Tracer *tracer, InputChoice *starts, InputChoice *follows);
// A variable that a loop sets in several places also depends on the branches that choose among
// those, as the result of `a && b` does in an unoptimised build.
bool *slice_through_choices(const Tracer *tracer, InputChoice *starts);
// Whether an operation sets any variable of a slice.
bool feeds(const Tracer *tracer, const bool *slice, const Op *op);

// --- trace_counters.c

// Whether the loop around a load ends by comparing its value with the loop's own counter.
bool bounds_counter(const Tracer *tracer, const Graph *graph, const Op *load);

// --- trace_flags.c

// Says which accesses wait, signal or only accumulate. It needs their roots, and the loops' exits.
void trace_flags(Tracer *tracer, const Graph *graph);

// --- trace_touches.c

// Says what each access means to other launches and to the host.
void trace_touches(const Tracer *tracer, const Graph *graph);

// --- shared_layout.c

void trace_shared_alignments(const Tracer *tracer);
