#include "cuda/interpose/recycling.h"

#include "cuda/interpose/context.h"
#include "model/adopted.h"
#include "runtime/memory.h"

#define MOST_QUARANTINED (1024 * MIB)
#define LEAST_SPARE (64 * MIB)

enum {
    MOST_BLOCKS = 1024, // in the quarantine, and likewise spare
    FENCES = 8,         // in a full quarantine
};

typedef struct {
    Allocation *allocation;
    uint64_t bytes;
    bool is_plain; // it is neither managed nor pitched
    CUevent fence; // or NULL; after it, no work uses this block or an older one
} Block;

typedef struct {
    Block *blocks; // stb_ds array, oldest first
    uint64_t bytes;
} Blocks;

static Blocks quarantine, spare;
static size_t idle; // how many of the quarantine's blocks are known to be out of use
static struct {
    uint64_t blocks, bytes;
} unfenced;

static HASH_MAP(uint64_t, uint64_t) sizes; // of the blocks in use, by address
static uint64_t bytes_in_use, most_in_use;

static void add(Blocks *list, Block block)
{
    arrput(list->blocks, block);
    list->bytes += block.bytes;
}

static Block take(Blocks *list, ptrdiff_t index)
{
    Block block = list->blocks[index];
    arrdel(list->blocks, index);
    list->bytes -= block.bytes;
    return block;
}

// A fence waits for one context, and a peer's kernels could be using the block.
static bool may_recycle(void)
{
    return context_count() == 1 && context_current();
}

static void release(Block block)
{
    if (adopted_at(block.allocation->address) != block.allocation)
        return; // its context is gone
    memory_forget(block.allocation);
    UNLOCKED(REAL(cuMemFree_v2)(block.allocation->address));
}

// --- The quarantine

static void add_fence(void)
{
    RealContext *context = context_current();
    arrlast(quarantine.blocks).fence = context_take_event(context);
    REAL(cuCtxRecordEvent)(context->handle, arrlast(quarantine.blocks).fence);
    unfenced = (typeof(unfenced)){0};
}

static void pass_first_fence(void)
{
    while (!quarantine.blocks[idle++].fence)
        ;
    CUevent fence = quarantine.blocks[idle - 1].fence;
    quarantine.blocks[idle - 1].fence = NULL;
    REAL(cuEventSynchronize)(fence);
    arrput(context_current()->events, fence);
}

// Spare memory is limited to what the program has had in use at once, and to a part of the device.
static bool is_too_much_spare(void)
{
    uint64_t most = MIN(MAX(most_in_use, LEAST_SPARE), context_current()->memory / 4);
    return spare.bytes > most || arrlen(spare.blocks) > MOST_BLOCKS;
}

static Block take_oldest(void)
{
    idle -= idle > 0;
    return take(&quarantine, 0);
}

static void recycle_oldest(void)
{
    if (!idle)
        pass_first_fence();
    if (quarantine.blocks->is_plain)
        add(&spare, take_oldest());
    else
        release(take_oldest());
    while (is_too_much_spare())
        release(take(&spare, 0));
}

void recycling_take_back(Allocation *allocation)
{
    uint64_t bytes = hmget(sizes, allocation->address);
    (void)hmdel(sizes, allocation->address);
    bytes_in_use -= bytes;
    add(&quarantine, (Block){allocation, bytes ?: allocation->size, bytes != 0, NULL});
    unfenced.blocks++;
    unfenced.bytes += arrlast(quarantine.blocks).bytes;
    // Work that is unfinished may be waiting for the host, and a fence would break a capture.
    if (queue_has_device_work() || interposer_has_captures())
        return;
    if (may_recycle() &&
        (unfenced.blocks > MOST_BLOCKS / FENCES || unfenced.bytes > MOST_QUARANTINED / FENCES))
        add_fence();
    while (quarantine.bytes > MOST_QUARANTINED || arrlen(quarantine.blocks) > MOST_BLOCKS) {
        if (may_recycle() && (size_t)arrlen(quarantine.blocks) > unfenced.blocks)
            recycle_oldest();
        else
            release(take_oldest());
    }
}

bool recycling_release_all(void)
{
    bool had_any = arrlen(quarantine.blocks) || arrlen(spare.blocks);
    while (arrlen(quarantine.blocks))
        release(take_oldest());
    while (arrlen(spare.blocks))
        release(take(&spare, 0));
    return had_any;
}

void recycling_forget_all(void)
{
    while (arrlen(quarantine.blocks))
        memory_forget(take_oldest().allocation);
    while (arrlen(spare.blocks))
        memory_forget(take(&spare, 0).allocation);
    hmfree(sizes);
    bytes_in_use = 0;
}

// --- Allocating

// The smallest block that is at most a quarter too large, or -1.
static ptrdiff_t best_spare(uint64_t bytes)
{
    ptrdiff_t best = -1;
    uint64_t least_excess = bytes / 4 + 1;
    for (ptrdiff_t i = 0; least_excess && i < arrlen(spare.blocks); i++) {
        if (spare.blocks[i].bytes - bytes < least_excess) {
            least_excess = spare.blocks[i].bytes - bytes;
            best = i;
        }
    }
    return best;
}

Status recycling_allocate(CUdeviceptr *address, uint64_t bytes)
{
    ptrdiff_t best = may_recycle() ? best_spare(bytes) : -1;
    Status status = best < 0 ? UNLOCKED(REAL(cuMemAlloc_v2)(address, bytes)) : CUDA_SUCCESS;
    if (status)
        return status;
    if (best >= 0) {
        Block block = take(&spare, best);
        *address = block.allocation->address;
        bytes = block.bytes;
    }
    hmput(sizes, *address, bytes);
    bytes_in_use += bytes;
    most_in_use = MAX(most_in_use, bytes_in_use);
    return CUDA_SUCCESS;
}
