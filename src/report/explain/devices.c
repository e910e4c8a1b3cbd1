// Memory, streams, events and kernels of one device that are used on another.
#include "report/explain/explain.h"

static const char *with_devices(const Draft *draft, Term term, uint64_t first, uint64_t second)
{
    return dialect_fill(draft->dialect, term, phrase("%" PRIu64, first),
                        phrase("%" PRIu64, second));
}

const char *draft_on_device(const Draft *draft, uint64_t device)
{
    return with_devices(draft, TERM_ON_DEVICE, device, 0);
}

// --- Memory

static void explain_barred(Draft *draft, const char *name, const char *user, unsigned device)
{
    const MemoryFacts *memory = &draft->record->memory;
    unsigned owner = memory->device;
    draft_message(draft, "%s is on device %u, which %s cannot reach from device %u", name, owner,
                  user, device);
    draft_label(draft, draft->incident->allocation, "allocated on device %u", owner);
    if (memory->kind == MEMORY_VARIABLE || memory->kind == MEMORY_CONSTANT) {
        draft_why(draft, "each device has its own copy of a variable, at an address of its own.");
        draft_fix(draft, "take its address %s.", draft_on_device(draft, device));
    } else if (memory->is_from_graph) {
        draft_why(
            draft,
            "a graph's allocation is private to its device, even where peer access is enabled.");
        draft_fix(
            draft,
            "list device %u in the accessDescs of the allocation's node. If the graph is captured, "
            "give that device access to the pool with cudaMemPoolSetAccess before the capture.",
            device);
    } else if (memory->is_from_pool) {
        draft_why(draft, "a pool's memory is private to the pool's device, even where peer access "
                         "is enabled.");
        draft_fix(draft,
                  "allocate it in a stream of device %u, or give that device access to the pool "
                  "with cudaMemPoolSetAccess.",
                  device);
    } else {
        draft_why(draft,
                  "memory belongs to the device that was current when it was allocated, and device "
                  "%u has no peer access to device %u. A GPU stops with an illegal address.",
                  device, owner);
        draft_fix(draft,
                  "allocate it %s, or copy it there with %s, or run this %s, in a stream of that "
                  "device. To share it, first %s.",
                  draft_on_device(draft, device), draft_term(draft, TERM_COPY_TO_DEVICE),
                  draft_on_device(draft, owner),
                  with_devices(draft, TERM_ENABLE_PEER, device, owner));
    }
}

void explain_other_devices_memory(Draft *draft)
{
    unsigned device = draft->record->launch.device;
    draft_access(draft, draft->subject);
    draft_label(draft, draft->incident->launch, "launched on device %u", device);
    explain_barred(draft, draft->array.name, draft_kernel(draft), device);
}

void explain_other_devices_operand(Draft *draft)
{
    unsigned device = draft->subject->place->device;
    draft_label(draft, draft->subject, "runs on device %u", device);
    explain_barred(draft, draft_text(draft, draft->facts->range.operand) ?: "an operand",
                   draft_call(draft), device);
}

void explain_constant_set_elsewhere(Draft *draft)
{
    unsigned device = draft->record->launch.device, other = draft->facts->object.device;
    const char *name = draft->array.name;
    draft_message(draft, "%s uses %s on device %u, but it was set only on device %u",
                  draft_kernel(draft), name, device, other);
    draft_label(draft, draft->subject, "this sets the copy of device %u", other);
    draft_label(draft, draft->incident->launch, "launched on device %u, where %s is all zeros",
                device, name);
    draft_why(draft, "each device has its own copy of a constant variable.");
    draft_fix(draft, "set it once for each device, also %s.", draft_on_device(draft, device));
}

// --- Refused calls

void explain_other_devices_stream(Draft *draft)
{
    uint64_t given = draft->facts->refused.given, needed = draft->facts->refused.limit;
    draft_message(draft, "%s is launched on device %" PRIu64 ", in a stream of device %" PRIu64,
                  draft_kernel(draft), needed, given);
    draft_why(draft,
              "a stream belongs to the device that was current when it was created, and takes "
              "launches only for that device.");
    draft_fix(draft, "use a stream that is created %s, or launch the kernel %s.",
              draft_on_device(draft, needed), draft_on_device(draft, given));
}

void explain_other_devices_kernel(Draft *draft)
{
    uint64_t given = draft->facts->refused.given, needed = draft->facts->refused.limit;
    draft_message(draft, "%s was loaded on device %" PRIu64 ", and is launched on device %" PRIu64,
                  draft_kernel(draft), given, needed);
    draft_why(draft, "a module belongs to the context that was current when it was loaded.");
    draft_fix(draft,
              "load the module once for each device, and launch the function that was loaded on "
              "device %" PRIu64 ".",
              needed);
}

void explain_other_devices_event(Draft *draft)
{
    uint64_t given = draft->facts->refused.given, needed = draft->facts->refused.limit;
    draft_message(draft,
                  "an event of device %" PRIu64 " is recorded in a stream of device %" PRIu64,
                  given, needed);
    draft_why(draft, "an event belongs to the device that was current when it was created. It is "
                     "not recorded, so a wait for it orders nothing.");
    draft_fix(draft, "create the event %s. Streams of any device may then wait for it.",
              draft_on_device(draft, needed));
}

void explain_other_devices_handle(Draft *draft)
{
    uint64_t given = draft->facts->refused.given, needed = draft->facts->refused.limit;
    bool is_stream = draft->facts->refused.expected;
    draft_message(draft, "%s is given a handle of device %" PRIu64 ", %s %" PRIu64 "%s",
                  draft_call(draft), given, is_stream ? "with a stream of device" : "while device",
                  needed, is_stream ? "" : " is current");
    draft_label(draft, draft->subject, "would run on device %" PRIu64, needed);
    draft_label(draft, draft->incident->allocation, "created on device %" PRIu64, given);
    draft_why(draft,
              "%s keeps a handle's buffers on the device that was current when it was created. On "
              "another device, a call may fail or give wrong results.",
              draft_text(draft, draft->record->detail));
    if (is_stream)
        draft_fix(draft, "give the handle a stream that is created %s.",
                  draft_on_device(draft, given));
    else
        draft_fix(draft,
                  "use one handle for each device, and create this one %s. If the call is meant "
                  "for device %" PRIu64 ", make it %s.",
                  draft_on_device(draft, needed), given, draft_on_device(draft, given));
}

void explain_time_across_devices(Draft *draft)
{
    draft_message(draft, "%s is given an event of device %" PRIu64 " and one of device %" PRIu64,
                  draft_call(draft), draft->facts->refused.limit, draft->facts->refused.given);
    draft_why(draft, "each device has its own clock, so the call gives no time.");
    draft_fix(draft,
              "create and record both events on one device. To include the other device's "
              "work, have the stream wait for that device's event with %s before it "
              "records the end.",
              draft_term(draft, TERM_STREAM_WAIT_EVENT));
}
