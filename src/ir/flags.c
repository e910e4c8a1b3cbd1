// Tells what each atomic or volatile access is for, by what becomes of its value: a wait ends a
// loop, a peek decides some other branch, and the rest is data.
#include "finding/exemption.h"
#include "ir/passes.h"

static bool is_strong(const Instruction *instruction)
{
    return ir_accesses_memory(instruction) && instruction->access.strength != STRENGTH_PLAIN;
}

static bool is_swap(const Instruction *instruction)
{
    return instruction->effect == EFFECT_ATOMIC && opcode_has(instruction->opcode, MOD_cas);
}

static bool is_private(const Instruction *instruction)
{
    return instruction->access.roots == ROOT_PRIVATE;
}

static bool may_meet(Roots a, Roots b)
{
    return a & b || (a && b && (a | b) & ROOT_UNKNOWN);
}

static uint32_t uses(const Analyzer *analyzer, const Instruction *instruction)
{
    return uses_of(analyzer, ir_result(instruction));
}

static Nest nest_of(const Analyzer *analyzer, const Instruction *instruction)
{
    return analyzer->nests[instruction - analyzer->ir->code];
}

// --- Waits

// Whether the innermost loop around an instruction passes a barrier and stores: it then works in
// rounds, and is no wait for a flag in shared memory.
static bool is_in_rounds(const Analyzer *analyzer, const Instruction *instruction)
{
    const Instruction *code = analyzer->ir->code;
    uint32_t repeat = nest_of(analyzer, instruction).repeat;
    bool has_barrier = false, stores = false;
    for (uint32_t i = repeat == NO_POSITION ? repeat : code[repeat].target; i < repeat; i++) {
        has_barrier |= code[i].effect == EFFECT_BARRIER;
        stores |= code[i].effect == EFFECT_STORE;
    }
    return has_barrier && stores;
}

// One thread may poll for its block, and tell the others through shared memory when to stop.
static bool shared_memory_ends_loop(const Analyzer *analyzer)
{
    FOR_EACH (load, analyzer->ir->code)
        if (load->effect == EFFECT_LOAD && is_private(load) && nest_of(analyzer, load).in_loop &&
            uses(analyzer, load) & USE_ENDS_LOOP)
            return true;
    return false;
}

// A volatile load that is stored back at once is half of an update, whatever it decides.
static bool begins_update(const Analyzer *analyzer, const Instruction *load)
{
    if (load->effect != EFFECT_LOAD || load->access.strength != STRENGTH_VOLATILE)
        return false;
    const Instruction *code = analyzer->ir->code, *next = load + 1; // the code never ends in these
    while (next->effect == EFFECT_COMPUTE || next->effect == EFFECT_DECLARE ||
           (next->effect == EFFECT_BRANCH && code + next->target > next))
        next++;
    return next->effect == EFFECT_STORE && next->access.strength == STRENGTH_VOLATILE &&
           may_meet(next->access.roots, load->access.roots) && uses(analyzer, load) & USE_STORED;
}

static void find_waits(const Analyzer *analyzer)
{
    bool broadcasts = shared_memory_ends_loop(analyzer);
    FOR_EACH (read, analyzer->ir->code) {
        if (!is_strong(read) || read->effect == EFFECT_STORE || !nest_of(analyzer, read).in_loop ||
            begins_update(analyzer, read))
            continue;
        MemoryAccess *access = &read->access;
        access->retries = is_swap(read) && uses(analyzer, read) & USE_GUESS;
        access->waits = uses(analyzer, read) & USE_ENDS_LOOP ||
                        (broadcasts && !is_private(read) && uses(analyzer, read) & USE_BROADCAST);
        if (access->waits && access->strength == STRENGTH_VOLATILE) {
            access->is_bound = bounds_counter(analyzer, (uint32_t)(read - analyzer->ir->code));
            access->waits =
                !access->is_bound && !(is_private(read) && is_in_rounds(analyzer, read));
        }
    }
}

// --- Strengths

// Outside a loop or as its bound, a value is data if it is stored again, or if a barrier could have
// come before it.
static Strength strength_of_volatile_load(const Analyzer *analyzer, const Instruction *load)
{
    if (exempt(EXEMPT_POLLED_VOLATILE, load->access.waits))
        return STRENGTH_POLL;
    bool is_data = (!nest_of(analyzer, load).in_loop || load->access.is_bound) &&
                   (is_private(load) || uses(analyzer, load) & USE_STORED);
    return load->access.decides && !is_data && !begins_update(analyzer, load) ? STRENGTH_PEEK
                                                                              : STRENGTH_VOLATILE;
}

static bool are_equal(const Analyzer *analyzer, const PtxOperand *a, const PtxOperand *b)
{
    Constant left = constant_of(analyzer->ir, a), right = constant_of(analyzer->ir, b);
    if (left.is_known && right.is_known)
        return left.variable == right.variable && left.bits == right.bits;
    return a->kind == PTX_REGISTER && b->kind == PTX_REGISTER &&
           original_of(analyzer, a->index) == original_of(analyzer, b->index);
}

// Atomics such as atomicAdd(p, 0) and atomicCAS(p, x, x) are how older code spells a load.
static bool only_reads(const Analyzer *analyzer, const Instruction *atomic)
{
    const Opcode *opcode = atomic->opcode;
    const PtxOperand zero = ir_integer(0), *operand = ir_operand(atomic, 2);
    if (is_swap(atomic))
        return are_equal(analyzer, operand, ir_operand(atomic, 3));
    bool keeps = opcode_has(opcode, MOD_add) || opcode_has(opcode, MOD_or) ||
                 opcode_has(opcode, MOD_xor) ||
                 (opcode_has(opcode, MOD_max) && TYPES[opcode_type(opcode)].type.class == 'u');
    return keeps && atomic->access.observes && are_equal(analyzer, operand, &zero);
}

static void refine_atomic(const Analyzer *analyzer, Instruction *atomic)
{
    MemoryAccess *access = &atomic->access;
    access->only_reads = only_reads(analyzer, atomic);
    bool accumulates = !is_swap(atomic) && !opcode_has(atomic->opcode, MOD_exch) &&
                       !access->waits && !access->only_reads && !access->is_mbarrier;
    if (accumulates && (access->scope >= SCOPE_DEVICE ||
                        (is_private(atomic) && !analyzer->ir->traits.reaches_peers)))
        access->strength = STRENGTH_ACCUMULATION;
}

// A load that gives a compare-and-swap of the same array its first guess is part of that atomic.
static void refine_load(const Analyzer *analyzer, Instruction *load, Roots retried)
{
    MemoryAccess *access = &load->access;
    access->is_shuffled = uses(analyzer, load) & USE_SHUFFLED;
    access->steered = (BarrierSet)uses(analyzer, load);
    if (exempt(EXEMPT_FIRST_GUESS, access->strength <= STRENGTH_VOLATILE &&
                                       may_meet(access->roots, retried) &&
                                       uses(analyzer, load) & USE_GUESS)) {
        access->observes = access->waits && access->strength == STRENGTH_VOLATILE;
        access->strength = STRENGTH_ATOMIC;
    } else if (access->strength == STRENGTH_VOLATILE) {
        access->strength = strength_of_volatile_load(analyzer, load);
        access->observes = access->strength != STRENGTH_VOLATILE;
    }
}

// --- The writes that are waited for

static void find_awaited_writes(Ir *ir)
{
    Roots awaited = 0;
    FOR_EACH (read, ir->code)
        if (is_strong(read) && access_is_passive_wait(&read->access, read->effect == EFFECT_LOAD))
            awaited |= read->access.roots;
    FOR_EACH (write, ir->code)
        if (is_strong(write) && write->effect != EFFECT_LOAD && !write->access.only_reads &&
            write->access.size >= 4 && write->access.size <= 8)
            write->access.is_awaited = may_meet(write->access.roots, awaited);
}

// --- Flags that are not atomic. They order nothing, but a race on one needs its own repair.

// Whether each round of a loop computes a value afresh, from what lies at the same addresses. A
// value that depends on itself, as a counter does, uses up the budget.
static bool is_fresh(const Analyzer *analyzer, uint32_t value, Stretch loop, int *budget)
{
    FOR_DEPENDENCES (dependence, analyzer, value) {
        if (dependence->position < loop.first || dependence->position > loop.last)
            continue;
        const Instruction *setter = &analyzer->ir->code[dependence->position];
        const PtxOperand *address = setter->effect == EFFECT_LOAD ? ir_address(setter) : NULL;
        uint32_t source = address && address->items->kind == PTX_REGISTER ? address->items->index
                                                                          : dependence->source;
        if (--*budget < 0 || (source != NO_VALUE && !is_fresh(analyzer, source, loop, budget)))
            return false;
    }
    return true;
}

static bool spins(const Analyzer *analyzer, const Instruction *load)
{
    const Instruction *code = analyzer->ir->code;
    uint32_t repeat = nest_of(analyzer, load).repeat;
    if (load->effect != EFFECT_LOAD || load->access.strength >= STRENGTH_ATOMIC ||
        repeat == NO_POSITION || !(uses(analyzer, load) & USE_ENDS_LOOP))
        return false;
    Stretch loop = {code[repeat].target, repeat};
    int budget = 64;
    for (const Instruction *inside = code + loop.first; inside <= code + loop.last; inside++) {
        InstructionEffect effect = inside->effect;
        bool is_idle = !ir_has_effect(inside) || effect == EFFECT_LOAD || effect == EFFECT_BRANCH ||
                       effect == EFFECT_FENCE || effect == EFFECT_SLEEP;
        if (!is_idle || (inside->guard && !is_fresh(analyzer, inside->guard->index, loop, &budget)))
            return false;
    }
    return true;
}

// A store is taken for a first value if no wait comes before it, and it is 0 or goes to a lock.
static void find_plain_flags(const Analyzer *analyzer)
{
    Roots watched = 0, awaited_so_far = 0;
    FOR_EACH (read, analyzer->ir->code) {
        if (!ir_accesses_memory(read))
            continue;
        MemoryAccess *access = &read->access;
        access->spins = spins(analyzer, read);
        if (access->spins || access_is_passive_wait(access, read->effect == EFFECT_LOAD))
            watched |= access->roots;
    }
    const PtxOperand zero = ir_integer(0);
    FOR_EACH (each, analyzer->ir->code) {
        if (!ir_accesses_memory(each))
            continue;
        MemoryAccess *access = &each->access;
        awaited_so_far |= access->spins || access->waits ? access->roots : 0;
        access->signals = each->opcode->operation == PTX_st && !is_strong(each) &&
                          (may_meet(access->roots, awaited_so_far) ||
                           (may_meet(access->roots, watched) &&
                            !are_equal(analyzer, ir_operand(each, 1), &zero)));
    }
}

// A library's own code takes part in a look-back if it both polls a flag and sets it.
static void find_look_back(Ir *ir)
{
    Roots polled = 0, set = 0;
    FOR_EACH (flag, ir->code)
        if (is_strong(flag) && !is_private(flag) && site_is_algorithms_own(flag->site)) {
            polled |= flag->access.observes ? flag->access.roots : 0;
            set |= flag->effect != EFFECT_LOAD ? flag->access.roots : 0;
        }
    FOR_EACH (each, ir->code)
        if (polled & set && ir_accesses_memory(each))
            each->access.is_in_look_back = site_is_algorithms_own(each->site);
}

void classify_flags(Analyzer *analyzer)
{
    Roots retried = 0;
    FOR_EACH (each, analyzer->ir->code) {
        if (!ir_accesses_memory(each))
            continue;
        each->access.is_used = uses(analyzer, each) & USE_ANY;
        each->access.decides = uses(analyzer, each) & USE_DECIDES;
        each->access.observes = each->access.is_used && each->access.strength >= STRENGTH_ATOMIC;
        retried |= is_swap(each) && each->access.observes ? each->access.roots : 0;
    }
    find_waits(analyzer);
    FOR_EACH (each, analyzer->ir->code) {
        if (each->effect == EFFECT_ATOMIC)
            refine_atomic(analyzer, each);
        else if (each->effect == EFFECT_LOAD)
            refine_load(analyzer, each, retried);
    }
    find_plain_flags(analyzer);
    find_awaited_writes(analyzer->ir);
    find_look_back(analyzer->ir);
}
