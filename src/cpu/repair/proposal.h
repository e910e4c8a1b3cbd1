// The candidates for one fault, while they are being listed.
#pragma once

#include "cpu/repair/candidates.h"

typedef struct {
    Proposer *proposer;
    const Ir *ir;
    const Fault *fault;
    uint32_t first, last; // the code between the fault's instructions, and the loops around both
    uint64_t sources[2];  // the source_key() of each of those instructions
    Agent agent;          // whose groups are being looked at
    Step *steps;
} Proposal;

enum { MOST_GAPS = 40 }; // for one kind of change

typedef bool Test(const Proposal *proposal, const Instruction *instruction);

Amendment *new_amendment(Proposal *proposal, const Line *line, CodeChange change);
void propose(Proposal *proposal, const Amendment *amendment);
// Takes the step over. One of a single change is dropped, as that has been proposed alone.
void propose_together(Proposal *proposal, Step step);

bool has_on(const Proposal *proposal, const Line *line, Test *test);
// Whether the instruction is on the line itself or in a library, and not in a function of the
// user's.
bool is_written_on(const Line *line, const Instruction *instruction);
// The instructions of a line that pass a test, as the subjects of an stb_ds array.
Application *find_on(const Proposal *proposal, const Line *line, Test *test);
// A change to the instructions that are written on a line and pass a test; NULL if there are none.
Amendment *alter(Proposal *proposal, const Line *line, Test *test, CodeChange change);

bool is_in_same_function(const Line *one, const Line *other);

// Equal for an instruction's copies in all calls of the user's function that it is written in.
uint64_t source_key(const Site *site);
// An edit to a function changes all its calls, so the last three pass those copies too.
Test is_wait, is_faulty, is_like_faulty, is_faulty_load, is_faulty_store;

static inline bool is_strong(const Instruction *instruction)
{
    return ir_accesses_memory(instruction) && instruction->access.strength != STRENGTH_PLAIN;
}

// alterations.c has the changes to a line's own instructions.
void propose_removed_barriers(Proposal *proposal);
// AGENT_THREAD stands for the thread's own cp.async.
void propose_wait_counts(Proposal *proposal, Agent agent);
void propose_wider_scopes(Proposal *proposal);
void propose_updates(Proposal *proposal);
// Whether a position lies between the load and the store of one update, and no other access.
bool is_inside_update(const Proposal *proposal, uint32_t position);
// Whether the fault is between a test for a free element and the store that takes it.
bool is_on_claim(const Proposal *proposal);
void propose_atomic_flags(Proposal *proposal);
// Adds the changes that make each lock's test and its store one step.
void add_test_and_sets(Proposal *proposal, Step *step);

// insertions.c has those that put something between statements.
bool lies_between(const Proposal *proposal, const Gap *gap); // the fault's instructions
Amendment *change_in_gap(Proposal *proposal, const Gap *gap, CodeChange change);
// False for a barrier that the gap's threads would not all come to equally often.
bool can_hold(const Proposal *proposal, const Gap *gap, CodeChange change);
void propose_in_gaps(Proposal *proposal, CodeChange change);
void propose_at_kernel_end(Proposal *proposal, CodeChange change);
// The innermost branch over a statement, or NO_POSITION.
uint32_t branch_over(const Ir *ir, uint32_t first);
void propose_barriers(Proposal *proposal);
void propose_fences(Proposal *proposal);
void propose_copy_waits(Proposal *proposal);
void propose_moves(Proposal *proposal);

// counterparts.c has those that complete the kernel's own synchronization.
void propose_awaited_arrivals(Proposal *proposal);
void propose_repeated_barriers(Proposal *proposal);
void propose_repeated_waits(Proposal *proposal); // for an mbarrier
void propose_missing_waits(Proposal *proposal);
void propose_missing_signals(Proposal *proposal);

// operations.c has those for a race with a bulk copy or a warpgroup product.
void propose_for_operation(Proposal *proposal);
Test waits_for_groups; // of the proposal's agent
