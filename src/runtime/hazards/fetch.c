// Finds the uninitialized gaps in a copy to the host, and tells real gaps from padding.
#include "runtime/hazards/fetch.h"

#include "finding/channel.h"
#include "model/origin.h"
#include "model/texture.h"
#include "runtime/call.h"
#include "runtime/engine.h"
#include "runtime/hazards/leftovers.h"
#include "runtime/hazards/short_grids.h"
#include "runtime/hazards/unread.h"
#include "runtime/host/watchpoint.h"
#include "runtime/state.h"

enum {
    LARGEST_STRUCT = 256, // beyond which gaps that repeat are more likely a column of a matrix
    GAPS_KEPT = 32,
};

// --- The last launch

void fetch_release_record(LaunchRecord *record)
{
    if (!record || --record->references > 0)
        return;
    free((void *)record->tensors.views.first);
    free((void *)record->tensors.numbers);
    free(record);
}

void fetch_forget(Allocation *allocation)
{
    fetch_release_record(state_of(allocation)->last_launch);
    allocation->host->last_launch = NULL;
}

static void give(LaunchRecord *record, Allocation *allocation, int32_t parameter)
{
    HostState *state = state_of(allocation);
    if (state->last_launch == record)
        return;
    fetch_forget(allocation);
    record->references++;
    state->last_launch = record;
    state->last_parameter = parameter;
    state->last_launch_wrote = false;
}

void fetch_note_arguments(LaunchRecord *record, Exemption excuse)
{
    short_grids_note_launch(&record->launch);
    PtxVariable *const *parameters = record->launch.kernel->parameters;
    for (int32_t i = 0; i < arrlen(parameters); i++) {
        uint64_t word = 0, end = parameters[i]->offset + parameters[i]->size;
        for (uint64_t at = ROUND_UP(parameters[i]->offset, 8); at + 8 <= end; at += 8) {
            memcpy(&word, record->arguments + at, sizeof word);
            Allocation *allocation = allocation_at(word);
            if (!allocation || allocation->freed)
                continue;
            give(record, allocation, i);
            if (excuse) {
                allocation->written.excuse = excuse;
                leftovers_forget(allocation);
            } else if (record->launch.traits->written & (1ULL << MIN(at / 8, 63) | ROOT_UNKNOWN)) {
                leftovers_note_launch(record, allocation);
            } else {
                unread_note_launch(record, allocation);
            }
            if (excuse || record->launch.traits->written & ROOT_UNKNOWN)
                unread_give_up(allocation);
            watchpoint_set_on_gaps(allocation);
        }
    }
    for (uint64_t at = 0, word = 0; excuse && at + 8 <= record->launch.kernel->parameter_bytes;
         at += 8) {
        memcpy(&word, record->arguments + at, sizeof word);
        texture_excuse(word, excuse);
    }
}

void fetch_note_write(LaunchRecord *record, Allocation *allocation)
{
    if (allocation->freed || allocation->kind == MEMORY_HEAP)
        return;
    bool is_argument = state_of(allocation)->last_launch == record;
    give(record, allocation, NO_PARAMETER);
    allocation->host->last_launch_wrote = true;
    if (allocation->host->last_writer != record)
        leftovers_forget(allocation);
    if (!is_argument)
        watchpoint_set_on_gaps(allocation);
}

void fetch_describe_last_launch(const Allocation *allocation, Finding *finding)
{
    const LaunchRecord *record = allocation->host->last_launch;
    uint32_t places = finding->place_count;
    for (uint32_t i = 0; record && i < places; i++) {
        const char *operation = finding_string(finding, finding->places[i].operation);
        if (strcmp(operation, record->launch.kernel->name) == 0) {
            launch_describe(&record->launch, finding);
            finding->place_count = places;
            return;
        }
    }
}

// --- Gaps

typedef struct {
    uint64_t count, bytes;
    ByteRange first[GAPS_KEPT];
} GapList;

typedef struct {
    uint64_t fetched, padding; // bytes; `padding` is that of pitched rows
    GapList short_gaps;        // shaped like a struct's padding
    GapList long_gaps;
    const uint64_t *read_at; // the offset that host code has read, if it made no copy
} Gaps;

static void add_gap(Gaps *gaps, ByteRange gap)
{
    if (gap.start >= gap.end)
        return;
    GapList *list =
        written_gap_is_like_padding(gap.start, gap.end) ? &gaps->short_gaps : &gaps->long_gaps;
    if (list->count < GAPS_KEPT)
        list->first[list->count] = gap;
    list->count++;
    list->bytes += gap.end - gap.start;
}

// Words computed from uninitialized values, or that follow from a reported mistake, are not gaps.
static void add_unexplained(Gaps *gaps, const Written *written, ByteRange gap)
{
    uint64_t start = gap.start;
    for (uint64_t word = gap.start / 4; written->origins && word * 4 < gap.end; word++) {
        if (written->states[word] & WORD_COMPUTED || written->origins[word] == ORIGIN_EXCUSED) {
            add_gap(gaps, (ByteRange){start, word * 4});
            start = word * 4 + 4;
        }
    }
    add_gap(gaps, (ByteRange){start, gap.end});
}

static void find_gaps(Gaps *gaps, const Written *written, uint64_t start, uint64_t end)
{
    while (start < end) {
        uint64_t gap_end = written_next_gap(written, &start, end);
        if (start == end)
            return;
        add_unexplained(gaps, written, (ByteRange){start, gap_end});
        start = gap_end;
    }
}

static void find_gaps_in_rows(Gaps *gaps, const Allocation *allocation, ByteRange range)
{
    uint64_t pitch = allocation->pitch ? allocation->pitch : allocation->size;
    uint64_t width = allocation->pitch ? allocation->width : allocation->size;
    gaps->fetched += range.end - range.start;
    gaps->padding += range.end - range.start;
    for (uint64_t row = range.start / pitch * pitch; row < range.end; row += pitch) {
        uint64_t start = MAX(row, range.start), end = MIN(row + width, range.end);
        gaps->padding -= start < end ? end - start : 0;
        find_gaps(gaps, &allocation->written, start, end);
    }
}

// The short gaps are padding if they lie in one struct, or repeat with the size of one.
static bool is_struct_padding(const Gaps *gaps)
{
    const GapList *list = &gaps->short_gaps;
    uint64_t bytes = gaps->fetched - gaps->padding;
    if (bytes <= LARGEST_STRUCT)
        return true;
    for (uint64_t each = 1; each < MIN(list->count, GAPS_KEPT); each++) {
        uint64_t period = list->first[each].start - list->first[0].start;
        if (period <= LARGEST_STRUCT && bytes % period == 0 && bytes / period * each == list->count)
            return true;
    }
    return false;
}

static Roots parameter_roots(const PtxFunction *kernel, int32_t parameter)
{
    Roots roots = 0;
    for (uint32_t root = 0; root < ROOT_ARGUMENTS; root++)
        roots |= (Roots)(ptx_parameter_at(kernel, 8ULL * root) == parameter) << root;
    return roots;
}

uint64_t fetch_element_size(const Allocation *allocation)
{
    const HostState *state = allocation->host;
    const LaunchRecord *record = state->last_launch;
    Roots roots = record ? parameter_roots(record->launch.kernel, state->last_parameter) : 0;
    uint64_t size = 1;
    FOR_EACH (store, record ? record->launch.traits->writes : NULL)
        if (store->roots & roots && store->stride <= LARGEST_STRUCT)
            size = MAX(size, store->stride);
    return size;
}

static void describe_launch(const HostState *state, Finding *finding)
{
    launch_describe(&state->last_launch->launch, finding);
    finding->facts.gaps.parameter = state->last_parameter;
    FOR_EACH (store, state->last_launch->launch.traits->writes) {
        if (!(store->roots &
              parameter_roots(state->last_launch->launch.kernel, state->last_parameter)))
            continue;
        finding->facts.gaps.stores++;
        finding->facts.gaps.stride = store->stride;
        if (!state->last_launch_wrote && finding->place_count < FINDING_MAX_PLACES - 1) {
            Place *place = finding_add_site(finding, ROLE_IDLE_STORE, store->site);
            place->parameter = state->last_parameter;
            place->stride = store->stride;
        }
    }
}

static void profile_last_launch(Allocation *allocation, FetchQuestion question)
{
    const LaunchRecord *record = state_of(allocation)->last_launch;
    if (!record || !engine->profile)
        return;
    question.roots = parameter_roots(record->launch.kernel, allocation->host->last_parameter);
    engine->profile(&record->launch, question);
}

static void report(Cause cause, Allocation *allocation, uint64_t offset, const Gaps *gaps,
                   HostCall call)
{
    const GapList *list = gaps->long_gaps.count > 0 ? &gaps->long_gaps : &gaps->short_gaps;
    uint64_t key = call_key(cause, call);
    if (!channel_is_new(key, 1))
        return;
    Finding *finding = finding_new(cause);
    finding->facts.gaps.bytes = gaps->fetched;
    finding->facts.gaps.is_read_in_place = gaps->read_at;
    finding->facts.gaps.read_at = gaps->read_at ? *gaps->read_at : 0;
    finding->facts.gaps.unwritten = list->bytes;
    finding->facts.gaps.gap_count = list->count;
    finding->facts.gaps.parameter = NO_PARAMETER;
    memcpy(finding->facts.gaps.gaps, list->first, sizeof finding->facts.gaps.gaps);
    finding_add_host(finding, ROLE_CALL, call.stack, call.name);
    const Origin *origins = allocation->written.origins;
    const Site *copied_from = origins ? origin_site(origins[list->first->start / 4]) : NULL;
    if (copied_from)
        finding_add_site(finding, ROLE_READ, copied_from);
    if (state_of(allocation)->last_launch)
        describe_launch(allocation->host, finding);
    allocation_describe(allocation, (int64_t)offset, finding);
    channel_send(key, finding);
    if (!copied_from)
        profile_last_launch(allocation, (FetchQuestion){key, .fetched = allocation});
}

// Whether the gaps came from the host, and the last launch, if any, has no store for the array.
static bool is_round_trip(const Allocation *allocation)
{
    const HostState *state = allocation->host;
    const LaunchRecord *record = state->last_launch;
    bool is_result = state->last_launch_wrote && record;
    FOR_EACH (store, record ? record->launch.traits->writes : NULL)
        is_result |=
            (store->roots & parameter_roots(record->launch.kernel, state->last_parameter)) != 0;
    return exempt(EXEMPT_ROUND_TRIP, allocation->upload.call.stack && !is_result);
}

static void judge(Allocation *allocation, uint64_t offset, const Gaps *gaps, HostCall call)
{
    uint64_t unwritten = gaps->short_gaps.bytes + gaps->long_gaps.bytes;
    if (unwritten == 0 || written_is_excused(&allocation->written) || is_round_trip(allocation))
        return;
    bool nothing = unwritten == gaps->fetched - gaps->padding;
    // Short gaps that the host itself has left are no news to it, however they are spread.
    bool is_from_host = allocation->host_visible || allocation->upload.call.stack;
    if (exempt(EXEMPT_STRUCT_PADDING, !nothing && !gaps->long_gaps.count && !gaps->read_at &&
                                          (is_from_host || is_struct_padding(gaps))))
        return;
    report(nothing ? CAUSE_NOTHING_WRITTEN : CAUSE_PARTLY_WRITTEN, allocation, offset, gaps, call);
    if (gaps->read_at) // else a short grid would be reported again when the memory is freed
        leftovers_forget(allocation);
}

void fetch_check_host_read(Allocation *allocation, uint64_t offset, const HostStack *stack)
{
    Gaps gaps = {.read_at = &offset};
    find_gaps_in_rows(&gaps, allocation, (ByteRange){0, allocation->size});
    judge(allocation, 0, &gaps, (HostCall){stack, NULL});
}

void fetch_check(Allocation *allocation, const Touch *reads, size_t count, HostCall call)
{
    leftovers_check_fetch(allocation, reads, count, call);
    Gaps gaps = {0};
    for (size_t i = 0; i < count; i++) {
        Origin reported = origin_check_fetch(allocation, reads[i].range, &call);
        if (reported)
            profile_last_launch(
                allocation, (FetchQuestion){origin_key(reported), .load = origin_site(reported)});
        find_gaps_in_rows(&gaps, allocation, reads[i].range);
    }
    judge(allocation, reads->range.start, &gaps, call);
}
