// Each of a cell's four stamps is in an array of its own, a "plane", so that a warp's cells are a
// few SIMD vectors and an unused plane takes no memory.
#include "model/race/shadow.h"

#include "model/pool.h"
#include "model/race/access_set.h"
#include "model/race/race.h"

enum { COARSEST_GRAIN = 4, ROW = WARP_SIZE / 2, ROW_LANES = (1 << ROW) - 1 };

static uint32_t cell_count(const Shadow *shadow, uint8_t grain)
{
    return (shadow->size + (1U << grain) - 1) >> grain;
}

size_t shadow_plane_bytes(const Shadow *shadow)
{
    return cell_count(shadow, shadow->grain + (shadow->is_in_rows ? __builtin_ctz(ROW) : 0)) *
           sizeof(Stamp);
}

void shadow_init(Shadow *shadow, uint32_t size, bool is_private)
{
    *shadow = (Shadow){
        .size = size, .grain = COARSEST_GRAIN, .is_in_rows = true, .is_private = is_private};
}

void shadow_release(Shadow *shadow)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        Stamp *second = shadow->access_sets ? shadow->second[side] : NULL;
        for (uint32_t cell = 0; second && cell < cell_count(shadow, shadow->grain); cell++)
            if (stamp_access_set(second[cell]))
                access_set_free(stamp_access_set(second[cell]));
        pool_give_back(shadow->first[side], shadow_plane_bytes(shadow));
        pool_give_back(shadow->second[side], shadow_plane_bytes(shadow));
    }
    for (uint32_t word = 0; shadow->signals && word < cell_count(shadow, 2); word++)
        signal_clear(&shadow->signals[word]);
    free(shadow->signals);
    free(shadow->packed);
    sweeps_free(shadow->sweeps);
}

static Side side_of(Stamp stamp)
{
    return stamp_writes(stamp) ? SIDE_WRITES : SIDE_READS;
}

static Stamp *plane_for(Shadow *shadow, Stamp stamp)
{
    Stamp **plane = &shadow->first[side_of(stamp)];
    if (UNLIKELY(!*plane))
        *plane = pool_take(shadow_plane_bytes(shadow));
    return *plane;
}

static void split_plane(Shadow *shadow, Stamp **plane, uint8_t grain)
{
    if (!*plane)
        return;
    uint32_t count = cell_count(shadow, grain), shift = shadow->grain - grain;
    Stamp *finer = pool_take(count * sizeof(Stamp));
    for (uint32_t cell = 0; cell < count; cell++) {
        finer[cell] = (*plane)[cell >> shift];
        if (stamp_access_set(finer[cell]) && cell % (1U << shift)) {
            finer[cell] = access_set_stamp(access_set_copy(stamp_access_set(finer[cell])));
            shadow->access_sets++;
        }
    }
    pool_give_back(*plane, shadow_plane_bytes(shadow));
    *plane = finer;
}

static void fit_grain(Shadow *shadow, uint32_t size);

static void stamp_sweeps(Shadow *shadow)
{
    Sweeps *sweeps = shadow->sweeps;
    shadow->sweeps = NULL;
    for (const Sweep *sweep = sweeps->at; sweep < sweeps->at + sweeps->count; sweep++) {
        fit_grain(shadow, sweep->size);
        Stamp *plane = plane_for(shadow, sweep->stamp);
        uint32_t cells = sweep->size >> shadow->grain;
        FOR_LANES_IN (lane, sweep->lanes)
            for (uint32_t i = 0; i < cells; i++)
                plane[((sweep->start + lane * sweep->stride) >> shadow->grain) + i] =
                    sweep->stamp + lane;
    }
    sweeps_free(sweeps);
}

static void leave_rows(Shadow *shadow)
{
    size_t old_bytes = shadow_plane_bytes(shadow);
    uint32_t cells = cell_count(shadow, shadow->grain);
    shadow->is_in_rows = false;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        Stamp *rows = shadow->first[side];
        if (!rows)
            continue;
        Stamp *plane = shadow->first[side] = pool_take(shadow_plane_bytes(shadow));
        for (size_t row = 0; row < cells / ROW; row++)
            for (uint32_t i = 0; rows[row] && i < ROW; i++)
                plane[row * ROW + i] = rows[row] + i;
        pool_give_back(rows, old_bytes);
    }
    if (shadow->sweeps)
        stamp_sweeps(shadow);
}

// Splits the cells until none is larger than `size` bytes.
static void fit_grain(Shadow *shadow, uint32_t size)
{
    uint8_t grain = (uint8_t)__builtin_ctz(size);
    if (UNLIKELY(shadow->is_in_rows))
        leave_rows(shadow);
    if (LIKELY(grain >= shadow->grain))
        return;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        split_plane(shadow, &shadow->first[side], grain);
        split_plane(shadow, &shadow->second[side], grain);
    }
    shadow->grain = grain;
}

static Stamp stamp_in(const Stamp *plane, uint32_t cell)
{
    return plane ? plane[cell] : 0;
}

static void set_stamp(Shadow *shadow, Stamp **plane, uint32_t cell, Stamp stamp)
{
    if (!*plane && stamp)
        *plane = pool_take(shadow_plane_bytes(shadow));
    if (*plane)
        (*plane)[cell] = stamp;
}

typedef struct {
    StampPair sides[SIDE_COUNT];
} Cell;

ALWAYS_INLINE Cell cell_get(const Shadow *shadow, uint32_t index)
{
    return (Cell){{
        [SIDE_READS] = {stamp_in(shadow->first[SIDE_READS], index),
                        stamp_in(shadow->second[SIDE_READS], index)},
        [SIDE_WRITES] = {stamp_in(shadow->first[SIDE_WRITES], index),
                         stamp_in(shadow->second[SIDE_WRITES], index)},
    }};
}

ALWAYS_INLINE bool cell_is_empty(const Cell *cell)
{
    const StampPair *reads = &cell->sides[SIDE_READS], *writes = &cell->sides[SIDE_WRITES];
    return !(reads->first | reads->second | writes->first | writes->second);
}

ALWAYS_INLINE void cell_put(Shadow *shadow, uint32_t index, const Cell *cell)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        shadow->access_sets += stamp_access_set(cell->sides[side].second) != NULL;
        shadow->access_sets -= stamp_access_set(stamp_in(shadow->second[side], index)) != NULL;
        set_stamp(shadow, &shadow->first[side], index, cell->sides[side].first);
        set_stamp(shadow, &shadow->second[side], index, cell->sides[side].second);
    }
}

Race shadow_access(Shadow *shadow, const BlockOrder *order, const Access *access)
{
    fit_grain(shadow, access->size);
    Race worst = {0};
    uint32_t end = (access->offset + access->size) >> shadow->grain;
    for (uint32_t index = access->offset >> shadow->grain; index < end; index++) {
        Cell cell = cell_get(shadow, index);
        if (cell_is_empty(&cell)) {
            plane_for(shadow, access->stamp)[index] = access->stamp;
            continue;
        }
        Race race = race_judge(cell.sides, order, shadow->is_private ? order->barrier : 0, access);
        worst = race.conflict > worst.conflict ? race : worst;
        worst.handed_over = worst.handed_over ?: race.handed_over;
        cell_put(shadow, index, &cell);
    }
    return worst;
}

// A tile's cells mostly have one history, and then one verdict.
LaneMask shadow_access_pieces(Shadow *shadow, const BlockOrder *order, Access access,
                              const uint32_t offsets[WARP_SIZE], LaneMask lanes,
                              Race races[WARP_SIZE])
{
    fit_grain(shadow, access.size);
    LaneMask racing = 0;
    Cell before = {0}, after = {0};
    bool may_repeat = false;
    FOR_LANES_IN (lane, lanes) {
        uint32_t end = (offsets[lane] + access.size) >> shadow->grain;
        for (uint32_t index = offsets[lane] >> shadow->grain; index < end; index++) {
            Cell cell = cell_get(shadow, index);
            if (!may_repeat || memcmp(&cell, &before, sizeof cell) != 0) {
                before = after = cell;
                Race race = race_judge(after.sides, order, 0, &access);
                may_repeat = !stamp_access_set(after.sides[SIDE_READS].second) &&
                             !stamp_access_set(after.sides[SIDE_WRITES].second);
                if (race.conflict > (racing >> lane & 1 ? races[lane].conflict : CONFLICT_NONE)) {
                    races[lane] = race;
                    racing |= 1U << lane;
                }
            }
            cell_put(shadow, index, &after);
        }
    }
    return racing;
}

void shadow_expand(Shadow *shadow)
{
    if (shadow->packed)
        shadow_unpack(shadow);
    if (shadow->sweeps)
        leave_rows(shadow);
}

Stamp shadow_last_write(const Shadow *shadow, uint32_t offset)
{
    uint32_t cell = offset >> shadow->grain;
    Stamp stamp = stamp_in(shadow->first[SIDE_WRITES], shadow->is_in_rows ? cell / ROW : cell);
    return stamp && shadow->is_in_rows ? stamp + cell % ROW : stamp;
}

Signal **shadow_signal(Shadow *shadow, uint32_t offset)
{
    if (!shadow->signals)
        shadow->signals = NEW_ARRAY(Signal *, cell_count(shadow, 2));
    if (shadow->is_in_rows)
        leave_rows(shadow);
    Signal **signal = &shadow->signals[offset / 4];
    Stamp last_write = stamp_in(shadow->first[SIDE_WRITES], offset >> shadow->grain);
    if (last_write && stamp_atomicity(last_write) == STRENGTH_PLAIN && shadow_follows_words(shadow))
        signal_clear(signal);
    return signal;
}

// --- A warp at a time

// Bounds that identify this block's stamps without a lookup in the timeline. A stamp's "age" is its
// distance from `start`.
typedef struct {
    Stamp start, settled, end; // ages below `settled` precede the block's last barrier
} KnownAges;

static KnownAges known_ages(const Shadow *shadow, const BlockOrder *order)
{
    Time start = shadow->is_private ? 0 : order->run_start;
    return (KnownAges){(Stamp)start << 32, (Stamp)(MAX(order->barrier, start) - start) << 32,
                       (Stamp)(order->latest - start + 1) << 32};
}

// A quick test that implies order_of(...) >= ORDER_FOR_THREAD.
ALWAYS_INLINE bool is_settled(Stamp earlier, Stamp stamp, KnownAges ages)
{
    Stamp age = earlier - ages.start;
    return age < ages.settled || !earlier || (age < ages.end && !stamp_thread(earlier ^ stamp));
}

ALWAYS_INLINE bool is_side_settled(const Shadow *shadow, Side side, uint32_t cell, Stamp stamp,
                                   KnownAges ages)
{
    const Stamp *first = shadow->first[side], *second = shadow->second[side];
    return (!first || is_settled(first[cell], stamp, ages)) &&
           (!second || is_settled(second[cell], stamp, ages));
}

// Stamps `count` cells, if every access in them is ordered before this one.
ALWAYS_INLINE bool stamp_cells(Shadow *shadow, uint32_t cell, uint32_t count, Stamp stamp,
                               KnownAges ages)
{
    for (uint32_t i = cell; i < cell + count; i++)
        if (!is_side_settled(shadow, SIDE_WRITES, i, stamp, ages) ||
            !is_side_settled(shadow, SIDE_READS, i, stamp, ages))
            return false;
    Stamp *first = plane_for(shadow, stamp), *second = shadow->second[side_of(stamp)];
    for (uint32_t i = cell; i < cell + count; i++) {
        first[i] = stamp;
        if (second)
            second[i] = 0;
    }
    return true;
}

// As many stamps as a SIMD register holds.
typedef Stamp Stamps __attribute__((vector_size(sizeof(Part)), aligned(sizeof(Stamp))));
enum { STAMPS_IN_PART = sizeof(Stamps) / sizeof(Stamp) };

ALWAYS_INLINE Stamps are_settled(Stamps earlier, Stamps stamps, KnownAges ages)
{
    Stamps age = earlier - ages.start;
    return (Stamps)((age < ages.settled) | (earlier == 0) |
                    ((age < ages.end) & (((earlier ^ stamps) & STAMP_THREAD) == 0)));
}

// As stamp_cells, for the cells of a half-warp's `lanes`, where its first lane would be at `cell`.
static bool stamp_row(Shadow *shadow, uint32_t cell, Stamp lanes, Stamp stamp, KnownAges ages)
{
    static const Stamp lane_numbers[ROW] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const Stamps *numbers = (const Stamps *)lane_numbers;
    const Stamp *planes[] = {shadow->first[0], shadow->first[1], shadow->second[0],
                             shadow->second[1]};
    Stamps unsettled = {0};
    for (size_t plane = 0; plane < COUNT_OF(planes); plane++)
        for (uint32_t i = 0; planes[plane] && i < ROW / STAMPS_IN_PART; i++) {
            Stamps earlier = ((const Stamps *)(planes[plane] + cell))[i];
            unsettled |=
                (lanes >> numbers[i]) << 63 & ~are_settled(earlier, stamp + numbers[i], ages);
        }
    if (SIGNS_OF(unsettled))
        return false;

    Stamps *first = (Stamps *)(plane_for(shadow, stamp) + cell);
    Stamp *second = shadow->second[side_of(stamp)];
    for (uint32_t i = 0; i < ROW / STAMPS_IN_PART; i++) {
        Stamps absent = (lanes >> numbers[i] & 1) - 1;
        first[i] = (first[i] & absent) | ((stamp + numbers[i]) & ~absent);
        if (second)
            ((Stamps *)(second + cell))[i] &= absent;
    }
    return true;
}

// As stamp_cells, for one cell in each lane. Returns the lanes that it could not stamp.
static LaneMask stamp_scattered(Shadow *shadow, Stamp stamp, const Word *offsets, LaneMask lanes,
                                KnownAges ages)
{
    Side side = side_of(stamp);
    Stamp *own = plane_for(shadow, stamp), *second = shadow->second[side];
    const Stamp *other = shadow->first[!side] ?: own, *other_second = shadow->second[!side];
    uint32_t grain = shadow->grain;
    LaneMask left = 0;
    FOR_LANES_IN (lane, lanes) {
        size_t cell = offsets[lane] >> grain;
        Stamp mine = stamp + lane;
        if (!is_settled(own[cell], mine, ages) || !is_settled(other[cell], mine, ages) ||
            (second && !is_settled(second[cell], mine, ages)) ||
            (other_second && !is_settled(other_second[cell], mine, ages))) {
            left |= 1U << lane;
            continue;
        }
        own[cell] = mine;
        if (second)
            second[cell] = 0;
    }
    return left;
}

// Whether the cell already holds two accesses of this kind, by threads so far apart that whatever
// is ordered after both is also ordered after this one. That is the usual state of a cell that many
// threads read or add to.
static bool is_covered(const Shadow *shadow, const BlockOrder *order, uint32_t cell, Stamp stamp,
                       KnownAges ages)
{
    Side side = side_of(stamp);
    Stamp second = stamp_in(shadow->second[side], cell);
    if (!second || stamp_access_set(second) || order->timeline->has_partial_order)
        return false;
    Stamp first = shadow->first[side][cell];
    if (stamp_atomicity(first) != stamp_atomicity(stamp) ||
        stamp_atomicity(second) != stamp_atomicity(stamp) ||
        !is_side_settled(shadow, side == SIDE_READS ? SIDE_WRITES : SIDE_READS, cell, stamp, ages))
        return false;
    uint32_t block = order_block_of(order, first);
    if (block != order_block_of(order, second))
        return !shadow->is_private;
    return block == order->block && MIN(stamp_time(first), stamp_time(second)) >= order->barrier &&
           stamp_thread(first ^ second) >= WARP_SIZE;
}

ALWAYS_INLINE bool stamp_half_warp(Shadow *shadow, Stamp stamp, uint32_t size, Word start,
                                   LaneMask lanes, KnownAges ages)
{
    uint32_t grain = (uint32_t)__builtin_ctz(size), cell = start >> grain;
    if ((uint64_t)start + ROW * size > shadow->size)
        return false;
    if (shadow->is_in_rows && lanes == ROW_LANES && cell % ROW == 0) {
        if (shadow_is_empty(shadow))
            shadow->grain = (uint8_t)grain;
        if (shadow->grain == grain && stamp_cells(shadow, cell / ROW, 1, stamp, ages))
            return true;
    }
    fit_grain(shadow, size);
    return shadow->grain == grain && stamp_row(shadow, cell, lanes, stamp, ages);
}

// Rows are smaller still than a list of sweeps.
static bool takes_sweep(const Shadow *shadow, const Sweep *sweep)
{
    bool fills_rows = sweep->stride == sweep->size && (sweep->start & (ROW * sweep->size - 1)) == 0;
    return shadow->sweeps ||
           (!fills_rows && !shadow->is_private && shadow->is_in_rows && shadow_is_empty(shadow));
}

LaneMask shadow_access_sweep(Shadow *shadow, const BlockOrder *order, const Sweep *sweep)
{
    if (takes_sweep(shadow, sweep) && sweeps_add(&shadow->sweeps, order, *sweep))
        return 0;
    if (shadow->sweeps)
        leave_rows(shadow);
    LaneMask lanes = sweep->lanes;
    if (sweep->stride != sweep->size)
        return lanes;
    KnownAges ages = known_ages(shadow, order);
    for (uint32_t lane = 0; lane < WARP_SIZE; lane += ROW) {
        LaneMask half = lanes >> lane & ROW_LANES;
        if (half & (half - 1) && stamp_half_warp(shadow, sweep->stamp + lane, sweep->size,
                                                 sweep->start + lane * sweep->size, half, ages))
            lanes &= ~(half << lane);
    }
    return lanes;
}

LaneMask shadow_access_warp(Shadow *shadow, const BlockOrder *order, Stamp stamp, uint32_t size,
                            const uint32_t offsets[WARP_SIZE], LaneMask lanes)
{
    KnownAges ages = known_ages(shadow, order);
    bool is_plain = stamp_atomicity(stamp) == STRENGTH_PLAIN;
    fit_grain(shadow, size);
    uint32_t grain = shadow->grain, cells = size >> grain;
    if (is_plain && cells == 1)
        lanes = stamp_scattered(shadow, stamp, offsets, lanes, ages);
    FOR_LANES_IN (lane, is_plain && cells > 1 ? lanes : 0)
        if (stamp_cells(shadow, offsets[lane] >> grain, cells, stamp + lane, ages))
            lanes &= ~(1U << lane);
    FOR_LANES_IN (lane, cells == 1 && is_plain != stamp_writes(stamp) ? lanes : 0)
        if (is_covered(shadow, order, offsets[lane] >> grain, stamp + lane, ages))
            lanes &= ~(1U << lane);
    return lanes;
}

LaneMask shadows_access(Shadow *const shadows[WARP_SIZE], const BlockOrder *order, Stamp stamp,
                        uint32_t size, const uint32_t offsets[WARP_SIZE], LaneMask lanes)
{
    KnownAges ages = known_ages(shadows[first_lane(lanes)], order);
    FOR_LANES_IN (lane, lanes) {
        Shadow *shadow = shadows[lane];
        fit_grain(shadow, size);
        if (size >> shadow->grain == 1 &&
            stamp_cells(shadow, offsets[lane] >> shadow->grain, 1, stamp + lane, ages))
            lanes &= ~(1U << lane);
    }
    return lanes;
}

// --- After other blocks' barriers

// A warp's cells mostly hold the stamps of a few warps, so one answer serves many lanes.
typedef struct {
    Stamp access; // its time and instruction
    bool is_past, is_shown;
} Answer;

// Whether all of this block follows the access through its clock. That is a hand-over.
ALWAYS_INLINE bool is_handed_over(const BlockOrder *order, Stamp earlier, Answer *answer)
{
    if (answer->access != earlier >> STAMP_INSTRUCTION_SHIFT) {
        uint32_t block = order_block_of(order, earlier);
        *answer =
            (Answer){earlier >> STAMP_INSTRUCTION_SHIFT,
                     block != order->block &&
                         stamp_time(earlier) < clock_time_of_block(order->common.acquired, block),
                     false};
    }
    return answer->is_past;
}

ALWAYS_INLINE bool is_past(const BlockOrder *order, uint32_t thread, Stamp earlier, Answer *answer)
{
    return !earlier || is_handed_over(order, earlier, answer) ||
           order_by_barriers(order, thread, earlier);
}

// For an access that conflicts with the new one.
ALWAYS_INLINE bool is_harmless(const BlockOrder *order, uint32_t thread, Stamp earlier,
                               Answer *answer, bool shows_hand_overs)
{
    if (!is_past(order, thread, earlier, answer))
        return false;
    if (!shows_hand_overs || !earlier || !answer->is_past || answer->is_shown)
        return true;
    answer->is_shown = true;
    return false;
}

// What a cell keeps beside a new access.
typedef enum { KEEP_NONE, KEEP_FIRST, KEEP_SECOND, KEEP_UNDECIDED } Keep;

static Keep decide(const BlockOrder *order, Stamp stamp, const Cell *cell,
                   Answer answers[SIDE_COUNT][2], bool shows_hand_overs)
{
    uint32_t thread = stamp_thread(stamp);
    for (Side side = stamp_writes(stamp) ? SIDE_READS : SIDE_WRITES; side < SIDE_COUNT; side++)
        if (!is_harmless(order, thread, cell->sides[side].first, &answers[side][0],
                         shows_hand_overs) ||
            !is_harmless(order, thread, cell->sides[side].second, &answers[side][1],
                         shows_hand_overs))
            return KEEP_UNDECIDED;
    if (stamp_writes(stamp))
        return KEEP_NONE;
    const StampPair *reads = &cell->sides[SIDE_READS];
    Keep keep = (is_past(order, thread, reads->first, &answers[SIDE_READS][0]) ? 0 : KEEP_FIRST) |
                (is_past(order, thread, reads->second, &answers[SIDE_READS][1]) ? 0 : KEEP_SECOND);
    // A third read needs an access set, and a thread's own clock may make room.
    bool has_clock = order->warps[thread / WARP_SIZE].with_clocks >> thread % WARP_SIZE & 1;
    return keep && has_clock ? KEEP_UNDECIDED : keep;
}

// Zero if the stamps are of one warp's access, by lanes that are `step` apart, or are both none.
ALWAYS_INLINE Stamp mismatch(Stamp stamp, Stamp before, uint32_t step)
{
    return (stamp - before - (before ? step : 0)) | (stamp ^ before) / WARP_SIZE;
}

ALWAYS_INLINE bool follows_on(const Cell *cell, const Cell *before, uint32_t step)
{
    Stamp differences = 0;
    for (Side side = 0; side < SIDE_COUNT; side++)
        differences |= mismatch(cell->sides[side].first, before->sides[side].first, step) |
                       mismatch(cell->sides[side].second, before->sides[side].second, step);
    return !differences;
}

// For a whole warp's line, from the cell of lane 0: the lanes whose cell follows on the one before.
static LaneMask lanes_following_on(const Shadow *shadow, uint32_t cell)
{
    const Stamp *planes[] = {shadow->first[0], shadow->first[1], shadow->second[0],
                             shadow->second[1]};
    Stamp differences[WARP_SIZE] = {1};
    for (size_t i = 0; i < COUNT_OF(planes); i++)
        for (uint32_t lane = 1; planes[i] && lane < WARP_SIZE; lane++)
            differences[lane] |= mismatch(planes[i][cell + lane], planes[i][cell + lane - 1], 1);
    return LANES_WHERE(lane, !differences[lane]);
}

// Stamps `count` cells for as many lanes.
ALWAYS_INLINE void stamp_keeping(Shadow *shadow, uint32_t cell, uint32_t count, Stamp stamp,
                                 Keep keep)
{
    Stamp *first = plane_for(shadow, stamp) + cell, **second = &shadow->second[side_of(stamp)];
    if (keep == KEEP_FIRST && !*second)
        *second = pool_take(shadow_plane_bytes(shadow));
    for (uint32_t i = 0; *second && keep != KEEP_SECOND && i < count; i++)
        (*second)[cell + i] = keep == KEEP_FIRST ? first[i] : 0;
    for (uint32_t i = 0; i < count; i++)
        first[i] = stamp + i;
}

LaneMask shadow_access_ordered(Shadow *shadow, const BlockOrder *order, Stamp stamp, uint32_t size,
                               const uint32_t offsets[WARP_SIZE], LaneMask lanes,
                               bool shows_hand_overs)
{
    if (size != 1U << shadow->grain || shadow->is_in_rows || shadow->access_sets ||
        shadow->is_private)
        return lanes;
    const WarpOrder *warp = &order->warps[stamp_thread(stamp) / WARP_SIZE];
    LaneMask unlike_others = warp->has_lane_times ? ALL_LANES : warp->with_clocks;
    bool is_line = !unlike_others && offsets[0] + (uint64_t)WARP_SIZE * size <= shadow->size &&
                   !LANES_WHERE(lane, offsets[lane] != offsets[0] + lane * size);
    uint64_t following =
        is_line ? lanes_following_on(shadow, offsets[0] >> shadow->grain) & lanes : 0;
    Answer answers[SIDE_COUNT][2] = {0};
    Cell model = {0};
    uint32_t model_lane = 0;
    Keep keep = KEEP_UNDECIDED;
    for (uint64_t left = lanes; left;) {
        uint32_t lane = first_lane((LaneMask)left), index = offsets[lane] >> shadow->grain;
        Cell cell = cell_get(shadow, index);
        if (keep == KEEP_UNDECIDED || unlike_others >> lane & 1 ||
            !follows_on(&cell, &model, lane - model_lane)) {
            model = cell;
            model_lane = lane;
            keep = decide(order, stamp + lane, &model, answers, shows_hand_overs);
        }
        uint32_t count =
            keep == KEEP_UNDECIDED ? 1 : 1 + (uint32_t)__builtin_ctzll(~(following >> (lane + 1)));
        uint64_t run = ((1ULL << count) - 1) << lane;
        left &= ~run;
        if (keep == KEEP_UNDECIDED)
            continue;
        stamp_keeping(shadow, index, count, stamp + lane, keep);
        lanes &= ~(LaneMask)run;
    }
    return lanes;
}
