// Stack frames, and accesses to them at addresses that the decoder could not resolve.
#include "cpu/memory/local.h"

#include "cpu/check/blame.h"
#include "cpu/check/local_pointers.h"
#include "cpu/isa/scalar.h"
#include "cpu/memory/window.h"

const LocalFrame *local_frame_named(const Kernel *kernel, Word high)
{
    uint32_t index = (frame_of(high) - kernel->first_frame) % MAX_FRAMES;
    bool is_frame = space_of(high) == SPACE_LOCAL && high % (1 << FRAME_SHIFT) == HIGH_SLACK &&
                    index < arrlen(kernel->frames);
    return is_frame ? &kernel->frames[index] : NULL;
}

static uint32_t words_in(uint32_t bytes)
{
    return (bytes + 3) / 4;
}

// The frame that an address belongs to, even far out of bounds, and its first slot.
static const LocalFrame *frame_near(const Kernel *kernel, uint64_t address, Slot *first,
                                    int64_t *offset)
{
    Word high = (Word)(address >> 32) >> FRAME_SHIFT << FRAME_SHIFT | HIGH_SLACK;
    const LocalFrame *frame = local_frame_named(kernel, high);
    if (!frame || depth_of(high) > kernel->max_depth)
        return NULL;
    *first = kernel_level(kernel, depth_of(high)) + frame->first_word;
    *offset = (int64_t)(address - join_words(OFFSET_BIAS, high));
    return *first + local_frame_words(frame) <= kernel_slot_count(kernel) ? frame : NULL;
}

const Op *run_name_frame(Warp *warp, const Op *op)
{
    Words names;
    FOR_LANES (lane)
        names.lane[lane] = warp->slots[op->in[0]].lane[lane] | (Word)warp->depth[lane]
                                                                   << DEPTH_SHIFT;
    warp_set(warp, op->out[0], &names);
    return op + 1;
}

const Op *run_open_frame(Warp *warp, const Op *op)
{
    const Kernel *kernel = warp->block->kernel;
    const Words *names = &warp->slots[op->in[0]], zeros = {0};
    for (LaneMask left = warp->active; left && (!op->mode || warp->taint.slots);) {
        Word name = names->lane[first_lane(left)];
        LaneMask lanes = left & LANES_WHERE(lane, names->lane[lane] == name);
        left &= ~lanes;
        const LocalFrame *frame = local_frame_named(kernel, name);
        Slot first = kernel_level(kernel, depth_of(name)) + frame->first_word;
        for (Slot slot = first + frame->lead / 4; slot < first + local_frame_words(frame); slot++) {
            taint_fill(warp, slot, lanes, (Poison){op->mode ? 0 : ALL_BITS, ORIGIN_NONE});
            words_blend(&warp->slots[slot], &zeros, lanes);
        }
    }
    return op + 1;
}

// --- Accesses

void local_load_poison(Warp *warp, const Op *op)
{
    const Kernel *kernel = warp->block->kernel;
    const LocalFrame *frame = &kernel->frames[op->label];
    Region region = region_of_frame(frame);
    uint64_t offset = (uint64_t)op->offset - frame->lead;
    taint_clear(warp, op->out[0], warp->active);
    FOR_LANES_IN (lane, taint_lanes(warp, op->in[0]) & warp->active)
        taint_set(
            warp, op->out[0], lane,
            taint_from_memory(warp, op, lane, taint_get(warp, op->in[0], lane), &region, offset));
}

// Part of one lane's word on the stack.
typedef struct {
    Slot slot;
    uint32_t lane, shift;
    Word mask; // before the shift
} Field;

static Field field_at(Slot first, uint64_t offset, uint32_t size, uint32_t lane)
{
    return (Field){first + (Slot)offset / 4, lane, offset % 4 * 8,
                   (Word)low_bits(8 * MIN(size, 4))};
}

static Word load_field(const Warp *warp, Field field, Poison *poison)
{
    *poison = taint_get(warp, field.slot, field.lane);
    poison->bits = poison->bits >> field.shift & field.mask;
    return warp->slots[field.slot].lane[field.lane] >> field.shift & field.mask;
}

static void store_field(Warp *warp, Field field, Word value, Poison poison)
{
    Word *word = &warp->slots[field.slot].lane[field.lane], mask = field.mask << field.shift;
    *word = (*word & ~mask) | (value << field.shift & mask);
    if (!warp->taint.slots)
        return;
    Poison old = taint_get(warp, field.slot, field.lane);
    poison.bits = poison.bits << field.shift & mask;
    taint_set(warp, field.slot, field.lane,
              (Poison){(old.bits & ~mask) | poison.bits, poison.bits ? poison.origin : old.origin});
}

static void access_lane(Warp *warp, const Op *op, uint32_t lane, const Region *region, Slot first,
                        Word offset)
{
    for (uint32_t i = 0; i < words_in(op->access.size); i++, offset += 4) {
        Field field = field_at(first, offset, op->access.size, lane);
        if (op->kind == OP_STORE) {
            Slot value = op->in[2 + i];
            store_field(warp, field, warp->slots[value].lane[lane], taint_get(warp, value, lane));
            continue;
        }
        Poison poison;
        warp->slots[op->out[i]].lane[lane] = load_field(warp, field, &poison);
        if (poison.bits)
            taint_set(
                warp, op->out[i], lane,
                taint_from_memory(warp, op, lane, poison, region, offset - region->frame->lead));
    }
}

// The usual case, in which all lanes are at the same whole words.
static bool access_together(Warp *warp, const Op *op, const LaneOffsets *where, Slot first)
{
    Word offset = where->offsets.lane[first_lane(where->lanes)];
    if (op->access.size < 4 ||
        where->lanes & LANES_WHERE(lane, where->offsets.lane[lane] != offset))
        return false;
    first += offset / 4;
    for (uint32_t i = 0; op->kind == OP_LOAD && i < op->outputs; i++)
        if (taint_lanes(warp, first + i) & where->lanes)
            return false;
    for (uint32_t i = 0; i < words_in(op->access.size); i++) {
        Slot to = op->kind == OP_LOAD ? op->out[i] : first + i;
        Slot from = op->kind == OP_LOAD ? first + i : op->in[2 + i];
        words_blend(&warp->slots[to], &warp->slots[from], where->lanes);
        if (warp->taint.slots)
            taint_copy(warp, to, from, where->lanes);
    }
    return true;
}

// The next most usual case: a word in each lane, and none of them is poisoned.
static bool access_apart(Warp *warp, const Op *op, const LaneOffsets *where, Slot first)
{
    if (op->access.size != sizeof(Word) || (op->kind == OP_STORE && taint_lanes(warp, op->in[2])))
        return false;
    LaneMask poisoned = 0;
    FOR_LANES_IN (lane, warp->taint.slots ? where->lanes : 0)
        poisoned |= warp->taint.lanes[first + where->offsets.lane[lane] / 4] & 1U << lane;
    if (poisoned)
        return false;
    Words places;
    FOR_PARTS (i)
        places.part[i] =
            where->offsets.part[i] * WARP_SIZE + LANE_NUMBERS.part[i] * (Word)sizeof(Word);
    uint8_t *frame = (uint8_t *)&warp->slots[first];
    if (op->kind == OP_LOAD)
        words_gather(&warp->slots[op->out[0]], frame, &places, where->lanes);
    else
        FOR_LANES_IN (lane, where->lanes)
            *(Word *)(frame + places.lane[lane]) = warp->slots[op->in[2]].lane[lane];
    return true;
}

// What an out-of-bounds store leaves uninitialized in the frame causes no further findings.
static void excuse_frame(Warp *warp, uint32_t lane, const LocalFrame *frame, Slot first)
{
    for (Slot slot = first; slot < first + local_frame_words(frame); slot++)
        taint_set(warp, slot, lane,
                  (Poison){taint_get(warp, slot, lane).bits, POISON_EXCUSED.origin});
}

LaneMask local_serve(Warp *warp, const Op *op, LaneMask lanes, uint64_t address)
{
    uint32_t lead = first_lane(lanes);
    Slot first = 0;
    int64_t offset = 0;
    const LocalFrame *frame = frame_near(warp->block->kernel, address, &first, &offset);
    if (!frame)
        return local_pointers_blame(warp, op, lead, address);
    if (op->kind == OP_ATOMIC)
        return blame_pointer(warp, op, lead, CAUSE_ATOMIC_ON_LOCAL);

    Region region = region_of_frame(frame);
    uint32_t depth = depth_of((Word)(address >> 32));
    if (depth > warp->depth[lead] || (depth == warp->depth[lead] && local_has_returned(frame, op)))
        return blame_local(warp, op, lead, CAUSE_LOCAL_OF_RETURNED_CALL, &region, NULL);

    LaneOffsets where;
    lane_offsets_within(&where, &warp->slots[op->in[0]], OFFSET_BIAS - (Word)op->offset,
                        frame->size, op, lanes);
    if (frame->lead)
        where.lanes &= ~PARTS_WHERE(i, IS_BELOW(where.offsets.part[i], frame->lead));
    if (!(where.lanes >> lead & 1) || (uint64_t)offset >= frame->size) {
        if (op->kind == OP_STORE)
            excuse_frame(warp, lead, frame, first);
        return blame_region(warp, op, lead, &region, NULL, offset - frame->lead);
    }
    if (!access_together(warp, op, &where, first) && !access_apart(warp, op, &where, first))
        FOR_LANES_IN (lane, where.lanes)
            access_lane(warp, op, lane, &region, first, where.offsets.lane[lane]);
    return where.lanes;
}

bool local_peek(Warp *warp, const Op *op, uint32_t lane, uint64_t address, uint8_t *byte,
                Poison *poison)
{
    Slot first = 0;
    int64_t offset = 0;
    const LocalFrame *frame = frame_near(warp->block->kernel, address, &first, &offset);
    if (!frame || (uint64_t)offset >= frame->size)
        return false;
    Region region = region_of_frame(frame);
    Poison own;
    *byte = (uint8_t)load_field(warp, field_at(first, offset, 1, lane), &own);
    if (own.bits)
        *poison = taint_from_memory(warp, op, lane, own, &region, offset - frame->lead);
    return true;
}
