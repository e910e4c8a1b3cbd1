// Each lane's copy is one operation, or with a multicast, one for each block that it reaches.
#include "cpu/async/bulk_copy.h"

#include "cpu/exec/schedule.h"
#include "cpu/isa/scalar.h"
#include "finding/refusal.h"

enum { OUTSIDE_NAN = 0x7ff77ff7 };

typedef struct {
    LateWork late;
    const Op *op;
    const BulkPlan *plan;
    AsyncOperation operation;
    Word operands[BULK_OPERANDS];
    TensorMap map;
} Copy;

static uint64_t address_at(const Copy *copy, uint32_t slot)
{
    return join_words(copy->operands[slot], copy->operands[slot + 1]);
}

static uint64_t shared_address(Word address)
{
    return join_words(address, HIGH_SHARED);
}

// --- Mistakes in the operands

static Finding *begin_finding(Warp *warp, const Copy *copy, Cause cause)
{
    if (!evidence_is_new(warp->block->worker, evidence_key(cause, copy->op, NULL), 1))
        return NULL;
    Finding *finding = finding_new(cause);
    evidence_add_lane(finding, copy->plan->to_global ? ROLE_READ : ROLE_WRITE, warp, copy->op,
                      copy->operation.lane);
    return finding;
}

static void send(Warp *warp, const Copy *copy, Finding *finding, const char *detail)
{
    finding->detail = finding_text(finding, detail);
    evidence_send(warp->block->run, evidence_key(finding->cause, copy->op, NULL), finding);
}

static void check_multiple(Warp *warp, const Copy *copy, const char *operand, uint64_t value,
                           uint32_t alignment, const SharedArray *array)
{
    Finding *finding = value % alignment ? begin_finding(warp, copy, CAUSE_BULK_MISALIGNED) : NULL;
    if (!finding)
        return;
    finding->facts.refused.given = value;
    finding->facts.refused.limit = alignment;
    if (array)
        region_describe(&array->window.region, (int32_t)((Word)value - array->address), finding);
    send(warp, copy, finding, operand);
}

static void check_address(Warp *warp, const Copy *copy, uint64_t address, uint32_t alignment)
{
    const Block *owner =
        address >> 32 == HIGH_SHARED ? shared_owner(warp->block, (Word)address) : NULL;
    const Allocation *allocation = allocation_at(address);
    if (owner)
        check_multiple(warp, copy, "shared address", (Word)address, alignment,
                       shared_array_near(owner, (Word)address));
    else if (allocation)
        check_multiple(warp, copy, "offset in global memory", address - allocation->address,
                       alignment, NULL);
}

static const char *flaw_of_map(const Copy *copy)
{
    const TensorMap *map = &copy->map;
    bool is_whole = map->last_dimension < TENSOR_MAX_RANK && map->type < TENSOR_TYPE_COUNT &&
                    map->swizzle <= 3 && map->is_im2col <= 1;
    for (uint32_t i = 0; is_whole && i <= map->last_dimension; i++)
        is_whole = map->steps[i] && map->box[i] && map->box[i] <= (map->is_im2col ? 1024 : 256);
    if (!is_whole)
        return "no call has encoded, or that has been overwritten";
    if (map->last_dimension + 1U != copy->plan->rank)
        return "has another number of dimensions";
    if (map->is_im2col != (copy->plan->mode == BOX_IM2COL))
        return map->is_im2col ? "was encoded for im2col" : "was not encoded for im2col";
    if (copy->plan->reduces && !reduction_of(copy->plan->reduction, map->type))
        return "has a type of element which this reduction does not take";
    return NULL;
}

static const char *unsupported_in(const Copy *copy)
{
    const TensorMap *map = &copy->map;
    return map->atomicity == ATOMS_FLIPPED ? "a swizzle that flips halves of 8 bytes"
           : map->type >= TENSOR_U4_PADDED && copy->plan->to_global ? "padded elements, for a store"
                                                                    : NULL;
}

static bool has_usable_map(Warp *warp, const Copy *copy)
{
    uint32_t space =
        space_of(copy->operands[(copy->plan->to_global ? BULK_TARGET : BULK_SOURCE) + 1]);
    bool is_misplaced = space == SPACE_LOCAL || space == SPACE_SHARED;
    const char *flaw = flaw_of_map(copy);
    Finding *finding = is_misplaced ? begin_finding(warp, copy, CAUSE_TENSOR_MAP_ON_STACK)
                       : flaw       ? begin_finding(warp, copy, CAUSE_BAD_TENSOR_MAP)
                                    : NULL;
    if (finding && is_misplaced)
        finding->memory.kind = space == SPACE_LOCAL ? MEMORY_LOCAL : MEMORY_SHARED;
    if (finding)
        send(warp, copy, finding, flaw);
    if (flaw || !unsupported_in(copy))
        return !flaw;
    refusal_send(finding_new_refusal(WAY_OUT_UNCHECKED, copy->op->site),
                 "the kernel uses a tensor map with %s, which warpcheck does not support",
                 unsupported_in(copy));
    run_stop(warp->block->run, LAUNCH_ABANDONED);
    return false;
}

// False if the copy cannot be made.
static bool read_operands(Warp *warp, Copy *copy)
{
    const BulkPlan *plan = copy->plan;
    uint32_t lane = copy->operation.lane;
    bool is_sound = true;
    for (uint32_t slot = 0; slot < BULK_OPERANDS; slot++) {
        if (!(plan->operands >> slot & 1))
            continue;
        copy->operands[slot] = warp->slots[mailbox(slot)].lane[lane];
        bool is_data = plan->form == BULK_OF_VALUE && slot >= BULK_VALUE;
        if (!is_data && taint_unwritten_lanes(warp, mailbox(slot)) >> lane & 1) {
            taint_report(warp, copy->op, lane, taint_get(warp, mailbox(slot), lane), USE_ADDRESS);
            is_sound = false;
        }
    }
    memcpy(&copy->map, copy->operands + BULK_MAP, sizeof copy->map);
    return is_sound && (plan->form != BULK_OF_BOX || has_usable_map(warp, copy));
}

// --- The bytes. Each of these returns how many count at an mbarrier.

static uint32_t move_range(Mover *mover, const Copy *copy, uint64_t target)
{
    uint64_t source = address_at(copy, BULK_SOURCE);
    uint32_t size = copy->operands[BULK_SIZE];
    check_multiple(mover->warp, copy, "size", size, CHUNK_BYTES, NULL);
    check_address(mover->warp, copy, source, CHUNK_BYTES);
    check_address(mover->warp, copy, target, CHUNK_BYTES);
    if (!(copy->plan->operands >> BULK_BYTES & 1))
        pieces_copy(mover, source, target, size);
    for (uint32_t byte = 0; copy->plan->operands >> BULK_BYTES & 1 && byte < size; byte++)
        pieces_copy(mover, source + byte, target + byte,
                    copy->operands[BULK_BYTES] >> byte % CHUNK_BYTES & 1);
    return size;
}

static uint32_t move_value(Mover *mover, const Copy *copy, uint64_t target)
{
    for (uint32_t word = 0; word < COUNT_OF(mover->fill); word++) {
        mover->fill[word] = copy->operands[BULK_VALUE + word];
        mover->fill_poison[word] =
            taint_get(mover->warp, mailbox(BULK_VALUE + word), copy->operation.lane);
    }
    pieces_fill(mover, target, copy->operands[BULK_SIZE]);
    return copy->operands[BULK_SIZE];
}

// A GPU stores all of the chunk in which a row of the tensor ends. PTX does not say so, and so the
// program is not to blame for any part of that which lies past the allocation.
static uint32_t stored_bytes(uint64_t address, uint32_t in_tensor, uint32_t in_chunk)
{
    const Allocation *allocation =
        in_tensor && in_tensor < in_chunk ? allocation_at(address) : NULL;
    uint64_t offset = allocation ? address - allocation->address : 0;
    return allocation && offset + in_tensor <= allocation->size
               ? (uint32_t)MIN(in_chunk, allocation->size - offset)
               : in_tensor;
}

// `first` is the chunk's first byte in its row, and it has `size` bytes there.
static void move_chunk(Mover *mover, bool to_global, BoxRow row, uint32_t first, uint32_t size,
                       uint64_t chunk)
{
    uint32_t start = CLAMP(row.start, first, first + size) - first,
             end = CLAMP(row.end, first + start, first + size) - first;
    uint64_t global = row.address + first + start;
    if (to_global) {
        pieces_copy(mover, chunk + start, global, stored_bytes(global, end - start, size - start));
        return;
    }
    pieces_copy(mover, global, chunk + start, end - start);
    pieces_fill(mover, chunk, start);
    pieces_fill(mover, chunk + end, CHUNK_BYTES - end);
}

static uint32_t move_box(Mover *mover, const Copy *copy, uint64_t target)
{
    const TensorMap *map = &copy->map;
    bool to_global = copy->plan->to_global;
    Word tile = to_global ? copy->operands[BULK_SOURCE] : (Word)target;
    Box box = {.mode = copy->plan->mode};
    memcpy(box.at, copy->operands + BULK_COORDINATES, sizeof box.at);
    for (size_t i = 0; i < COUNT_OF(box.offsets); i++)
        box.offsets[i] = (uint16_t)copy->operands[BULK_OFFSETS + i];
    check_address(mover->warp, copy, shared_address(tile), TENSOR_SHARED_ALIGNMENT);
    check_multiple(mover->warp, copy, "first coordinate", llabs(box.at[0]) * box_unit_bits(map) / 8,
                   CHUNK_BYTES, NULL);

    for (size_t word = 0; word < COUNT_OF(mover->fill); word++)
        mover->fill[word] = map->fills_nan ? OUTSIDE_NAN : 0;
    mover->rounds_to_tf32 =
        !to_global && (map->type == TENSOR_TF32 || map->type == TENSOR_TF32_FTZ);
    uint32_t rows = box_rows(map, box.mode), bytes = box_row_bytes(map),
             packed = box_chunk_bytes(map);
    for (uint32_t i = 0; i < rows && run_goes_on(mover->warp->block->run); i++) {
        BoxRow row = box_row(map, &box, i);
        for (uint32_t chunk = 0; chunk * packed < bytes; chunk++)
            move_chunk(mover, to_global, row, chunk * packed, packed,
                       shared_address(
                           tensor_swizzled(map, tile + i * box_pitch(map) + chunk * CHUNK_BYTES)));
    }
    return rows * bytes;
}

static uint32_t move(Warp *warp, const Copy *copy, uint64_t target, Mbarrier *delayer)
{
    const BulkPlan *plan = copy->plan;
    TensorType type = plan->form == BULK_OF_BOX ? copy->map.type : plan->type;
    Mover mover = {warp,
                   copy->op + 1,
                   copy->operation,
                   .largest = plan->reduces ? tensor_element_bits(type) / 8 : CHUNK_BYTES,
                   .reduction = plan->reduces ? reduction_of(plan->reduction, type) : 0,
                   .delayer = delayer};
    uint32_t bytes = plan->form == BULK_OF_BOX     ? move_box(&mover, copy, target)
                     : plan->form == BULK_OF_RANGE ? move_range(&mover, copy, target)
                                                   : move_value(&mover, copy, target);
    pieces_finish(&mover);
    return bytes;
}

// --- Completion

static bool is_delayed(const Warp *warp, const Copy *copy)
{
    Schedule *schedule = warp->block->run->schedule;
    return schedule && !copy->plan->reduces && schedule_delays_copy(schedule);
}

// In a correct program the source is as it was, so this changes nothing.
static void copy_again(Warp *warp, const LateWork *work)
{
    Copy copy = *(const Copy *)work;
    copy.operation.is_repeated = true;
    move(warp, &copy, address_at(&copy, BULK_TARGET), NULL);
}

static void copy_in_group(Warp *warp, Copy *copy)
{
    const Block *block = warp->block;
    uint32_t lane = copy->operation.lane;
    const Agent agents[] = {AGENT_GROUP_READ, AGENT_GROUP_WRITE};
    for (size_t i = 0; i < COUNT_OF(agents); i++)
        copy->operation.stamps[i] =
            async_begin(warp, lane, agents[i], block->id, warp_thread(warp, lane));
    move(warp, copy, address_at(copy, BULK_TARGET), NULL);
    for (size_t i = 0; i < COUNT_OF(agents); i++)
        async_groups_add(
            warp, (Pending){agents[i], 1U << lane,
                            .done = timeline_clock_of_operation(block->order.timeline,
                                                                copy->operation.stamps[i]),
                            .late = i == 0 && is_delayed(warp, copy) ? must_copy(copy, sizeof *copy)
                                                                     : NULL});
}

static void copy_to_barrier(Warp *warp, Copy *copy, Word target, Word address)
{
    uint32_t lane = copy->operation.lane;
    Block *home = shared_owner(warp->block, address) ?: warp->block;
    Mbarrier *barrier = mbarrier_at(home, address);
    Stamp stamp = async_begin(warp, lane, AGENT_BARRIER_COPY, home->id, barrier->number);
    copy->operation.stamps[0] = copy->operation.stamps[1] = stamp;
    uint32_t bytes =
        move(warp, copy, shared_address(target), is_delayed(warp, copy) ? barrier : NULL);

    mbarrier_add_copy(barrier, warp->block->order.timeline, stamp);
    mailbox_set_wide(warp, PIECE_TARGET, lane, shared_address(address));
    mailbox_set_wide(warp, PIECE_BYTES, lane, join_words(0, -bytes));
    async_drive(warp, &copy->operation, copy->op + 1 + PIECE_OPS, 1U << lane);
}

static Word in_rank(Word address, uint32_t rank)
{
    return address % (1U << RANK_SHIFT) + (rank << RANK_SHIFT);
}

static void copy_for_lane(Warp *warp, const Op *op, uint32_t lane)
{
    const BulkPlan *plan = op->data;
    Copy copy = {
        {.finish = copy_again}, op, plan, .operation = {lane, .has_proxy = plan->has_proxy}};
    if (!read_operands(warp, &copy)) {
        warp->block->excuse = warp->block->excuse ?: EXEMPT_STRAY_STORE;
        run_lose_writes(warp->block->run, ROOT_UNKNOWN, EXEMPT_STRAY_STORE);
        return;
    }
    Word target = copy.operands[BULK_TARGET], barrier = copy.operands[BULK_BARRIER];
    if (!plan->has_barrier)
        copy_in_group(warp, &copy);
    else if (!plan->multicasts)
        copy_to_barrier(warp, &copy, target, barrier);
    else
        FOR_LANES_IN (rank, copy.operands[BULK_BLOCKS] % (1U << DEVICE_MAX_CLUSTER))
            copy_to_barrier(warp, &copy, in_rank(target, rank), in_rank(barrier, rank));
}

const Op *run_bulk_copy(Warp *warp, const Op *op)
{
    const BulkPlan *plan = op->data;
    FOR_LANES_IN (lane, warp->active)
        copy_for_lane(warp, op, lane);
    for (uint32_t slot = 0; warp->taint.slots && slot < BULK_OPERANDS; slot++)
        taint_clear(warp, mailbox(slot), warp->active);
    block_note_progress(warp->block);
    return op + 1 + PIECE_OPS + plan->has_barrier;
}
