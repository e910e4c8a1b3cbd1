// Candidates that put a barrier, a fence or a wait between two statements, or inside one.
#include "cpu/repair/proposal.h"

enum { LINES_TO_MOVE = 3 };

static bool may_signal(UNUSED const Proposal *proposal, const Instruction *instruction)
{
    return is_strong(instruction)
               ? instruction->effect != EFFECT_LOAD && !instruction->access.only_reads
               : ir_accesses_memory(instruction) && instruction->access.signals;
}

static bool may_poll(UNUSED const Proposal *proposal, const Instruction *instruction)
{
    return ir_accesses_memory(instruction) &&
           (instruction->access.observes || instruction->access.spins);
}

static bool synchronizes(const Proposal *proposal, const Instruction *instruction)
{
    return may_signal(proposal, instruction) || may_poll(proposal, instruction) ||
           (instruction->effect == EFFECT_BARRIER &&
            (ir_result(instruction) || ir_barrier_count(instruction))) ||
           OPCODE_IS(instruction->opcode, PTX_cp_async_commit_group, PTX_cp_async_mbarrier_arrive,
                     PTX_bulk_commit_group, PTX_wgmma_commit_group) ||
           (proposal->fault->is_async && is_wait(proposal, instruction));
}

// --- Splitting a statement's reads from its write

// Whether a position is in a loop with no barrier whose rounds differ between threads. Such a loop
// shares out data: its rounds are no steps, and for another size some threads would miss a barrier.
static bool is_in_uneven_loop(const Ir *ir, uint32_t position)
{
    for (uint32_t latch = position; latch < arrlen(ir->code); latch++) {
        uint32_t top = ir->code[latch].target;
        if (ir->code[latch].effect != EFFECT_BRANCH || top >= position)
            continue;
        bool is_uneven = ir->code[latch].diverges, has_barrier = false;
        for (const Instruction *inside = ir->code + top; inside < ir->code + latch; inside++) {
            is_uneven |= inside->diverges && inside->target > latch;
            has_barrier |= inside->effect == EFFECT_BARRIER || inside->effect == EFFECT_WARP_SYNC;
        }
        if (is_uneven && !has_barrier)
            return true;
    }
    return false;
}

uint32_t branch_over(const Ir *ir, uint32_t first)
{
    for (uint32_t at = first; at-- > 0;)
        if (ir->code[at].effect == EFFECT_BRANCH && ir->code[at].target > first)
            return ir->code[at].guard && !ir->code[at].leaves_loop ? at : NO_POSITION;
    return NO_POSITION;
}

// The same, from the start of a condition with &&, which has several branches to one place.
static uint32_t if_around(const Ir *ir, uint32_t first)
{
    uint32_t branch = branch_over(ir, first), outer;
    while (branch != NO_POSITION && (outer = branch_over(ir, branch)) != NO_POSITION &&
           ir->code[outer].site->line == ir->code[branch].site->line)
        branch = outer;
    return branch;
}

// Whether a store's value is read on the lines below it, as in a long statement.
static bool follows_later_line(const Ir *ir, const Line *line, uint32_t store)
{
    for (uint32_t at = store; at-- > 0;)
        if (ir_has_effect(&ir->code[at]))
            return ir->code[at].site->line > line->site->line;
    return false;
}

// With `leaves_branch`, the barrier follows the `if` whose last statement the store is.
static void propose_split(Proposal *proposal, const Line *line, CodeChange change,
                          bool leaves_branch)
{
    const Ir *ir = proposal->ir;
    Amendment *amendment = alter(proposal, line, is_faulty_store, change);
    // Between lines that all threads run, a plain barrier does the same.
    if (!amendment || line->steers_loop ||
        !(leaves_branch || has_on(proposal, line, is_faulty_load) ||
          follows_later_line(ir, line, amendment->applications->subject)))
        return;
    const Stretch *copy = line->copies;
    FOR_EACH (application, amendment->applications) {
        while (copy->last < application->subject)
            copy++;
        Stretch statement = *copy;
        if (leaves_branch) {
            statement.first = if_around(ir, copy->first);
            if (statement.first == NO_POSITION)
                return;
            amendment->change.other_line = ir->code[statement.first].site->line;
        }
        if (!ir_place_after(ir, statement, &application->where) ||
            is_in_uneven_loop(ir, application->subject))
            return;
    }
    propose(proposal, amendment);
}

static void propose_splits(Proposal *proposal, Reach reach)
{
    for (int leaves_branch = 1; leaves_branch >= 0; leaves_branch--)
        for (int twice = 0; twice < 2; twice++)
            FOR_EACH (line, proposal->proposer->outline.lines)
                propose_split(
                    proposal, line,
                    (CodeChange){CHANGE_SPLIT, reach, PLACED_AFTER, .ends_with_barrier = twice},
                    leaves_branch);
}

// --- Changes between statements

bool lies_between(const Proposal *proposal, const Gap *gap)
{
    FOR_EACH (application, gap->applications)
        if (application->where.position > proposal->first &&
            application->where.position <= proposal->last)
            return true;
    return false;
}

// Whether all that the gap's line does is a barrier or a fence like the change's, but narrower.
static bool widens(const Proposal *proposal, const Gap *gap, CodeChange change)
{
    const Stretch *statement = gap->line->copies;
    const Instruction *only = &proposal->ir->code[statement->first];
    if (gap->placement != PLACED_AFTER || statement->last != statement->first ||
        !is_written_on(gap->line, only))
        return false;
    if (change.kind == CHANGE_FENCE)
        return only->effect == EFFECT_FENCE && only->opcode->scope == SCOPE_BLOCK &&
               change.reach == REACH_GRID;
    return change.kind == CHANGE_BARRIER &&
           (only->effect == EFFECT_WARP_SYNC ||
            (only->effect == EFFECT_BARRIER && !ir_result(only) && change.reach > REACH_BLOCK));
}

Amendment *change_in_gap(Proposal *proposal, const Gap *gap, CodeChange change)
{
    change.placement = widens(proposal, gap, change) ? PLACED_AT : gap->placement;
    change.other_line = change.other_line ?: gap->other_line;
    Amendment *amendment = new_amendment(proposal, gap->line, change);
    FOR_EACH (application, gap->applications)
        arrput(amendment->applications, *application);
    return amendment;
}

// A thread must not arrive at the cluster's barrier again before it has waited there.
static bool is_inside_cluster_barrier(const Ir *ir, uint32_t position)
{
    while (position-- > 0)
        if (ir->code[position].opcode->operation == PTX_barrier_cluster)
            return opcode_has(ir->code[position].opcode, MOD_arrive);
    return false;
}

bool can_hold(const Proposal *proposal, const Gap *gap, CodeChange change)
{
    uint32_t position = gap->applications->where.position;
    if (!lies_between(proposal, gap) ||
        (change.reach == REACH_CLUSTER && is_inside_cluster_barrier(proposal->ir, position)))
        return false;
    return change.kind != CHANGE_BARRIER || change.reach == REACH_WARP ||
           gap->placement == PLACED_BEFORE_LOOP || !is_in_uneven_loop(proposal->ir, position);
}

void propose_in_gaps(Proposal *proposal, CodeChange change)
{
    uint32_t count = 0;
    for (int is_wider = 1; is_wider >= 0; is_wider--)
        FOR_EACH (gap, proposal->proposer->outline.gaps)
            if (widens(proposal, gap, change) == is_wider && can_hold(proposal, gap, change) &&
                count++ < MOST_GAPS)
                propose(proposal, change_in_gap(proposal, gap, change));
}

// No statement has a gap there if the last one is an `if`.
void propose_at_kernel_end(Proposal *proposal, CodeChange change)
{
    const Ir *ir = proposal->ir;
    Gap gap = {.placement = PLACED_KERNEL_END};
    FOR_EACH (line, proposal->proposer->outline.lines)
        gap.line = line->depth ? gap.line : line;
    for (uint32_t at = ir->start; at < arrlen(ir->code); at++)
        if (ir->code[at].opcode->operation == PTX_ret)
            arrput(gap.applications, ((Application){.where = {at, .entry = FROM_ANYWHERE}}));
    if (gap.line && gap.applications)
        propose(proposal, change_in_gap(proposal, &gap, change));
    arrfree(gap.applications);
}

void propose_copy_waits(Proposal *proposal)
{
    propose_in_gaps(proposal, (CodeChange){.kind = CHANGE_COPY_WAIT});
}

// Finds the `if` around an insertion. False unless threads take it differently, and the place is in
// its own body and in no loop there.
static bool find_if_to_split(const Ir *ir, Application *application)
{
    const Insertion *where = &application->where;
    uint32_t branch = application->first = if_around(ir, where->position);
    if (branch == NO_POSITION || ir->code[branch].target <= where->position)
        return false;
    bool diverges = false, is_in_loop = false;
    for (uint32_t at = branch; at < ir->code[branch].target; at++) {
        const Instruction *each = &ir->code[at];
        diverges |= at < where->position && each->diverges && each->target > where->position;
        is_in_loop |= at >= where->position && each->effect == EFFECT_BRANCH &&
                      each->target > branch &&
                      each->target < where->position + (where->entry != FROM_OUTSIDE);
    }
    return diverges && !is_in_loop;
}

static void propose_split_ifs(Proposal *proposal)
{
    CodeChange change = {CHANGE_BARRIER, .reach = REACH_BLOCK};
    uint32_t count = 0;
    FOR_EACH (gap, proposal->proposer->outline.gaps) {
        if (!gap->guards || !can_hold(proposal, gap, change) || widens(proposal, gap, change))
            continue;
        Amendment *amendment = change_in_gap(proposal, gap, change);
        bool can_split = true;
        FOR_EACH (application, amendment->applications)
            can_split = can_split && find_if_to_split(proposal->ir, application);
        const Instruction *branch =
            can_split ? &proposal->ir->code[amendment->applications->first] : NULL;
        if (branch && site_key(branch->site->caller) == site_key(gap->line->site->caller) &&
            branch->site->line && count++ < MOST_GAPS) {
            amendment->change.if_line = branch->site->line;
            propose(proposal, amendment);
        }
    }
}

// A warp's barrier is the smaller repair where several warps each race within themselves. If only
// one does, as in a tree of 64 leaves, a larger block may well need the block's barrier. Where one
// thread handles a flag for others, a narrow barrier can complete a wide hand-over.
void propose_barriers(Proposal *proposal)
{
    const Fault *fault = proposal->fault;
    bool is_in_each_warp = fault->reach == REACH_WARP && __builtin_popcount(fault->warps) > 1;
    const Reach reaches[] = {is_in_each_warp ? REACH_WARP : REACH_BLOCK,
                             is_in_each_warp ? REACH_BLOCK : REACH_WARP, REACH_CLUSTER, REACH_GRID};
    if (fault->is_at_exit)
        propose_at_kernel_end(proposal, (CodeChange){CHANGE_BARRIER, .reach = REACH_CLUSTER});
    for (const Reach *reach = reaches; reach < reaches + COUNT_OF(reaches); reach++) {
        if (*reach == REACH_CLUSTER && fault->reach != REACH_CLUSTER)
            continue;
        if (*reach == REACH_GRID
                ? fault->reach < REACH_GRID || !proposal->proposer->allows_grid_barriers ||
                      proposal->proposer->has_protocol
                : *reach < fault->reach && !proposal->proposer->has_flags)
            continue;
        propose_in_gaps(proposal, (CodeChange){CHANGE_BARRIER, .reach = *reach});
        if (*reach >= fault->reach)
            propose_splits(proposal, *reach);
        if (*reach == REACH_BLOCK)
            propose_split_ifs(proposal);
    }
}

// Inside a volatile update, a fence would make a hand-over of it, and leave it as easy to lose.
static bool can_hold_fence(const Proposal *proposal, const Gap *gap)
{
    return gap->placement != PLACED_LOOP_END &&
           !is_inside_update(proposal, gap->applications->where.position);
}

// A fence belongs before a flag is set, and after it is seen. Else it may serve beside the data.
void propose_fences(Proposal *proposal)
{
    CodeChange change = {CHANGE_FENCE, .reach = proposal->fault->is_shared &&
                                                        proposal->fault->reach <= REACH_BLOCK
                                                    ? REACH_BLOCK
                                                    : REACH_GRID};
    Step at_flags = NULL;
    const Gap *gaps = proposal->proposer->outline.gaps;
    FOR_EACH (gap, gaps)
        if (widens(proposal, gap, change))
            propose(proposal, change_in_gap(proposal, gap, change));
    FOR_EACH (gap, gaps) {
        bool is_before = place_is_before(gap->placement);
        if (can_hold_fence(proposal, gap) && arrlen(at_flags) < MOST_GAPS &&
            has_on(proposal, gap->line, is_before ? may_signal : may_poll)) {
            arrput(at_flags, change_in_gap(proposal, gap, change));
            propose(proposal, arrlast(at_flags));
        }
    }
    FOR_EACH (gap, gaps)
        if (at_flags && can_hold_fence(proposal, gap) && has_on(proposal, gap->line, is_faulty))
            propose(proposal, change_in_gap(proposal, gap, change));
    if (at_flags)
        add_test_and_sets(proposal, &at_flags);
    propose_together(proposal, at_flags);
}

static bool is_barrier(UNUSED const Proposal *proposal, const Instruction *instruction)
{
    return instruction->effect == EFFECT_BARRIER;
}

static void propose_move(Proposal *proposal, const Line *line, const Gap *gap)
{
    bool is_down = gap->line > line;
    if (is_down == has_on(proposal, line, is_wait) && !has_on(proposal, line, is_barrier) &&
        proposal->fault->kind != FAULT_DEADLOCK)
        return;
    if (gap->line->site->file != line->site->file || gap->line->depth != line->depth ||
        abs((int)gap->line->site->line - (int)line->site->line) > 4 * LINES_TO_MOVE ||
        (is_down ? gap->placement != PLACED_AFTER && gap->placement != PLACED_AFTER_LOOP
                 : !place_is_before(gap->placement)) ||
        arrlen(gap->applications) != arrlen(line->copies) || labs(gap->line - line) > LINES_TO_MOVE)
        return;
    Amendment *amendment =
        change_in_gap(proposal, gap, (CodeChange){CHANGE_MOVE, .other_line = line->site->line});
    for (ptrdiff_t i = 0; i < arrlen(line->copies); i++)
        if (!ir_can_move(proposal->ir, line, line->copies[i], &amendment->applications[i]))
            return;
    propose(proposal, amendment);
}

// A wait may come too late, or a signal too early. In a deadlock it may be the other way round.
void propose_moves(Proposal *proposal)
{
    const Outline *outline = &proposal->proposer->outline;
    FOR_EACH (line, outline->lines)
        if (has_on(proposal, line, synchronizes) && !has_on(proposal, line, is_faulty))
            FOR_EACH (gap, outline->gaps)
                propose_move(proposal, line, gap);
}
