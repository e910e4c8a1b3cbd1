// A position is a value of what an access's index follows along one axis of the launch. Threads at
// chosen positions are walked through the kernel, to see where each goes and which the bounds
// check turns away. Whatever does not fit "one cell for each position" leaves the launch alone.
#include "ir/indices/short_grid.h"

#define MOST_POSITIONS (UINT64_C(1) << 31)

typedef struct {
    WalkPlan plan;
    ByteRange memory;
    Roots roots;
    bool interleaves[AXES]; // the index is threadIdx * gridDim + blockIdx
    ThreadPlace anchor;     // a thread of the grid that makes the access
    WalkedAccess access;    // as that thread makes it
    ShortGrid *found;
} Search;

typedef enum { ACCESS_SKIPPED, ACCESS_INSIDE, ACCESS_ELSEWHERE } AccessOutcome;

static bool is_inside(const Search *search, Constant address)
{
    return address.is_known && !address.variable && address.bits >= search->memory.start &&
           address.bits < search->memory.end;
}

// --- Positions

static ThreadPlace place_at(const Search *search, int number, uint64_t position)
{
    ThreadPlace place = search->anchor;
    Follows follows = search->found->facts.axes[number].follows;
    uint64_t each = follows == FOLLOWS_GRID ? search->plan.threads[number] : 1;
    if (search->interleaves[number]) {
        place.thread[number] = (uint32_t)(position / search->plan.blocks[number]);
        place.block[number] = (uint32_t)(position % search->plan.blocks[number]);
        return place;
    }
    if (follows != FOLLOWS_BLOCK)
        place.thread[number] = (uint32_t)(follows == FOLLOWS_GRID ? position % each : position);
    if (follows != FOLLOWS_THREAD)
        place.block[number] = (uint32_t)(position / each);
    return place;
}

static uint64_t position_of(const Search *search, int number, ThreadPlace place)
{
    Follows follows = search->found->facts.axes[number].follows;
    if (search->interleaves[number])
        return (uint64_t)place.thread[number] * search->plan.blocks[number] + place.block[number];
    return follows == FOLLOWS_GRID
               ? (uint64_t)place.block[number] * search->plan.threads[number] + place.thread[number]
           : follows == FOLLOWS_BLOCK ? place.block[number]
                                      : place.thread[number];
}

// Where a thread's access would go, if each position has a cell of its own.
static uint64_t cell_of(const Search *search, ThreadPlace place)
{
    uint64_t address = search->access.address.bits;
    for (int number = 0; number < AXES; number++)
        address +=
            (uint64_t)search->found->facts.axes[number].step *
            (position_of(search, number, place) - position_of(search, number, search->anchor));
    return address;
}

static AccessOutcome access_at(const Search *search, ThreadPlace place, uint64_t *address)
{
    Walk walk = walk_thread(&search->plan, place);
    AccessOutcome outcome = ACCESS_SKIPPED;
    FOR_EACH (access, walk.accesses)
        if (access->position == search->access.position && outcome == ACCESS_SKIPPED) {
            outcome = is_inside(search, access->address) ? ACCESS_INSIDE : ACCESS_ELSEWHERE;
            *address = access->address.bits;
        }
    walk_free(&walk);
    return outcome;
}

static bool takes_own_cell(const Search *search, int number, uint64_t position)
{
    ThreadPlace place = place_at(search, number, position);
    uint64_t address = 0;
    return access_at(search, place, &address) == ACCESS_INSIDE && address == cell_of(search, place);
}

// --- One axis

// Sets the step from the anchor's neighbour on either side. False if neither makes the access.
static bool measure_step(const Search *search, int number, Follows follows)
{
    GridAxis *axis = &search->found->facts.axes[number];
    *axis = (GridAxis){follows,
                       .launched = follows == FOLLOWS_BLOCK ? 1 : search->plan.threads[number]};
    axis->launched *= follows == FOLLOWS_THREAD ? 1 : search->plan.blocks[number];
    uint64_t own = position_of(search, number, search->anchor), address = 0;
    for (int64_t side = 1; side >= (own ? -1 : 1); side -= 2)
        if (access_at(search, place_at(search, number, own + side), &address) == ACCESS_INSIDE) {
            axis->step = side * (int64_t)(address - search->access.address.bits);
            return axis->step != 0;
        }
    return false;
}

static bool follows_grid(Search *search, int number, bool interleaves)
{
    search->interleaves[number] = interleaves;
    ThreadPlace next_block = search->anchor, next_thread = search->anchor;
    next_block.block[number]++;
    next_thread.thread[number]++;
    uint64_t address = 0;
    bool fits = measure_step(search, number, FOLLOWS_GRID) &&
                (access_at(search, next_block, &address) != ACCESS_INSIDE ||
                 address == cell_of(search, next_block)) &&
                (!interleaves || (access_at(search, next_thread, &address) == ACCESS_INSIDE &&
                                  address == cell_of(search, next_thread)));
    search->interleaves[number] &= fits;
    return fits;
}

// An index with both threadIdx and blockIdx may still go by tiles, and not by the place in the
// grid.
static void choose_what_follows(Search *search, int number)
{
    bool has_thread = search->access.places & FROM_THREAD << number,
         has_block = search->access.places & FROM_BLOCK << number;
    GridAxis *axis = &search->found->facts.axes[number];
    search->interleaves[number] = false;
    if (has_thread && has_block &&
        (follows_grid(search, number, false) || follows_grid(search, number, true)))
        return;
    if (has_block ? !measure_step(search, number, FOLLOWS_BLOCK)
                  : !has_thread || !measure_step(search, number, FOLLOWS_THREAD))
        *axis = (GridAxis){0};
}

// The first position past the anchor's that does not take its own cell.
static uint64_t find_limit(const Search *search, int number)
{
    uint64_t passes = position_of(search, number, search->anchor), fails = passes + 1;
    while (fails < MOST_POSITIONS && takes_own_cell(search, number, fails)) {
        passes = fails;
        fails *= 2;
    }
    while (fails - passes > 1) {
        uint64_t middle = passes + (fails - passes) / 2;
        *(takes_own_cell(search, number, middle) ? &passes : &fails) = middle;
    }
    return fails;
}

// The guard that tells the last position from the one after it. NULL if there is none.
static const Site *find_check(const Search *search, int number, uint64_t limit,
                              ArgumentWords *offsets)
{
    Walk passing = walk_thread(&search->plan, place_at(search, number, limit - 1)),
         failing = walk_thread(&search->plan, place_at(search, number, limit));
    const Site *check = NULL;
    for (uint32_t i = 0; i <= search->access.position; i++)
        if (passing.guards[i].outcome && failing.guards[i].outcome &&
            passing.guards[i].outcome != failing.guards[i].outcome) {
            check = search->plan.ir->code[i].site;
            *offsets = failing.guards[i].ingredients.offsets;
        }
    FOR_EACH (access, failing.accesses)
        check = access->position == search->access.position ? NULL : check;
    walk_free(&passing);
    walk_free(&failing);
    return check;
}

// Whether the positions that the check allows would run into the next row.
static bool overlaps_outer_axis(const ShortGridFacts *facts, const GridAxis *axis)
{
    for (const GridAxis *other = facts->axes; other < facts->axes + AXES; other++)
        if (other != axis && other->follows && llabs(other->step) >= llabs(axis->step) &&
            axis->limit * llabs(axis->step) > (uint64_t)llabs(other->step))
            return true;
    return false;
}

// --- The kernel's other accesses

static bool may_take_the_rest(const Search *search, const GridAxis *axis, ThreadPlace place)
{
    Walk walk = walk_thread(&search->plan, place);
    uint64_t step = (uint64_t)llabs(axis->step);
    bool may = false;
    FOR_EACH (access, walk.accesses) {
        uint64_t distance =
            (uint64_t)llabs((int64_t)(access->address.bits - cell_of(search, place)));
        if (!access->address.is_known)
            may |= (search->plan.ir->code[access->position].access.roots &
                    (search->roots | ROOT_UNKNOWN)) != 0;
        else if (is_inside(search, access->address))
            may |= access->roams || (distance >= step && distance < axis->limit * step);
    }
    walk_free(&walk);
    return may;
}

// The first and last threads of the first and last blocks are the ones that a kernel may give the
// leftovers to.
static bool has_other_taker(const Search *search, const GridAxis *axis)
{
    ThreadPlace last;
    for (int number = 0; number < AXES; number++) {
        last.thread[number] = search->plan.threads[number] - 1;
        last.block[number] = search->plan.blocks[number] - 1;
    }
    for (const Instruction *in_callee = search->plan.ir->code;
         in_callee < search->plan.ir->code + search->plan.ir->start; in_callee++)
        if (walk_lists(&search->plan, in_callee) &&
            in_callee->access.roots & (search->roots | ROOT_UNKNOWN))
            return true;
    ThreadPlace first_of_last = last, last_of_first = last;
    memset(first_of_last.thread, 0, sizeof last.thread);
    memset(last_of_first.block, 0, sizeof last.block);
    return may_take_the_rest(search, axis, search->anchor) ||
           may_take_the_rest(search, axis, first_of_last) ||
           may_take_the_rest(search, axis, last_of_first) ||
           may_take_the_rest(search, axis, (ThreadPlace){0}) ||
           may_take_the_rest(search, axis, last);
}

// --- The launch

static bool goes_on_past_grid(const Search *search, int number)
{
    const GridAxis *axis = &search->found->facts.axes[number];
    bool is_shared_by_blocks = axis->follows == FOLLOWS_THREAD && search->plan.blocks[number] > 1;
    return axis->follows && !is_shared_by_blocks && takes_own_cell(search, number, axis->launched);
}

// The kernel may divide its work by gridDim, and more blocks would then get other cells.
static bool larger_grid_reaches(const Search *search, int number, uint64_t address)
{
    const GridAxis *axis = &search->found->facts.axes[number];
    Search larger = *search;
    larger.plan.blocks[number] += axis->follows != FOLLOWS_THREAD;
    uint64_t reached = 0;
    return access_at(&larger, place_at(&larger, number, axis->launched), &reached) ==
               ACCESS_INSIDE &&
           reached == address;
}

// With an offset the launch may be one process's share, which would leave out a block or more.
static bool may_be_share(const GridAxis *axis, uint32_t threads, ArgumentWords offsets)
{
    return offsets &&
           axis->limit - axis->launched > (axis->follows == FOLLOWS_BLOCK ? 1 : threads - 1);
}

static bool is_short(Search *search)
{
    ShortGrid *found = search->found;
    *found = (ShortGrid){.access = &search->plan.ir->code[search->access.position]};
    bool goes_on[AXES], any = false;
    for (int number = 0; number < AXES; number++) {
        choose_what_follows(search, number);
        any |= goes_on[number] = goes_on_past_grid(search, number);
    }
    for (int number = AXES - 1; any && number >= 0; number--) {
        GridAxis *axis = &found->facts.axes[number];
        axis->limit = axis->follows ? find_limit(search, number) : 0;
        ArgumentWords offsets = 0;
        const Site *check =
            axis->follows ? find_check(search, number, axis->limit, &offsets) : NULL;
        if (!check || overlaps_outer_axis(&found->facts, axis)) {
            axis->limit = 0;
        } else if (goes_on[number] && axis->limit > axis->launched) {
            found->check = check;
            found->offsets |= offsets;
            found->first_missed = cell_of(search, place_at(search, number, axis->launched));
            if (may_be_share(axis, search->plan.threads[number], offsets) ||
                !larger_grid_reaches(search, number, found->first_missed) ||
                has_other_taker(search, axis))
                return false;
        }
    }
    return found->check;
}

// The first threads along each axis may be a border, which makes no access or another one.
static bool set_anchor(Search *search, uint32_t depth)
{
    for (int number = 0; number < AXES; number++) {
        uint64_t threads = search->plan.threads[number],
                 position = MIN(depth, threads * search->plan.blocks[number] - 1);
        search->anchor.thread[number] = (uint32_t)(position % threads);
        search->anchor.block[number] = (uint32_t)(position / threads);
    }
    Walk walk = walk_thread(&search->plan, search->anchor);
    bool has_access = false;
    FOR_EACH (access, walk.accesses)
        if (!has_access && is_inside(search, access->address) && access->places) {
            search->access = *access;
            has_access = true;
        }
    bool may_be_bounded = walk.branches_on_place;
    walk_free(&walk);
    return has_access && !search->access.roams && may_be_bounded;
}

bool short_grid_find(const WalkPlan *plan, ByteRange memory, Roots roots, ShortGrid *found)
{
    static const uint32_t depths[] = {0, 1, 8};
    Search search = {*plan, memory, roots, .found = found};
    uint32_t tried = NO_POSITION;
    for (size_t i = 0; i < COUNT_OF(depths); i++) {
        if (!set_anchor(&search, depths[i]) || search.access.position == tried)
            continue;
        if (is_short(&search))
            return true;
        tried = search.access.position;
    }
    return false;
}

bool short_grid_only_gathers(WalkPlan plan)
{
    plan.lists_loads = false;
    Walk walk = walk_thread(&plan, (ThreadPlace){0});
    bool gathers = arrlen(walk.accesses) > 0;
    FOR_EACH (write, walk.accesses)
        gathers &= plan.ir->code[write->position].effect == EFFECT_ATOMIC ||
                   write->places % FROM_BLOCK == 0;
    walk_free(&walk);
    ShortGrid of_results;
    return gathers &&
           !short_grid_find(&plan, (ByteRange){0, UINT64_MAX}, ARGUMENT_ROOTS, &of_results);
}
