// A transfer is checked when it is issued, and carried out row by row when its turn comes.
#include "runtime/transfer.h"

#include "finding/channel.h"
#include "model/blame.h"
#include "runtime/hazards/fetch.h"
#include "runtime/hazards/footprint.h"
#include "runtime/hazards/guard.h"
#include "runtime/hazards/leftovers.h"
#include "runtime/host/pageable.h"
#include "runtime/host/watchpoint.h"
#include "runtime/host/writes.h"
#include "runtime/memory.h"
#include "runtime/peer.h"
#include "runtime/streams/delay.h"
#include "runtime/tensors/operator.h"

// A region, with what it was found to point into.
typedef struct {
    Region region;
    Allocation *allocation; // NULL for pageable memory
    uint64_t offset;
} Operand;

typedef struct {
    Work work;
    Transfer transfer;
    Operand to, from;
    uint8_t *staged;   // pageable source bytes, taken because the work had to queue
    bool holds_source; // the program cannot change or free the pageable source before the work runs
} TransferWork;

static bool is_fill(const Transfer *transfer)
{
    return transfer->value_bytes != 0;
}

static bool is_empty(Extent extent)
{
    return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

static bool is_on_host(const Operand *operand)
{
    return !operand->allocation || memory_is_host(operand->allocation);
}

static bool is_device_only(const Operand *operand)
{
    return operand->allocation && !operand->allocation->host_visible;
}

// From a region's first byte to its last. It saturates, so that a negative size stays too large.
static uint64_t reach(Region region, Extent extent)
{
    unsigned __int128 rows =
        (unsigned __int128)(extent.depth - 1) * region.rows + extent.height - 1;
    unsigned __int128 bytes = MIN(rows, UINT64_MAX) * region.pitch + extent.width;
    return MIN(bytes, UINT64_MAX);
}

static Operand locate(Region region)
{
    Allocation *allocation = allocation_at(region.address) ?: allocation_nearest(region.address);
    return (Operand){region, allocation, allocation ? state_offset(allocation, region.address) : 0};
}

// --- Refusals

static Status send_refusal(Finding *finding, Status status, const Operand *operand)
{
    if (finding && operand->allocation)
        allocation_describe(operand->allocation, (int64_t)operand->offset, finding);
    if (finding)
        call_send_refusal(finding);
    return status;
}

// A copy that takes pitches must stay within each row and each slice of a CUDA array.
static Status check_array(const Transfer *transfer, const Operand *operand)
{
    Region region = operand->region;
    Extent extent = transfer->extent;
    if (region.side != SIDE_ARRAY)
        return CUDA_SUCCESS;
    if (!region.pitch)
        return call_refuse(CUDA_ERROR_INVALID_HANDLE, "the CUDA array was never allocated");
    const char *reason = NULL;
    if (!region.rows)
        reason = "the copy starts outside the CUDA array";
    else if (transfer->pitched && extent.width > region.pitch - operand->offset % region.pitch)
        reason = "the copy is wider than the CUDA array; cudaMemcpy3D takes the width in elements, "
                 "and the other calls in bytes";
    else if (extent.height > region.rows - operand->offset / region.pitch % region.rows)
        reason = "the copy has more rows than the CUDA array";
    return reason ? call_refuse(CUDA_ERROR_INVALID_VALUE, reason) : CUDA_SUCCESS;
}

static Status check_pitch(const Transfer *transfer, const Operand *operand)
{
    Region region = operand->region;
    Extent extent = transfer->extent;
    bool one_row = extent.height == 1 && extent.depth == 1;
    bool names_pitch = call_current.api == API_RUNTIME && !is_fill(transfer) && !one_row;
    Status status = names_pitch ? cudaErrorInvalidPitchValue : cudaErrorInvalidValue;
    if (!transfer->pitched || (one_row && (is_fill(transfer) || region.pitch == 0)))
        return CUDA_SUCCESS;
    if (region.pitch > DEVICE_MAX_PITCH)
        return call_refuse(status, "a pitch is above the device's limit");
    if (extent.depth > 1 && region.rows < extent.height)
        return call_refuse(CUDA_ERROR_INVALID_VALUE,
                           "a slice has fewer rows than the height asked for");
    if (region.pitch >= extent.width)
        return CUDA_SUCCESS;
    Finding *finding = call_refusal(CAUSE_PITCH_BELOW_WIDTH, status);
    if (finding) {
        finding->facts.refused.given = region.pitch;
        finding->facts.refused.limit = extent.width;
    }
    return send_refusal(finding, status, operand);
}

static const char *right_direction(const Operand *to, const Operand *from)
{
    static const char *const names[2][2][2] = {
        [API_DRIVER] = {{"cuMemcpyDtoD", "cuMemcpyDtoH"}, {"cuMemcpyHtoD", "cuMemcpy"}},
        [API_RUNTIME] = {{"cudaMemcpyDeviceToDevice", "cudaMemcpyDeviceToHost"},
                         {"cudaMemcpyHostToDevice", "cudaMemcpyHostToHost"}},
    };
    return names[call_current.api][is_on_host(from)][is_on_host(to)];
}

static Status check_side(const TransferWork *work, const Operand *operand)
{
    Status status = CUDA_ERROR_INVALID_VALUE;
    bool is_null = operand->region.address < PAGE_BYTES;
    // CUDA goes by the pointers, and refuses only pageable memory that is passed as device memory.
    if (!is_null && (operand->region.side != SIDE_DEVICE || operand->allocation))
        return CUDA_SUCCESS;

    if (is_null)
        blame_mind_null_pointer();

    // With no device memory on either side, it is the pointer that is wrong.
    const Operand *other = operand == &work->to ? &work->from : &work->to;
    bool misdirected = !is_null && !is_on_host(other);
    Finding *finding =
        call_refusal(misdirected ? CAUSE_WRONG_DIRECTION : CAUSE_NOT_DEVICE_MEMORY, status);
    if (finding) {
        finding->facts.refused.given = operand->region.address;
        finding->detail = finding_text(finding, operand == &work->to ? "destination" : "source");
        if (misdirected)
            finding->facts.refused.expected =
                finding_text(finding, right_direction(&work->to, &work->from));
    }
    return send_refusal(finding, status, other);
}

void transfer_describe(const Transfer *transfer, Region region, uint64_t bytes, Finding *finding)
{
    finding->facts.range.bytes = bytes;
    if (!transfer->pitched)
        return;
    finding->facts.range.pitch = region.pitch;
    finding->facts.range.width = transfer->extent.width;
    finding->facts.range.height = transfer->extent.height * transfer->extent.depth;
}

static Status check_bounds(const Transfer *transfer, const Operand *operand)
{
    const Allocation *allocation = operand->allocation;
    uint64_t bytes = reach(operand->region, transfer->extent);
    Status status = CUDA_ERROR_INVALID_VALUE;
    if (!allocation)
        return CUDA_SUCCESS;
    bool inside = operand->offset < allocation->size && bytes <= allocation->size - operand->offset;
    if (inside && (!allocation->freed || (allocation->keeps_address && !transfer->stream)))
        return CUDA_SUCCESS;

    Finding *finding =
        call_refusal(allocation->freed ? CAUSE_COPY_AFTER_FREE : CAUSE_COPY_OUTSIDE, status);
    if (finding)
        transfer_describe(transfer, operand->region, bytes, finding);
    return send_refusal(finding, status, operand);
}

static Status check_permission(const TransferWork *work, const Operand *operand)
{
    const Allocation *allocation = operand->allocation;
    bool is_heap = allocation && allocation->kind == MEMORY_HEAP;
    if (!is_heap && !(allocation && allocation->is_read_only && operand == &work->to))
        return CUDA_SUCCESS;
    Status status = CUDA_ERROR_INVALID_VALUE;
    return send_refusal(
        call_refusal(is_heap ? CAUSE_COPY_OF_HEAP : CAUSE_COPY_TO_READ_ONLY, status), status,
        operand);
}

static Status check(const TransferWork *work)
{
    const Transfer *transfer = &work->transfer;
    if (transfer->invalid && transfer->reason)
        return call_refuse(transfer->invalid, transfer->reason);
    if (transfer->invalid || is_empty(transfer->extent))
        return transfer->invalid;
    if (!transfer->stream && !transfer->is_node)
        return call_refuse(CUDA_ERROR_INVALID_HANDLE, "the stream was destroyed, or never created");

    const Operand *operands[] = {&work->to, &work->from};
    size_t count = is_fill(transfer) ? 1 : 2;
    Status status = CUDA_SUCCESS;
    for (size_t i = 0; i < count && !status; i++)
        status = check_array(transfer, operands[i]) ?: check_pitch(transfer, operands[i]);
    for (size_t i = 0; i < count && !status; i++)
        status = check_side(work, operands[i]);
    for (size_t i = 0; i < count && !status; i++)
        status = check_bounds(transfer, operands[i]) ?: check_permission(work, operands[i]);
    if (!status && is_fill(transfer) &&
        (transfer->to.address | transfer->to.pitch) % transfer->value_bytes != 0)
        return call_refuse(CUDA_ERROR_INVALID_VALUE,
                           "the address or pitch is not a multiple of the value's size");
    return status;
}

// CUDA would carry out a copy that overruns the host's buffer. Here only what fits is copied, or
// nothing if there are several rows.
static void fit_pageable(TransferWork *work, const Operand *operand)
{
    Transfer *transfer = &work->transfer;
    if (operand->allocation || is_fill(transfer) || is_empty(transfer->extent))
        return;
    uint64_t bytes = reach(operand->region, transfer->extent);
    uint64_t fitting = pageable_check_bounds(transfer, operand->region, bytes);
    if (fitting == bytes)
        return;
    transfer->is_shortened = true;
    transfer->extent.width = transfer->pitched ? 0 : fitting;
    if (work->to.allocation)
        work->to.allocation->written.excuse = EXEMPT_REFUSED_CALL;
}

// --- The work

static uint64_t row_offset(const Operand *operand, Extent extent, uint64_t row)
{
    uint64_t slice = row / extent.height;
    return operand->offset +
           (slice * operand->region.rows + row % extent.height) * operand->region.pitch;
}

static uint8_t *bytes_of(const Operand *operand)
{
    return operand->allocation ? operand->allocation->data : (uint8_t *)operand->region.address;
}

static void add_touches(Touch **touches, const Operand *operand, Extent extent, TouchKind kind)
{
    for (uint64_t row = 0; operand->allocation && row < extent.height * extent.depth; row++) {
        uint64_t start = row_offset(operand, extent, row), end = start + extent.width;
        if (row > 0 && arrlast(*touches).range.end == start)
            arrlast(*touches).range.end = end;
        else
            arrput(*touches, ((Touch){operand->allocation, kind, {start, end}, .site = NULL}));
    }
}

static void report_overlap(const Allocation *allocation, ByteRange range)
{
    uint64_t key = call_key(CAUSE_COPY_OVERLAPS, call_site());
    if (!channel_is_new(key, 1))
        return;
    Finding *finding = finding_new(CAUSE_COPY_OVERLAPS);
    finding_add_host(finding, ROLE_CALL, call_site().stack, call_site().name);
    finding->facts.range.bytes = range.end - range.start;
    allocation_describe(allocation, (int64_t)range.start, finding);
    channel_send(key, finding);
}

// CUDA accepts overlapping ranges, and the result is undefined. A copy onto itself is harmless.
static void check_overlap(const TransferWork *work)
{
    const Operand *to = &work->to, *from = &work->from;
    Extent extent = work->transfer.extent;
    bool is_same = to->offset == from->offset && to->region.pitch == from->region.pitch;
    if (!to->allocation || to->allocation != from->allocation || is_same)
        return;
    for (uint64_t rows = extent.height * extent.depth, i = 0, k = 0; i < rows && k < rows;) {
        uint64_t written = row_offset(to, extent, i), read = row_offset(from, extent, k);
        uint64_t later = MAX(written, read), end = MIN(written, read) + extent.width;
        if (later < end) {
            report_overlap(to->allocation, (ByteRange){later, end});
            return;
        }
        *(written < read ? &i : &k) += 1;
    }
}

static void fill_row(uint8_t *row, const Transfer *fill)
{
    if (fill->value_bytes == 1) {
        memset(row, (int)fill->value, fill->extent.width);
        return;
    }
    for (uint64_t at = 0; at < fill->extent.width; at += fill->value_bytes)
        memcpy(row + at, &fill->value, fill->value_bytes);
}

static void note_uploaded_gaps(const TransferWork *work, uint64_t to_offset, uint64_t from_offset)
{
    const Allocation *pinned = work->from.allocation;
    uint64_t width = work->transfer.extent.width, start = from_offset;
    if (!pinned && work->holds_source)
        pageable_carry_gaps(work->to.allocation, to_offset, work->from.region.address + from_offset,
                            width, work->work.call);
    if (pinned && written_next_gap(&pinned->written, &start, from_offset + width) > start)
        allocation_note_upload(work->to.allocation,
                               (ByteRange){to_offset + start - from_offset, to_offset + width},
                               work->work.call, pinned->made_by);
}

static void move_rows(const TransferWork *work)
{
    const Operand *to = &work->to, *from = &work->from;
    Extent extent = work->transfer.extent;
    for (uint64_t row = 0; row < extent.height * extent.depth; row++) {
        uint64_t to_offset = row_offset(to, extent, row);
        uint64_t from_offset = row_offset(from, extent, row);
        if (!work->transfer.perform && is_fill(&work->transfer))
            fill_row(bytes_of(to) + to_offset, &work->transfer);
        else if (!work->transfer.perform)
            memmove(bytes_of(to) + to_offset, bytes_of(from) + from_offset, extent.width);

        if (!is_on_host(to) && from->allocation)
            written_copy(&to->allocation->written, to_offset, &from->allocation->written,
                         from_offset, extent.width);
        else if (to->allocation)
            written_mark(&to->allocation->written, to_offset, extent.width);
        if (to->allocation && to->allocation->kind == MEMORY_DEVICE && is_on_host(from))
            note_uploaded_gaps(work, to_offset, from_offset);
    }
}

static bool is_gone(const Operand *operand)
{
    return operand->allocation && operand->allocation->freed;
}

static Upload upload_of(const TransferWork *work)
{
    enum { LARGEST_SMALL_UPLOAD = 64 << 10 };
    const Transfer *transfer = &work->transfer;
    Extent extent = transfer->extent;
    if (transfer->asynchronous || transfer->is_node || is_fill(transfer) || work->from.allocation ||
        !is_device_only(&work->to))
        return UPLOAD_NONE;
    return extent.width * extent.height * extent.depth > LARGEST_SMALL_UPLOAD ? UPLOAD_LARGE
                                                                              : UPLOAD_SMALL;
}

static bool run(Work *header)
{
    TransferWork *work = (TransferWork *)header;
    if (!device_current()->fault && !is_gone(&work->to) && !is_gone(&work->from)) {
        Touch *touches = NULL;
        add_touches(&touches, &work->from, work->transfer.extent, TOUCH_READ);
        size_t reads = arrlenu(touches);
        add_touches(&touches, &work->to, work->transfer.extent, TOUCH_WRITE);
        if (work->from.allocation)
            host_writes_notice(work->from.allocation);

        // Races are checked first, since a race explains uninitialized bytes.
        footprint_add(&(Footprint){.work = header,
                                   .touches = touches,
                                   .is_fetch = is_on_host(&work->to),
                                   .upload = upload_of(work)});
        if (is_on_host(&work->to) && !is_on_host(&work->from) && !operator_is_running())
            fetch_check(work->from.allocation, touches, reads, header->call);
        if (work->to.allocation) {
            leftovers_forget(work->to.allocation);
            peer_note_write(work->to.allocation, header->call);
        }
        guard_suspend();
        move_rows(work);
        guard_resume();
        if (work->to.allocation && !is_fill(&work->transfer) && !is_on_host(&work->from))
            watchpoint_set_on_gaps(work->to.allocation);
        arrfree(touches);
    }
    free(work->staged);
    return true;
}

// --- Issuing

// Follows CUDA's "API synchronization behavior". Where that says "might", the host does wait.
static bool makes_host_wait(const TransferWork *work)
{
    const Operand *to = &work->to, *from = &work->from;
    if (work->transfer.is_node || upload_of(work))
        return false;
    if (is_fill(&work->transfer))
        return !work->transfer.asynchronous && is_on_host(to);
    if (!work->transfer.asynchronous)
        return !is_device_only(to) || !is_device_only(from);
    return !to->allocation || (is_on_host(to) && is_on_host(from));
}

// The program may reuse pageable memory as soon as the call returns.
static void stage_source(TransferWork *work)
{
    uint64_t bytes = reach(work->from.region, work->transfer.extent);
    work->staged = must_copy(bytes_of(&work->from), bytes);
    work->from.region.address = (uintptr_t)work->staged;
}

// A copy between two devices is serialized with both, if it is synchronous or in the legacy stream.
static DeviceSet serialized_devices(const TransferWork *work)
{
    const Allocation *to = work->to.allocation, *from = work->from.allocation;
    bool may_overlap = work->transfer.asynchronous && work->transfer.stream->kind != STREAM_LEGACY;
    if (may_overlap || work->transfer.is_node || !is_device_only(&work->to) ||
        !is_device_only(&work->from) || to->device == from->device)
        return 0;
    return 1U << to->device | 1U << from->device | device_bit(work->transfer.stream->device);
}

// Programs count on an upload having arrived for the default stream of the device that it goes to.
static void order_upload(const TransferWork *work)
{
    ON_DEVICE(device_at(work->to.allocation->device));
    if (device_current() == work->transfer.stream->device)
        return;
    StreamClock upload = NULL;
    stream_observe(work->transfer.stream, &upload);
    stream_order_after(stream_legacy(), upload);
    arrfree(upload);
}

Status transfer_check(Transfer transfer)
{
    transfer.stream = NULL;
    Status status = check(&(TransferWork){
        .transfer = transfer, .to = locate(transfer.to), .from = locate(transfer.from)});
    if (status) // the graph will lack this node, and the nodes that depend on it
        memory_excuse_all(EXEMPT_REFUSED_CALL);
    return status;
}

Status transfer_submit(const Transfer *transfer)
{
    static const WorkType type = {.run = run, .touches_memory = true};
    TransferWork checked = {
        .transfer = *transfer, .to = locate(transfer->to), .from = locate(transfer->from)};
    Status status = check(&checked);
    if (status) {
        memory_excuse(transfer->to.address);
        memory_excuse(transfer->from.address); // the two may have been mixed up
        // With a bad destination, it is unknown which array the copy was meant to fill.
        if (transfer->to.side == SIDE_DEVICE && !checked.to.allocation && is_on_host(&checked.from))
            memory_excuse_all(EXEMPT_REFUSED_CALL);
        return status;
    }
    fit_pageable(&checked, &checked.to);
    fit_pageable(&checked, &checked.from);
    transfer = &checked.transfer;
    status = transfer->perform ? transfer->perform(transfer) : CUDA_SUCCESS;
    if (status || is_empty(transfer->extent))
        return status;

    check_overlap(&checked);
    if (upload_of(&checked)) { // the call waits for the work before the copy, and not for the copy
        stream_advance(transfer->stream);
        status = queue_wait_for_stream(transfer->stream, WAIT_BLOCK);
    }
    bool waits = makes_host_wait(&checked);
    checked.work.is_held = !waits && !upload_of(&checked) && delay_begin();
    bool has_pageable_source = !is_fill(transfer) && !checked.from.allocation;
    checked.holds_source = has_pageable_source &&
                           (waits || (!checked.work.is_held && queue_is_clear(transfer->stream)));
    if (has_pageable_source && !checked.holds_source && !transfer->perform && !transfer->is_node)
        stage_source(&checked);
    checked.work.call = call_site();
    TransferWork *work = must_copy(&checked, sizeof checked);
    stream_serialize(transfer->stream, serialized_devices(&checked));
    queue_submit(transfer->stream, &work->work, &type);
    stream_serialize(transfer->stream, serialized_devices(&checked));
    if (upload_of(&checked))
        order_upload(&checked);
    return waits ? queue_wait_for_stream(transfer->stream, WAIT_BLOCK) : status;
}
