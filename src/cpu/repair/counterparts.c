// Candidates in the terms of the kernel's own synchronization: the signal that one of its waits is
// for, the wait for one of its signals, or one of its barriers once more.
#include "cpu/repair/proposal.h"
#include "ir/passes.h"

#include <string.h>

// --- What a statement does

static bool is_in_library_part(const Instruction *instruction, const char *part)
{
    for (const Site *frame = instruction->site; frame; frame = frame->caller)
        if (frame->file && source_is_library(frame->file) &&
            strstr(strstr(frame->file, "/cuda/") ?: "", part))
            return true;
    return false;
}

static bool is_constant(const Ir *ir, const Instruction *atomic, uint32_t operand, uint64_t value)
{
    Constant constant = constant_of(ir, ir_operand(atomic, operand));
    return constant.is_known && !constant.variable && constant.bits == value;
}

static bool takes_spin_lock(const Ir *ir, const Instruction *atomic)
{
    return atomic->effect == EFFECT_ATOMIC && !atomic->access.only_reads &&
           !atomic->access.retries && atomic->access.size == 4 &&
           (opcode_has(atomic->opcode, MOD_cas)
                ? is_constant(ir, atomic, 2, 0)
                : opcode_has(atomic->opcode, MOD_exch) && is_constant(ir, atomic, 2, 1));
}

static bool draws_ticket(const Ir *ir, const Instruction *atomic)
{
    return atomic->effect == EFFECT_ATOMIC && atomic->access.observes &&
           opcode_has(atomic->opcode, MOD_add) && is_constant(ir, atomic, 2, 1);
}

// A statement's part in synchronization.
typedef struct {
    Primitive primitive;
    bool signals, waits;
    uint32_t key; // the position of its first use of the primitive
} SyncPart;

static Primitive primitive_of(const Ir *ir, const Instruction *instruction, bool has_ticket)
{
    for (Primitive each = PRIMITIVE_NAMED_BARRIER; each <= PRIMITIVE_MBARRIER; each++)
        if (ir_uses_primitive(instruction, each))
            return each;
    if (!is_strong(instruction))
        return PRIMITIVE_NONE;
    return is_in_library_part(instruction, "semaphore") ? PRIMITIVE_SEMAPHORE
           : is_in_library_part(instruction, "latch")   ? PRIMITIVE_LATCH
           : takes_spin_lock(ir, instruction)           ? PRIMITIVE_SPIN_LOCK
           : has_ticket && instruction->access.size == 4 && instruction->access.observes
               ? PRIMITIVE_TICKET_LOCK
               : PRIMITIVE_NONE;
}

static SyncPart part_of(const Ir *ir, const Line *line, Stretch statement)
{
    SyncPart part = {0};
    bool has_ticket = false;
    for (uint32_t at = statement.first; at <= statement.last; at++) {
        const Instruction *each = &ir->code[at];
        if (!ir_has_effect(each) || !line_frame(line, each))
            continue;
        if (!part.primitive) {
            part.primitive = primitive_of(ir, each, has_ticket);
            part.key = at;
        }
        has_ticket |= draws_ticket(ir, each);
        // Of a cuda::barrier's two paths, the one with an mbarrier speaks for both.
        if (part.primitive == PRIMITIVE_MBARRIER && !ir_uses_primitive(each, part.primitive))
            continue;
        bool is_barrier = each->effect == EFFECT_BARRIER || each->effect == EFFECT_WARP_SYNC;
        part.signals |= is_barrier || (is_strong(each) && each->effect != EFFECT_LOAD);
        part.waits |= is_barrier ? !opcode_has(each->opcode, MOD_arrive)
                                 : is_strong(each) && each->access.waits && !each->access.retries;
    }
    return part;
}

static SyncPart part_of_line(const Proposal *proposal, const Line *line)
{
    return part_of(proposal->ir, line, *line->copies);
}

// --- Places

// The copy of a line that goes with one of a gap's; NULL if it is not known which.
static const Stretch *copy_for(const Line *line, const Gap *gap, const Application *application)
{
    return arrlen(line->copies) == arrlen(gap->applications)
               ? line->copies + (application - gap->applications)
           : arrlen(line->copies) == 1 ? line->copies
                                       : NULL;
}

// Whether the gap is on another path than the line, as a consumer's is beside a producer's.
static bool is_on_other_path(const Ir *ir, const Line *line, const Gap *gap)
{
    FOR_EACH (application, gap->applications) {
        const Stretch *copy = copy_for(line, gap, application);
        const Insertion *where = &application->where;
        if (!copy ||
            !ir_are_alternatives(ir, copy->first,
                                 where->entry == FROM_INSIDE ? where->first : where->position))
            return false;
    }
    return true;
}

// A change that runs a copy of the line in the gap, or NULL.
static Amendment *copy_into(Proposal *proposal, const Line *line, const Gap *gap, CodeChange change)
{
    if (!is_in_same_function(line, gap->line))
        return NULL;
    change.other_line = line->site->line;
    Amendment *amendment = change_in_gap(proposal, gap, change);
    for (ptrdiff_t i = 0; i < arrlen(gap->applications); i++) {
        const Stretch *copy = copy_for(line, gap, &gap->applications[i]);
        if (!copy || !ir_can_copy(proposal->ir, line, *copy, &amendment->applications[i]))
            return NULL;
    }
    return amendment;
}

// A change that frees the line's lock in the gap, if every holder comes there; else NULL.
static Amendment *unlock_in(Proposal *proposal, const Line *line, const Gap *gap, CodeChange change)
{
    const Ir *ir = proposal->ir;
    if (!is_in_same_function(line, gap->line) || arrlen(line->copies) != arrlen(gap->applications))
        return NULL;
    change.other_line = line->site->line;
    Amendment *amendment = change_in_gap(proposal, gap, change);
    for (ptrdiff_t i = 0; i < arrlen(line->copies); i++) {
        Application *unlock = &amendment->applications[i];
        Stretch lock = ir_core_of(ir, line, line->copies[i]);
        if (unlock->where.position <= lock.last ||
            !ir_is_closed(ir, lock.first, unlock->where.position))
            return NULL;
        unlock->first = part_of(ir, line, line->copies[i]).key;
    }
    return amendment;
}

// --- Candidates

static bool arrives_only(UNUSED const Proposal *proposal, const Instruction *instruction)
{
    return !instruction->guard && (instruction->effect == EFFECT_BARRIER
                                       ? opcode_has(instruction->opcode, MOD_arrive)
                                       : instruction->opcode->operation == PTX_mbarrier_arrive &&
                                             !instruction->access.is_used);
}

// Whether it is no part of a cuda::barrier's own atomics, as a copy that completes on one is.
static bool does_other_work(UNUSED const Proposal *proposal, const Instruction *instruction)
{
    return instruction->effect != EFFECT_BRANCH && !(instruction->opcode->operation == PTX_atom &&
                                                     is_in_library_part(instruction, "barrier"));
}

static bool is_barrier_part(SyncPart part)
{
    return part.signals && part.waits && part.primitive <= PRIMITIVE_MBARRIER;
}

// The barriers of the block and of the warp are proposed anyway.
static bool has_own_barrier(const Proposal *proposal, const Line *line)
{
    SyncPart part = part_of_line(proposal, line);
    return is_barrier_part(part) && (part.primitive || has_on(proposal, line, is_wait));
}

// A cuda::barrier outside shared memory has no instruction of its own. A line that arrives and
// waits stands in for its wait.
static void propose_twin_in_place(Proposal *proposal, const Line *arrival)
{
    const Outline *outline = &proposal->proposer->outline;
    Gap gap = {arrival, PLACED_AT, .applications = NULL};
    FOR_EACH (copy, arrival->copies) {
        Stretch core = ir_core_of(proposal->ir, arrival, *copy);
        arrput(gap.applications, ((Application){{core.first, FROM_OUTSIDE, core.first, core.last},
                                                .resumes = core.last + 1}));
    }
    FOR_EACH (twin, outline->lines) {
        Amendment *amendment =
            has_own_barrier(proposal, twin)
                ? copy_into(proposal, twin, &gap, (CodeChange){.kind = CHANGE_REPEAT})
                : NULL;
        if (amendment)
            propose(proposal, amendment);
    }
    arrfree(gap.applications);
}

// A cuda::pipeline has no call that both arrives and waits.
void propose_awaited_arrivals(Proposal *proposal)
{
    FOR_EACH (line, proposal->proposer->outline.lines) {
        SyncPart part = part_of_line(proposal, line);
        if (!part.signals || part.waits ||
            is_in_library_part(&proposal->ir->code[part.key], "pipeline"))
            continue;
        const Amendment *amendment = alter(proposal, line, arrives_only,
                                           (CodeChange){CHANGE_AWAIT, .primitive = part.primitive});
        if (amendment)
            propose(proposal, amendment);
        else if (!has_on(proposal, line, does_other_work))
            propose_twin_in_place(proposal, line);
    }
}

static void propose_repetitions(Proposal *proposal, bool (*repeats)(const Proposal *, const Line *),
                                CodeChange change)
{
    uint32_t count = 0;
    FOR_EACH (line, proposal->proposer->outline.lines) {
        if (!repeats(proposal, line))
            continue;
        FOR_EACH (gap, proposal->proposer->outline.gaps) {
            Amendment *amendment =
                gap->line != line && lies_between(proposal, gap) && count < MOST_GAPS
                    ? copy_into(proposal, line, gap, change)
                    : NULL;
            if (amendment) {
                propose(proposal, amendment);
                count++;
            }
        }
    }
}

void propose_repeated_barriers(Proposal *proposal)
{
    propose_repetitions(proposal, has_own_barrier, (CodeChange){.kind = CHANGE_REPEAT});
}

static bool only_waits_for_mbarrier(const Proposal *proposal, const Line *line)
{
    SyncPart part = part_of_line(proposal, line);
    return part.primitive == PRIMITIVE_MBARRIER && part.waits && !part.signals;
}

void propose_repeated_waits(Proposal *proposal)
{
    propose_repetitions(proposal, only_waits_for_mbarrier,
                        (CodeChange){CHANGE_REPEAT, .agent = AGENT_BARRIER_COPY});
}

void propose_missing_waits(Proposal *proposal)
{
    FOR_EACH (line, proposal->proposer->outline.lines) {
        SyncPart part = part_of_line(proposal, line);
        if (!part.primitive || primitive_is_lock(part.primitive) || part.waits)
            continue;
        CodeChange change = {CHANGE_WAIT, .primitive = part.primitive};
        FOR_EACH (gap, proposal->proposer->outline.gaps) {
            Amendment *amendment =
                place_is_before(gap->placement) && is_on_other_path(proposal->ir, line, gap)
                    ? copy_into(proposal, line, gap, change)
                    : NULL;
            if (amendment)
                propose(proposal, amendment);
        }
    }
}

// A line that does nothing but arrive once at an mbarrier shows how the user spells that.
static uint32_t line_of_plain_arrival(const Proposal *proposal, const Line *wait)
{
    FOR_EACH (line, proposal->proposer->outline.lines) {
        const Instruction *only = &proposal->ir->code[line->copies->first];
        if (line->copies->first == line->copies->last && is_in_same_function(line, wait) &&
            only->opcode->operation == PTX_mbarrier_arrive && only->operand_count == 2)
            return line->site->line;
    }
    return 0;
}

// The first write after a lock's wait that may free it, or NO_POSITION.
static uint32_t unlock_after(const Ir *ir, Stretch lock, uint32_t key)
{
    for (uint32_t at = lock.last + 1; at < arrlen(ir->code); at++)
        if (is_strong(&ir->code[at]) && ir->code[at].effect != EFFECT_LOAD &&
            !ir->code[at].access.observes && ir->code[at].access.roots & ir->code[key].access.roots)
            return at;
    return NO_POSITION;
}

// A return, a break or a continue may lead past the lock's release.
static void propose_unlocks_on_ways_out(Proposal *proposal, const Line *line, CodeChange change)
{
    const Ir *ir = proposal->ir;
    uint32_t key = part_of_line(proposal, line).key;
    Stretch lock = ir_core_of(ir, line, *line->copies);
    uint32_t unlock = arrlen(line->copies) == 1 ? unlock_after(ir, lock, key) : NO_POSITION;
    change.placement = PLACED_AT;
    change.other_line = line->site->line;
    Step step = NULL;
    for (uint32_t at = lock.last + 1; unlock != NO_POSITION && at < unlock; at++) {
        const Instruction *jump = &ir->code[at];
        bool leaves = jump->effect == EFFECT_BRANCH
                          ? jump->target > unlock || jump->target <= lock.first
                          : jump->opcode->operation == PTX_ret;
        Line place = {jump->site, .depth = line->depth};
        if (!leaves || !jump->site || !is_in_same_function(line, &place))
            continue;
        Amendment *amendment = new_amendment(proposal, &place, change);
        arrput(amendment->applications,
               ((Application){{at, .entry = FROM_ANYWHERE}, .first = key}));
        arrput(step, amendment);
    }
    if (step)
        arrput(proposal->steps, step);
}

// A later signal orders more. But one under fewer conditions holds for more inputs.
static int compare_for_signal(const void *first, const void *second)
{
    const Gap *a = *(const Gap *const *)first, *b = *(const Gap *const *)second;
    return (int)(a->guards - b->guards)
               ?: (int)(a->loops - b->loops)
                      ?: place_is_before(a->placement) - place_is_before(b->placement)
                             ?: (int)(b->applications->where.position -
                                      a->applications->where.position)
                                    ?: (int)b->placement - (int)a->placement;
}

void propose_missing_signals(Proposal *proposal)
{
    const Gap **gaps = NULL;
    FOR_EACH (gap, proposal->proposer->outline.gaps)
        arrput(gaps, gap);
    if (gaps)
        qsort(gaps, arrlenu(gaps), sizeof *gaps, compare_for_signal);
    FOR_EACH (line, proposal->proposer->outline.lines) {
        SyncPart part = part_of_line(proposal, line);
        if (!part.primitive || !part.waits)
            continue;
        CodeChange change = {CHANGE_SIGNAL, .primitive = part.primitive,
                             .twin_line = line_of_plain_arrival(proposal, line)};
        if (primitive_is_lock(part.primitive))
            propose_unlocks_on_ways_out(proposal, line, change);
        FOR_EACH (gap, gaps) {
            Stretch wait = ir_core_of(proposal->ir, line, *line->copies);
            uint32_t place = (*gap)->applications->where.position;
            bool frees_mutex = part.primitive == PRIMITIVE_SEMAPHORE && place > wait.last &&
                               ir_is_closed(proposal->ir, wait.first, place);
            Amendment *amendment = primitive_is_lock(part.primitive)
                                       ? unlock_in(proposal, line, *gap, change)
                                   : frees_mutex || is_on_other_path(proposal->ir, line, *gap)
                                       ? copy_into(proposal, line, *gap, change)
                                       : NULL;
            if (amendment)
                propose(proposal, amendment);
        }
    }
    arrfree(gaps);
}
