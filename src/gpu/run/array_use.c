// An array needs no shadow cells if the launch only uses it atomically, or if its threads divide it
// between them. And it needs no shadow at all where they cannot reach. That is worked out once for
// each shape of launch.
#include "gpu/run/run.h"
#include "ir/affine/affine.h"

// A kernel whose arguments keep changing is analyzed again only where that saves more than it
// costs.
enum {
    SHAPES_ALWAYS_ANALYZED = 32,
    MOST_SHAPES = 4096,
    TRIES = 2,
    SHAPES_BETWEEN_TRIES = 64,
    THREADS_WORTH_ANALYSIS = 1 << 18,
    BYTES_WORTH_ANALYSIS = 32 << 20,
};

typedef struct {
    bool is_known, is_aligned, is_exclusive;
    Bounds reach; // in offsets, as in PointerArgument
} ArrayFacts;

typedef struct {
    Slice *slice;
    HASH_MAP(uint64_t, ArrayFacts *) facts; // by slice_key(), and then by `array`
    uint32_t fruitless, skipped;            // analyses in a row, and new shapes since the last
} KernelShapes;

static bool is_atomic(const MemoryAccess *access)
{
    return access->strength >= STRENGTH_ATOMIC && access->scope >= SCOPE_DEVICE;
}

// --- One array in one shape

typedef struct {
    AffineAccess access;
    Bounds bytes;
} BoundedAccess;

static int compare_starts(const void *a, const void *b)
{
    Wide left = ((const BoundedAccess *)a)->bytes.least,
         right = ((const BoundedAccess *)b)->bytes.least;
    return (left > right) - (left < right);
}

static bool may_race(Algebra *algebra, const AffineAccess *accesses)
{
    bool writes = false, is_plain = false;
    FOR_EACH (access, accesses) {
        writes |= access->instruction->effect != EFFECT_LOAD;
        is_plain |= !is_atomic(&access->instruction->access);
    }
    return writes && is_plain && !accesses_are_exclusive(algebra, accesses, arrlenu(accesses));
}

// Accesses to parts of the array that lie apart are judged apart.
static bool is_exclusive(Algebra *algebra, BoundedAccess *bounded)
{
    if (bounded)
        qsort(bounded, arrlenu(bounded), sizeof *bounded, compare_starts);
    AffineAccess *overlapping = NULL;
    bool races = false;
    Wide end = 0;
    for (ptrdiff_t i = 0; !races && i < arrlen(bounded); i++) {
        end = overlapping ? MAX(end, bounded[i].bytes.most) : bounded[i].bytes.most;
        arrput(overlapping, bounded[i].access);
        if (i + 1 == arrlen(bounded) || bounded[i + 1].bytes.least > end) {
            races = may_race(algebra, overlapping);
            arrfree(overlapping);
        }
    }
    return !races;
}

static Roots roots_into(const LaunchShape *shape, int array)
{
    Roots roots = 0;
    for (int word = 0; word < ROOT_ARGUMENTS; word++)
        roots |= (Roots)(shape->pointers[word].is_pointer && shape->pointers[word].array == array)
                 << word;
    return roots;
}

static ArrayFacts judge_array(const Rewritten *kernel, Addresses *addresses, int array, Roots roots)
{
    BoundedAccess *bounded = NULL;
    ArrayFacts facts = {true, true, false, {INT64_MAX, INT64_MIN}};
    FOR_EACH (access, addresses->accesses) {
        const Step *step = &kernel->analysis.steps[access->instruction - kernel->ir->code];
        if (!step_may_reach(step, PTX_SPACE_GLOBAL) ||
            (access->array < 0 ? !(step->access.roots & (roots | ROOT_UNKNOWN))
                               : access->array != array))
            continue;
        Bounds bytes = algebra_bounds(&addresses->algebra, access->offset, access->facts);
        bytes.most += step->access.size - 1;
        facts.is_known &= access->array == array;
        facts.is_aligned &=
            facts.is_known && linear_divisor(access->offset) % step->access.size == 0;
        facts.reach =
            (Bounds){MIN(facts.reach.least, bytes.least), MAX(facts.reach.most, bytes.most)};
        arrput(bounded, ((BoundedAccess){*access, bytes}));
    }
    facts.is_exclusive = facts.is_known && roots & kernel->analysis.written &&
                         is_exclusive(&addresses->algebra, bounded);
    arrfree(bounded);
    return facts;
}

static ArrayFacts *judge_arrays(const Rewritten *kernel, const Slice *slice,
                                const LaunchShape *shape)
{
    Addresses addresses;
    ArrayFacts *by_array = NEW_ARRAY(ArrayFacts, kernel->argument_roots);
    bool are_found = addresses_find(slice, shape, &addresses);
    for (int array = 0; are_found && array < (int)kernel->argument_roots; array++)
        if (roots_into(shape, array))
            by_array[array] = judge_array(kernel, &addresses, array, roots_into(shape, array));
    addresses_free(&addresses);
    return by_array;
}

// --- A launch

// Offsets count from the lowest pointer into each allocation, so that launches on successive chunks
// of an array have one shape. Sets `array` to the first argument word that points into the given
// allocation, if there is one.
static LaunchShape shape_of(const GpuRun *run, const Allocation *allocation, int *array)
{
    LaunchShape shape = {.launch = run->launch};
    const Allocation *targets[ROOT_ARGUMENTS];
    uint64_t lowest[ROOT_ARGUMENTS];
    for (uint32_t word = 0; word < run->kernel->argument_roots; word++) {
        targets[word] = gpu_root_allocation(run, word);
        lowest[word] = gpu_root_address(run, word);
        uint8_t first = 0;
        while (targets[first] != targets[word])
            first++;
        lowest[first] = MIN(lowest[first], lowest[word]);
        if (targets[word])
            shape.pointers[word] = (PointerArgument){true, first, lowest[word]};
        *array = targets[word] == allocation ? first : *array;
    }
    for (uint32_t word = 0; word < run->kernel->argument_roots; word++)
        if (targets[word])
            shape.pointers[word].offset =
                gpu_root_address(run, word) -
                lowest[shape.pointers[word].array] / BASE_UNIT * BASE_UNIT;
    return shape;
}

// Where data decides the addresses of a store, another shape is unlikely to fare better.
static bool are_fruitful(const Rewritten *kernel, const LaunchShape *shape,
                         const ArrayFacts *by_array)
{
    for (int array = 0; array < (int)kernel->argument_roots; array++)
        if (roots_into(shape, array) & kernel->analysis.written && by_array[array].is_known &&
            (by_array[array].is_exclusive ||
             by_array[array].reach.most - by_array[array].reach.least < INT32_MAX))
            return true;
    return false;
}

static bool is_worth_analysis(KernelShapes *shapes, const Launch *launch, uint64_t bytes)
{
    if (shapes->fruitless >= TRIES && ++shapes->skipped < SHAPES_BETWEEN_TRIES)
        return false;
    shapes->skipped = 0;
    return hmlen(shapes->facts) < SHAPES_ALWAYS_ANALYZED || bytes >= BYTES_WORTH_ANALYSIS ||
           dim3_volume(launch->grid) * dim3_volume(launch->block) >= THREADS_WORTH_ANALYSIS;
}

static ArrayFacts facts_of(const Rewritten *kernel, const LaunchShape *shape, int array,
                           uint64_t bytes)
{
    static HASH_MAP(const Rewritten *, KernelShapes) kernels;
    if (hmgeti(kernels, kernel) < 0)
        hmput(kernels, kernel, ((KernelShapes){slice_of(kernel->ir), .facts = NULL}));
    KernelShapes *shapes = &hmgetp(kernels, kernel)->value;
    if (!shapes->slice)
        return (ArrayFacts){0};
    uint64_t key = slice_key(shapes->slice, shape);
    ArrayFacts *by_array = hmget(shapes->facts, key);
    if (by_array)
        return by_array[array];
    if (!is_worth_analysis(shapes, shape->launch, bytes))
        return (ArrayFacts){0};
    by_array = judge_arrays(kernel, shapes->slice, shape);
    shapes->fruitless = are_fruitful(kernel, shape, by_array) ? 0 : shapes->fruitless + 1;
    ArrayFacts facts = by_array[array];
    if (hmlen(shapes->facts) < MOST_SHAPES)
        hmput(shapes->facts, key, by_array);
    else
        free(by_array);
    return facts;
}

ArrayUse gpu_use_of_array(const GpuRun *run, const Allocation *allocation)
{
    ArrayUse use = {true, false, {0, allocation->size}};
    if (run->kernel->analysis.has_operations)
        return use;
    int array = -1;
    LaunchShape shape = shape_of(run, allocation, &array);
    Roots roots = roots_into(&shape, array);
    bool is_named = false;
    use.may_race = false;
    FOR_EACH (site, run->kernel->sites) {
        const Step *step = *site;
        if (!step_may_reach(step, PTX_SPACE_GLOBAL))
            continue;
        const PtxVariable *variable = analysis_variable(step);
        bool names = variable ? variable->address - allocation->address < allocation->size
                              : step->access.roots & ROOT_VARIABLE && allocation->name;
        is_named |= names;
        use.may_race |=
            (names || step->access.roots & (roots | ROOT_UNKNOWN)) && !is_atomic(&step->access);
    }
    if (is_named || array < 0)
        return use;
    ArrayFacts facts = facts_of(run->kernel, &shape, array, allocation->size);
    use.may_race &= !facts.is_exclusive;
    Wide base = (Wide)gpu_root_address(run, (uint32_t)array) - shape.pointers[array].offset -
                allocation->address,
         start = base + facts.reach.least, end = base + facts.reach.most + 1;
    bool fits = facts.is_known && start >= 0 && start < end && end <= allocation->size;
    if (fits)
        use.reach = (ByteRange){(uint64_t)start, (uint64_t)end};
    use.is_safe = facts.is_known && facts.is_aligned && (fits || start >= end);
    return use;
}
