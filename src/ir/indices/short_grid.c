// A position is a value of what a store's index follows along one axis of the launch. Threads at
// chosen positions are walked through the kernel, to see where each writes and which the bounds
// check turns away. Whatever does not fit "one cell for each position" leaves the launch alone.
#include "ir/indices/short_grid.h"

#include "ir/indices/walk.h"

#define MOST_POSITIONS (UINT64_C(1) << 31)

typedef struct {
    const Ir *ir;
    const Launch *launch;
    ByteRange memory;
    Roots roots;
    uint32_t threads[AXES], blocks[AXES];
    ThreadPlace anchor; // a thread of the grid that makes the store
    WalkedWrite store;  // as that thread makes it
    ShortGrid *found;
} Search;

typedef enum { STORE_SKIPPED, STORE_INSIDE, STORE_ELSEWHERE } StoreOutcome;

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
    uint64_t each = follows == FOLLOWS_GRID ? search->threads[number] : 1;
    if (follows != FOLLOWS_BLOCK)
        place.thread[number] = (uint32_t)(follows == FOLLOWS_GRID ? position % each : position);
    if (follows != FOLLOWS_THREAD)
        place.block[number] = (uint32_t)(position / each);
    return place;
}

static uint64_t position_of(const Search *search, int number, ThreadPlace place)
{
    Follows follows = search->found->facts.axes[number].follows;
    return follows == FOLLOWS_GRID
               ? (uint64_t)place.block[number] * search->threads[number] + place.thread[number]
           : follows == FOLLOWS_BLOCK ? place.block[number]
                                      : place.thread[number];
}

// Where a thread's store would go, if each position has a cell of its own.
static uint64_t cell_of(const Search *search, ThreadPlace place)
{
    uint64_t address = search->store.address.bits;
    for (int number = 0; number < AXES; number++)
        address +=
            (uint64_t)search->found->facts.axes[number].step *
            (position_of(search, number, place) - position_of(search, number, search->anchor));
    return address;
}

static StoreOutcome store_at(const Search *search, ThreadPlace place, uint64_t *address)
{
    Walk walk = walk_thread(search->ir, search->launch, place);
    StoreOutcome outcome = STORE_SKIPPED;
    FOR_EACH (write, walk.writes)
        if (write->position == search->store.position && outcome == STORE_SKIPPED) {
            outcome = is_inside(search, write->address) ? STORE_INSIDE : STORE_ELSEWHERE;
            *address = write->address.bits;
        }
    walk_free(&walk);
    return outcome;
}

static bool writes_own_cell(const Search *search, int number, uint64_t position)
{
    ThreadPlace place = place_at(search, number, position);
    uint64_t address = 0;
    return store_at(search, place, &address) == STORE_INSIDE && address == cell_of(search, place);
}

// --- One axis

// Sets the step from the anchor's neighbour on either side. False if neither makes the store.
static bool measure_step(const Search *search, int number, Follows follows)
{
    GridAxis *axis = &search->found->facts.axes[number];
    *axis = (GridAxis){follows, .launched = follows == FOLLOWS_BLOCK ? 1 : search->threads[number]};
    axis->launched *= follows == FOLLOWS_THREAD ? 1 : search->blocks[number];
    uint64_t own = position_of(search, number, search->anchor), address = 0;
    for (int64_t side = 1; side >= (own ? -1 : 1); side -= 2)
        if (store_at(search, place_at(search, number, own + side), &address) == STORE_INSIDE) {
            axis->step = side * (int64_t)(address - search->store.address.bits);
            return axis->step != 0;
        }
    return false;
}

// An index with both threadIdx and blockIdx may still go by tiles, and not by the place in the
// grid.
static void choose_what_follows(const Search *search, int number)
{
    bool has_thread = search->store.ingredients & FROM_THREAD << number,
         has_block = search->store.ingredients & FROM_BLOCK << number;
    GridAxis *axis = &search->found->facts.axes[number];
    if (has_thread && has_block && measure_step(search, number, FOLLOWS_GRID)) {
        ThreadPlace next = search->anchor;
        uint64_t address = 0;
        next.block[number]++;
        if (store_at(search, next, &address) != STORE_INSIDE || address == cell_of(search, next))
            return;
    }
    if (has_block ? !measure_step(search, number, FOLLOWS_BLOCK)
                  : !has_thread || !measure_step(search, number, FOLLOWS_THREAD))
        *axis = (GridAxis){0};
}

// The first position past the anchor's that does not write its own cell.
static uint64_t find_limit(const Search *search, int number)
{
    uint64_t passes = position_of(search, number, search->anchor), fails = passes + 1;
    while (fails < MOST_POSITIONS && writes_own_cell(search, number, fails)) {
        passes = fails;
        fails *= 2;
    }
    while (fails - passes > 1) {
        uint64_t middle = passes + (fails - passes) / 2;
        *(writes_own_cell(search, number, middle) ? &passes : &fails) = middle;
    }
    return fails;
}

// The guard that tells the last position from the one after it. NULL if there is none, or if it
// adds an argument to the position, as a kernel does that is launched in chunks.
static const Site *find_check(const Search *search, int number, uint64_t limit)
{
    Walk passing = walk_thread(search->ir, search->launch, place_at(search, number, limit - 1)),
         failing = walk_thread(search->ir, search->launch, place_at(search, number, limit));
    const Site *check = NULL;
    for (uint32_t i = 0; i <= search->store.position; i++)
        if (passing.guards[i].outcome && failing.guards[i].outcome &&
            passing.guards[i].outcome != failing.guards[i].outcome)
            check = failing.guards[i].ingredients & FROM_OFFSET ? NULL : search->ir->code[i].site;
    FOR_EACH (write, failing.writes)
        check = write->position == search->store.position ? NULL : check;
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

// --- The kernel's other writes

static bool may_fill_the_rest(const Search *search, const GridAxis *axis, ThreadPlace place)
{
    Walk walk = walk_thread(search->ir, search->launch, place);
    uint64_t step = (uint64_t)llabs(axis->step);
    bool may = false;
    FOR_EACH (write, walk.writes) {
        uint64_t distance =
            (uint64_t)llabs((int64_t)(write->address.bits - cell_of(search, place)));
        if (!write->address.is_known)
            may |= (search->ir->code[write->position].access.roots &
                    (search->roots | ROOT_UNKNOWN)) != 0;
        else if (is_inside(search, write->address))
            may |= write->roams || (distance >= step && distance < axis->limit * step);
    }
    walk_free(&walk);
    return may;
}

// The first and the last thread are the ones that a kernel may give the leftovers to.
static bool has_other_writer(const Search *search, const GridAxis *axis)
{
    ThreadPlace last;
    for (int number = 0; number < AXES; number++) {
        last.thread[number] = search->threads[number] - 1;
        last.block[number] = search->blocks[number] - 1;
    }
    for (const Instruction *in_callee = search->ir->code;
         in_callee < search->ir->code + search->ir->start; in_callee++)
        if (ir_accesses_memory(in_callee) && in_callee->effect != EFFECT_LOAD &&
            in_callee->access.roots & (search->roots | ROOT_UNKNOWN))
            return true;
    return may_fill_the_rest(search, axis, search->anchor) ||
           may_fill_the_rest(search, axis, (ThreadPlace){0}) ||
           may_fill_the_rest(search, axis, last);
}

// --- The launch

static bool goes_on_past_grid(const Search *search, int number)
{
    const GridAxis *axis = &search->found->facts.axes[number];
    bool is_shared_by_blocks = axis->follows == FOLLOWS_THREAD && search->blocks[number] > 1;
    return axis->follows && !is_shared_by_blocks && writes_own_cell(search, number, axis->launched);
}

static bool is_short(const Search *search)
{
    ShortGrid *found = search->found;
    *found = (ShortGrid){.store = &search->ir->code[search->store.position]};
    bool goes_on[AXES], any = false;
    for (int number = 0; number < AXES; number++) {
        choose_what_follows(search, number);
        any |= goes_on[number] = goes_on_past_grid(search, number);
    }
    for (int number = AXES - 1; any && number >= 0; number--) {
        GridAxis *axis = &found->facts.axes[number];
        axis->limit = axis->follows ? find_limit(search, number) : 0;
        const Site *check = axis->follows ? find_check(search, number, axis->limit) : NULL;
        if (!check || overlaps_outer_axis(&found->facts, axis)) {
            axis->limit = 0;
        } else if (goes_on[number] && axis->limit > axis->launched) {
            if (has_other_writer(search, axis))
                return false;
            found->check = check;
            found->first_missed = cell_of(search, place_at(search, number, axis->launched));
        }
    }
    return found->check;
}

// The first threads along each axis may be a border, which makes no store or another one.
static bool set_anchor(Search *search, uint32_t depth)
{
    for (int number = 0; number < AXES; number++) {
        uint64_t threads = search->threads[number],
                 position = MIN(depth, threads * search->blocks[number] - 1);
        search->anchor.thread[number] = (uint32_t)(position % threads);
        search->anchor.block[number] = (uint32_t)(position / threads);
    }
    Walk walk = walk_thread(search->ir, search->launch, search->anchor);
    bool has_store = false;
    FOR_EACH (write, walk.writes)
        if (!has_store && is_inside(search, write->address) && write->ingredients & FROM_PLACE) {
            search->store = *write;
            has_store = true;
        }
    walk_free(&walk);
    return has_store && !search->store.roams;
}

bool short_grid_find(const Ir *ir, const Launch *launch, ByteRange memory, Roots roots,
                     ShortGrid *found)
{
    static const uint32_t depths[] = {0, 1, 8};
    Dim3 block = launch->block, grid = launch->grid;
    Search search = {ir,
                     launch,
                     memory,
                     roots,
                     {block.x, block.y, block.z},
                     {grid.x, grid.y, grid.z},
                     .found = found};
    uint32_t tried = NO_POSITION;
    for (size_t i = 0; i < COUNT_OF(depths); i++) {
        if (!set_anchor(&search, depths[i]) || search.store.position == tried)
            continue;
        if (is_short(&search))
            return true;
        tried = search.store.position;
    }
    return false;
}
