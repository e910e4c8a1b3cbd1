// Nothing here has to be right: a trial decides. It only has to keep the trials few.
#include "cpu/repair/candidates.h"

enum { MOST_GAPS = 40, LOADS_BEFORE_STORE = 4, LINES_TO_MOVE = 3 };

typedef struct {
    Proposer *proposer;
    const Ir *ir;
    const Fault *fault;
    uint32_t first, last; // the code between the fault's instructions, and the loops around both
    Step *steps;
} Proposal;

typedef bool Test(const Proposal *proposal, const Instruction *instruction);

static Amendment *new_amendment(Proposal *proposal, const Line *line, CodeChange change)
{
    change.is_unrolled = line->is_unrolled;
    Amendment *amendment = NEW_WITH(Amendment, change, line->site, .applications = NULL);
    arrput(proposal->proposer->made, amendment);
    return amendment;
}

static void propose(Proposal *proposal, const Amendment *amendment)
{
    Step step = NULL;
    arrput(step, amendment);
    arrput(proposal->steps, step);
}

static void propose_together(Proposal *proposal, Step step)
{
    if (arrlen(step) > 1)
        arrput(proposal->steps, step);
    else
        arrfree(step);
}

// --- Lines

// The instructions of a line that pass a test, as the subjects of applications.
static Application *find_on(const Proposal *proposal, const Line *line, Test *test)
{
    Application *found = NULL;
    FOR_EACH (copy, line->copies)
        for (uint32_t at = copy->first; at <= copy->last; at++) {
            const Instruction *instruction = &proposal->ir->code[at];
            if (ir_has_effect(instruction) && test(proposal, instruction) &&
                line_frame(line, instruction))
                arrput(found, ((Application){.subject = at}));
        }
    return found;
}

static bool has_on(const Proposal *proposal, const Line *line, Test *test)
{
    Application *found = find_on(proposal, line, test);
    bool has_any = found;
    arrfree(found);
    return has_any;
}

// Whether the instruction is on the line itself or in a library, and not in a function of the
// user's.
static bool is_written_on(const Line *line, const Instruction *instruction)
{
    const Site *frame = instruction->site;
    while (frame && (!frame->file || source_is_library(frame->file)))
        frame = frame->caller;
    return frame == line_frame(line, instruction);
}

// A change to the instructions that are written on a line and pass a test; NULL if there are none.
static Amendment *alter(Proposal *proposal, const Line *line, Test *test, CodeChange change)
{
    Application *found = find_on(proposal, line, test);
    if (!found || !is_written_on(line, &proposal->ir->code[found->subject])) {
        arrfree(found);
        return NULL;
    }
    Amendment *amendment = new_amendment(proposal, line, change);
    amendment->applications = found;
    return amendment;
}

static bool is_faulty(const Proposal *proposal, const Instruction *instruction)
{
    return fault_is_at(proposal->fault, site_key(instruction->site));
}

static bool is_faulty_store(const Proposal *proposal, const Instruction *instruction)
{
    return instruction->opcode->operation == PTX_st && is_faulty(proposal, instruction) &&
           instruction >= proposal->ir->code + proposal->ir->start;
}

static bool is_faulty_load(const Proposal *proposal, const Instruction *instruction)
{
    return instruction->effect == EFFECT_LOAD && is_faulty(proposal, instruction);
}

static bool is_faulty_barrier(const Proposal *proposal, const Instruction *instruction)
{
    return instruction->effect == EFFECT_BARRIER && !ir_result(instruction) &&
           is_faulty(proposal, instruction);
}

static bool leaves_copies_in_flight(UNUSED const Proposal *proposal, const Instruction *instruction)
{
    return instruction->opcode->operation == PTX_cp_async_wait_group &&
           instruction->operands->integer > 0;
}

static bool is_strong(const Instruction *instruction)
{
    return ir_accesses_memory(instruction) && instruction->access.strength != STRENGTH_PLAIN;
}

static bool is_narrow_atomic(UNUSED const Proposal *proposal, const Instruction *instruction)
{
    return is_strong(instruction) && instruction->opcode->has_scope &&
           instruction->opcode->scope == SCOPE_BLOCK && instruction->access.roots != ROOT_PRIVATE;
}

static bool may_signal(UNUSED const Proposal *proposal, const Instruction *instruction)
{
    return is_strong(instruction) && instruction->effect != EFFECT_LOAD &&
           !instruction->access.only_reads;
}

static bool may_poll(UNUSED const Proposal *proposal, const Instruction *instruction)
{
    return is_strong(instruction) && instruction->access.observes;
}

static bool synchronizes(const Proposal *proposal, const Instruction *instruction)
{
    return may_signal(proposal, instruction) || may_poll(proposal, instruction) ||
           (instruction->effect == EFFECT_BARRIER &&
            (ir_result(instruction) || ir_barrier_count(instruction))) ||
           OPCODE_IS(instruction->opcode, PTX_cp_async_commit_group, PTX_cp_async_mbarrier_arrive);
}

// --- Changes within a line

static void propose_wait_counts(Proposal *proposal)
{
    FOR_EACH (line, proposal->proposer->outline.lines) {
        CodeChange change = {CHANGE_WAIT_COUNT, .count = 0};
        const Amendment *for_all = alter(proposal, line, leaves_copies_in_flight, change);
        if (!for_all)
            continue;
        const Instruction *wait = &proposal->ir->code[for_all->applications->subject];
        for (change.count = (uint32_t)MIN(wait->operands->integer, 8) - 1; change.count > 0;
             change.count--)
            propose(proposal, alter(proposal, line, leaves_copies_in_flight, change));
        propose(proposal, for_all);
    }
}

static void propose_on_each_line(Proposal *proposal, Test *test, ChangeKind kind)
{
    Step all = NULL;
    FOR_EACH (line, proposal->proposer->outline.lines) {
        const Amendment *amendment = alter(proposal, line, test, (CodeChange){.kind = kind});
        if (amendment) {
            propose(proposal, amendment);
            arrput(all, amendment);
        }
    }
    propose_together(proposal, all);
}

// The position of the load, of those that a store might update, which is `skipped` from the last.
static bool find_updated_load(const Ir *ir, Application *application, uint32_t skipped,
                              CodeChange *change)
{
    const Instruction *store = &ir->code[application->subject];
    for (uint32_t at = application->subject, tried = 0;
         at-- > 0 && tried < 4 * LOADS_BEFORE_STORE;) {
        const Instruction *earlier = &ir->code[at];
        if (earlier->effect == EFFECT_BARRIER)
            break;
        if (earlier->effect != EFFECT_LOAD || !(earlier->access.roots & store->access.roots))
            continue;
        tried++;
        CodeChange found = *change;
        if (ir_find_update(ir, at, application->subject, &found) && skipped-- == 0) {
            application->first = at;
            *change = found;
            return true;
        }
    }
    return false;
}

static void propose_updates_on(Proposal *proposal, const Line *line)
{
    for (uint32_t skipped = 0; skipped < LOADS_BEFORE_STORE; skipped++) {
        Amendment *amendment =
            alter(proposal, line, is_faulty_store, (CodeChange){.kind = CHANGE_ATOMIC});
        if (!amendment)
            return;
        FOR_EACH (application, amendment->applications)
            if (!find_updated_load(proposal->ir, application, skipped, &amendment->change))
                return;
        const Site *load = proposal->ir->code[amendment->applications->first].site;
        if (proposal->proposer->has_protocol && amendment->change.update.kind == UPDATE_OTHER)
            return;
        amendment->change.other_line = load->file == line->site->file ? load->line : 0;
        propose(proposal, amendment);
    }
}

static void propose_updates(Proposal *proposal)
{
    FOR_EACH (line, proposal->proposer->outline.lines)
        if (proposal->proposer->allows_updates)
            propose_updates_on(proposal, line);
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

// The innermost branch over a statement, or NO_POSITION.
static uint32_t branch_over(const Ir *ir, uint32_t first)
{
    for (uint32_t at = first; at-- > 0;)
        if (ir->code[at].effect == EFFECT_BRANCH && ir->code[at].target > first)
            return ir->code[at].guard && !ir->code[at].leaves_loop ? at : NO_POSITION;
    return NO_POSITION;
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
            statement.first = branch_over(ir, copy->first);
            if (statement.first == NO_POSITION)
                return;
            amendment->change.other_line = ir->code[statement.first].site->line;
            // A condition with && has several branches to one place.
            for (uint32_t outer; (outer = branch_over(ir, statement.first)) != NO_POSITION &&
                                 ir->code[outer].site->line == amendment->change.other_line;)
                statement.first = outer;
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

static bool lies_between(const Proposal *proposal, const Gap *gap)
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
            (only->effect == EFFECT_BARRIER && !ir_result(only) && change.reach == REACH_GRID));
}

static Amendment *insert(Proposal *proposal, const Gap *gap, CodeChange change)
{
    change.placement = widens(proposal, gap, change) ? PLACED_AT : gap->placement;
    change.other_line = change.other_line ?: gap->other_line;
    Amendment *amendment = new_amendment(proposal, gap->line, change);
    FOR_EACH (application, gap->applications)
        arrput(amendment->applications, *application);
    return amendment;
}

static void propose_in_gaps(Proposal *proposal, CodeChange change)
{
    uint32_t count = 0;
    for (int is_wider = 1; is_wider >= 0; is_wider--)
        FOR_EACH (gap, proposal->proposer->outline.gaps)
            if (widens(proposal, gap, change) == is_wider && lies_between(proposal, gap) &&
                (change.kind != CHANGE_BARRIER || change.reach == REACH_WARP ||
                 gap->placement == PLACED_BEFORE_LOOP ||
                 !is_in_uneven_loop(proposal->ir, gap->applications->where.position)) &&
                count++ < MOST_GAPS)
                propose(proposal, insert(proposal, gap, change));
}

// A warp's barrier is the smaller repair where several warps each race within themselves. If only
// one does, as in a tree of 64 leaves, a larger block may well need the block's barrier. Where one
// thread handles a flag for others, a narrow barrier can complete a wide hand-over.
static void propose_barriers(Proposal *proposal)
{
    const Fault *fault = proposal->fault;
    bool is_in_each_warp = fault->reach == REACH_WARP && __builtin_popcount(fault->warps) > 1;
    const Reach reaches[] = {is_in_each_warp ? REACH_WARP : REACH_BLOCK,
                             is_in_each_warp ? REACH_BLOCK : REACH_WARP, REACH_GRID};
    for (const Reach *reach = reaches; reach < reaches + COUNT_OF(reaches); reach++) {
        if (*reach == REACH_GRID
                ? fault->reach < REACH_GRID || !proposal->proposer->allows_grid_barriers ||
                      proposal->proposer->has_protocol
                : *reach < fault->reach && !proposal->proposer->has_flags)
            continue;
        propose_in_gaps(proposal, (CodeChange){CHANGE_BARRIER, .reach = *reach});
        if (*reach >= fault->reach)
            propose_splits(proposal, *reach);
    }
}

// A fence belongs before a flag is set, and after it is seen. Else it may serve beside the data.
static void propose_fences(Proposal *proposal)
{
    CodeChange change = {CHANGE_FENCE,
                         .reach = proposal->fault->is_shared ? REACH_BLOCK : REACH_GRID};
    Step at_flags = NULL;
    const Gap *gaps = proposal->proposer->outline.gaps;
    FOR_EACH (gap, gaps)
        if (widens(proposal, gap, change))
            propose(proposal, insert(proposal, gap, change));
    FOR_EACH (gap, gaps) {
        bool is_before = gap->placement == PLACED_BEFORE || gap->placement == PLACED_BEFORE_LOOP;
        if (gap->placement != PLACED_LOOP_END && arrlen(at_flags) < MOST_GAPS &&
            has_on(proposal, gap->line, is_before ? may_signal : may_poll)) {
            arrput(at_flags, insert(proposal, gap, change));
            propose(proposal, arrlast(at_flags));
        }
    }
    FOR_EACH (gap, gaps)
        if (at_flags && gap->placement != PLACED_LOOP_END && has_on(proposal, gap->line, is_faulty))
            propose(proposal, insert(proposal, gap, change));
    propose_together(proposal, at_flags);
}

static bool waits(UNUSED const Proposal *proposal, const Instruction *instruction)
{
    return (ir_accesses_memory(instruction) && instruction->access.waits &&
            !instruction->access.retries) ||
           (ir_accesses_memory(instruction) && instruction->access.acquires &&
            !instruction->access.releases) ||
           instruction->opcode->operation == PTX_cp_async_wait_group;
}

static bool is_barrier(UNUSED const Proposal *proposal, const Instruction *instruction)
{
    return instruction->effect == EFFECT_BARRIER;
}

static void propose_move(Proposal *proposal, const Line *line, const Gap *gap)
{
    bool is_down = gap->line > line;
    if (is_down == has_on(proposal, line, waits) && !has_on(proposal, line, is_barrier))
        return;
    if (gap->line->site->file != line->site->file || gap->line->depth != line->depth ||
        abs((int)gap->line->site->line - (int)line->site->line) > 4 * LINES_TO_MOVE ||
        (is_down ? gap->placement != PLACED_AFTER && gap->placement != PLACED_AFTER_LOOP
                 : gap->placement != PLACED_BEFORE && gap->placement != PLACED_BEFORE_LOOP) ||
        arrlen(gap->applications) != arrlen(line->copies) || labs(gap->line - line) > LINES_TO_MOVE)
        return;
    Amendment *amendment =
        insert(proposal, gap, (CodeChange){CHANGE_MOVE, .other_line = line->site->line});
    for (ptrdiff_t i = 0; i < arrlen(line->copies); i++)
        if (!ir_can_move(proposal->ir, line, line->copies[i], &amendment->applications[i]))
            return;
    propose(proposal, amendment);
}

// A wait may come too late, or a signal too early.
static void propose_moves(Proposal *proposal)
{
    const Outline *outline = &proposal->proposer->outline;
    FOR_EACH (line, outline->lines)
        if (has_on(proposal, line, synchronizes) && !has_on(proposal, line, is_faulty))
            FOR_EACH (gap, outline->gaps)
                propose_move(proposal, line, gap);
}

// --- All for one fault

static void find_extent(Proposal *proposal)
{
    const Ir *ir = proposal->ir;
    proposal->first = UINT32_MAX;
    for (uint32_t at = 0; at < arrlen(ir->code); at++)
        if (ir_has_effect(&ir->code[at]) && is_faulty(proposal, &ir->code[at])) {
            proposal->first = MIN(proposal->first, at);
            proposal->last = at;
        }
    // A callee runs wherever it is called, and a hand-over through a flag may be broken anywhere.
    if (proposal->first < ir->start || proposal->proposer->has_flags) {
        proposal->first = 0;
        proposal->last = (uint32_t)arrlen(ir->code);
    }
    for (uint32_t at = proposal->last; at < arrlen(ir->code); at++)
        if (ir->code[at].effect == EFFECT_BRANCH && ir->code[at].target <= proposal->first) {
            proposal->first = ir->code[at].target - (ir->code[at].target > 0);
            proposal->last = at;
        }
}

Step *candidates_for(Proposer *proposer, const Fault *fault)
{
    Proposal proposal = {proposer, proposer->outline.ir, fault, .steps = NULL};
    find_extent(&proposal);
    if (fault->kind >= FAULT_ABSENCE) {
        propose_on_each_line(&proposal, is_faulty_barrier, CHANGE_NO_BARRIER);
        return proposal.steps;
    }
    propose_wait_counts(&proposal);
    if (fault->kind == FAULT_IN_FLIGHT) {
        propose_moves(&proposal);
        propose_in_gaps(&proposal, (CodeChange){.kind = CHANGE_COPY_WAIT});
    }
    if (fault->reach == REACH_GRID)
        propose_on_each_line(&proposal, is_narrow_atomic, CHANGE_WIDER_SCOPE);
    // An update that a lock or a flag is meant to guard is no case for an atomic.
    if (!proposer->has_waits)
        propose_updates(&proposal);
    if (fault->kind != FAULT_UNFENCED)
        propose_barriers(&proposal);
    if (fault->kind != FAULT_IN_FLIGHT) {
        propose_fences(&proposal);
        propose_moves(&proposal);
    }
    if (proposer->has_waits)
        propose_updates(&proposal);
    return proposal.steps;
}

static bool releases(UNUSED const Proposal *proposal, const Instruction *instruction)
{
    return (is_strong(instruction) || instruction->effect == EFFECT_FENCE) &&
           instruction->access.releases && instruction->access.roots != ROOT_PRIVATE;
}

Proposer proposer_for(const Ir *ir, const Kernel *kernel)
{
    Proposer proposer = {outline_of(ir), kernel->observes, kernel->polls, .allows_updates = true};
    const Proposal proposal = {&proposer, ir, .steps = NULL};
    // A call that both signals and waits is a barrier.
    FOR_EACH (line, proposer.outline.lines)
        proposer.has_protocol |=
            !line->depth && has_on(&proposal, line, releases) && !has_on(&proposal, line, waits);
    return proposer;
}

void proposer_release(Proposer *proposer)
{
    FOR_EACH (amendment, proposer->made) {
        arrfree((*amendment)->applications);
        free(*amendment);
    }
    arrfree(proposer->made);
    outline_free(&proposer->outline);
}
