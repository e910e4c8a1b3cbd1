// Asks the heap's records, the symbol tables and the stack's debug information in turn.
#include "runtime/host/pageable.h"

#include "finding/channel.h"
#include "runtime/call.h"
#include "runtime/host/heap.h"
#include "runtime/host/stack.h"
#include "runtime/host/variables.h"
#include "runtime/state.h"

// A loop often repeats one copy, and unwinding for it again would double its cost.
bool pageable_find_variable(uint64_t address, uint64_t bytes, Allocation *variable)
{
    static uint64_t fitted[64];
    uint64_t key = hash_mix(hash_mix(hash_mix(0, (uintptr_t)call_site().stack), address), bytes);
    uint64_t *known = &fitted[key % COUNT_OF(fitted)];
    if (*known == key || host_stack_has_script())
        return false;
    bool found = variable_find_local(address, variable) || variable_find_global(address, variable);
    if (!found || bytes <= variable->address + variable->size - address)
        *known = key;
    return found;
}

static bool find_buffer(uint64_t address, uint64_t bytes, Allocation *buffer)
{
    return heap_find(address, buffer) || pageable_find_variable(address, bytes, buffer);
}

uint64_t pageable_check_bounds(const Transfer *transfer, Region region, uint64_t bytes)
{
    Allocation buffer;
    if (!find_buffer(region.address, bytes, &buffer))
        return bytes;
    uint64_t offset = region.address - buffer.address;
    if (bytes <= buffer.size - offset && !buffer.freed)
        return bytes;

    Cause cause = buffer.freed ? CAUSE_COPY_AFTER_FREE : CAUSE_COPY_OUTSIDE;
    uint64_t key = hash_mix(call_key(cause, call_site()), buffer.kind);
    if (channel_is_new(key, 1)) {
        Finding *finding = finding_new(cause);
        finding_add_host(finding, ROLE_CALL, call_site().stack, call_site().name);
        transfer_describe(transfer, region, bytes, finding);
        finding->facts.range.is_size_unknown = buffer.is_size_unknown;
        allocation_describe(&buffer, (int64_t)offset, finding);
        channel_send(key, finding);
    }
    return MIN(bytes, buffer.size - offset);
}

uint64_t pageable_check_registration(uint64_t address, uint64_t bytes)
{
    // A program may round a start down to its page, or a size up to whole pages.
    uint64_t surely = bytes % PAGE_BYTES ? bytes : bytes - MIN(bytes, PAGE_BYTES);
    Allocation buffer;
    if (address % PAGE_BYTES == 0 || !find_buffer(address, surely, &buffer) ||
        surely < buffer.address + buffer.size - address)
        return bytes;
    return pageable_check_bounds(&(Transfer){0}, (Region){.address = address}, bytes);
}

void pageable_carry_gaps(Allocation *to, uint64_t offset, uint64_t from, uint64_t size,
                         HostCall call)
{
    ByteRange *gaps = stack_find_gaps(from, size);
    Allocation block = {0};
    if (gaps || ((gaps = heap_find_gaps(from, size)) && heap_find(from, &block)))
        allocation_note_upload(to, (ByteRange){offset + gaps->start, offset + arrlast(gaps).end},
                               call, block.made_by);
    FOR_EACH (gap, gaps)
        written_erase(&to->written, offset + gap->start, gap->end - gap->start);
    arrfree(gaps);
}
