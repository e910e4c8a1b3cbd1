// Turns a profile's coefficients, which count bytes, into positions along the axes of a launch.
#include "report/infer/indexing.h"

static uint32_t along(Dim3 extent, int axis)
{
    return axis == 0 ? extent.x : axis == 1 ? extent.y : extent.z;
}

static int64_t fit_at(const Fit *fit, const Place *place)
{
    uint64_t value = (uint64_t)fit->base;
    for (int axis = 0; axis < AXES; axis++)
        value += (uint64_t)fit->thread[axis] * along(place->thread, axis) +
                 (uint64_t)fit->block[axis] * along(place->block, axis);
    return (int64_t)value;
}

static Follows follows_of(const Fit *fit, const LaunchFacts *launch, int axis)
{
    int64_t thread = fit->thread[axis], block = fit->block[axis];
    if (!thread)
        return block ? FOLLOWS_BLOCK : FOLLOWS_NOTHING;
    if (!block)
        return along(launch->grid, axis) == 1 ? FOLLOWS_GRID : FOLLOWS_THREAD;
    return block == (__int128)thread * along(launch->block, axis) ? FOLLOWS_GRID : FOLLOWS_OTHER;
}

// Tries the usual layouts on the record's one access: an element for each thread of a flat grid,
// and a row and a column of a script's matrix in either order.
static Fit guess_fit(const Incident *incident, const Array *array)
{
    const LaunchFacts *launch = &incident->record->launch;
    const Place *place = (incident->partner ?: incident->subject)->place;
    bool is_race = incident->kind == KIND_GLOBAL_RACE;
    bool is_flat = launch->block.y == 1 && launch->grid.y == 1;
    if (!place->has_thread || place->is_unnamed ||
        (incident->kind != KIND_OUT_OF_BOUNDS && !is_race) ||
        (!is_flat && !(array->is_python && array->rank == 2)))
        return (Fit){0};
    for (int attempt = 0; attempt < 4; attempt++) {
        Fit fit = {true, .base = array->start};
        bool is_by_thread = attempt & 2;
        for (int axis = 0; axis < (is_flat ? 1 : 2); axis++) {
            fit.thread[axis] =
                is_flat ? (int64_t)array->element_size : array->strides[axis ^ (attempt & 1)];
            if (!is_by_thread && along(launch->grid, axis) > 1)
                fit.block[axis] = fit.thread[axis] * along(launch->block, axis);
        }
        // In the first block, an index into shared memory shows no sign of blockIdx.
        bool is_first = place->block.x + place->block.y + place->block.z == 0;
        bool is_shared = memory_kind_is_shared(incident->record->memory.kind);
        if ((is_by_thread ? is_shared || is_race : !is_race && !(is_shared && is_first)) &&
            fit_at(&fit, place) == incident->record->memory.offset)
            return fit;
    }
    return (Fit){0};
}

// A replay that missed the stray access has not seen what the launch did.
static const Profile *profile_of(const Incident *incident)
{
    const Profile *profile = incident->profile ? &incident->profile->record->profile : NULL;
    int64_t offset = incident->record->memory.offset;
    if (!profile || !profile->has_run || !profile->is_complete)
        return NULL;
    bool has_missed = offset < profile->lowest || offset > profile->highest;
    return incident->kind == KIND_OUT_OF_BOUNDS && has_missed ? NULL : profile;
}

static IndexAxis read_axis(const Fit *fit, const LaunchFacts *launch, const Profile *profile,
                           int number)
{
    uint64_t threads = along(launch->block, number), blocks = along(launch->grid, number);
    IndexAxis axis = {follows_of(fit, launch, number), (char)('x' + number),
                      .step = fit->thread[number] ?: fit->block[number]};
    uint64_t extent = profile ? profile->extent[number] : threads * blocks;
    axis.per_block = axis.follows == FOLLOWS_BLOCK ? 1 : threads;
    axis.launched = axis.per_block * (axis.follows == FOLLOWS_THREAD ? 1 : blocks);
    axis.reached = axis.follows == FOLLOWS_BLOCK ? (extent + threads - 1) / threads
                                                 : MIN(extent, axis.launched);
    return axis;
}

// A compiler may turn i < 100 into i <= 99, so only the threads that passed tell which it is.
static void read_guard(Indexing *indexing, const LaunchFacts *launch, const Guard *guard,
                       const Spot *check)
{
    IndexAxis *axis = NULL;
    uint32_t count = 0;
    for (int number = 0; number < AXES; number++) {
        Follows follows = follows_of(&guard->value, launch, number);
        count += follows != FOLLOWS_NOTHING;
        if (follows && follows == indexing->axes[number].follows)
            axis = &indexing->axes[number];
    }
    if (axis && count > 1 && count == indexing->axis_count)
        indexing->flat_check = check;
    if (!axis || count > 1 || guard->bound <= guard->value.base)
        return;
    ptrdiff_t number = axis - indexing->axes;
    uint64_t step = (uint64_t)(guard->value.thread[number] ?: guard->value.block[number]);
    uint64_t limit = ((uint64_t)guard->bound - (uint64_t)guard->value.base + step - 1) / step;
    bool is_checked = axis->reached <= limit + 1;
    limit += axis->reached == limit + 1;
    if (!axis->check || is_checked > axis->is_checked ||
        (is_checked == axis->is_checked && limit < axis->limit)) {
        axis->limit = limit;
        axis->check = check;
        axis->is_checked = is_checked;
    }
}

static uint64_t array_bytes(const Array *array)
{
    return array->length * MAX(array->element_size, 1);
}

// An axis has room up to the step of the next larger one, or else up to the array's end.
static bool measure_room(Indexing *indexing, const Fit *fit, const Array *array)
{
    int64_t first = fit->base - array->start, smallest = INT64_MAX;
    __int128 last = fit->base;
    for (IndexAxis *axis = indexing->axes; axis < indexing->axes + AXES; axis++) {
        if (!axis->follows)
            continue;
        int64_t outer = INT64_MAX;
        FOR_AXES(other, indexing)
        if (other != axis && other->step >= axis->step)
            outer = MIN(outer, other->step);
        if (axis->step <= 0 || axis->follows == FOLLOWS_OTHER || outer == axis->step ||
            (outer != INT64_MAX && outer % axis->step))
            return false;
        axis->room = (outer == INT64_MAX ? array_bytes(array) : (uint64_t)outer) / axis->step;
        smallest = MIN(smallest, axis->step);
        last += (__int128)axis->step * (axis->reached - 1);
    }
    return indexing->axis_count && first >= 0 && first < smallest &&
           (!indexing->profile || indexing->profile->highest < last - first + smallest);
}

Indexing indexing_of(const Incident *incident, const Array *array)
{
    const LaunchFacts *launch = &incident->record->launch;
    const Profile *profile = profile_of(incident);
    Fit fit = profile ? profile->offset : guess_fit(incident, array);
    Indexing indexing = {profile, profile ? incident->profile->subject : incident->subject,
                         .is_affine = fit.is_affine};
    if (profile && profile->highest >= array->start)
        indexing.needed =
            array_index(array, profile->highest + MAX(indexing.access->place->size, 1) - 1) + 1;
    for (int number = 0; fit.is_affine && number < AXES; number++) {
        indexing.axes[number] = read_axis(&fit, launch, profile, number);
        indexing.axis_count += indexing.axes[number].follows != FOLLOWS_NOTHING;
    }
    for (uint32_t i = 0; profile && i < profile->guard_count; i++)
        read_guard(&indexing, launch, &profile->guards[i], &incident->profile->spots[1 + i]);
    indexing.is_regular = measure_room(&indexing, &fit, array);
    return indexing;
}

const IndexAxis *indexing_other_axis(const Indexing *indexing, const IndexAxis *axis)
{
    FOR_AXES(other, indexing)
    if (other != axis && indexing->axis_count == 2)
        return other;
    return NULL;
}

// The other axis's count may have been divided by either block size.
static bool has_blocks_for(const IndexAxis *axis, uint64_t count, const IndexAxis *other)
{
    uint64_t blocks = axis->launched / axis->per_block;
    return axis_is_rounded_from(axis, count) ||
           blocks == (count + other->per_block - 1) / other->per_block;
}

bool axes_are_swapped(const IndexAxis *a, uint64_t a_count, const IndexAxis *b, uint64_t b_count)
{
    return a_count != b_count && (a->launched < a_count || b->launched < b_count) &&
           has_blocks_for(a, b_count, b) && has_blocks_for(b, a_count, a);
}
