// Each warp lists its pending copies, and a shared array has a stamp for each word in flight.
#include "cpu/memory/async_copy.h"

#include "cpu/exec/schedule.h"
#include "cpu/memory/access.h"
#include "cpu/memory/page.h"
#include "cpu/repair/fault.h"

typedef struct {
    uint8_t of[WARP_SIZE][4 * MAX_OUTPUTS]; // each lane
} LateBytes;

typedef struct {
    LaneMask lanes;
    uint64_t addresses[WARP_SIZE];
    Word words[WARP_SIZE][MAX_OUTPUTS];
} Sources;

// An entry with no array is an mbarrier arrival: it ties earlier copies to the barriers in `where`.
typedef struct {
    LaneOffsets where;
    Words groups; // the commit group of each lane's part
    const Op *op;
    SharedArray *array;
    LaneMask counted; // the lanes already recorded as a write
    LateBytes *late;  // to free(); NULL if the bytes have arrived already
    Sources *sources; // likewise; NULL if the kernel cannot write them
} Copy;

struct AsyncCopies {
    Words commits; // by each lane so far
    uint32_t count, capacity;
    Copy *copies;
    Sources noted; // for the next store
};

#define FOR_COPIES(copy, list) \
    for (Copy *copy = (list)->copies; copy < (list)->copies + (list)->count; copy++)

static struct AsyncCopies *async_copies_of(Warp *warp)
{
    if (!warp->async_copies)
        warp->async_copies =
            memset(aligned_alloc(_Alignof(struct AsyncCopies), sizeof(struct AsyncCopies)), 0,
                   sizeof(struct AsyncCopies));
    return warp->async_copies;
}

void async_copy_forget(Warp *warp)
{
    FOR_COPIES (copy, warp->async_copies) {
        free(copy->late);
        free(copy->sources);
    }
    free(warp->async_copies->copies);
    free(warp->async_copies);
    warp->async_copies = NULL;
}

static void report(Warp *warp, const Op *op, const SharedArray *array, uint32_t lane, uint32_t word)
{
    const Block *block = warp->block;
    Stamp stamp = array->in_flight[word];
    const Op *copy = block->kernel->accesses[stamp_instruction(stamp)];
    uint64_t key = hash_mix(evidence_key(CAUSE_SHARED_RACE, copy, &array->window.region),
                            evidence_key(CAUSE_SHARED_RACE, op, NULL));
    Fault fault = fault_between(FAULT_IN_FLIGHT, copy, op, REACH_BLOCK);
    if (trial_takes(block->run, fault) || !evidence_is_new(block->worker, key, 1))
        return;
    repair_later(block->run, (Suspect){key, fault, {block->id, block->id}});
    Finding *finding = finding_new(CAUSE_SHARED_RACE);
    evidence_add_thread(finding, ROLE_WRITE, block->run, copy, block->id, stamp_thread(stamp));
    evidence_add_lane(finding, evidence_role(op), warp, op, lane);
    finding->facts.race.handoff = HANDOFF_COPY_IN_FLIGHT;
    finding->facts.race.barriers = block->barriers_passed;
    region_describe(&array->window.region, 4LL * word, finding);
    evidence_send(block->run, key, finding);
}

static void mark(const Copy *copy, const Warp *warp, LaneMask lanes, bool is_in_flight)
{
    SharedArray *array = copy->array;
    FOR_LANES_IN (lane, lanes) {
        Stamp *words = array->in_flight + copy->where.offsets.lane[lane] / 4;
        for (uint32_t i = 0; i < copy->op->access.size / 4U; i++) {
            array->words_in_flight += is_in_flight - (words[i] != 0);
            words[i] = is_in_flight ? stamp_new(0, copy->op->number, STRENGTH_PLAIN, true,
                                                warp_thread(warp, lane))
                                    : 0;
        }
    }
}

static Copy *append(struct AsyncCopies *async_copies)
{
    if (async_copies->count == async_copies->capacity) {
        Copy *more =
            aligned_alloc(_Alignof(Copy),
                          (async_copies->capacity = 2 * async_copies->capacity + 8) * sizeof(Copy));
        if (async_copies->copies)
            memcpy(more, async_copies->copies, async_copies->count * sizeof(Copy));
        free(async_copies->copies);
        async_copies->copies = more;
    }
    return &async_copies->copies[async_copies->count++];
}

static void start_copy(Warp *warp, const Op *op, SharedArray *array, const LaneOffsets *where,
                       LateBytes *late)
{
    struct AsyncCopies *async_copies = async_copies_of(warp);
    if (!array->in_flight)
        array->in_flight = NEW_ARRAY(Stamp, array->window.size / 4 + 1);
    Copy *copy = append(async_copies);
    *copy = (Copy){*where, async_copies->commits, op, .array = array, .late = late};
    if (async_copies->noted.lanes & where->lanes)
        copy->sources = must_copy(&async_copies->noted, sizeof(Sources));
    async_copies->noted.lanes &= ~where->lanes;
    mark(copy, warp, where->lanes, true);
}

static void swap_bytes(SharedArray *array, const Op *op, const LaneOffsets *where, LaneMask lanes,
                       LateBytes *bytes)
{
    FOR_LANES_IN (lane, lanes) {
        uint8_t *place = array->window.data + where->offsets.lane[lane],
                held[sizeof bytes->of[lane]];
        memcpy(held, place, op->access.size);
        memcpy(place, bytes->of[lane], op->access.size);
        memcpy(bytes->of[lane], held, op->access.size);
    }
}

// Whether another copy targets the same bytes, as at a clamped edge. Such copies are told from a
// race by the values that they find, so none may be delayed.
static bool overlaps_other_copy(const SharedArray *array, const LaneOffsets *where)
{
    bool has_any = false;
    FOR_LANES_IN (lane, where->lanes) {
        Word offset = where->offsets.lane[lane];
        has_any |=
            (array->words_in_flight && array->in_flight[offset / 4]) ||
            where->lanes & ~(1U << lane) & LANES_WHERE(other, where->offsets.lane[other] == offset);
    }
    return has_any;
}

// If the schedule delays this copy, returns the bytes that it is about to overwrite; else NULL.
static LateBytes *hold_back(const Warp *warp, const Op *op, const SharedArray *array,
                            const LaneOffsets *where)
{
    const CpuRun *run = warp->block->run;
    if (op->mode != STORE_IS_ASYNCHRONOUS || !run->schedule || run->replay ||
        overlaps_other_copy(array, where) || !schedule_delays_copy(run->schedule))
        return NULL;
    LateBytes *bytes = NEW(LateBytes);
    FOR_LANES_IN (lane, where->lanes)
        memcpy(bytes->of[lane], array->window.data + where->offsets.lane[lane], op->access.size);
    return bytes;
}

static void deliver_all(const Block *block)
{
    for (uint32_t i = 0; i < block->warp_count; i++) {
        const struct AsyncCopies *async_copies = block->warps[i]->async_copies;
        for (uint32_t k = 0; async_copies && k < async_copies->count; k++) {
            Copy *copy = &async_copies->copies[k];
            if (copy->late)
                swap_bytes(copy->array, copy->op, &copy->where, copy->where.lanes, copy->late);
            free(copy->late);
            copy->late = NULL;
        }
    }
}

Effect async_copy_transfer(Warp *warp, const Op *op, SharedArray *array, const LaneOffsets *where)
{
    if (op->mode == STORE_IS_ASYNCHRONOUS && warp->block->run->schedule &&
        overlaps_other_copy(array, where))
        deliver_all(warp->block);
    LateBytes *late = hold_back(warp, op, array, where);
    Effect effect = window_transfer(warp, op, &array->window, where);
    if (late)
        swap_bytes(array, op, where, where->lanes, late);
    // Two threads' copies of the same bytes, as at a clamped edge, are left to the race rule.
    LaneMask repeats = op->mode == STORE_IS_ASYNCHRONOUS ? ~effect.altered : 0;
    FOR_LANES_IN (lane, array->words_in_flight ? where->lanes : 0) {
        uint32_t first = where->offsets.lane[lane] / 4;
        for (uint32_t word = first; word < first + (op->access.size + 3U) / 4; word++)
            if (UNLIKELY(array->in_flight[word]) &&
                (!(repeats >> lane & 1) ||
                 stamp_thread(array->in_flight[word]) == warp_thread(warp, lane)))
                report(warp, op, array, lane, word);
    }
    if (op->mode == STORE_IS_ASYNCHRONOUS)
        start_copy(warp, op, array, where, late);
    return effect;
}

const Op *run_commit_copies(Warp *warp, const Op *op)
{
    FOR_LANES_IN (lane, warp->active)
        async_copies_of(warp)->commits.lane[lane]++;
    return op + 1;
}

// Drops the completed copies, and the arrivals that no pending copy precedes.
static void tidy(struct AsyncCopies *async_copies)
{
    uint32_t kept = 0;
    LaneMask in_flight = 0;
    FOR_COPIES (copy, async_copies) {
        if (copy->array)
            in_flight |= copy->where.lanes;
        copy->where.lanes &= in_flight;
        if (copy->where.lanes) {
            async_copies->copies[kept++] = *copy;
        } else {
            free(copy->late);
            free(copy->sources);
        }
    }
    async_copies->count = kept;
}

// Counts as a same-value write: a write of another value was reported when it overlapped the copy.
static void count_as_write(Warp *warp, Copy *copy, LaneMask lanes)
{
    LaneOffsets written = copy->where;
    written.lanes &= lanes & ~copy->counted;
    copy->counted |= lanes;
    if (written.lanes)
        shared_judge(warp, copy->op, copy->array, &written, (Effect){.wrote = written.lanes});
}

const Op *run_note_copy_source(Warp *warp, const Op *op)
{
    Sources *noted = &async_copies_of(warp)->noted;
    FOR_LANES_IN (lane, warp->active) {
        noted->addresses[lane] = access_address(warp, op, lane);
        for (int word = 2; word < op->inputs; word++)
            noted->words[lane][word - 2] = warp->slots[op->in[word]].lane[lane];
        const Allocation *source = allocation_at(noted->addresses[lane]);
        bool may_change = source && !warp->block->run->launch->is_unchecked &&
                          run_may_write(warp->block->run, source);
        noted->lanes |= (LaneMask)may_change << lane;
    }
    return op + 1;
}

static void check_source(const Warp *warp, const Copy *copy, uint32_t lane)
{
    Allocation *source = allocation_at(copy->sources->addresses[lane]);
    if (!source || source->freed)
        return;
    uint64_t offset = access_offset(source, copy->sources->addresses[lane]),
             size = copy->op->access.size;
    if (offset + size > source->size ||
        memcmp(source->data + offset, copy->sources->words[lane], size) == 0)
        return;
    Worker *worker = warp->block->worker;
    const Site *writer =
        page_writer(page_at(worker, source, offset), offset % PAGE_SIZE, (uint32_t)size);
    Region region = region_of_allocation(source);
    uint64_t key = evidence_key(CAUSE_GLOBAL_RACE, copy->op, &region);
    if (!writer || !evidence_is_new(worker, key, 1))
        return;
    Finding *finding = finding_new(CAUSE_GLOBAL_RACE);
    evidence_add_lane(finding, ROLE_READ, warp, copy->op, lane)->parameter = NO_PARAMETER;
    finding_add_site(finding, ROLE_WRITE, writer);
    finding->facts.race.handoff = HANDOFF_COPY_IN_FLIGHT;
    region_describe(&region, (int64_t)offset, finding);
    evidence_send(worker->run, key, finding);
}

static void complete_copy(const Warp *warp, Copy *copy, LaneMask lanes)
{
    FOR_LANES_IN (lane, copy->sources ? copy->sources->lanes & copy->where.lanes & lanes : 0)
        check_source(warp, copy, lane);
    if (copy->late)
        swap_bytes(copy->array, copy->op, &copy->where, copy->where.lanes & lanes, copy->late);
    mark(copy, warp, copy->where.lanes & lanes, false);
    copy->where.lanes &= ~lanes;
}

const Op *run_wait_for_copies(Warp *warp, const Op *op)
{
    struct AsyncCopies *async_copies = async_copies_of(warp);
    FOR_COPIES (copy, async_copies) {
        if (!copy->array)
            continue;
        LaneMask lanes = warp->active;
        if (op->offset != WAIT_FOR_ALL_COPIES)
            lanes &= LANES_WHERE(lane, async_copies->commits.lane[lane] - copy->groups.lane[lane] >
                                           op->offset);
        count_as_write(warp, copy, lanes);
        complete_copy(warp, copy, lanes);
    }
    tidy(async_copies);
    return op + 1;
}

// --- mbarriers

const Op *run_tie_copies(Warp *warp, const Op *op)
{
    struct AsyncCopies *async_copies = async_copies_of(warp);
    FOR_COPIES (copy, async_copies)
        if (copy->array)
            count_as_write(warp, copy, warp->active);
    *append(async_copies) =
        (Copy){.where = {.offsets = warp->slots[op->in[0]], .lanes = warp->active}};
    tidy(async_copies);
    return op + 1;
}

static void land_tied_copies(Warp *warp, Word barrier)
{
    struct AsyncCopies *async_copies = warp->async_copies;
    LaneMask tied = 0;
    for (uint32_t i = async_copies->count; i--;) {
        Copy *copy = &async_copies->copies[i];
        if (copy->array)
            complete_copy(warp, copy, tied);
        else
            tied |=
                copy->where.lanes & LANES_WHERE(lane, copy->where.offsets.lane[lane] == barrier);
    }
    if (tied)
        tidy(async_copies);
}

const Op *run_land_tied_copies(Warp *warp, const Op *op)
{
    const Block *block = warp->block;
    const Words *barriers = &warp->slots[op->in[0]];
    for (LaneMask left = warp->active & lanes_set(&warp->slots[op->in[1]]); left;) {
        Word barrier = barriers->lane[first_lane(left)];
        left &= LANES_WHERE(lane, barriers->lane[lane] != barrier);
        for (uint32_t i = 0; i < block->warp_count; i++)
            if (block->warps[i]->async_copies)
                land_tied_copies(block->warps[i], barrier);
    }
    return op + 1;
}
