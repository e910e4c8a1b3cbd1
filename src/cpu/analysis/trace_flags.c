// Tells what each atomic or volatile access is for, by what becomes of its value: a wait ends a
// loop, a peek decides some other branch, and the rest is data.
#include "cpu/analysis/tracer.h"
#include "cpu/isa/compute.h"
#include "cpu/memory/local.h"
#include "finding/exemption.h"

enum { FIRST_VALUE = 2 }; // among an access's inputs, after the address

static bool is_strong(const Op *op)
{
    return op_accesses_memory(op) && op->access.strength != STRENGTH_PLAIN;
}

static bool is_swap(const Op *op)
{
    return op->kind == OP_ATOMIC && op->access.update == atomic_compare_and_swap;
}

static bool is_private(const Op *op)
{
    return op->access.roots == ROOT_PRIVATE;
}

static bool may_meet(Roots a, Roots b)
{
    return a & b || (a && b && (a | b) & ROOT_UNKNOWN);
}

// --- Control

static void find_guards(Tracer *tracer, const Graph *graph)
{
    const Op **open = NULL;
    tracer->guards = NEW_ARRAY(const Op *, tracer->op_count);
    for (uint32_t i = 0; i < tracer->op_count; i++) {
        const Op *op = &tracer->ops[i];
        while (arrlen(open) && position_of(graph, arrlast(open)->label) <= i)
            arrpop(open);
        tracer->guards[i] = arrlen(open) ? arrlast(open) : NULL;
        if (op->kind == OP_BRANCH && op->inputs && position_of(graph, op->label) > i)
            arrput(open, op);
    }
    arrfree(open);
}

// Marks the branches that leave or repeat a loop, and those in the loop that lead to such a branch.
static void choose_loop_conditions(Tracer *tracer, const Graph *graph)
{
    for (uint32_t i = 0; i < tracer->op_count; i++) {
        const Op *op = &tracer->ops[i];
        if (op->kind != OP_BRANCH || (position_of(graph, op->label) > i && !op->leaves_loop))
            continue;
        for (; op && tracer->in_loop[op - tracer->ops]; op = tracer->guards[op - tracer->ops])
            tracer->is_chosen[op - tracer->ops] = true;
    }
}

// Whether the innermost loop around an operation passes a barrier and stores: it then works in
// rounds, and is no wait for a flag in shared memory.
static bool is_in_rounds(const Tracer *tracer, const Graph *graph, const Op *op)
{
    const Op *repeat = loop_around(tracer, graph, (uint32_t)(op - tracer->ops));
    bool has_barrier = false, stores = false;
    for (op = repeat ? tracer->ops + position_of(graph, repeat->label) : NULL; op < repeat; op++) {
        has_barrier |= op->kind == OP_BARRIER;
        stores |= op->kind == OP_STORE;
    }
    return has_barrier && stores;
}

// --- What becomes of a value

typedef struct {
    bool *ends_loop, *decides, *is_stored, *is_broadcast, *is_guess, *is_shuffled;
} Uses;

CHOICE(conditions, op->kind == OP_BRANCH ? 0 : MAX_INPUTS)
CHOICE(stored_values, op->kind == OP_STORE ? FIRST_VALUE : MAX_INPUTS)
CHOICE(values_shared_in_loops,
       op->kind == OP_STORE && is_private(op) && tracer->in_loop[op - tracer->ops] ? FIRST_VALUE
                                                                                   : MAX_INPUTS)
CHOICE(swap_operands, is_swap(op) ? FIRST_VALUE : MAX_INPUTS)

static int operands_of_collectives(const Tracer *tracer, const Op *op)
{
    const Op *next = op, *end = tracer->ops + tracer->op_count;
    while (next < end && next->kind <= OP_MOVE && next - op < MAX_INPUTS)
        next++;
    bool is_posted = op->kind == OP_MOVE && slot_tag(op->out[0]) == TAG_MAILBOX;
    return is_posted && next < end && next->kind == OP_COLLECTIVE ? 0 : MAX_INPUTS;
}

// One thread may poll for its block, and tell the others through shared memory when to stop.
static bool shared_memory_ends_loop(const Tracer *tracer, const Uses *uses)
{
    FOR_EACH (op, tracer->ops)
        if (op->kind == OP_LOAD && is_private(op) && tracer->in_loop[op - tracer->ops] &&
            feeds(tracer, uses->ends_loop, op))
            return true;
    return false;
}

static bool is_passed_in_update(const Tracer *tracer, const Op *op)
{
    return op->kind <= OP_UNSET || op->kind == OP_LABEL || op->run == run_open_frame ||
           (op->kind == OP_BRANCH && tracer->guards[op + 1 - tracer->ops] == op);
}

// A volatile load that is stored back at once is half of an update, whatever it decides.
static bool begins_update(const Tracer *tracer, const Uses *uses, const Op *load)
{
    const Op *op = load + 1, *end = tracer->ops + tracer->op_count - 1;
    while (op < end && is_passed_in_update(tracer, op))
        op++;
    return load->kind == OP_LOAD && load->access.strength == STRENGTH_VOLATILE && op < end &&
           op->kind == OP_STORE && op->access.strength == STRENGTH_VOLATILE &&
           may_meet(op->access.roots, load->access.roots) && feeds(tracer, uses->is_stored, load);
}

static void find_waits(const Tracer *tracer, const Graph *graph, const Uses *uses)
{
    bool broadcasts = shared_memory_ends_loop(tracer, uses);
    FOR_EACH (op, tracer->ops) {
        if (!is_strong(op) || op->kind == OP_STORE || !tracer->in_loop[op - tracer->ops] ||
            begins_update(tracer, uses, op))
            continue;
        op->access.retries = is_swap(op) && feeds(tracer, uses->is_guess, op);
        op->access.waits = feeds(tracer, uses->ends_loop, op) ||
                           (broadcasts && !is_private(op) && feeds(tracer, uses->is_broadcast, op));
        if (op->access.waits && op->access.strength == STRENGTH_VOLATILE) {
            op->access.is_bound = bounds_counter(tracer, graph, op);
            op->access.waits =
                !op->access.is_bound && !(is_private(op) && is_in_rounds(tracer, graph, op));
        }
    }
}

// Outside a loop or as its bound, a value is data if it is stored again, or if a barrier could have
// come before it.
static Strength strength_of_volatile_load(const Tracer *tracer, const Uses *uses, const Op *op)
{
    if (exempt(EXEMPT_POLLED_VOLATILE, op->access.waits))
        return STRENGTH_POLL;
    bool is_data = (!tracer->in_loop[op - tracer->ops] || op->access.is_bound) &&
                   (is_private(op) || feeds(tracer, uses->is_stored, op));
    return feeds(tracer, uses->decides, op) && !is_data && !begins_update(tracer, uses, op)
               ? STRENGTH_PEEK
               : STRENGTH_VOLATILE;
}

// Atomics such as atomicAdd(p, 0) and atomicCAS(p, x, x) are how older code spells a load.
static bool only_reads(const Tracer *tracer, const Op *op)
{
    uint32_t words = (op->access.size + 3U) / 4;
    const Slot *operand = op->in + FIRST_VALUE;
    if (is_swap(op))
        return memcmp(operand, operand + words, words * sizeof(Slot)) == 0;
    Word bits = 0;
    for (uint32_t i = 0; i < words; i++)
        if (!decoder_is_constant(tracer->decoder, operand[i], &bits) || bits)
            return false;
    const uint64_t some_value = 0x3f803f81, another = 0xbf80bf81; // as integers and as floats
    return op->access.observes && op->access.update(some_value, 0, 0) == some_value &&
           op->access.update(another, 0, 0) == another;
}

// A load that gives a compare-and-swap of the same array its first guess is part of that atomic.
static bool is_first_guess(const Tracer *tracer, const Uses *uses, const Op *load, Roots retried)
{
    return load->access.strength <= STRENGTH_VOLATILE && may_meet(load->access.roots, retried) &&
           feeds(tracer, uses->is_guess, load);
}

static void refine_strengths(const Tracer *tracer, const Uses *uses)
{
    Roots retried = 0;
    FOR_EACH (op, tracer->ops)
        retried |= is_swap(op) && op->access.observes ? op->access.roots : 0;
    FOR_EACH (op, tracer->ops) {
        MemoryAccess *access = &op->access;
        if (op->kind == OP_ATOMIC) {
            access->only_reads = only_reads(tracer, op);
            bool accumulates = !is_swap(op) && access->update != atomic_exchange_value &&
                               !access->waits && !access->only_reads && !access->is_mbarrier;
            if (accumulates && (access->strength == STRENGTH_ATOMIC || is_private(op)))
                access->strength = STRENGTH_ACCUMULATION;
        } else if (op->kind == OP_LOAD) {
            access->is_shuffled = feeds(tracer, uses->is_shuffled, op);
            if (exempt(EXEMPT_FIRST_GUESS, is_first_guess(tracer, uses, op, retried))) {
                access->observes = access->waits && access->strength == STRENGTH_VOLATILE;
                access->strength = STRENGTH_ATOMIC;
            } else if (access->strength == STRENGTH_VOLATILE) {
                access->strength = strength_of_volatile_load(tracer, uses, op);
                access->observes = access->strength != STRENGTH_VOLATILE;
            }
        }
    }
}

static void find_awaited_writes(const Tracer *tracer)
{
    Roots awaited = 0;
    FOR_EACH (op, tracer->ops)
        awaited |= op_is_passive_wait(op) ? op->access.roots : 0;
    FOR_EACH (op, tracer->ops)
        if (is_strong(op) && op->kind != OP_LOAD && !op->access.only_reads &&
            op->access.size >= 4 && op->access.size <= 8)
            op->access.is_awaited = may_meet(op->access.roots, awaited);
}

// The expected value comes first among a compare-and-swap's operands, and the new one is no guess.
static bool *slice_guesses(const Tracer *tracer)
{
    FOR_EACH (op, tracer->ops)
        op->inputs -= is_swap(op) ? op->outputs : 0;
    bool *is_guess = slice_from(tracer, swap_operands, copies);
    FOR_EACH (op, tracer->ops)
        op->inputs += is_swap(op) ? op->outputs : 0;
    return is_guess;
}

void trace_flags(Tracer *tracer, const Graph *graph)
{
    find_guards(tracer, graph);
    choose_loop_conditions(tracer, graph);
    Uses uses = {
        .ends_loop = slice_through_choices(tracer, chosen_conditions),
        .decides = slice_from(tracer, conditions, computations),
        .is_stored = slice_from(tracer, stored_values, computations),
        .is_broadcast = slice_from(tracer, values_shared_in_loops, computations),
        .is_guess = slice_guesses(tracer),
        .is_shuffled = slice_from(tracer, operands_of_collectives, computations),
    };
    find_waits(tracer, graph, &uses);
    refine_strengths(tracer, &uses);
    find_awaited_writes(tracer);
    trace_touches(tracer, graph);
    free(uses.ends_loop);
    free(uses.decides);
    free(uses.is_stored);
    free(uses.is_broadcast);
    free(uses.is_guess);
    free(uses.is_shuffled);
    free(tracer->guards);
}
