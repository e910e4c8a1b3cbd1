// A routine's operands are checked when its turn comes, since a batch's pointers may be made by the
// work before it. On a GPU that is when it is issued.
#include "runtime/routine.h"

#include "finding/channel.h"
#include "model/blame.h"
#include "model/origin.h"
#include "runtime/engine.h"
#include "runtime/hazards/footprint.h"
#include "runtime/hazards/guard.h"
#include "runtime/hazards/leftovers.h"
#include "runtime/host/pageable.h"
#include "runtime/host/writes.h"
#include "runtime/memory.h"
#include "runtime/routine_marks.h"
#include "runtime/streams/delay.h"

typedef struct {
    Work work;
    Routine *routine;
    bool is_performed;   // by the real library
    Location *locations; // stb_ds array, item by item
    Touch *touches;      // stb_ds array
    Origin trail;        // of a NaN or an infinity among its inputs
} RoutineWork;

// --- Findings

static Finding *new_finding(const RoutineWork *work, Cause cause, const RoutineOperand *operand)
{
    if (!channel_is_new(call_key(cause, work->work.call), 1))
        return NULL;
    Finding *finding = finding_new(cause);
    Role role =
        operand->use == USE_READS || cause == CAUSE_OPERAND_UNWRITTEN ? ROLE_READ : ROLE_WRITE;
    finding_add_host(finding, role, work->work.call.stack, work->work.call.name);
    finding->detail = finding_text(finding, work->routine->library);
    uint32_t each = routine_type_bytes(operand->type);
    finding->facts.range = (typeof(finding->facts.range)){
        .bytes = routine_reach(operand) * each,
        .pitch = operand->leading * each,
        .width = operand->rows * each,
        .height = operand->columns,
        .operand = finding_text(finding, operand->name),
        .leading = finding_text(finding, operand->leading_name),
        .element_bytes = each,
    };
    return finding;
}

static void send(const RoutineWork *work, Finding *finding, const Allocation *allocation,
                 uint64_t offset)
{
    if (finding && allocation)
        allocation_describe(allocation, (int64_t)offset, finding);
    if (finding)
        channel_send(call_key(finding->cause, work->work.call), finding);
}

// What follows from a mistake that has been reported is no news, and a NaN is initialized.
static bool is_news(RoutineWork *work, const Written *written, uint64_t offset)
{
    Origin origin = written->origins ? written->origins[offset / 4] : ORIGIN_NONE;
    bool is_trail = origin & ORIGIN_NOT_FINITE && written->states[offset / 4] & WORD_COMPUTED;
    if (is_trail && !(work->trail & ORIGIN_NAN))
        work->trail = origin;
    return origin != ORIGIN_EXCUSED && !is_trail;
}

static bool check_written(RoutineWork *work, const RoutineOperand *operand, const Touch *read)
{
    const Written *written = &read->allocation->written;
    for (uint64_t start = read->range.start, end = 0; start < read->range.end; start = end) {
        end = written_next_gap(written, &start, read->range.end);
        while (start < end && !is_news(work, written, start))
            start++;
        if (start < end && !written_is_excused(written))
            send(work, new_finding(work, CAUSE_OPERAND_UNWRITTEN, operand), read->allocation,
                 start);
        if (start < end)
            return false;
    }
    return true;
}

// --- Finding the operands

static bool locate(const RoutineWork *work, const RoutineOperand *operand, uint64_t base,
                   uint64_t item, Location *location)
{
    uint64_t each = routine_type_bytes(operand->type), bytes = routine_reach(operand) * each;
    Allocation *allocation = engine->allocation_at(base) ?: allocation_nearest(base);
    if (!allocation) {
        Cause cause = blame_stray_pointer(base);
        if (cause == CAUSE_NULL_POINTER)
            blame_mind_null_pointer();
        send(work,
             new_finding(work,
                         cause == CAUSE_NULL_POINTER ? CAUSE_OPERAND_NULL
                                                     : CAUSE_OPERAND_NOT_ON_DEVICE,
                         operand),
             NULL, 0);
        return false;
    }
    uint64_t offset = state_offset(allocation, base) + item * each * (uint64_t)operand->stride;
    *location = (Location){allocation, offset, location->use};
    if (!allocation->freed && allocation_is_barred(allocation, work->routine->device)) {
        Finding *finding = new_finding(work, CAUSE_OPERAND_ON_OTHER_DEVICE, operand);
        if (finding)
            finding->places->device = (uint8_t)work->routine->device;
        send(work, finding, allocation, offset);
        return false;
    }
    // Each part of a complex number may be accessed by itself.
    uint64_t part = operand->type == CUDA_C_32F || operand->type == CUDA_C_64F ? each / 2 : each;
    bool fits = offset <= allocation->size && bytes <= allocation->size - offset;
    if (!allocation->freed && fits && base % part == 0)
        return true;
    Finding *finding = new_finding(work,
                                   allocation->freed ? CAUSE_COPY_AFTER_FREE
                                   : fits            ? CAUSE_OPERAND_MISALIGNED
                                                     : CAUSE_OPERAND_OUTSIDE,
                                   operand);
    if (finding) {
        finding->facts.range.item = item;
        finding->facts.range.item_stride = operand->stride;
    }
    send(work, finding, allocation, offset);
    return false;
}

static bool is_all_zero(const void *bytes, uint64_t count)
{
    static const uint8_t zeros[LARGEST_SCALAR];
    return memcmp(bytes, zeros, count) == 0;
}

static bool is_zero(const RoutineOperand *factor, Location location)
{
    uint8_t value[LARGEST_SCALAR];
    uint32_t bytes = routine_type_bytes(factor->type);
    if (location.allocation)
        engine->read(value, location.allocation, location.offset, bytes);
    return is_all_zero(location.allocation ? value : factor->host_value, bytes);
}

static bool fetch_pointer(RoutineWork *work, const RoutineOperand *operand, uint64_t item,
                          uint64_t *pointer)
{
    RoutineOperand entry = {operand->name, .type = CUDA_R_64I, USE_READS, 1, 1, 1, .stride = 1};
    Location location = {0};
    if (!locate(work, &entry, operand->address, item, &location))
        return false;
    routine_add_touches(&work->touches, &entry, location, TOUCH_READ);
    engine->read(pointer, location.allocation, location.offset, sizeof *pointer);
    if (engine->allocation_at(*pointer))
        return true;
    host_writes_notice(location.allocation);
    entry.name = "the array of pointers";
    Touch read = {location.allocation,
                  TOUCH_READ,
                  {location.offset, location.offset + sizeof *pointer},
                  .site = NULL};
    return check_written(work, &entry, &read) || written_is_excused(&location.allocation->written);
}

static bool locate_item(RoutineWork *work, uint64_t item)
{
    const Routine *routine = work->routine;
    Location *locations = arraddnptr(work->locations, routine->count);
    for (uint32_t i = 0; i < routine->count; i++) {
        const RoutineOperand *operand = &routine->operands[i];
        int factor = operand->factor - 1;
        bool is_unread = factor >= 0 && is_zero(&routine->operands[factor], locations[factor]);
        locations[i] = (Location){
            .use = routine_reach(operand) ? operand->use & ~(is_unread ? USE_READS : 0) : 0};
        uint64_t base = operand->address;
        if (!locations[i].use || operand->is_on_host)
            continue;
        if ((operand->is_indirect && !fetch_pointer(work, operand, item, &base)) ||
            !locate(work, operand, base, operand->is_indirect ? 0 : item, &locations[i]))
            return false;
    }
    return true;
}

static bool locate_all(RoutineWork *work)
{
    const Routine *routine = work->routine;
    bool are_valid = true;
    for (uint64_t item = 0; are_valid && item < routine->batch; item++)
        are_valid = locate_item(work, item);
    for (uint32_t i = 0; !are_valid && i < routine->count; i++)
        if (routine->operands[i].use & USE_WRITES && routine->operands[i].is_indirect)
            memory_excuse_all(EXEMPT_REFUSED_CALL);
        else if (routine->operands[i].use & USE_WRITES)
            memory_excuse(routine->operands[i].address);
    return are_valid;
}

// --- The work

static int compare_touches(const void *first, const void *second)
{
    const Touch *a = first, *b = second;
    return (a->allocation->id > b->allocation->id) - (a->allocation->id < b->allocation->id)
               ?: (int)a->kind - (int)b->kind
                      ?: (a->range.start > b->range.start) - (a->range.start < b->range.start);
}

static void check_overlap(const RoutineWork *work)
{
    const Routine *routine = work->routine;
    Overlap overlap;
    if (!routine_find_overlap(routine, work->locations, &overlap))
        return;
    const RoutineOperand
        *result = &routine->operands[(overlap.result - work->locations) % routine->count],
        *other = &routine->operands[(overlap.other - work->locations) % routine->count];
    Finding *finding = new_finding(work, CAUSE_OPERANDS_OVERLAP, result);
    if (finding) {
        finding->facts.range.other = other == result ? 0 : finding_text(finding, other->name);
        finding->facts.range.item_stride = result->stride;
    }
    send(work, finding, overlap.result->allocation, overlap.offset);
}

static void check_and_note_touches(RoutineWork *work)
{
    const Routine *routine = work->routine;
    check_overlap(work);
    FOR_EACH (location, work->locations) {
        const RoutineOperand *operand =
            &routine->operands[(location - work->locations) % routine->count];
        if (!location->allocation)
            continue;
        host_writes_notice(location->allocation);
        Touch *own = NULL;
        routine_add_touches(&own, operand, *location,
                            location->use & USE_WRITES ? TOUCH_WRITE : TOUCH_READ);
        if (location->use == USE_READS)
            leftovers_check_fetch(location->allocation, own, arrlenu(own), work->work.call);
        else
            leftovers_forget(location->allocation);
        FOR_EACH (touch, own) {
            if (location->use & USE_READS && !routine->only_copies)
                check_written(work, operand, touch);
            routine_add_touch(&work->touches, *touch);
        }
        arrfree(own);
    }
    if (work->touches)
        qsort(work->touches, arrlenu(work->touches), sizeof(Touch), compare_touches);
    Touch *merged = NULL;
    FOR_EACH (touch, work->touches)
        routine_add_touch(&merged, *touch);
    footprint_add(&(Footprint){.work = &work->work, .touches = merged});
    FOR_EACH (touch, merged)
        if (touch->kind == TOUCH_WRITE)
            written_mark(&touch->allocation->written, touch->range.start,
                         touch->range.end - touch->range.start);
    arrfree(merged);
    if (routine->only_copies)
        routine_copy_gaps(routine, work->locations);
}

static void compute(const RoutineWork *work)
{
    Routine *routine = work->routine;
    guard_suspend();
    for (const Location *item = work->locations; item < work->locations + arrlen(work->locations);
         item += routine->count) {
        void *data[MOST_OPERANDS] = {0};
        for (uint32_t i = 0; i < routine->count; i++) {
            RoutineOperand *operand = &routine->operands[i];
            if (item[i].allocation)
                data[i] = item[i].allocation->data + item[i].offset;
            else if (operand->is_on_host)
                data[i] =
                    operand->use & USE_WRITES ? (void *)operand->address : operand->host_value;
        }
        routine->compute(routine, data);
        if (work->trail)
            routine_pass_on_trail(routine, item, work->trail, &work->work.call);
    }
    guard_resume();
}

void routine_release(Routine *routine)
{
    if (--routine->references == 0)
        free(routine);
}

static void release(RoutineWork *work)
{
    routine_release(work->routine);
    arrfree(work->locations);
    arrfree(work->touches);
}

static bool run(Work *header)
{
    RoutineWork *work = (RoutineWork *)header;
    if (!device_current()->fault && (work->is_performed || locate_all(work))) {
        check_and_note_touches(work);
        if (!work->is_performed)
            compute(work);
    }
    release(work);
    return true;
}

// --- Issuing

// The calls that take any type take a scalar as void *. Its variable may be too small, or so large
// that only its low half is read, which is 0 for a round number.
static void check_scalar_type(const RoutineWork *work, const RoutineOperand *operand)
{
    uint64_t bytes = routine_type_bytes(operand->type);
    bool is_lost = strcmp(operand->name, "alpha") == 0 && is_all_zero(operand->host_value, bytes);
    Allocation variable;
    if (!operand->is_untyped ||
        !pageable_find_variable(operand->address, is_lost ? 2 * bytes + 1 : bytes, &variable) ||
        variable.address != operand->address || variable.is_size_unknown)
        return;
    is_lost = is_lost && variable.size == 2 * bytes &&
              !is_all_zero((const void *)variable.address, variable.size);
    if (is_lost || variable.size < bytes)
        send(work, new_finding(work, CAUSE_SCALAR_OF_OTHER_SIZE, operand), &variable, 0);
}

// False if one that should be on the host is not.
static bool check_host_operands(const RoutineWork *work)
{
    Routine *routine = work->routine;
    for (RoutineOperand *operand = routine->operands; operand < routine->operands + routine->count;
         operand++) {
        if (!operand->is_on_host)
            continue;
        const Allocation *allocation = allocation_at(operand->address);
        if (!operand->address || (allocation && !allocation->host_visible)) {
            send(work,
                 new_finding(work, allocation ? CAUSE_OPERAND_NOT_ON_HOST : CAUSE_OPERAND_NULL,
                             operand),
                 allocation, 0);
            memory_excuse_all(EXEMPT_REFUSED_CALL);
            return false;
        }
        if (!allocation)
            check_scalar_type(work, operand);
    }
    return true;
}

bool routine_gives_result(const Routine *routine)
{
    for (uint32_t i = 0; i < routine->count; i++)
        if (routine->operands[i].is_on_host && routine->operands[i].use & USE_WRITES)
            return true;
    return false;
}

Status routine_submit(Routine *routine, Stream *stream, bool (*perform)(void))
{
    static const WorkType type = {.run = run, .touches_memory = true};
    if (!stream)
        return call_refuse(CUDA_ERROR_INVALID_HANDLE, "its stream was destroyed, or never created");
    channel_tally()->library_calls++;
    routine->references++;
    RoutineWork work = {
        .work.call = call_site(), .routine = routine, .is_performed = perform != NULL};
    bool waits = routine_gives_result(routine);
    bool is_valid = check_host_operands(&work) && (!perform || locate_all(&work));
    if (!is_valid || (perform && !perform())) {
        if (is_valid) // which may be why the library refused it
            check_overlap(&work);
        release(&work);
        return CUDA_SUCCESS;
    }
    work.work.is_held = !perform && !waits && delay_begin();
    queue_submit(stream, must_copy(&work, sizeof work), &type);
    return waits ? queue_wait_for_stream(stream, perform ? WAIT_DONE : WAIT_BLOCK) : CUDA_SUCCESS;
}
