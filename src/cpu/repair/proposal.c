#include "cpu/repair/proposal.h"

Amendment *new_amendment(Proposal *proposal, const Line *line, CodeChange change)
{
    change.is_unrolled = line->is_unrolled;
    Amendment *amendment = NEW_WITH(Amendment, change, line->site, .applications = NULL);
    arrput(proposal->proposer->made, amendment);
    return amendment;
}

void propose(Proposal *proposal, const Amendment *amendment)
{
    Step step = NULL;
    arrput(step, amendment);
    arrput(proposal->steps, step);
}

void propose_together(Proposal *proposal, Step step)
{
    if (arrlen(step) > 1)
        arrput(proposal->steps, step);
    else
        arrfree(step);
}

// --- Lines

bool is_in_same_function(const Line *one, const Line *other)
{
    return one->site->file == other->site->file &&
           site_key(one->site->caller) == site_key(other->site->caller);
}

Application *find_on(const Proposal *proposal, const Line *line, Test *test)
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

bool has_on(const Proposal *proposal, const Line *line, Test *test)
{
    Application *found = find_on(proposal, line, test);
    bool has_any = found;
    arrfree(found);
    return has_any;
}

bool is_written_on(const Line *line, const Instruction *instruction)
{
    const Site *frame = instruction->site;
    while (frame && (!frame->file || source_is_library(frame->file)))
        frame = frame->caller;
    return frame == line_frame(line, instruction);
}

Amendment *alter(Proposal *proposal, const Line *line, Test *test, CodeChange change)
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

bool is_faulty(const Proposal *proposal, const Instruction *instruction)
{
    return fault_is_at(proposal->fault, site_key(instruction->site));
}

uint64_t source_key(const Site *site)
{
    uint64_t key = 0;
    for (; site; site = site->caller) {
        key =
            hash_mix(key, site_key(&(Site){site->file, NULL, site->line, .column = site->column}));
        if (site->file && !source_is_library(site->file))
            break;
    }
    return key;
}

bool is_like_faulty(const Proposal *proposal, const Instruction *instruction)
{
    uint64_t key = source_key(instruction->site);
    return key == proposal->sources[0] || key == proposal->sources[1] ||
           is_faulty(proposal, instruction);
}

bool is_faulty_store(const Proposal *proposal, const Instruction *instruction)
{
    return instruction->opcode->operation == PTX_st && is_like_faulty(proposal, instruction) &&
           instruction >= proposal->ir->code + proposal->ir->start;
}

bool is_faulty_load(const Proposal *proposal, const Instruction *instruction)
{
    return instruction->effect == EFFECT_LOAD && is_like_faulty(proposal, instruction);
}

bool is_wait(UNUSED const Proposal *proposal, const Instruction *instruction)
{
    return (ir_accesses_memory(instruction) && instruction->access.waits &&
            !instruction->access.retries) ||
           (ir_accesses_memory(instruction) && instruction->access.acquires &&
            !instruction->access.releases) ||
           OPCODE_IS(instruction->opcode, PTX_cp_async_wait_group, PTX_bulk_wait_group,
                     PTX_wgmma_wait_group);
}
