// Each host access costs two signals, so the delay ends if the host makes many accesses to
// protected memory, or spins on it.
#include "runtime/streams/delay.h"

#include "finding/channel.h"
#include "runtime/hazards/guard.h"
#include "runtime/hazards/history.h"

enum { MOST_NOTES = 2048, MOST_WATCHED_BYTES = 4 << 20, PATIENCE_MILLISECONDS = 1000 };

typedef struct {
    Allocation *allocation;
    uint64_t offset;
    TouchKind kind;
    const void *instruction;
    const HostStack *stack;
    uint64_t issued; // how many pieces of work came before it
} Note;

static bool is_watching;
static Note *notes;

uint64_t delay_draw(uint64_t limit)
{
    static uint64_t draws;
    return hash_mix(hash_mix(hash_mix(channel_tally()->settings.seed, 2), ++draws), limit) % limit;
}

bool delay_watches_host(void)
{
    return is_watching;
}

// False if some host-visible memory is not protected against the host's reads.
static bool update_guards(void)
{
    uint64_t bytes = 0;
    bool sees_all = true;
    FOR_ALLOCATIONS (allocation)
        bytes += allocation->host_visible ? allocation->size : 0;
    FOR_ALLOCATIONS (allocation) {
        if (!allocation->host_visible || (is_watching && bytes > MOST_WATCHED_BYTES))
            continue;
        guard_update(allocation, (ByteRange){0, allocation->size});
        sees_all &=
            guard_sees_reads(allocation, 0) && guard_sees_reads(allocation, allocation->size - 1);
    }
    return sees_all && bytes <= MOST_WATCHED_BYTES;
}

void delay_end(void)
{
    arrfree(notes);
    if (!is_watching)
        return;
    is_watching = false;
    update_guards();
}

bool delay_begin(void)
{
    if (!channel_tally()->settings.is_shuffled)
        return false;
    queue_run_delayed(!delay_draw(3));
    if (delay_draw(2) || !guard_has_spare_budget())
        return false;
    bool was_watching = is_watching;
    is_watching = true;
    bool sees_all = update_guards();
    if (!sees_all && !was_watching)
        delay_end();
    return sees_all;
}

void delay_note_host_access(Allocation *allocation, uint64_t offset, TouchKind kind,
                            const void *instruction)
{
    if (!is_watching)
        return;
    bool spins = false;
    for (ptrdiff_t i = arrlen(notes) - 1; i >= 0 && kind == TOUCH_READ && !spins; i--) {
        spins = notes[i].instruction == instruction && notes[i].allocation == allocation &&
                notes[i].offset == offset;
        if (spins)
            arrdel(notes, i);
    }
    if (!spins)
        arrput(notes, ((Note){allocation, offset, kind, instruction,
                              host_stack_at_fault(instruction), queue_issued()}));
    if (spins || arrlen(notes) >= MOST_NOTES)
        queue_end_delays(PATIENCE_MILLISECONDS);
}

// A read of a flag is judged only when it is repeated; see host_flag.h.
void delay_check_host_accesses(const Footprint *footprint)
{
    FOR_EACH (note, notes)
        FOR_EACH (touch, footprint->touches) {
            if (note->issued < footprint->work->number || touch->allocation != note->allocation ||
                note->offset < touch->range.start || note->offset >= touch->range.end)
                continue;
            ByteRange run =
                byte_mask_first_run(touch->mask, (ByteRange){note->offset, touch->range.end});
            if (run.start != note->offset)
                continue;
            Touch part = touch_part(touch, run);
            Access access = history_access(footprint, &part);
            bool conflicts = history_conflicts_with_host(touch->kind, note->kind);
            bool is_flag = access.span.host_flag == HOST_FLAG_YES ||
                           (access.span.host_flag && footprint->work->runs_beside_host);
            if (conflicts && !is_flag && !footprint->work->started)
                footprint_report_too_early(note->allocation, note->offset, access, note->kind,
                                           note->stack);
        }
}
