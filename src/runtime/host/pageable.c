// Asks the heap's records, the symbol tables and the stack's debug information in turn.
#include "runtime/host/pageable.h"

#include "finding/channel.h"
#include "runtime/call.h"
#include "runtime/host/heap.h"
#include "runtime/host/variables.h"

static bool find_buffer(uint64_t address, Allocation *buffer)
{
    return heap_find(address, buffer) ||
           (!host_stack_has_script() &&
            (variable_find_local(address, buffer) || variable_find_global(address, buffer)));
}

uint64_t pageable_check_bounds(const Transfer *transfer, Region region, uint64_t bytes)
{
    Allocation buffer;
    if (!find_buffer(region.address, &buffer))
        return bytes;
    uint64_t offset = region.address - buffer.address;
    if (bytes <= buffer.size - offset)
        return bytes;

    uint64_t key = hash_mix(call_key(CAUSE_COPY_OUTSIDE, call_site()), buffer.kind);
    if (channel_is_new(key, 1)) {
        Finding *finding = finding_new(CAUSE_COPY_OUTSIDE);
        finding_add_host(finding, ROLE_CALL, call_site().stack, call_site().name);
        transfer_describe(transfer, region, bytes, finding);
        allocation_describe(&buffer, (int64_t)offset, finding);
        channel_send(key, finding);
    }
    return buffer.size - offset;
}

void pageable_carry_gaps(Allocation *to, uint64_t offset, uint64_t from, uint64_t size,
                         HostCall call)
{
    ByteRange *gaps = heap_find_gaps(from, size);
    Allocation block;
    if (gaps && heap_find(from, &block))
        allocation_note_upload(to, (ByteRange){offset + gaps->start, offset + arrlast(gaps).end},
                               call, block.made_by);
    FOR_EACH (gap, gaps)
        written_erase(&to->written, offset + gap->start, gap->end - gap->start);
    arrfree(gaps);
}
