// A window of memory that threads share, which is a page of an allocation or a shared array, and
// one operation's accesses to it. Not thread-safe: the caller locks.
#pragma once

#include "cpu/check/evidence.h"
#include "cpu/memory/lines.h"
#include "model/race/shadow.h"

typedef struct {
    uint8_t *data;
    uint32_t size;
    uint64_t start;        // within its region
    Written *written;      // of the whole region
    bool has_only_atomics; // as far as the kernel's code shows; they are of the device's scope
    Region region;
    Shadow shadow;
} MemoryWindow;

static inline bool window_is_shared(const MemoryWindow *window)
{
    return !window->region.allocation;
}

// The generic address of its region.
uint64_t window_region_address(const MemoryWindow *window);

// Where each lane's access begins, in bytes. All of them lie inside the window, and are aligned.
typedef struct {
    Words offsets;
    LaneMask lanes;
    bool is_line;    // coalesced: several lanes, with lane i at element i
    uint32_t stride; // between lanes that are known to be evenly spaced, as a line's are; else 0
    int32_t line;    // if they are, the offset for lane 0, which may be inactive and out of range
} LaneOffsets;

// The lanes whose access, from `start`, is aligned and ends within `size` bytes. If only the first
// half-warp is coalesced, as in a block that is 16 threads wide, the second is left for later.
ALWAYS_INLINE void lane_offsets_within(LaneOffsets *where, const Words *addresses, Word start,
                                       uint32_t size, const Op *op, LaneMask lanes)
{
    uint32_t bytes = op->access.size, limit = size < bytes ? 0 : size - bytes + 1;
    uint32_t first = first_lane(lanes), shift = (uint32_t)__builtin_ctz(bytes);
    Word line = addresses->lane[first] - start - first * bytes;
    Part astray[2] = {0}; // from the line, in each half of the warp
    FOR_PARTS (i) {
        where->offsets.part[i] = addresses->part[i] - start;
        astray[i / (PARTS / 2)] |=
            where->offsets.part[i] ^ ((LANE_NUMBERS.part[i] << shift) + line);
    }
    LaneMask halves =
        (IS_ZERO(astray[0]) ? LOWER_HALF : 0) | (IS_ZERO(astray[1]) ? ~LOWER_HALF : 0);
    uint32_t last = WARP_SIZE - 1 - (uint32_t)__builtin_clz((lanes & halves) | 1);
    Word lowest = line + first * bytes, highest = line + last * bytes;
    bool fit = lowest <= highest && highest < limit && !(line & (bytes - 1));
    if (fit && (!(lanes & ~halves) || (lanes & halves) == LOWER_HALF)) {
        lanes &= halves;
        where->is_line = lanes & (lanes - 1);
    } else {
        const Words *offsets = &where->offsets;
        lanes &= PARTS_WHERE(i, IS_BELOW(offsets->part[i], limit) &
                                    EQUALS(offsets->part[i] & (bytes - 1), 0));
        LaneMask in_line = lanes & PARTS_WHERE(i, EQUALS(offsets->part[i],
                                                         (LANE_NUMBERS.part[i] << shift) + line));
        lanes = in_line == LOWER_HALF ? in_line : lanes;
        where->is_line = in_line == lanes && lanes & (lanes - 1);
    }
    where->stride = where->is_line ? bytes : 0;
    where->line = (int32_t)line;
    where->lanes = lanes;
}

enum { WIDEST_STRIDE = 512 };

// Sets the stride, if there is one. The warp's other `active` lanes may be the only ones to show
// it.
static inline void lane_offsets_find_stride(LaneOffsets *where, const Op *op, LaneMask active)
{
    LaneMask others = active & (active - 1);
    if (!others)
        return;
    uint32_t one = first_lane(active), next = first_lane(others), first = first_lane(where->lanes);
    Word distance = where->offsets.lane[next] - where->offsets.lane[one];
    Word stride = next == one + 1 ? distance : distance / (next - one);
    Word line = where->offsets.lane[first] - first * stride;
    if (stride < op->access.size || stride > WIDEST_STRIDE ||
        where->lanes &
            PARTS_WHERE(i, DIFFERS(where->offsets.part[i], LANE_NUMBERS.part[i] * stride + line)))
        return;
    where->stride = stride;
    where->line = (int32_t)line;
}

static inline bool is_line_of_words(const LaneOffsets *where, const Op *op)
{
    return where->is_line && op->access.size == sizeof(Word);
}

static inline bool lanes_are_adjacent(LaneMask lanes)
{
    return !(lanes & (lanes + (lanes & -lanes)));
}

// The number of bytes, if the lanes cover them in order with no gap; else 0.
static inline uint32_t bytes_covered(const LaneOffsets *where, const Op *op)
{
    return where->is_line && lanes_are_adjacent(where->lanes)
               ? (uint32_t)__builtin_popcount(where->lanes) * op->access.size
               : 0;
}

// The number of words, if those bytes are whole ones; else 0.
static inline uint32_t whole_words_covered(const LaneOffsets *where, const Op *op)
{
    uint32_t bytes = bytes_covered(where, op);
    return (where->offsets.lane[first_lane(where->lanes)] | bytes) % 4 == 0 ? bytes / 4 : 0;
}

// --- transfer.c moves the values, and tracks whether they are initialized

enum { FIRST_VALUE = 2 }; // among the inputs, after the address

typedef struct {
    LaneMask wrote;   // all lanes that store, except in a failed compare-and-swap
    LaneMask altered; // those of them that changed the value
} Effect;

static inline bool window_is_all_written(const MemoryWindow *window)
{
    return window->start + window->size <= window->written->prefix;
}

void window_load_any(Warp *warp, const Op *op, const MemoryWindow *window,
                     const LaneOffsets *where);

ALWAYS_INLINE void window_load(Warp *warp, const Op *op, const MemoryWindow *window,
                               const LaneOffsets *where)
{
    Words *result = &warp->slots[op->out[0]];
    uint32_t first = first_lane(where->lanes);
    if (op->access.size != sizeof(Word) || !window_is_all_written(window))
        window_load_any(warp, op, window, where);
    else if (where->is_line)
        line_load(result, (const Word *)(window->data + where->line), where->lanes);
    else if (where->lanes == 1U << first)
        result->lane[first] = *(const Word *)(window->data + where->offsets.lane[first]);
    else if (!words_pick(result, window->data, window->size, &where->offsets, 0, where->lanes))
        words_gather(result, window->data, &where->offsets, where->lanes);
}

Effect window_write_any(Warp *warp, const Op *op, MemoryWindow *window, const LaneOffsets *where);

ALWAYS_INLINE Effect window_transfer(Warp *warp, const Op *op, MemoryWindow *window,
                                     const LaneOffsets *where)
{
    if (op->kind == OP_LOAD) {
        window_load(warp, op, window, where);
        return (Effect){0};
    }
    if (op->kind != OP_STORE || !is_line_of_words(where, op) || op->access.is_awaited ||
        warp->taint.slots)
        return window_write_any(warp, op, window, where);
    LaneMask altered = line_store((Word *)(window->data + where->line),
                                  &warp->slots[op->in[FIRST_VALUE]], where->lanes);
    if (!window_is_all_written(window))
        line_fill(window->written->states + window->start / 4 + where->line / 4, WORD_WRITTEN,
                  where->lanes);
    warp->block->changes += altered != 0;
    return (Effect){where->lanes, altered};
}

// --- race_check.c checks the accesses for races

void window_judge(Warp *warp, const Op *op, MemoryWindow *window, const LaneOffsets *where,
                  Effect effect);
// The same, with a window for each lane, in a kernel that has no clocks or for a plain access.
void windows_judge(Warp *warp, const Op *op, MemoryWindow *const windows[WARP_SIZE],
                   const LaneOffsets *where, Effect effect);
