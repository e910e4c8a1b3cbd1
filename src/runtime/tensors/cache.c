// A free alone is no mistake, since the script may wait for the other stream before it allocates
// again. So its finding is kept until the memory could be reused.
#include "runtime/tensors/cache.h"

#include "finding/channel.h"
#include "runtime/hazards/fetch.h"
#include "runtime/hazards/history.h"

// The allocator's own sizes.
enum { BLOCK_ALIGNMENT = 512, LARGEST_SMALL_BLOCK = 1 << 20 };

typedef struct {
    uint64_t key;
    Finding *finding;
    const Stream *stream; // whose later tensors can get the memory
    uint64_t size, newest;
    Moment last_use;
} FreedBlock;

static FreedBlock *freed; // stb_ds array, with one entry for each key

void cache_adopt(Allocation *allocation, Stream *stream)
{
    state_of(allocation)->cached_for = stream;
}

static uint64_t bit_of(const Stream *stream)
{
    return stream ? 1ULL << stream->slot % 64 : UINT64_MAX;
}

void cache_record_stream(Allocation *allocation, const Stream *stream)
{
    state_of(allocation)->recorded_streams |= bit_of(stream);
}

static void drop(ptrdiff_t index)
{
    free(freed[index].finding);
    arrdelswap(freed, index);
}

static void keep(Allocation *allocation, Access use)
{
    const Stream *stream = allocation->host->cached_for;
    uint64_t key = call_key(CAUSE_FREED_IN_USE, use.span.call);
    for (ptrdiff_t i = arrlen(freed) - 1; i >= 0; i--)
        if (freed[i].key == key)
            drop(i);
    Finding *finding = finding_new(CAUSE_FREED_IN_USE);
    footprint_describe_access(finding, use);
    stream_describe(stream, finding_add_host(finding, ROLE_FREE, call_site().stack, NULL));
    allocation_describe(allocation, (int64_t)use.span.range.start, finding);
    fetch_describe_last_launch(allocation, finding);
    arrput(freed, ((FreedBlock){key, finding, stream, ROUND_UP(allocation->size, BLOCK_ALIGNMENT),
                                allocation_newest_id(), access_moment(use)}));
}

void cache_note_free(Allocation *allocation)
{
    const HostState *state = state_of(allocation);
    FOR_EACH (layer, state->cached_for ? state->layers : NULL) {
        if (layer->stream == state->cached_for || state->recorded_streams & bit_of(layer->stream))
            continue;
        AccessSpan span;
        if (history_find_unordered(layer, (ByteRange){0, allocation->size},
                                   state->cached_for->clock, &span))
            keep(allocation, (Access){layer->stream, layer->kind, span});
    }
}

static const Allocation *find_successor(const FreedBlock *block, const Touch *touches)
{
    FOR_EACH (touch, touches) {
        const Allocation *tensor = touch->allocation;
        if (touch_writes(touch->kind) && !tensor->freed && tensor->id > block->newest &&
            state_of(touch->allocation)->cached_for == block->stream &&
            tensor->size <= block->size &&
            (tensor->size <= LARGEST_SMALL_BLOCK) == (block->size <= LARGEST_SMALL_BLOCK))
            return tensor;
    }
    return NULL;
}

void cache_check_reuse(const Footprint *footprint)
{
    const Work *work = footprint->work;
    for (ptrdiff_t i = arrlen(freed) - 1; i >= 0; i--) {
        FreedBlock *block = &freed[i];
        if (stream_clock_covers(block->stream->clock, block->last_use)) {
            drop(i);
        } else if (!stream_clock_covers(work->clock, block->last_use) &&
                   find_successor(block, footprint->touches)) {
            if (channel_is_new(block->key, 1)) {
                finding_add_host(block->finding, ROLE_USE, work->call.stack, NULL);
                channel_send(block->key, block->finding);
                block->finding = NULL;
            }
            drop(i);
        }
    }
}
