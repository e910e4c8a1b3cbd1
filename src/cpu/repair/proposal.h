// The candidates for one fault, while they are being listed.
#pragma once

#include "cpu/repair/candidates.h"

typedef struct {
    Proposer *proposer;
    const Ir *ir;
    const Fault *fault;
    uint32_t first, last; // the code between the fault's instructions, and the loops around both
    Step *steps;
} Proposal;

typedef bool Test(const Proposal *proposal, const Instruction *instruction);

Amendment *new_amendment(Proposal *proposal, const Line *line, CodeChange change);
void propose(Proposal *proposal, const Amendment *amendment);
// Takes the step over. One of a single change is dropped, as that has been proposed alone.
void propose_together(Proposal *proposal, Step step);

bool has_on(const Proposal *proposal, const Line *line, Test *test);
// Whether the instruction is on the line itself or in a library, and not in a function of the
// user's.
bool is_written_on(const Line *line, const Instruction *instruction);
// A change to the instructions that are written on a line and pass a test; NULL if there are none.
Amendment *alter(Proposal *proposal, const Line *line, Test *test, CodeChange change);

Test is_faulty, is_faulty_load, is_faulty_store, is_wait;

static inline bool is_strong(const Instruction *instruction)
{
    return ir_accesses_memory(instruction) && instruction->access.strength != STRENGTH_PLAIN;
}

// alterations.c has the changes to a line's own instructions.
void propose_removed_barriers(Proposal *proposal);
void propose_wait_counts(Proposal *proposal);
void propose_wider_scopes(Proposal *proposal);
void propose_updates(Proposal *proposal);
void propose_atomic_flags(Proposal *proposal);
// Adds the changes that make each lock's test and its store one step.
void add_test_and_sets(Proposal *proposal, Step *step);

// insertions.c has those that put something between statements.
void propose_barriers(Proposal *proposal);
void propose_fences(Proposal *proposal);
void propose_copy_waits(Proposal *proposal);
void propose_moves(Proposal *proposal);
