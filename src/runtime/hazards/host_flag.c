// The earlier values are kept by page, and only until the host has waited for every flag.
#include "runtime/hazards/host_flag.h"

#include "runtime/hazards/guard.h"
#include "runtime/hazards/hand_over.h"
#include "runtime/process/threads.h"

enum { MOST_POLLS = 4096, WIDEST_READ = 64, READS_OF_A_WAIT = 16 };

#define SECONDS_OF_A_WAIT 0.005 // for a polling loop that sleeps between its reads

typedef struct {
    Allocation *allocation;
    ByteRange range;
    Moment signal;
} Flag;

// The reads of one address by one instruction, which are too few for a wait so far.
typedef struct {
    Allocation *allocation;
    uint64_t offset;
    Access signal;
    const HostStack *stack;
    uint32_t reads;
    double began;
    bool follows_query;
} Poll;

static Flag *flags; // that the host has not waited for: of each allocation and stream, the latest
static HASH_MAP(uint64_t, Poll) polls;                    // by the instruction and the address
static HASH_MAP(const void *, bool) waiting_instructions; // those that have been seen to wait
static bool was_told_to_wait;                             // by the latest query

// The flag whose earlier value the host is being shown, with its present value.
static struct {
    uint8_t *bytes;
    size_t size;
    uint8_t present[WIDEST_READ];
} shown;

static void host_has_seen(Moment signal)
{
    StreamClock clock = NULL;
    hand_over_learn(&clock, signal);
    hmfree(polls); // one loop may poll several flags
    footprint_host_waited(clock, &(HostCall){0});
    arrfree(clock);
}

// --- After a launch

static bool is_host_flag(const Footprint *footprint, const Touch *touch)
{
    return touch_signals(touch->kind) && touch->allocation->host_visible &&
           !touch->allocation->freed && history_access(footprint, touch).span.host_flag;
}

static bool has_unseen_value(const Allocation *allocation, uint64_t offset)
{
    Access earlier;
    return history_find_too_early(allocation, (ByteRange){offset, offset + 1}, TOUCH_READ,
                                  &earlier) &&
           earlier.span.host_flag;
}

// The host must see the last value that it could have known, so setting a flag again keeps that.
void host_flags_keep_earlier_values(const Footprint *footprint)
{
    FOR_EACH (page, footprint->earlier) {
        HostState *state = state_of(page->allocation);
        uint8_t *kept = hmget(state->earlier_values, page->range.start);
        if (!kept)
            hmput(state->earlier_values, page->range.start, kept = must_allocate(PAGE_BYTES));
        uint64_t size = page->range.end - page->range.start;
        bool has_others = footprint_forbids_any(page->allocation, page->range, TOUCH_READ);
        for (uint64_t byte = 0; byte < size; byte++)
            if (!has_others || !has_unseen_value(page->allocation, page->range.start + byte))
                kept[byte] = page->bytes[byte];
    }
}

static void add_flag(Flag flag)
{
    FOR_EACH (known, flags)
        if (known->allocation == flag.allocation && known->signal.slot == flag.signal.slot) {
            known->range = (ByteRange){MIN(known->range.start, flag.range.start),
                                       MAX(known->range.end, flag.range.end)};
            known->signal = flag.signal;
            return;
        }
    arrput(flags, flag);
}

void host_flags_watch(const Footprint *footprint)
{
    const Work *work = footprint->work;
    Moment signal = moment_of_signal(work->moment);
    bool has_flags = false, is_deliberate = false;
    for (ptrdiff_t i = 0; work->signals && i < arrlen(footprint->touches); i++) {
        const Touch *touch = &footprint->touches[i];
        if (!is_host_flag(footprint, touch))
            continue;
        const KernelTraits *traits = footprint->launch->traits;
        FOR_RUNS (run, touch->mask, touch->range)
            add_flag((Flag){touch->allocation, run, signal});
        has_flags = true;
        is_deliberate |= traits->has_system_fences || traits->has_system_atomics ||
                         (traits->has_fences && touch->kind == TOUCH_VOLATILE);
    }
    // No page was protected while the launch ran, so a running host thread may have seen the flag.
    if (has_flags &&
        exempt(EXEMPT_UNSEEN_POLL,
               work->runs_beside_host || (is_deliberate && !threads_others_are_blocked())))
        host_has_seen(signal);
}

static bool is_watched(const Flag *flag)
{
    for (uint64_t offset = flag->range.start; offset < flag->range.end;
         offset = ROUND_UP(offset + 1, PAGE_BYTES)) {
        ByteRange page = {offset, MIN(flag->range.end, ROUND_UP(offset + 1, PAGE_BYTES))};
        if (!guard_sees_reads(flag->allocation, offset) &&
            footprint_forbids_any(flag->allocation, page, TOUCH_READ))
            return false;
    }
    return true;
}

bool host_flags_assume_unseen_polls(void)
{
    for (ptrdiff_t i = arrlen(flags) - 1; i >= 0; i--) {
        Flag flag = flags[i];
        if (!flag.allocation->freed && exempt(EXEMPT_UNSEEN_POLL, !is_watched(&flag))) {
            arrdelswap(flags, i);
            host_has_seen(flag.signal); // which calls this function again for the other flags
            return true;
        }
    }
    return false;
}

// --- When the host reads a flag

static bool show_earlier_value(Allocation *allocation, uint64_t offset, ByteRange flag)
{
    const uint8_t *kept = hmget(allocation->host->earlier_values, offset - offset % PAGE_BYTES);
    if (!kept || shown.bytes || !guard_open_for_instruction(allocation, offset))
        return false;
    shown.bytes = allocation->data + offset;
    shown.size = MIN(MIN(flag.end - offset, PAGE_BYTES - offset % PAGE_BYTES), WIDEST_READ);
    memcpy(shown.present, shown.bytes, shown.size);
    memcpy(shown.bytes, kept + offset % PAGE_BYTES, shown.size);
    return true;
}

void host_flag_restore_value(void)
{
    if (shown.bytes)
        memcpy(shown.bytes, shown.present, shown.size);
    shown.bytes = NULL;
}

// An x86 instruction is atomic if it has the `lock` prefix, or is an exchange.
static bool is_atomic(const uint8_t *instruction)
{
    enum { LOCK = 0xf0, OPERAND_SIZE = 0x66, REX = 0x40, EXCHANGE = 0x86 };
    while (*instruction == OPERAND_SIZE || (*instruction & 0xf0) == REX)
        instruction++;
    return *instruction == LOCK || (*instruction & ~1) == EXCHANGE;
}

// Counts one more read, and says whether the reads now amount to a wait.
static bool is_wait(Poll *poll, const void *instruction)
{
    bool waits = ++poll->reads >= READS_OF_A_WAIT || hmget(waiting_instructions, instruction) ||
                 seconds_on(CLOCK_MONOTONIC) - poll->began > SECONDS_OF_A_WAIT;
    if (waits)
        hmput(waiting_instructions, instruction, true);
    poll->follows_query = was_told_to_wait;
    return waits;
}

bool host_flag_touch(Allocation *allocation, uint64_t offset, Access signal, TouchKind kind,
                     const void *instruction)
{
    uint64_t key = hash_mix(hash_mix(0, (uintptr_t)instruction), allocation->address + offset);
    ptrdiff_t known = hmgeti(polls, key);
    bool has_capacity = known >= 0 || hmlen(polls) < MOST_POLLS;
    if (kind != TOUCH_READ ? !is_atomic(instruction)
                           : !has_capacity && signal.span.host_flag != HOST_FLAG_YES)
        return false;
    bool has_waited = known >= 0 && is_wait(&polls[known].value, instruction);
    if (kind != TOUCH_READ || has_waited || !has_capacity ||
        !show_earlier_value(allocation, offset, signal.span.range)) {
        exempt(EXEMPT_UNSEEN_POLL, !has_waited);
        host_has_seen(access_moment(signal));
    } else if (known < 0) {
        const HostStack *stack = host_stack_at_fault(instruction);
        hmput(polls, key,
              ((Poll){allocation, offset, signal, stack, 1, seconds_on(CLOCK_MONOTONIC),
                      was_told_to_wait}));
    }
    return true;
}

// --- Afterwards

void host_flags_note_query(QueryAnswer answer)
{
    was_told_to_wait = answer == QUERY_TOO_SOON;
    for (ptrdiff_t i = hmlen(polls) - 1; i >= 0; i--)
        if (answer == QUERY_LATE || polls[i].value.follows_query)
            (void)hmdel(polls, polls[i].key);
}

static void settle_polls(bool is_end)
{
    for (ptrdiff_t i = hmlen(polls) - 1; i >= 0; i--) {
        Poll poll = polls[i].value;
        if (!is_end && !stream_clock_covers(stream_host_clock(), access_moment(poll.signal)))
            continue;
        footprint_report_too_early(poll.allocation, poll.offset, poll.signal, TOUCH_READ,
                                   poll.stack);
        (void)hmdel(polls, polls[i].key);
    }
}

void host_flags_settle(void)
{
    settle_polls(false);
    for (ptrdiff_t i = arrlen(flags) - 1; i >= 0; i--) {
        Flag flag = flags[i];
        if (!flag.allocation->freed && !stream_clock_covers(stream_host_clock(), flag.signal))
            continue;
        arrdelswap(flags, i);
        bool has_others = false;
        FOR_EACH (other, flags)
            has_others |= other->allocation == flag.allocation;
        if (has_others)
            continue;
        HostState *state = flag.allocation->host;
        for (ptrdiff_t page = 0; page < hmlen(state->earlier_values); page++)
            free(state->earlier_values[page].value);
        hmfree(state->earlier_values);
    }
}

void host_flags_settle_all(void)
{
    settle_polls(true);
}
