// One pass over the code, in which every branch but a loop's goes forward. A loop is tried twice
// before it is followed: to learn the step of each register, and then what keeps it going.
#include "ir/affine/state.h"
#include "ir/passes.h"

enum { MOST_STEPS = 100000 };

typedef struct Loop {
    uint32_t top, end;
    bool is_trial;
    Path *repeats; // stb_ds array: the ways back to its top
    struct Loop *outer;
} Loop;

typedef struct {
    Evaluator evaluator;
    Addresses *addresses;
    uint8_t *bytes; // of each merged slot
    Path *awaited;  // at each position: the ways that jump there
    Loop *loop;     // the innermost
    int64_t steps;  // that are left
} Follower;

// --- Paths

static Path copy_of(Follower *follower, Path path)
{
    uint32_t merged = follower->evaluator.slice->merged;
    follower->steps -= merged / 16;
    path.merged = obstack_copy(&follower->evaluator.algebra->memory, path.merged,
                               (int)(merged * sizeof *path.merged));
    return path;
}

static void join(Follower *follower, Path *path, Path other)
{
    if (!path->merged || !other.merged) {
        *path = path->merged ? *path : other;
        return;
    }
    for (uint32_t slot = 0; slot < follower->evaluator.slice->merged; slot++) {
        follower->steps -= path->merged[slot] != other.merged[slot];
        path->merged[slot] = value_join(&follower->evaluator, path->merged[slot],
                                        other.merged[slot], follower->bytes[slot]);
    }
    *path = (Path){path->merged, facts_common(path->facts, other.facts), NULL};
}

// The way on which a predicate has the given outcome.
static Path assuming(Follower *follower, Value predicate, bool outcome)
{
    Evaluator *evaluator = &follower->evaluator;
    if (linear_is_constant(predicate.form) && (predicate.form.constant != 0) != outcome)
        return (Path){0};
    bool differs = predicate.difference.is_known && predicate.is_true_if_equal != outcome;
    return (Path){evaluator->path.merged,
                  facts_join(evaluator->algebra, evaluator->path.facts,
                             outcome ? predicate.if_true : predicate.if_false),
                  differs ? &value_new(evaluator, predicate)->difference : NULL};
}

// A trial leaves nothing behind outside its loop.
static void jump(Follower *follower, Path path, uint32_t target)
{
    for (Loop *loop = follower->loop; loop; loop = loop->outer) {
        if (loop->top == target) {
            arrput(loop->repeats, path);
            return;
        }
        if (loop->is_trial && (target < loop->top || target > loop->end))
            return;
    }
    join(follower, &follower->awaited[target], path);
}

// --- Instructions

static void note_access(Follower *follower, const Instruction *instruction, const Fact *facts)
{
    for (const Loop *loop = follower->loop; loop; loop = loop->outer)
        if (loop->is_trial)
            return;
    Evaluator *evaluator = &follower->evaluator;
    const PtxOperand *place = ir_address(instruction);
    Linear address = place ? value_of(evaluator, place).form : UNKNOWN_FORM;
    AffineAccess access = {instruction, -1, UNKNOWN_FORM, facts};
    for (int array = 0; array < ROOT_ARGUMENTS && address.count; array++) {
        const Linear *base = &evaluator->bases[array];
        if (base->count && address.terms->variable == base->terms->variable &&
            address.terms->factor == BASE_UNIT)
            access =
                (AffineAccess){instruction, array, linear_add(address, *base, -BASE_UNIT), facts};
    }
    if (access.offset.count &&
        evaluator->algebra->variables[access.offset.terms->variable].kind == VARIABLE_BASE)
        access.array = -1;
    arrput(follower->addresses->accesses, access);
}

// All operands are read before any result is set.
static void set_results(Follower *follower, const Instruction *instruction, bool is_sure)
{
    Evaluator *evaluator = &follower->evaluator;
    const Slice *slice = evaluator->slice;
    FOR_RESULTS (item, instruction) {
        uint32_t slot = slice->slots[item->index];
        if (slot != NO_SLOT)
            evaluator->values[slot] = value_computed(evaluator, instruction, item);
    }
    FOR_RESULTS (item, instruction) {
        uint32_t slot = slice->slots[item->index];
        if (slot < slice->merged)
            evaluator->path.merged[slot] =
                is_sure ? evaluator->values[slot]
                        : value_join(evaluator, evaluator->path.merged[slot],
                                     evaluator->values[slot], follower->bytes[slot]);
    }
}

static void follow_instruction(Follower *follower, const Instruction *instruction)
{
    Evaluator *evaluator = &follower->evaluator;
    Path taken = evaluator->path, skipped = {0};
    if (instruction->guard) {
        Value guard = value_of(evaluator, instruction->guard);
        taken = assuming(follower, guard, true);
        skipped = assuming(follower, guard, false);
    }
    if (!taken.merged)
        return;
    if (instruction->effect == EFFECT_BRANCH)
        jump(follower, copy_of(follower, taken), instruction->target);
    if (may_reach_global(instruction))
        note_access(follower, instruction, taken.facts);
    set_results(follower, instruction, !skipped.merged);
    if (instruction->effect == EFFECT_BRANCH || instruction->effect == EFFECT_STOP)
        evaluator->path = skipped;
}

// --- Loops

static void follow_range(Follower *follower, uint32_t first, uint32_t last);

// Follows the body once from `start`. Returns the ways back, as an stb_ds array to free.
static Path *follow_body(Follower *follower, uint32_t top, Path start, bool is_trial)
{
    Loop loop = {top, follower->evaluator.slice->loop_ends[top], is_trial, NULL, follower->loop};
    follower->loop = &loop;
    follower->evaluator.path = copy_of(follower, start);
    follow_range(follower, top, loop.end);
    follower->loop = loop.outer;
    return loop.repeats;
}

// The path at the top, with any value in each register that the loop sets.
static Path with_changes_unknown(Follower *follower, uint32_t top, Path entry)
{
    const Slice *slice = follower->evaluator.slice;
    Path path = copy_of(follower, entry);
    for (uint32_t position = top; position <= slice->loop_ends[top]; position++) {
        FOR_RESULTS (item, &slice->ir->code[position]) {
            uint32_t slot = slice->slots[item->index];
            if (slot < slice->merged && path.merged[slot] == entry.merged[slot])
                path.merged[slot] = value_any(&follower->evaluator, follower->bytes[slot]);
        }
    }
    return path;
}

// A register's value at the top of any iteration. `any` is what the trial began with.
static Linear at_top(Follower *follower, uint32_t slot, Linear entry, Linear any,
                     const Path *repeats, Linear iteration)
{
    Linear *steps = NULL;
    bool is_steady = true;
    FOR_EACH (repeat, repeats) {
        arrput(steps, linear_wrapped(linear_add(repeat->merged[slot]->form, any, -1),
                                     8 * follower->bytes[slot]));
        is_steady &=
            linear_is_constant(arrlast(steps)) && arrlast(steps).constant == steps->constant;
    }
    Linear form = is_steady ? linear_add(entry, iteration, steps ? steps->constant : 0)
                            : stepped(follower->evaluator.algebra, entry, steps, arrlenu(steps));
    arrfree(steps);
    return form;
}

static Path with_steps(Follower *follower, uint32_t top, Path entry, Linear iteration)
{
    Path path = with_changes_unknown(follower, top, entry),
         *repeats = follow_body(follower, top, path, true);
    for (uint32_t slot = 0; slot < follower->evaluator.slice->merged; slot++) {
        Linear form = path.merged[slot] != entry.merged[slot] && entry.merged[slot] &&
                              follower->bytes[slot] > 1 && follower->bytes[slot] <= 8
                          ? at_top(follower, slot, entry.merged[slot]->form,
                                   path.merged[slot]->form, repeats, iteration)
                          : UNKNOWN_FORM;
        if (form.is_known)
            path.merged[slot] = value_new(&follower->evaluator, (Value){.form = form});
    }
    arrfree(repeats);
    return path;
}

// A form that was not negative in the iteration before is an invariant, if that also holds for the
// first iteration.
static const Fact *add_invariant(Algebra *algebra, const Fact *facts, Linear form, uint32_t counter)
{
    if (!form.count || form.terms[form.count - 1].variable != counter)
        return facts;
    Linear before = linear_plus(form, -linear_factor(&form, counter));
    return algebra_bounds(algebra, linear_without(before, counter), facts).least >= 0
               ? facts_add(algebra, facts, before)
               : facts;
}

// A difference that moves towards 0, and cannot step over it, keeps its sign until the loop ends.
static const Fact *add_countdown(Algebra *algebra, const Fact *facts, Linear form, uint32_t counter)
{
    int64_t step = linear_factor(&form, counter);
    Linear left = linear_times(form, step < 0 ? 1 : -1);
    return step && linear_divisor(form) == llabs(step)
               ? add_invariant(algebra, facts, linear_plus(left, -llabs(step)), counter)
               : facts;
}

static void follow_loop(Follower *follower, uint32_t top)
{
    Algebra *algebra = follower->evaluator.algebra;
    Path entry = follower->evaluator.path;
    Linear iteration = algebra_variable(algebra, VARIABLE_COUNTER, COUNTER_BOUNDS);
    Path path = with_steps(follower, top, (Path){entry.merged, entry.facts, NULL}, iteration),
         *repeats = follow_body(follower, top, path, true);
    const Fact *ever = repeats ? repeats->facts : NULL;
    FOR_EACH (repeat, repeats)
        ever = facts_common(ever, repeat->facts);
    for (; ever && ever != entry.facts; ever = ever->next)
        path.facts = add_invariant(algebra, path.facts, ever->form, iteration.terms->variable);
    if (arrlen(repeats) == 1 && repeats->nonzero)
        path.facts =
            add_countdown(algebra, path.facts, *repeats->nonzero, iteration.terms->variable);
    arrfree(repeats);
    repeats = follow_body(follower, top, path, false);
    arrfree(repeats);
}

static void follow_range(Follower *follower, uint32_t first, uint32_t last)
{
    Evaluator *evaluator = &follower->evaluator;
    for (uint32_t position = first; position <= last && follower->steps-- > 0; position++) {
        uint32_t end = evaluator->slice->loop_ends[position];
        join(follower, &evaluator->path, follower->awaited[position]);
        follower->awaited[position] = (Path){0};
        if (!evaluator->path.merged)
            continue;
        if (end && !(follower->loop && follower->loop->top == position)) {
            follow_loop(follower, position);
            position = end;
        } else {
            follow_instruction(follower, &evaluator->slice->ir->code[position]);
        }
    }
}

bool addresses_find(const Slice *slice, const LaunchShape *shape, Addresses *addresses)
{
    const Ir *ir = slice->ir;
    *addresses = (Addresses){0};
    algebra_init(&addresses->algebra);
    const Value **unset = NEW_ARRAY(const Value *, slice->merged + 1);
    Follower follower = {{slice, shape, &addresses->algebra,
                          .values = NEW_ARRAY(const Value *, slice->slot_count + 1),
                          .path.merged = unset},
                         addresses,
                         NEW_ARRAY(uint8_t, slice->merged + 1),
                         NEW_ARRAY(Path, arrlen(ir->code) + 1),
                         .steps = MOST_STEPS};
    for (ptrdiff_t i = 0; i < arrlen(ir->registers); i++)
        if (slice->slots[i] < slice->merged)
            follower.bytes[slice->slots[i]] = ir->registers[i].bytes;
    evaluator_init(&follower.evaluator);
    follow_range(&follower, ir->start, (uint32_t)arrlen(ir->code) - 1);
    free(unset);
    free(follower.evaluator.values);
    free(follower.bytes);
    free(follower.awaited);
    return follower.steps > 0;
}

void addresses_free(Addresses *addresses)
{
    algebra_free(&addresses->algebra);
    arrfree(addresses->accesses);
}
