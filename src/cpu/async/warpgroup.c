// Fetches a product's tiles by checked loads, and keeps track of its results.
#include "cpu/async/warpgroup.h"

#include "cpu/isa/warpgroup_product.h"
#include "cpu/memory/shared.h"
#include "cpu/repair/fault.h"

enum { LAST_LANE = WARP_SIZE - 1, PRODUCT_NUMBERS = 1 << 20 };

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
    const Op *product = warp->groups->products[product_in(warp, slot, lane) % PRODUCTS_NAMED];
    uint64_t key = evidence_key(CAUSE_RESULT_IN_FLIGHT, product, NULL);
    Fault fault = fault_between(FAULT_IN_FLIGHT, product, use, REACH_WARP);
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

// An uninitialized result keeps that mark instead.
static void mark_results(Warp *warp, const Op *op)
{
    AsyncGroups *groups = async_groups_of(warp);
    uint32_t number = ++groups->products_issued;
    groups->products[number % PRODUCTS_NAMED] = op;
    for (uint32_t i = 0; i < product_accumulators(op->data); i++) {
        Slot slot = mailbox(PRODUCT_ACCUMULATORS + i);
        taint_fill(warp, slot, ~taint_lanes(warp, slot),
                   (Poison){ALL_BITS, ORIGIN_IN_FLIGHT | number % PRODUCT_NUMBERS});
    }
}

// --- Tiles

// What to add to an address in a descriptor, to get one in the array that it begins in.
static Word descriptor_base(const Block *block, uint64_t descriptor)
{
    const SharedVariable *variables = block->kernel->shared, *nearest = NULL;
    FOR_EACH (variable, variables)
        if (variable->offset <= descriptor_start(descriptor) &&
            (!nearest || variable->offset > nearest->offset))
            nearest = variable;
    nearest = nearest ?: variables;
    return nearest ? block->shared[nearest - variables].address - nearest->offset : 0;
}

// Loads the chunks [first, end) through one warp, which must thus be ordered after their writes.
static void fetch(Warp *warp, const Op *op, Stamp stamp, Factor *factor, MatrixRole role,
                  uint32_t first, uint32_t end)
{
    const ProductPlan *plan = op->data;
    const AsyncOperation operation = {LAST_LANE, {stamp}, .has_proxy = true, .is_product = true};
    uint64_t descriptor = mailbox_wide(warp, role == MATRIX_A ? PRODUCT_A : PRODUCT_B, 0);
    Word base = descriptor_base(warp->block, descriptor);
    for (uint32_t chunk = first; chunk < end; chunk += WARP_SIZE) {
        LaneMask lanes = ALL_LANES >> (WARP_SIZE - MIN(end - chunk, WARP_SIZE));
        FOR_LANES_IN (lane, lanes)
            mailbox_set_wide(
                warp, PIECE_SOURCE, lane,
                join_words(base + descriptor_chunk(descriptor, plan->tiles[role], chunk + lane),
                           HIGH_SHARED));
        async_drive(warp, &operation, op + 1, lanes);
        factor_add_chunks(factor, plan, role, warp, mailbox(PIECE_BYTES), chunk - first, lanes);
    }
    for (uint32_t word = 0; word < CHUNK_BYTES / sizeof(Word); word++)
        taint_clear(warp, mailbox(PIECE_BYTES + word), ALL_LANES);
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
    const ProductPlan *plan = op->data;
    Block *block = warps[0]->block;
    Warp *last = warps[WARPGROUP_WARPS - 1];
    uint32_t leader = warp_thread(warps[0], 0),
             share = tile_chunks(plan->tiles[MATRIX_A]) / WARPGROUP_WARPS;
    Stamp stamp = async_begin(warps[0], 0, AGENT_PRODUCT, block->id, leader);
    Factor a, b;
    factor_init(&b, plan, MATRIX_B);
    fetch(last, op, stamp, &b, MATRIX_B, 0, tile_chunks(plan->tiles[MATRIX_B]));

    Clock *issued = NULL;
    for (uint32_t i = 0; i < WARPGROUP_WARPS; i++) {
        factor_init(&a, plan, MATRIX_A);
        if (plan->has_a_in_registers)
            factor_add_registers(&a, plan, warps[i]);
        else
            fetch(warps[i], op, stamp, &a, MATRIX_A, i * share, (i + 1) * share);
        product_accumulate(warps[i], op, &a, &b);
        factor_release(&a);
        mark_results(warps[i], op);
        clock_absorb(&issued, order_accesses_of_lanes(&block->order, warps[i]->index, ALL_LANES));
    }
    factor_release(&b);

    Clock *done = clock_restated(issued, KNOWN_TO_HAVE_RUN);
    clock_absorb(&done, timeline_clock_of_operation(block->order.timeline, stamp));
    for (uint32_t i = 0; i < WARPGROUP_WARPS; i++) {
        Pending pending = {AGENT_PRODUCT, ALL_LANES, .product = warps[i]->groups->products_issued};
        clock_join(&pending.done, done);
        async_groups_add(warps[i], pending);
    }
    clock_clear(&issued);
    clock_clear(&done);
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
