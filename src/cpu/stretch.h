// A stretch of memory that threads share, which is a page of an allocation or a shared array, and
// one operation's accesses to it. The caller keeps two threads from changing a stretch at once.
#pragma once

#include "check/shadow.h"
#include "cpu/evidence.h"

typedef struct {
    uint8_t *data;
    uint32_t size;
    uint64_t start;   // within its region
    Written *written; // of the whole region
    Region region;
    Shadow shadow;
} Stretch;

// Where each lane's access begins, in bytes. All of them lie inside the stretch, and are aligned.
typedef struct {
    Words offsets;
    LaneMask lanes;
    bool is_row; // all 32 lanes, at one word after another
} Reach;

// The lanes whose access, from `start`, is aligned and ends within `size` bytes.
static inline Reach reach_within(const Words *addresses, Word start, uint32_t size, const Op *op,
                                 LaneMask lanes)
{
    Reach reach;
    uint32_t bytes = op->access.size, limit = size < bytes ? 0 : size - bytes + 1;
    Word strays = 0, first = addresses->lane[0] - start;
    FOR_LANES (lane) {
        reach.offsets.lane[lane] = addresses->lane[lane] - start;
        strays |= reach.offsets.lane[lane] ^ (first + 4 * lane);
    }
    reach.lanes = lanes & LANES_WHERE(lane, (reach.offsets.lane[lane] < limit) &
                                                !(reach.offsets.lane[lane] & (bytes - 1)));
    reach.is_row = !strays && bytes == 4 && reach.lanes == ALL_LANES;
    return reach;
}

// --- transfer.c moves the values, with what is known of their being written

typedef struct {
    LaneMask wrote;   // all who store, but for a compare-and-swap that failed
    LaneMask altered; // and left another value than they found
} Effect;

Effect stretch_transfer(Warp *warp, const Op *op, Stretch *stretch, const Reach *reach);

// --- judge.c puts the accesses before the race rule

void stretch_judge(Warp *warp, const Op *op, Stretch *stretch, const Reach *reach, Effect effect);
