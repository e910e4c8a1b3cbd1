// An array needs no shadow cells if the launch only uses it atomically, or if its threads divide it
// between them. That is worked out once for each shape of launch.
#include "gpu/run/run.h"
#include "ir/affine/affine.h"

// A kernel whose arguments keep changing is analyzed again only where that saves more than it
// costs.
enum { SHAPES_ALWAYS_ANALYZED = 32, MOST_SHAPES = 4096, THREADS_WORTH_ANALYSIS = 1 << 18 };

typedef struct {
    Slice *slice;
    HASH_MAP(uint64_t, Roots) exclusive; // by slice_key(): a bit for each such `array`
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

static bool is_array_exclusive(const Rewritten *kernel, Addresses *addresses, int array,
                               Roots roots)
{
    BoundedAccess *bounded = NULL;
    bool are_known = true;
    FOR_EACH (access, addresses->accesses) {
        const Step *step = &kernel->analysis.steps[access->instruction - kernel->ir->code];
        if (!step_may_reach(step, PTX_SPACE_GLOBAL) ||
            (access->array < 0 ? !(step->access.roots & (roots | ROOT_UNKNOWN))
                               : access->array != array))
            continue;
        Bounds bytes = algebra_bounds(&addresses->algebra, access->offset, access->facts);
        are_known &= access->array == array;
        arrput(bounded,
               ((BoundedAccess){*access, {bytes.least, bytes.most + step->access.size - 1}}));
    }
    bool result = are_known && is_exclusive(&addresses->algebra, bounded);
    arrfree(bounded);
    return result;
}

static Roots find_exclusive(const Rewritten *kernel, const Slice *slice, const LaunchShape *shape)
{
    Addresses addresses;
    Roots exclusive = 0;
    bool are_found = addresses_find(slice, shape, &addresses);
    for (int array = 0; are_found && array < (int)kernel->argument_roots; array++) {
        Roots roots = roots_into(shape, array);
        if (roots & kernel->analysis.written &&
            is_array_exclusive(kernel, &addresses, array, roots))
            exclusive |= 1ULL << array;
    }
    addresses_free(&addresses);
    return exclusive;
}

// --- A launch

// Sets `array` to the first argument word that points into the allocation, if there is one.
static LaunchShape shape_of(const GpuRun *run, const Allocation *allocation, int *array)
{
    LaunchShape shape = {.launch = run->launch};
    const Allocation *targets[ROOT_ARGUMENTS];
    for (uint32_t word = 0; word < run->kernel->argument_roots; word++) {
        targets[word] = gpu_root_allocation(run, word);
        uint8_t first = 0;
        while (targets[first] != targets[word])
            first++;
        if (targets[word])
            shape.pointers[word] = (PointerArgument){
                true, first,
                gpu_root_address(run, word) - targets[word]->address / BASE_UNIT * BASE_UNIT};
        *array = targets[word] == allocation ? first : *array;
    }
    return shape;
}

static Roots exclusive_in(const Rewritten *kernel, const LaunchShape *shape)
{
    static HASH_MAP(const Rewritten *, KernelShapes) kernels;
    if (hmgeti(kernels, kernel) < 0)
        hmput(kernels, kernel, ((KernelShapes){slice_of(kernel->ir), NULL}));
    KernelShapes *shapes = &hmgetp(kernels, kernel)->value;
    if (!shapes->slice)
        return 0;
    uint64_t key = slice_key(shapes->slice, shape),
             threads = dim3_volume(shape->launch->grid) * dim3_volume(shape->launch->block);
    if (hmgeti(shapes->exclusive, key) >= 0 ||
        (hmlen(shapes->exclusive) >= SHAPES_ALWAYS_ANALYZED && threads < THREADS_WORTH_ANALYSIS))
        return hmget(shapes->exclusive, key);
    Roots exclusive = find_exclusive(kernel, shapes->slice, shape);
    if (hmlen(shapes->exclusive) < MOST_SHAPES)
        hmput(shapes->exclusive, key, exclusive);
    return exclusive;
}

bool gpu_may_race_on(const GpuRun *run, const Allocation *allocation)
{
    if (run->kernel->analysis.has_operations)
        return true;
    int array = -1;
    LaunchShape shape = shape_of(run, allocation, &array);
    Roots roots = roots_into(&shape, array);
    bool is_plain = false, is_named = false;
    FOR_EACH (site, run->kernel->sites) {
        const Step *step = *site;
        if (!step_may_reach(step, PTX_SPACE_GLOBAL))
            continue;
        const PtxVariable *variable = analysis_variable(step);
        bool names = variable ? variable->address - allocation->address < allocation->size
                              : step->access.roots & ROOT_VARIABLE && allocation->name;
        is_named |= names;
        is_plain |=
            (names || step->access.roots & (roots | ROOT_UNKNOWN)) && !is_atomic(&step->access);
    }
    return is_plain && (is_named || array < 0 || !(exclusive_in(run->kernel, &shape) >> array & 1));
}
