// Bulk copies and warpgroup products. Each is carried out as it is issued, through the lanes of the
// issuing warp, but by a stand-in thread (see model/race/order.h). No real thread is ordered after
// it until one has waited for it, at an mbarrier or for its group.
#pragma once

#include "cpu/exec/block.h"

typedef struct AsyncOperation {
    uint32_t lane;   // that has issued it
    Stamp stamps[2]; // the time and the stand-in thread of its reads, and of its writes
    bool has_proxy;  // it goes through the async proxy
    bool is_product;
    bool is_repeated; // it has been checked already, and now only moves its bytes again
} AsyncOperation;

// The slots through which its accesses go. No other lane can be using them meanwhile.
enum {
    PIECE_SOURCE = 64,
    PIECE_TARGET = PIECE_SOURCE + 2,
    PIECE_BYTES = PIECE_TARGET + 2,
    PIECE_REDUCTION = PIECE_BYTES + 4,
    PIECE_END = PIECE_REDUCTION + 2,
};

// For an operation of a lane, whose stand-in thread has this number in the block `home`.
Stamp async_begin(const Warp *warp, uint32_t lane, Agent agent, uint32_t home, uint32_t stand_in);
// Makes one of its accesses in these lanes.
void async_drive(Warp *warp, const AsyncOperation *operation, const Op *access, LaneMask lanes);

static inline Stamp async_stamp(const AsyncOperation *operation, const Op *access)
{
    bool writes = access->kind != OP_LOAD;
    return operation->stamps[writes] |
           stamp_new(0, access->number, atomicity_of(access->access.strength, access->access.scope),
                     writes, 0);
}

// --- Groups

// What a wait does besides ordering; see schedule.h.
typedef struct LateWork {
    void (*finish)(Warp *warp, const struct LateWork *work);
    void (*release)(struct LateWork *work); // of what it holds; or NULL
} LateWork;

typedef struct {
    Agent agent;
    LaneMask lanes;
    uint32_t group;
    Clock *done;
    LateWork *late;   // to free(); or NULL
    uint32_t product; // its number
} Pending;

enum { PRODUCTS_NAMED = 256 };

typedef struct AsyncGroups {
    uint32_t copies_committed[WARP_SIZE], products_committed;
    Pending *pending; // stb_ds array
    uint32_t products_issued, products_done;
    struct {
        const Op *op;
        uint32_t first; // of the products in flight that have added to the same accumulators
    } products[PRODUCTS_NAMED]; // the latest, by their numbers
    bool has_product_fence;
} AsyncGroups;

AsyncGroups *async_groups_of(Warp *warp);
void async_groups_forget(Warp *warp);
// Adds an operation to the open group of its lanes, and takes over its clock.
void async_groups_add(Warp *warp, Pending pending);

// `mode` is an Agent. A wait's `offset` is how many of the latest groups may stay pending.
Handler run_commit_group, run_wait_for_groups;
