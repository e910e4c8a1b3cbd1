// Candidates that change the instructions of a line.
#include "cpu/repair/proposal.h"
#include "ir/passes.h"

enum { LOADS_BEFORE_STORE = 4 };

static bool is_faulty_barrier(const Proposal *proposal, const Instruction *instruction)
{
    return instruction->effect == EFFECT_BARRIER && !ir_result(instruction) &&
           is_like_faulty(proposal, instruction);
}

static bool leaves_groups_in_flight(const Proposal *proposal, const Instruction *instruction)
{
    return waits_for_groups(proposal, instruction) && instruction->operands->integer > 0;
}

static bool is_narrow_atomic(UNUSED const Proposal *proposal, const Instruction *instruction)
{
    return is_strong(instruction) && instruction->opcode->has_scope &&
           instruction->opcode->scope == SCOPE_BLOCK && instruction->access.roots != ROOT_PRIVATE;
}

// Whether a mangled name has that integer as its only template argument.
static bool has_template_argument(const char *name, int64_t value)
{
    const char *literal = strstr(name, "IL");
    char *end = NULL;
    return literal && literal[2] && strtol(literal + 3, &end, 10) == value &&
           starts_with(end, "EE");
}

// The frame that gives a wait its count. A wrapper such as wait<1>() has it from its caller.
static const Site *frame_with_count(const Instruction *wait)
{
    const Site *frame = wait->site;
    while (frame->caller &&
           (!frame->file || source_is_library(frame->file) ||
            (frame->function && has_template_argument(frame->function, wait->operands->integer))))
        frame = frame->caller;
    return frame;
}

void propose_wait_counts(Proposal *proposal, Agent agent)
{
    proposal->agent = agent;
    FOR_EACH (line, proposal->proposer->outline.lines) {
        Application *waits = find_on(proposal, line, leaves_groups_in_flight);
        const Instruction *wait = waits ? &proposal->ir->code[waits->subject] : NULL;
        uint32_t count = wait && frame_with_count(wait) == line_frame(line, wait)
                             ? (uint32_t)MIN(wait->operands->integer, 8)
                             : 0;
        while (count-- > 0) {
            Amendment *amendment = new_amendment(
                proposal, line, (CodeChange){CHANGE_WAIT_COUNT, .count = count, .agent = agent});
            amendment->applications = find_on(proposal, line, leaves_groups_in_flight);
            propose(proposal, amendment);
        }
        arrfree(waits);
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

void propose_removed_barriers(Proposal *proposal)
{
    propose_on_each_line(proposal, is_faulty_barrier, CHANGE_NO_BARRIER);
}

void propose_wider_scopes(Proposal *proposal)
{
    propose_on_each_line(proposal, is_narrow_atomic, CHANGE_WIDER_SCOPE);
}

// --- Updates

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
        CodeChange exchange = *change, update = *change;
        bool is_exchange = ir_find_exchange(ir, at, application->subject, &exchange);
        if ((is_exchange || ir_find_update(ir, at, application->subject, &update)) &&
            skipped-- == 0) {
            application->first = at;
            *change = is_exchange ? exchange : update;
            return true;
        }
    }
    return false;
}

// Drops the stores that are no updates, which a line may have only to use the old value, as
// out[count++] = x does. False if there is no such change to make.
static bool keep_updates(const Ir *ir, Amendment *amendment, uint32_t skipped)
{
    bool has_others = false;
    for (ptrdiff_t i = arrlen(amendment->applications); i-- > 0;)
        if (!find_updated_load(ir, &amendment->applications[i], skipped, &amendment->change)) {
            has_others = true;
            arrdel(amendment->applications, i);
        }
    return arrlen(amendment->applications) && (!has_others || amendment->change.update.is_used);
}

static void propose_updates_on(Proposal *proposal, const Line *line)
{
    for (uint32_t skipped = 0; skipped < LOADS_BEFORE_STORE; skipped++) {
        Amendment *amendment =
            alter(proposal, line, is_faulty_store, (CodeChange){.kind = CHANGE_ATOMIC});
        if (!amendment)
            return;
        if (!keep_updates(proposal->ir, amendment, skipped))
            return;
        const Site *load = proposal->ir->code[amendment->applications->first].site;
        if (proposal->proposer->has_protocol && amendment->change.update.kind == UPDATE_OTHER &&
            !amendment->change.update.is_alike)
            return;
        amendment->change.other_line = load->file == line->site->file ? load->line : 0;
        propose(proposal, amendment);
    }
}

void propose_updates(Proposal *proposal)
{
    FOR_EACH (line, proposal->proposer->outline.lines)
        if (proposal->proposer->allows_updates)
            propose_updates_on(proposal, line);
}

bool is_inside_update(const Proposal *proposal, uint32_t position)
{
    const Ir *ir = proposal->ir;
    uint32_t load = position, store = position;
    while (load-- > 0 && !ir_accesses_memory(&ir->code[load])) {
    }
    while (store < arrlen(ir->code) && !ir_accesses_memory(&ir->code[store]))
        store++;
    return load < position && store < arrlen(ir->code) &&
           ir_find_update(ir, load, store, &(CodeChange){0}) && ir_same_address(ir, load, store);
}

bool is_on_claim(const Proposal *proposal)
{
    const Ir *ir = proposal->ir;
    FOR_EACH (store, ir->code) {
        Application application = {.subject = (uint32_t)(store - ir->code)};
        CodeChange change = {.kind = CHANGE_ATOMIC};
        if (store->effect == EFFECT_STORE && is_faulty(proposal, store) &&
            find_updated_load(ir, &application, 0, &change) && change.update.kind == UPDATE_CLAIM &&
            change.update.is_used && is_faulty(proposal, &ir->code[application.first]))
            return true;
    }
    return false;
}

// --- Flags and locks that are not atomic

static bool is_word_transfer(const Instruction *instruction)
{
    return OPCODE_IS(instruction->opcode, PTX_ld, PTX_st) && ir_accesses_memory(instruction) &&
           !instruction->opcode->vector && instruction->access.size == 4 &&
           instruction->access.strength < STRENGTH_ATOMIC;
}

// The store to a word that follows at once on a wait for that word, or NULL.
static const Instruction *set_after(const Ir *ir, const Instruction *test)
{
    if (!is_word_transfer(test) || !test->access.spins)
        return NULL;
    const Instruction *next = test + 1, *end = ir->code + arrlen(ir->code);
    while (next < end && !ir_accesses_memory(next) && next->effect != EFFECT_BARRIER)
        next++;
    return next < end && next->effect == EFFECT_STORE && is_word_transfer(next) &&
                   ir_same_address(ir, (uint32_t)(test - ir->code), (uint32_t)(next - ir->code))
               ? next
               : NULL;
}

static bool tests_lock(const Proposal *proposal, const Instruction *instruction)
{
    const Instruction *set = set_after(proposal->ir, instruction);
    Constant taken = set ? constant_of(proposal->ir, &set->operands[1]) : (Constant){0};
    return taken.is_known && !taken.variable && !set->guard;
}

void add_test_and_sets(Proposal *proposal, Step *step)
{
    const Ir *ir = proposal->ir;
    FOR_EACH (line, proposal->proposer->outline.lines) {
        Amendment *amendment =
            alter(proposal, line, tests_lock, (CodeChange){.kind = CHANGE_TEST_AND_SET});
        if (!amendment)
            continue;
        FOR_EACH (application, amendment->applications) {
            const Instruction *set = set_after(ir, &ir->code[application->subject]);
            application->first = application->subject;
            application->subject = (uint32_t)(set - ir->code);
            amendment->change.other_line = set->site->line;
            amendment->change.update.is_volatile = is_strong(&ir->code[application->first]);
        }
        arrput(*step, amendment);
    }
}

// Whether the fault's other access, or one that is like it, is the other end of a flag.
static bool is_faulty_flag(const Proposal *proposal, const Instruction *instruction)
{
    if (!is_word_transfer(instruction) || is_strong(instruction) ||
        !is_like_faulty(proposal, instruction))
        return false;
    FOR_EACH (other, proposal->ir->code)
        if (ir_accesses_memory(other) && is_faulty(proposal, other) &&
            are_ends_of_plain_flag(&instruction->access, &other->access))
            return true;
    return false;
}

bool is_on_plain_flag(Proposer *proposer, const Fault *fault)
{
    const Proposal proposal = {proposer, proposer->outline.ir, fault, .steps = NULL};
    FOR_EACH (instruction, proposal.ir->code)
        if (proposer->has_waits && is_faulty_flag(&proposal, instruction))
            return true;
    return false;
}

// An atomic test and an atomic store would hide the race on a lock that two threads can still take.
static bool reads_plain_flag(const Proposal *proposal, const Instruction *instruction)
{
    return instruction->effect == EFFECT_LOAD && is_faulty_flag(proposal, instruction) &&
           !set_after(proposal->ir, instruction);
}

static bool writes_plain_flag(const Proposal *proposal, const Instruction *instruction)
{
    return instruction->effect == EFFECT_STORE && is_faulty_flag(proposal, instruction);
}

// Both ends must change together. A lock's own store has gone by the time that it would change.
void propose_atomic_flags(Proposal *proposal)
{
    Step step = NULL;
    add_test_and_sets(proposal, &step);
    FOR_EACH (line, proposal->proposer->outline.lines) {
        const Amendment *ends[] = {
            alter(proposal, line, reads_plain_flag, (CodeChange){.kind = CHANGE_ATOMIC_READ}),
            alter(proposal, line, writes_plain_flag, (CodeChange){.kind = CHANGE_ATOMIC_WRITE})};
        for (size_t i = 0; i < COUNT_OF(ends); i++)
            if (ends[i])
                arrput(step, ends[i]);
    }
    if (step)
        arrput(proposal->steps, step);
}
