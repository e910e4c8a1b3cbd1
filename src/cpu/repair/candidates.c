// Nothing here has to be right: a trial decides. It only has to keep the trials few.
#include "cpu/repair/proposal.h"

static void find_extent(Proposal *proposal)
{
    const Ir *ir = proposal->ir;
    proposal->first = UINT32_MAX;
    for (uint32_t at = 0; at < arrlen(ir->code); at++)
        if (ir_has_effect(&ir->code[at]) && is_faulty(proposal, &ir->code[at])) {
            const Site *site = ir->code[at].site;
            proposal->sources[site_key(site) == proposal->fault->sites[1]] = source_key(site);
            proposal->first = MIN(proposal->first, at);
            proposal->last = at;
        }
    // A callee runs wherever it is called, and a hand-over through a flag may be broken anywhere.
    if (proposal->first < ir->start || proposal->proposer->has_flags) {
        proposal->first = 0;
        proposal->last = (uint32_t)arrlen(ir->code);
    }
    // A block's memory must exist from before any visit, and until after it.
    if (proposal->fault->is_at_start)
        proposal->first = 0;
    if (proposal->fault->is_at_exit)
        proposal->last = (uint32_t)arrlen(ir->code);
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
    if (fault->kind == FAULT_DEADLOCK) {
        propose_awaited_arrivals(&proposal);
        propose_moves(&proposal);
        propose_missing_signals(&proposal);
        propose_missing_waits(&proposal);
        return proposal.steps;
    }
    if (fault->kind >= FAULT_ABSENCE) {
        propose_removed_barriers(&proposal);
        return proposal.steps;
    }
    if (fault->is_async) {
        propose_for_operation(&proposal);
        return proposal.steps;
    }
    if (fault->is_at_start || fault->is_at_exit) {
        propose_barriers(&proposal);
        return proposal.steps;
    }
    propose_wait_counts(&proposal, AGENT_THREAD);
    if (fault->kind == FAULT_IN_FLIGHT) {
        propose_moves(&proposal);
        propose_copy_waits(&proposal);
    }
    if (fault->reach >= REACH_CLUSTER)
        propose_wider_scopes(&proposal);
    propose_atomic_flags(&proposal);
    // An update that a lock or a flag is meant to guard is no case for an atomic.
    if (!proposer->has_waits)
        propose_updates(&proposal);
    // After a barrier between the two, every thread would take the element for its own.
    if (fault->kind != FAULT_UNFENCED && !is_on_claim(&proposal)) {
        propose_awaited_arrivals(&proposal);
        propose_barriers(&proposal);
    }
    if (fault->kind != FAULT_IN_FLIGHT) {
        propose_fences(&proposal);
        propose_moves(&proposal);
    }
    if (fault->kind != FAULT_UNFENCED) {
        propose_missing_waits(&proposal);
        propose_repeated_barriers(&proposal);
    }
    if (proposer->has_waits)
        propose_updates(&proposal);
    return proposal.steps;
}

void steps_free(Step *steps)
{
    FOR_EACH (step, steps)
        arrfree(*step);
    arrfree(steps);
}

static bool releases(UNUSED const Proposal *proposal, const Instruction *instruction)
{
    return (is_strong(instruction) || instruction->effect == EFFECT_FENCE) &&
           instruction->access.releases && instruction->access.roots != ROOT_PRIVATE;
}

Proposer proposer_for(const Ir *ir, const Kernel *kernel)
{
    Proposer proposer = {outline_of(ir), kernel->observes, kernel->polls, .allows_updates = true};
    FOR_EACH (read, ir->code)
        if (ir_accesses_memory(read) && read->access.spins)
            proposer.has_flags = proposer.has_waits = true;
    const Proposal proposal = {&proposer, ir, .steps = NULL};
    // A call that both signals and waits is a barrier.
    FOR_EACH (line, proposer.outline.lines)
        proposer.has_protocol |=
            !line->depth && has_on(&proposal, line, releases) && !has_on(&proposal, line, is_wait);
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
