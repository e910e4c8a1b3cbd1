// Brings a warpgroup together, and keeps track of its products' results.
#include "cpu/async/warpgroup.h"

#include "cpu/async/tiles.h"
#include "cpu/exec/schedule.h"
#include "cpu/repair/fault.h"

// A mark has its product's number in its low bits, and the accumulator's index above those.
enum { PRODUCT_NUMBERS = 1 << 20, MOST_ACCUMULATORS = ORIGIN_IN_FLIGHT / PRODUCT_NUMBERS };

// --- Results in flight

static LaneMask lanes_in_flight(const Warp *warp, Slot slot)
{
    return taint_lanes_with(warp, slot, ORIGIN_IN_FLIGHT);
}

static uint32_t product_in(const Warp *warp, Slot slot, uint32_t lane)
{
    return taint_get(warp, slot, lane).origin % PRODUCT_NUMBERS;
}

// Clears the marks of all but so many of the latest products.
static void clear_marks(Warp *warp, uint32_t kept)
{
    uint32_t slots = kernel_slot_count(warp->block->kernel), latest = warp->groups->products_issued;
    for (Slot slot = 0; slot < slots && warp->taint.slots; slot++) {
        LaneMask lanes = lanes_in_flight(warp, slot);
        const Words *origins = &warp->taint.origins[slot];
        if (lanes)
            taint_clear(
                warp, slot,
                lanes &
                    ~PARTS_WHERE(i, IS_BELOW((latest - origins->part[i]) % PRODUCT_NUMBERS, kept)));
    }
}

void warpgroup_hand_over_results(Warp *warp)
{
    clear_marks(warp, warp->groups->products_issued - warp->groups->products_done);
}

static void report_use(Warp *warp, const Op *use, Slot slot, uint32_t lane)
{
    Block *block = warp->block;
    const Op *product = warp->groups->products[product_in(warp, slot, lane) % PRODUCTS_NAMED].op;
    uint64_t key = evidence_key(CAUSE_RESULT_IN_FLIGHT, product, NULL);
    Fault fault = fault_between(FAULT_IN_FLIGHT, product, use, REACH_WARP);
    fault.is_async = true;
    fault.pending = 1U << AGENT_PRODUCT;
    if (trial_takes(block->run, fault) || !evidence_is_new(block->worker, key, 1))
        return;
    repair_later(block->run, (Suspect){key, fault, {block->id, block->id}});
    Finding *finding = finding_new(CAUSE_RESULT_IN_FLIGHT);
    evidence_add_lane(finding, ROLE_COMPUTE, warp, product, lane)->agent = AGENT_PRODUCT;
    evidence_add_lane(finding, ROLE_USE, warp, use, lane);
    evidence_send(block->run, key, finding);
}

static bool check_slot(Warp *warp, const Op *op, Slot slot, LaneMask lanes)
{
    lanes &= lanes_in_flight(warp, slot);
    if (lanes) {
        report_use(warp, op, slot, first_lane(lanes));
        clear_marks(warp, 0);
    }
    return lanes;
}

bool warpgroup_check_use(Warp *warp, const Op *op)
{
    bool was_in_flight = false;
    for (int i = 0; i < op->inputs; i++)
        was_in_flight |= check_slot(warp, op, op->in[i], warp->active);
    return was_in_flight;
}

static uint32_t first_product_in(const Warp *warp, Slot slot, uint32_t lane)
{
    return warp->groups->products[product_in(warp, slot, lane) % PRODUCTS_NAMED].first;
}

static void number_product(Warp *warp, const Op *op)
{
    AsyncGroups *groups = async_groups_of(warp);
    Slot slot = mailbox(PRODUCT_ACCUMULATORS);
    bool continues =
        lanes_in_flight(warp, slot) & lanes_set(&warp->slots[mailbox(PRODUCT_ACCUMULATES)]) & 1;
    uint32_t number = ++groups->products_issued,
             first = continues ? first_product_in(warp, slot, 0) : number;
    groups->products[number % PRODUCTS_NAMED].op = op;
    groups->products[number % PRODUCTS_NAMED].first = first;
}

// An uninitialized result keeps that mark instead.
static void mark_results(Warp *warp, const Op *op)
{
    uint32_t number = warp->groups->products_issued;
    for (uint32_t i = 0; i < product_accumulators(op->data); i++) {
        Slot slot = mailbox(PRODUCT_ACCUMULATORS + i);
        taint_fill(
            warp, slot, ~taint_lanes(warp, slot),
            (Poison){ALL_BITS, ORIGIN_IN_FLIGHT | i * PRODUCT_NUMBERS | number % PRODUCT_NUMBERS});
    }
}

// --- Products that finish late

typedef struct {
    LateWork work;
    Tiles *tiles;
    uint32_t first; // as in AsyncGroups
    Word metadata[WARP_SIZE];
} LateProduct;

// Leaves in the mailbox what the product comes to with the later tiles, less what it came to.
static void find_difference(Warp *warp, const LateProduct *late, const Tiles *later)
{
    const Op *op = late->tiles->op;
    uint32_t own = warp->index % WARPGROUP_WARPS;
    ProductPlan plan = *(const ProductPlan *)op->data;
    Op undoing = *op;
    undoing.data = &plan;
    plan.negates = !plan.negates;
    memcpy(warp->slots[mailbox(PRODUCT_METADATA)].lane, late->metadata, sizeof late->metadata);
    warp->slots[mailbox(PRODUCT_ACCUMULATES)] = words_of(false);
    product_accumulate(warp, &undoing, &late->tiles->a[own], &late->tiles->b);
    warp->slots[mailbox(PRODUCT_ACCUMULATES)] = words_of(true);
    product_accumulate(warp, op, &later->a[own], &later->b);
}

// The results have moved on since, so each slot that has their mark is corrected.
static void finish_late(Warp *warp, const LateWork *work)
{
    const LateProduct *late = (const LateProduct *)work;
    const Tiles *later = tiles_if_changed(warp, late->tiles);
    if (!later)
        return;
    find_difference(warp, late, later);
    const Kernel *kernel = warp->block->kernel;
    for (Slot slot = kernel->first_counter; slot < kernel_slot_count(kernel); slot++)
        FOR_LANES_IN (lane, lanes_in_flight(warp, slot)) {
            uint32_t index =
                taint_get(warp, slot, lane).origin / PRODUCT_NUMBERS % MOST_ACCUMULATORS;
            Word *result = &warp->slots[slot].lane[lane];
            if (first_product_in(warp, slot, lane) == late->first)
                *result =
                    product_sum(later->op->data, *result,
                                warp->slots[mailbox(PRODUCT_ACCUMULATORS + index)].lane[lane]);
        }
}

static void release_late(LateWork *work)
{
    tiles_release(((LateProduct *)work)->tiles);
}

static LateWork *delay(const Warp *warp, Tiles *tiles)
{
    const AsyncGroups *groups = warp->groups;
    LateProduct *late =
        NEW_WITH(LateProduct, .work = {finish_late, release_late}, .tiles = tiles,
                 .first = groups->products[groups->products_issued % PRODUCTS_NAMED].first);
    memcpy(late->metadata, warp->slots[mailbox(PRODUCT_METADATA)].lane, sizeof late->metadata);
    tiles->references++;
    return &late->work;
}

// --- The product

static void check_fence(Warp *warp, const Op *op)
{
    uint64_t key = evidence_key(CAUSE_PRODUCT_UNFENCED, op, NULL);
    bool has_fence = async_groups_of(warp)->has_product_fence;
    warp->groups->has_product_fence = true;
    if (has_fence || !evidence_is_new(warp->block->worker, key, 1))
        return;
    Finding *finding = finding_new(CAUSE_PRODUCT_UNFENCED);
    evidence_add_lane(finding, ROLE_COMPUTE, warp, op, first_lane(warp->active));
    evidence_send(warp->block->run, key, finding);
}

const Op *run_product_fence(Warp *warp, const Op *op)
{
    async_groups_of(warp)->has_product_fence = true;
    return op + 1;
}

const Op *run_warpgroup_product(Warp *warp, const Op *op)
{
    const ProductPlan *plan = op->data;
    check_fence(warp, op);
    for (uint32_t i = 0; plan->has_a_in_registers && i < PRODUCT_A_WORDS; i++)
        check_slot(warp, op, mailbox(PRODUCT_A + i), warp->active);
    warp->block->at_products |= 1U << warp->index;
    warp_wait_at(warp, warp->active, op + 1, 0);
    return op;
}

// The position of the lanes that wait at a product, or -1.
static int waiting_group(const Warp *warp)
{
    FOR_GROUPS (group, &warp->waiting)
        if (group->op->is_driven)
            return (int)(group - warp->waiting.at);
    return -1;
}

static const Op *product_of(const Warp *warp)
{
    return warp->waiting.at[waiting_group(warp)].op - 1;
}

static void multiply(Warp *const *warps, const Op *op)
{
    Block *block = warps[0]->block;
    Stamp stamp = async_begin(warps[0], 0, AGENT_PRODUCT, block->id, warp_thread(warps[0], 0));
    Tiles *tiles = tiles_fetch(warps, op, stamp);
    Schedule *schedule = block->run->schedule;
    bool is_late = schedule && schedule_delays_copy(schedule);

    Clock *issued = NULL;
    for (uint32_t i = 0; i < WARPGROUP_WARPS; i++) {
        number_product(warps[i], op);
        product_accumulate(warps[i], op, &tiles->a[i], &tiles->b);
        mark_results(warps[i], op);
        clock_absorb(&issued, order_accesses_of_lanes(&block->order, warps[i]->index, ALL_LANES));
    }
    Clock *done = clock_restated(issued, KNOWN_TO_HAVE_RUN);
    clock_absorb(&done, timeline_clock_of_operation(block->order.timeline, stamp));
    for (uint32_t i = 0; i < WARPGROUP_WARPS; i++) {
        Pending pending = {AGENT_PRODUCT, ALL_LANES, .product = warps[i]->groups->products_issued,
                           .late = is_late ? delay(warps[i], tiles) : NULL};
        clock_join(&pending.done, done);
        async_groups_add(warps[i], pending);
    }
    clock_clear(&issued);
    clock_clear(&done);
    tiles_release(tiles);
}

static bool is_gathered(const Block *block, uint32_t first)
{
    for (uint32_t i = first; i < first + WARPGROUP_WARPS; i++)
        if (!(block->at_products >> i & 1) ||
            product_of(block->warps[i]) != product_of(block->warps[first]))
            return false;
    return true;
}

bool warpgroups_settle(Block *block)
{
    bool has_moved = false;
    for (uint32_t first = 0; first < block->warp_count; first += WARPGROUP_WARPS) {
        if (!is_gathered(block, first))
            continue;
        multiply(block->warps + first, product_of(block->warps[first]));
        for (uint32_t i = first; i < first + WARPGROUP_WARPS; i++) {
            warp_wake(block->warps[i], waiting_group(block->warps[i]));
            block->at_products &= ~(1U << i);
        }
        block_note_progress(block);
        has_moved = true;
    }
    return has_moved;
}
