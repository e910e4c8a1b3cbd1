// Candidates for a race with a bulk copy or a warpgroup product. No barrier waits for such an
// operation, so barriers are tried only where they pass on what a wait has found out.
#include "cpu/repair/proposal.h"
#include "ir/async.h"

bool waits_for_groups(const Proposal *proposal, const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;
    if (proposal->agent == AGENT_THREAD)
        return opcode->operation == PTX_cp_async_wait_group;
    if (proposal->agent == AGENT_PRODUCT)
        return opcode->operation == PTX_wgmma_wait_group;
    return opcode->operation == PTX_bulk_wait_group &&
           (proposal->agent == AGENT_GROUP_READ || !opcode_has(opcode, MOD_read));
}

static bool starts_operation(const Proposal *proposal, const Instruction *instruction)
{
    return is_faulty(proposal, instruction) &&
           (proposal->agent == AGENT_PRODUCT ? ir_is_warpgroup_product(instruction)
                                             : ir_is_bulk_copy(instruction));
}

// Whether the threads that start the operation come to the gap: it is in no `if` but theirs.
static bool is_on_issuers_path(const Proposal *proposal, const Gap *gap)
{
    const Ir *ir = proposal->ir;
    const Insertion *where = &gap->applications->where;
    uint32_t branch = branch_over(ir, where->entry == FROM_INSIDE ? where->first : where->position);
    if (branch == NO_POSITION)
        return true;
    for (uint32_t at = branch; at < ir->code[branch].target; at++)
        if (starts_operation(proposal, &ir->code[at]))
            return true;
    return false;
}

static uint32_t line_of_product(const Proposal *proposal, const Gap *gap)
{
    FOR_EACH (line, proposal->proposer->outline.lines)
        if (proposal->agent == AGENT_PRODUCT && is_in_same_function(line, gap->line) &&
            has_on(proposal, line, starts_operation))
            return line->site->line;
    return 0;
}

static CodeChange barrier_for(const Fault *fault)
{
    return (CodeChange){CHANGE_BARRIER,
                        .reach = fault->reach == REACH_CLUSTER ? REACH_CLUSTER : REACH_BLOCK};
}

static void propose_group_changes(Proposal *proposal, CodeChange change, bool with_barrier)
{
    CodeChange barrier = barrier_for(proposal->fault);
    uint32_t count = 0;
    FOR_EACH (gap, proposal->proposer->outline.gaps) {
        if (!can_hold(proposal, gap, with_barrier ? barrier : change) ||
            !is_on_issuers_path(proposal, gap) || count++ >= MOST_GAPS)
            continue;
        change.twin_line = line_of_product(proposal, gap);
        Step step = NULL;
        arrput(step, change_in_gap(proposal, gap, change));
        if (with_barrier)
            arrput(step, change_in_gap(proposal, gap, barrier));
        arrput(proposal->steps, step);
    }
}

static bool kernel_has(const Ir *ir, PtxOperation operation)
{
    FOR_EACH (instruction, ir->code)
        if (instruction->opcode->operation == operation)
            return true;
    return false;
}

// A wait that commits too is right wherever a wait alone is, and so comes second.
static void propose_group_waits(Proposal *proposal)
{
    bool is_product = proposal->agent == AGENT_PRODUCT;
    CodeChange wait = {CHANGE_GROUP_WAIT, .agent = proposal->agent};
    bool has_commit =
        kernel_has(proposal->ir, is_product ? PTX_wgmma_commit_group : PTX_bulk_commit_group);
    if (!has_commit &&
        kernel_has(proposal->ir, is_product ? PTX_wgmma_wait_group : PTX_bulk_wait_group))
        propose_group_changes(proposal, (CodeChange){CHANGE_COMMIT, .agent = wait.agent}, false);
    for (int commits = !has_commit; commits < 2; commits++) {
        wait.commits = commits;
        if (proposal->fault->is_at_exit)
            propose_at_kernel_end(proposal, wait);
        propose_group_changes(proposal, wait, false);
        propose_group_changes(proposal, wait, true);
    }
}

static void propose_barriers_after_waits(Proposal *proposal)
{
    CodeChange barrier = barrier_for(proposal->fault);
    if (proposal->fault->is_at_exit && barrier.reach == REACH_CLUSTER)
        propose_at_kernel_end(proposal, barrier);
    FOR_EACH (gap, proposal->proposer->outline.gaps)
        if (can_hold(proposal, gap, barrier) &&
            has_on(proposal, gap->line, place_is_before(gap->placement) ? is_faulty : is_wait))
            propose(proposal, change_in_gap(proposal, gap, barrier));
}

// One fence after a loop that fills a tile is cheaper than one in each round.
static void propose_proxy_fences(Proposal *proposal)
{
    CodeChange fence = {.kind = CHANGE_PROXY_FENCE};
    FOR_EACH (gap, proposal->proposer->outline.gaps)
        if (gap->placement == PLACED_AFTER_LOOP && lies_between(proposal, gap))
            propose(proposal, change_in_gap(proposal, gap, fence));
    propose_in_gaps(proposal, fence);
}

void propose_for_operation(Proposal *proposal)
{
    const Fault *fault = proposal->fault;
    if (fault->lacks_proxy_fence)
        propose_proxy_fences(proposal);
    if (fault->kind == FAULT_UNFENCED) {
        propose_fences(proposal);
        return;
    }
    for (Agent agent = AGENT_GROUP_READ; agent <= AGENT_PRODUCT; agent++)
        if (fault->pending >> agent & 1)
            propose_wait_counts(proposal, agent);
    propose_moves(proposal);
    if (fault->pending)
        propose_barriers_after_waits(proposal);
    else
        propose_barriers(proposal);
    for (proposal->agent = AGENT_GROUP_READ; proposal->agent <= AGENT_PRODUCT; proposal->agent++)
        if (fault->pending >> proposal->agent & 1)
            propose_group_waits(proposal);
    propose_awaited_arrivals(proposal);
    propose_repeated_waits(proposal);
    propose_repeated_barriers(proposal);
}
