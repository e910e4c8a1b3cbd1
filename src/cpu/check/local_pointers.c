// Only a kernel that may store the address of a local variable has these operations.
#include "cpu/check/local_pointers.h"

#include "cpu/check/blame.h"
#include "cpu/memory/access.h"
#include "cpu/memory/local.h"

// A foreign address has the number of an escape in place of a frame's, and this flag.
enum { HAS_ENDED = 1 << DEPTH_SHIFT };

// A place at which the address of a variable has left its thread.
typedef struct {
    const Site *site;
    LocalFrame frame;
    uint32_t frame_number;
} Escape;

typedef struct {
    Word high; // of the pointer
    uint32_t escape, block, thread;
    uint64_t launch;
} Publication;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static HASH_MAP(uint64_t, Escape) escapes;
static HASH_MAP(uint64_t, Publication) publications; // by place_of()

static uint32_t escape_at(const Warp *warp, const Op *op, Word high)
{
    uint64_t key = hash_mix(site_key(op->site), frame_of(high));
    Escape escape = {op->site, *local_frame_named(warp->block->kernel, high), frame_of(high)};
    hmput(escapes, key, escape);
    return (uint32_t)hmgeti(escapes, key) % MAX_FRAMES;
}

static Word foreign(uint32_t escape, bool has_ended)
{
    return SPACE_FOREIGN << SPACE_SHIFT | (has_ended ? HAS_ENDED : 0) | escape << FRAME_SHIFT |
           HIGH_SLACK;
}

// The lanes whose word is the high one of a local address. Replays do not follow those.
static LaneMask lanes_with_pointers(const Warp *warp, const Words *highs)
{
    LaneMask lanes = 0;
    if (!warp->block->run->launch->is_unchecked)
        FOR_LANES_IN (lane, warp->active & LANES_WHERE(i, space_of(highs->lane[i]) == SPACE_LOCAL))
            lanes |= (LaneMask)(local_frame_named(warp->block->kernel, highs->lane[lane]) != NULL)
                     << lane;
    return lanes;
}

// 0 for the thread's own memory.
static uint64_t place_of(const Warp *warp, const Op *op, uint32_t lane)
{
    uint64_t address = access_address(warp, op, lane);
    uint32_t space = space_of((Word)(address >> 32));
    return space == SPACE_SHARED   ? hash_mix(address, (uintptr_t)warp->block)
           : space == SPACE_GLOBAL ? address
                                   : 0;
}

const Op *run_publish_pointer(Warp *warp, const Op *op)
{
    const Words *highs = &warp->slots[op->in[2]];
    FOR_LANES_IN (lane, lanes_with_pointers(warp, highs)) {
        uint64_t place = place_of(warp, op, lane);
        if (!place)
            continue;
        pthread_mutex_lock(&lock);
        Publication publication = {highs->lane[lane], escape_at(warp, op, highs->lane[lane]),
                                   warp->block->id, warp_thread(warp, lane),
                                   warp->block->run->launch->number};
        hmput(publications, place, publication);
        pthread_mutex_unlock(&lock);
    }
    return op + 1;
}

const Op *run_receive_pointer(Warp *warp, const Op *op)
{
    Words highs = warp->slots[op->in[2]];
    FOR_LANES_IN (lane, lanes_with_pointers(warp, &highs)) {
        uint64_t place = place_of(warp, op, lane);
        pthread_mutex_lock(&lock);
        Publication owner = hmget(publications, place);
        pthread_mutex_unlock(&lock);
        bool has_ended = owner.launch != warp->block->run->launch->number;
        if (owner.high == highs.lane[lane] && (has_ended || owner.block != warp->block->id ||
                                               owner.thread != warp_thread(warp, lane)))
            highs.lane[lane] = foreign(owner.escape, has_ended);
    }
    warp_set(warp, op->out[0], &highs);
    return op + 1;
}

const Op *run_receive_shuffled(Warp *warp, const Op *op)
{
    Words words = warp->slots[op->in[0]];
    FOR_LANES_IN (lane, lanes_with_pointers(warp, &words)) {
        pthread_mutex_lock(&lock);
        if (warp->slots[op->in[1]].lane[lane] != lane)
            words.lane[lane] = foreign(escape_at(warp, op, words.lane[lane]), false);
        pthread_mutex_unlock(&lock);
    }
    warp_set(warp, op->out[0], &words);
    return op + 1;
}

// A local address in no frame of this kernel may be one that another kernel has left behind.
LaneMask local_pointers_blame(Warp *warp, const Op *op, uint32_t lane, uint64_t address)
{
    Word high = (Word)(address >> 32);
    bool is_foreign = space_of(high) == SPACE_FOREIGN;
    Escape escape = {0};
    pthread_mutex_lock(&lock);
    for (uint32_t i = 0; high % (1 << FRAME_SHIFT) == HIGH_SLACK && i < hmlen(escapes); i++)
        if (frame_of(high) == (is_foreign ? i : escapes[i].value.frame_number))
            escape = escapes[i].value;
    pthread_mutex_unlock(&lock);
    if (!escape.site)
        return blame_global(warp, op, lane, address);
    Region region = region_of_frame(&escape.frame);
    Cause cause =
        is_foreign && !(high & HAS_ENDED) ? CAUSE_OTHER_THREADS_LOCAL : CAUSE_LOCAL_OF_ENDED_LAUNCH;
    return blame_local(warp, op, lane, cause, &region, escape.site);
}
