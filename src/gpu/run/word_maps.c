// Takes word maps to the device and back, as runs wherever they are regular.
#include "gpu/run/run.h"

enum {
    MOST_SUMMARY_BLOCKS = 2048,
    DEVICE_ADVANTAGE = 256, // how much faster it fills and scans a map than the bus carries it
};

#define LARGEST_SUMMARIZED (8ULL << 30)

EMBED_TEXT(summary_ptx, WARPCHECK_SUMMARY_PTX_75);

static ByteRange range_of(const Tracked *tracked)
{
    uint64_t start = tracked->region.start - tracked->allocation->address;
    return (ByteRange){start, start + tracked->region.size};
}

void gpu_send_states(const GpuRun *run, const Tracked *tracked)
{
    Written *written = &tracked->allocation->written;
    ByteRange part = range_of(tracked);
    uint64_t words = words_in(tracked->region.size), states = tracked->region.states;
    if (!written->is_listed)
        run->device->upload(run->device, states, written->states + part.start / 4, words);
    FOR_EACH (range, written->runs) {
        uint64_t start = MAX(range->start, part.start), end = MIN(range->end, part.end);
        if (start < end)
            run->device->fill(run->device, states + (start - part.start) / 4, WORD_WRITTEN,
                              words_in(end - start));
    }
    written->travelled += written->is_listed ? words / DEVICE_ADVANTAGE : words;
}

// --- Edges

const char *gpu_summary_ptx(void)
{
    return summary_ptx;
}

uint32_t gpu_plan_summary(const GpuRun *run, LaunchMaps *maps)
{
    uint64_t bytes = run->maps_zone.end - run->maps_zone.start,
             for_block = (uint64_t)SUMMARY_THREADS * WIDEST_ACCESS;
    bytes = bytes > LARGEST_SUMMARIZED ? 0 : bytes;
    *maps = (LaunchMaps){run->memory + run->maps_zone.start,
                         run->context.counts + run->context.count_of_counts * sizeof(uint32_t),
                         run->context.report_buffer, (uint32_t)(bytes / 4)};
    return (uint32_t)MIN(ROUND_UP(bytes, for_block) / for_block, MOST_SUMMARY_BLOCKS);
}

static int compare_edges(const void *a, const void *b)
{
    uint32_t left = ((const MapEdge *)a)->end, right = ((const MapEdge *)b)->end;
    return (left > right) - (left < right);
}

bool gpu_fetch_edges(GpuRun *run)
{
    ReportBuffer *buffer = run->report_buffer;
    bool is_whole = buffer->has_summary && !buffer->edges[MOST_EDGES - 1].end;
    for (MapEdge *edge = buffer->edges; edge < buffer->edges + MOST_EDGES && edge->end; edge++) {
        arrput(run->edges, *edge);
        edge->end = 0;
    }
    if (run->edges)
        qsort(run->edges, arrlenu(run->edges), sizeof *run->edges, compare_edges);
    uint64_t bytes = run->maps_zone.end - run->maps_zone.start;
    if (is_whole || !bytes)
        return true;
    arrfree(run->edges);
    run->downloaded = must_resize(NULL, bytes);
    return run->device->download(run->device, run->downloaded, run->memory + run->maps_zone.start,
                                 bytes);
}

// --- Reading

// Joins the ranges that touch.
typedef struct {
    RangeTaker *take;
    void *data;
    ByteRange part; // of the allocation, that the map is for
    ByteRange open; // in that part
    bool is_computed;
} Joiner;

static void add_range(Joiner *joiner, uint64_t start, uint64_t end, bool is_computed)
{
    if (start != joiner->open.end || is_computed != joiner->is_computed) {
        ByteRange closed = {joiner->part.start + joiner->open.start,
                            MIN(joiner->part.start + joiner->open.end, joiner->part.end)};
        if (closed.start < closed.end)
            joiner->take(joiner->data, closed, joiner->is_computed);
        joiner->open.start = start;
    }
    joiner->open.end = end;
    joiner->is_computed = is_computed;
}

// The map has the four bytes of `value` over and over, from `first` to `end`, counted in fours.
static void add_fours(Joiner *joiner, uint64_t first, uint64_t end, uint32_t value)
{
    if (value == WORD_WRITTEN * 0x01010101U) {
        add_range(joiner, 16 * first, 16 * end, false);
        return;
    }
    for (uint64_t word = 4 * first; value && word < 4 * end; word++) {
        uint8_t state = (uint8_t)(value >> 8 * (word % 4));
        if (state == WORD_WRITTEN || state == WORD_COMPUTED)
            add_range(joiner, 4 * word, 4 * word + 4, state == WORD_COMPUTED);
        for (int byte = 0; state != WORD_WRITTEN && byte < 4; byte++)
            if (state >> byte & 1)
                add_range(joiner, 4 * word + byte, 4 * word + byte + 1, false);
    }
}

void gpu_read_map(const GpuRun *run, const Tracked *tracked, uint64_t map, RangeTaker *take,
                  void *data)
{
    Joiner joiner = {take, data, range_of(tracked), .is_computed = false};
    uint64_t first = (map - run->memory - run->maps_zone.start) / 4,
             end = first + (tracked->region.size + 15) / 16;
    for (uint64_t at = first; run->downloaded && at < end; at++)
        add_fours(&joiner, at - first, at - first + 1, run->downloaded[at]);
    FOR_EACH (edge, run->edges) {
        uint64_t from = MAX(edge->end - 1, first), to = edge + 1 < edge_end ? edge[1].end - 1 : end;
        if (from < MIN(to, end))
            add_fours(&joiner, from - first, MIN(to, end) - first, edge->value);
    }
    add_range(&joiner, UINT64_MAX, UINT64_MAX, false);
}

// --- States

typedef struct {
    Written *written;
    uint64_t may_lose; // a word below this offset may have been overwritten with poison
    bool has_changed;
} Merger;

// Another stream may have written to the allocation meanwhile, so nothing is simply replaced.
static void merge(void *data, ByteRange range, bool is_computed)
{
    Merger *merger = data;
    Written *written = merger->written;
    if (!is_computed) {
        uint64_t gap = written_skip(written, range.start, range.end, true);
        merger->has_changed |= gap < range.end;
        if (gap < range.end)
            written_mark(written, range.start, range.end - range.start);
        return;
    }
    for (uint64_t at = range.start; at < range.end; at += 4) {
        uint64_t end = MIN(at + 4, range.end);
        if (written->states[at / 4] == WORD_COMPUTED ||
            (end > merger->may_lose && written_skip(written, at, end, false) < end))
            continue;
        written_store(written, at / 4, WORD_WRITTEN, WORD_WRITTEN, true, 0);
        merger->has_changed = true;
    }
}

bool gpu_take_states(const GpuRun *run, const Tracked *tracked)
{
    Written *written = &tracked->allocation->written;
    Merger merger = {written, run->may_store_poison ? tracked->prefix : 0, false};
    if (!written->excuse)
        gpu_read_map(run, tracked, tracked->region.states, merge, &merger);
    written_advance(written);
    return merger.has_changed;
}
