// Works back from a store that never ran: to the branch that turned every thread away, to the
// comparison that decided it, and, where that compared a value that never changed, to the
// comparison that fixed the value.
#include "cpu/isa/scalar.h"
#include "cpu/profile/trace.h"

enum { MOST_STEPS = 12 };

typedef enum { OUTCOME_FALSE, OUTCOME_TRUE, OUTCOME_EITHER } Outcome;

typedef struct {
    const Trace *trace;
    const Op *ops;
    bool *has_run; // for each operation
    Finding *record;
    const Op *comparisons[PROFILE_MAX_OBSTACLES];
    const Site *sites[PROFILE_MAX_OBSTACLES];
} Search;

// Where the search stands.
typedef struct {
    int steps;
    bool is_indirect;
    bool wants_floats; // only
    const Op *branch;  // that it began at
} Path;

// --- Control flow

static bool is_conditional(const Op *op)
{
    return op->kind == OP_BRANCH && op->inputs;
}

static bool falls_through(const Op *op)
{
    return op->kind != OP_STOP && (op->kind != OP_BRANCH || op->inputs);
}

static bool has_run(const Search *search, const Op *op)
{
    return search->has_run[op - search->ops];
}

static void mark_run(Search *search, const Op *entry)
{
    const Op **pending = NULL;
    arrput(pending, entry);
    while (arrlen(pending)) {
        const Op *op = arrpop(pending);
        if (op == search->ops + arrlen(search->ops) || has_run(search, op))
            continue;
        search->has_run[op - search->ops] = true;
        const OpTrace *branch = is_conditional(op) ? trace_of(search->trace, op) : NULL;
        if (op->kind == OP_BRANCH && (!op->inputs || (branch && branch->trues)))
            arrput(pending, op->target);
        if (is_conditional(op) ? branch && branch->trues < branch->visits : falls_through(op))
            arrput(pending, op + 1);
    }
    arrfree(pending);
}

// Of the branches that could have led to one of the idle operations, the one that ran most often.
// That passes over the tests with which a compiler chooses among unrolled copies of a loop.
static const Op *blocking_branch(const Search *search, const Op *const *idle, size_t count)
{
    ptrdiff_t length = arrlen(search->ops);
    bool *leads_there = NEW_ARRAY(bool, length + 1);
    for (size_t i = 0; i < count; i++)
        leads_there[idle[i] - search->ops] = true;
    const Op *best = NULL;
    uint64_t most = 0;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (ptrdiff_t i = length - 1; i >= 0; i--) {
            const Op *op = &search->ops[i];
            bool leads = (falls_through(op) && leads_there[i + 1]) ||
                         (op->kind == OP_BRANCH && leads_there[op->target - search->ops]);
            const OpTrace *branch = is_conditional(op) ? trace_of(search->trace, op) : NULL;
            if (leads && !has_run(search, op) && !leads_there[i])
                leads_there[i] = has_grown = true;
            if (leads && branch && branch->visits > most) {
                best = op;
                most = branch->visits;
            }
        }
    }
    free(leads_there);
    return best;
}

// --- Data flow

static const Input *input_in(const Kernel *kernel, Slot slot)
{
    Slot index = slot - kernel->first_input;
    return index < arrlenu(kernel->inputs) ? &kernel->inputs[index] : NULL;
}

// The nearest operation before `user` that sets the slot, or NULL.
static const Op *setter_of(const Search *search, const Op *user, Slot slot)
{
    while (user-- > search->ops)
        if (op_sets(user, slot))
            return user;
    return NULL;
}

// The kernel parameter that a side with a fixed value is a copy of. One that has been converted
// or flushed on its way must still be equal to the argument.
static int32_t parameter_in(const Search *search, const Op *user, Slot slot, double value)
{
    const Kernel *kernel = search->trace->kernel;
    bool is_converted = false;
    for (int steps = 0; !input_in(kernel, slot); steps++) {
        user = setter_of(search, user, slot);
        if (!user || user->kind > OP_MOVE || steps == MOST_STEPS)
            return NO_PARAMETER;
        is_converted |= user->kind != OP_MOVE;
        slot = user->in[0];
    }
    const Input *input = input_in(kernel, slot);
    uint64_t offset = 4ULL * input->value, argument = 0;
    int32_t parameter =
        input->kind == INPUT_ARGUMENT ? ptx_parameter_at(kernel->function, offset) : NO_PARAMETER;
    if (parameter == NO_PARAMETER)
        return NO_PARAMETER;
    for (uint64_t byte = 1; byte < sizeof(Word); byte++) { // small parameters share a word
        int32_t other = ptx_parameter_at(kernel->function, offset + byte);
        if (other != parameter && other != NO_PARAMETER)
            return NO_PARAMETER;
    }
    const PtxVariable *variable = kernel->function->parameters[parameter];
    memcpy(&argument, search->trace->launch->arguments + variable->offset,
           MIN(variable->size, sizeof argument));
    bool is_equal = (double)argument == value ||
                    (variable->size == sizeof(f32) && BIT_CAST(f32, (Word)argument) == value);
    return !is_converted || is_equal ? parameter : NO_PARAMETER;
}

// Unrolled copies of a comparison count as one.
static void add_obstacle(Search *search, const Op *comparison, Path path)
{
    Profile *profile = &search->record->profile;
    for (uint32_t i = 0; i < profile->obstacle_count; i++)
        if (search->comparisons[i] == comparison)
            return;
    OperandType type = comparison->computation->operands[0];
    if (profile->obstacle_count == PROFILE_MAX_OBSTACLES || (path.wants_floats && !type.is_float))
        return;
    const OpTrace *own = trace_of(search->trace, comparison);
    const Site *site =
        comparison->site->is_borrowed && !path.is_indirect ? path.branch->site : comparison->site;
    Obstacle obstacle = {.float_bytes = type.is_float ? type.bytes : 0,
                         .is_indirect = path.is_indirect,
                         .has_no_line = site->is_borrowed};
    for (int side = 0; side < 2; side++)
        obstacle.sides[side] = (Comparand){own->series[side].lowest.number,
                                           own->series[side].highest.number, NO_PARAMETER};
    FOR_EACH (op, search->ops) {
        const OpTrace *copy = trace_of(search->trace, op);
        bool is_copy = copy && op->kind == OP_COMPUTE &&
                       op->computation == comparison->computation &&

                       site_key(op->site) == site_key(comparison->site) &&
                       (op == comparison || (copy->relations == own->relations && own->repeats));
        for (int side = 0; is_copy && side < 2; side++) {
            Comparand *all = &obstacle.sides[side];
            all->lowest = MIN(all->lowest, copy->series[side].lowest.number);
            all->highest = MAX(all->highest, copy->series[side].highest.number);
        }
    }
    obstacle.relations = own->relations;
    for (int side = 0; side < 2; side++)
        if (obstacle.sides[side].lowest == obstacle.sides[side].highest)
            obstacle.sides[side].parameter =
                parameter_in(search, comparison, comparison_input(comparison, side),
                             obstacle.sides[side].lowest);
    search->comparisons[profile->obstacle_count] = comparison;
    search->sites[profile->obstacle_count] = site;
    profile->obstacles[profile->obstacle_count++] = obstacle;
}

static void follow_value(Search *search, const Op *user, Slot slot, Outcome outcome, Path path);

static void follow_branch(Search *search, const Op *branch, Path path)
{
    if (!branch)
        return;
    bool was_taken = trace_of(search->trace, branch)->trues != 0;
    follow_value(search, branch, branch->in[0], was_taken != branch->mode, path);
}

// Unoptimized code keeps a condition as 0 or 1, and compares that again.
static bool tests_a_truth_value(const Op *comparison, const OpTrace *trace)
{
    bool does = !comparison->computation->operands[0].is_float;
    for (int side = 0; side < 2; side++)
        does &= series_is_fixed(&trace->series[side]) &&
                (trace->series[side].lowest.number == 0 || trace->series[side].lowest.number == 1);
    return does;
}

static void follow_comparison(Search *search, const Op *comparison, Outcome outcome, Path path)
{
    const OpTrace *trace = trace_of(search->trace, comparison);
    bool is_always = trace && trace->trues == trace->visits, is_never = trace && !trace->trues;
    if (!(is_always && outcome != OUTCOME_FALSE) && !(is_never && outcome != OUTCOME_TRUE))
        return;
    uint32_t before = search->record->profile.obstacle_count;
    bool is_retest = tests_a_truth_value(comparison, trace);
    if (!is_retest)
        add_obstacle(search, comparison, path);
    for (int side = 0; side < 2; side++)
        if (series_is_fixed(&trace->series[side]))
            follow_value(
                search, comparison, comparison_input(comparison, side), OUTCOME_EITHER,
                (Path){path.steps, path.is_indirect || !is_retest, path.wants_floats, path.branch});
    if (is_retest && search->record->profile.obstacle_count == before)
        add_obstacle(search, comparison, path);
}

// Where a constant was chosen over another value, the code that would have set that one; or NULL.
static const Op *other_arm(const Search *search, const Op *setter)
{
    if (!has_run(search, setter))
        return setter;
    if (setter->kind != OP_MOVE || !input_in(search->trace->kernel, setter->in[0]))
        return NULL;
    const Op *before = setter;
    while (before > search->ops && has_run(search, before) && before->kind != OP_BRANCH)
        before--;
    const Op *rival = setter_of(search, setter, setter->out[0]);
    return !has_run(search, before) && rival && !has_run(search, rival) ? rival : NULL;
}

// Finds the comparisons that made the slot what it was at `user`: for a predicate, `outcome`.
static void follow_value(Search *search, const Op *user, Slot slot, Outcome outcome, Path path)
{
    const Op *setter = setter_of(search, user, slot);
    if (!setter || ++path.steps > MOST_STEPS)
        return;
    const Op *arm = other_arm(search, setter);
    if (arm) {
        follow_branch(search, blocking_branch(search, &arm, 1), path);
    } else if (op_is_comparison(setter)) {
        follow_comparison(search, setter, outcome, path);
    } else if (setter->kind == OP_MOVE) {
        follow_value(search, setter, setter->in[0], outcome, path);
    } else if (setter->kind == OP_COMPUTE && setter->computation->operation == PTX_selp) {
        follow_value(search, setter, setter->in[setter->inputs - 1], OUTCOME_EITHER, path);
    } else if (setter->kind == OP_COMPUTE) {
        PtxOperation operation = setter->computation->operation;
        if (operation == PTX_not && outcome != OUTCOME_EITHER)
            outcome = !outcome;
        else if (operation != PTX_and && operation != PTX_or)
            outcome = OUTCOME_EITHER;
        for (int i = 0; i < setter->inputs; i++)
            follow_value(search, setter, setter->in[i], outcome, path);
    }
}

void obstacles_describe(const Trace *trace, const Op **stores, Finding *record)
{
    const Kernel *kernel = trace->kernel;
    Search search = {trace, kernel->ops, NEW_ARRAY(bool, arrlen(kernel->ops)), .record = record};
    mark_run(&search, kernel->entry);
    FOR_EACH (callee, kernel->callees)
        mark_run(&search, callee->entry);
    const Op *hottest = blocking_branch(&search, stores, arrlenu(stores));
    follow_branch(&search, hottest, (Path){.branch = hottest});
    // A compiler moves a test that never changes out of a loop, and copies the loop for each of its
    // outcomes. It chooses among unrolled copies in the same way, but never by a float.
    for (ptrdiff_t i = 0; record->profile.obstacle_count && i < MIN(arrlen(stores), MOST_STEPS);
         i++) {
        const Op *other = blocking_branch(&search, &stores[i], 1);
        if (other != hottest && site_key(stores[i]->site) == site_key(stores[0]->site))
            follow_branch(&search, other, (Path){0, true, true, other});
    }
    for (uint32_t i = 0; i < record->profile.obstacle_count; i++)
        finding_add_site(record, ROLE_CONDITION, search.sites[i]);
    free(search.has_run);
}
