// Calls that fail: launches, copies and frees that CUDA refuses, a printf whose format and
// arguments disagree, kernels that abort, and what warpcheck itself cannot run.
#include "report/explain/explain.h"

static const char *detail(const Draft *draft)
{
    return draft_text(draft, draft->record->detail) ?: "";
}

static const char *launched(const Draft *draft)
{
    return draft->incident->kernel.function ?: draft->subject->operation ?: "a kernel";
}

void explain_too_many_threads(Draft *draft)
{
    uint64_t given = draft->facts->refused.given, limit = draft->facts->refused.limit;
    const LaunchFacts *launch = &draft->record->launch;
    draft_message(draft,
                  "%s is launched with %" PRIu64 " threads in a block, and the limit is %" PRIu64,
                  launched(draft), given, limit);
    draft_why(draft, "%s is the size of one block%s.%s", draft_term(draft, TERM_BLOCK_SIZE_SETTING),
              launch->block.y > 1 ? phrase(", here %s", phrase_extent(launch->block, "thread"))
                                  : "",
              limit < 1024 ? " This kernel's __launch_bounds__ lowers the usual limit." : "");
    uint64_t usual = MIN(limit, 256);
    if (launch->block.y > 1)
        draft_fix(draft, "use smaller blocks, such as 16x16, and more of them.");
    else if (launch->grid.x % 32 == 0 && launch->grid.x && launch->grid.x <= limit)
        draft_fix(draft, "the two values may be swapped: blocks come first, as in %s.",
                  dialect_fill(draft->dialect, TERM_LAUNCH, phrase("%u", launch->block.x),
                               phrase("%u", launch->grid.x)));
    else
        draft_fix(draft, "spread the threads over more blocks, as in %s, and index by %s.",
                  dialect_fill(draft->dialect, TERM_LAUNCH_FOR_N, phrase("%" PRIu64, usual - 1),
                               phrase("%" PRIu64, usual)),
                  draft_term(draft, TERM_GLOBAL_INDEX));
}

void explain_dimension_too_large(Draft *draft)
{
    const LaunchFacts *launch = &draft->record->launch;
    draft_message(draft, "%s is launched with %s = %" PRIu64 ", and the limit is %" PRIu64,
                  launched(draft), detail(draft), draft->facts->refused.given,
                  draft->facts->refused.limit);
    draft_why(draft,
              "it asks for %s of %s. A grid can reach 2147483647 in x, but only 65535 in y "
              "and z. A block can reach 64 in z.",
              phrase_extent(launch->grid, "block"), phrase_extent(launch->block, "thread"));
    draft_fix(draft, "put the long dimension in x, or loop over it inside the kernel.");
}

void explain_empty_launch(Draft *draft)
{
    const LaunchFacts *launch = &draft->record->launch;
    draft_message(draft, "%s is launched with %s of %s", launched(draft),
                  phrase_extent(launch->grid, "block"), phrase_extent(launch->block, "thread"));
    draft_why(draft,
              "every dimension must be at least 1. A division such as n %s threads rounds down, to "
              "0 for a small n.",
              draft_term(draft, TERM_DIVIDED_BY));
    draft_fix(draft,
              "round up, as in (n + threads - 1) %s threads, and skip the launch when n is 0.",
              draft_term(draft, TERM_DIVIDED_BY));
}

static void refuse_shared(Draft *draft)
{
    draft_message(draft, "%s asks for %s of shared memory, and its limit is %" PRIu64,
                  launched(draft), phrase_bytes(draft->facts->refused.given),
                  draft->facts->refused.limit);
}

void explain_shared_needs_opt_in(Draft *draft)
{
    refuse_shared(draft);
    draft_why(draft, "a block gets more than 48 KiB only if its kernel has opted in.");
    uint64_t bytes = draft->record->launch.dynamic_shared ?: draft->facts->refused.given;
    unsigned device = draft->record->launch.device;
    draft_fix(draft, "before the launch, %s.%s",
              dialect_fill(draft->dialect, TERM_RAISE_SHARED_LIMIT, launched(draft),
                           phrase("%" PRIu64, bytes)),
              device ? phrase(" That holds for one device, so do it %s too.",
                              draft_on_device(draft, device))
                     : "");
}

void explain_shared_too_large(Draft *draft)
{
    refuse_shared(draft);
    draft_why(draft, "that is more than the device has for one block.");
    draft_fix(draft,
              "give the size for one block, not for the whole grid, or work in smaller tiles.");
}

void explain_static_shared_too_large(Draft *draft)
{
    draft_message(draft, "%s declares %s of shared memory, and the limit is %s", launched(draft),
                  phrase_bytes(draft->facts->refused.given),
                  phrase_bytes(draft->facts->refused.limit));
    draft_why(draft,
              "arrays of a fixed size can take no more than that. A build for a GPU's machine "
              "code stops with `uses too much shared data`.");
    draft_fix(draft,
              "work in smaller tiles. Or declare one array as extern __shared__, give its size "
              "%s, and allow that with cudaFuncSetAttribute and "
              "cudaFuncAttributeMaxDynamicSharedMemorySize.",
              draft_term(draft, TERM_AS_SHARED_SIZE));
}

void explain_constants_too_large(Draft *draft)
{
    draft_message(draft, "the module of %s declares %s of constant memory, and the limit is %s",
                  launched(draft), phrase_bytes(draft->facts->refused.given),
                  phrase_bytes(draft->facts->refused.limit));
    draft_why(draft,
              "a module's __constant__ variables share one bank, so no GPU can load any of its "
              "kernels.");
    draft_fix(draft, "declare the largest tables __device__ in place of __constant__.");
}

void explain_copy_of_heap(Draft *draft)
{
    draft_message(draft, "%s is given memory that a kernel took with malloc or new",
                  draft_call(draft));
    draft_why(draft,
              "the device's heap is for device code only. The host can neither copy, fill nor "
              "free it.");
    draft_fix(
        draft,
        "have a kernel copy the data to memory from %s, or allocate it there in the first place.",
        draft_term(draft, TERM_MALLOC));
}

void explain_copy_to_read_only(Draft *draft)
{
    draft_message(draft, "%s writes to memory that was registered as read-only", draft_call(draft));
    draft_why(draft, "with cudaHostRegisterReadOnly, the device may only read that memory.");
    draft_fix(draft, "register it without that flag, or write to another buffer.");
}

void explain_copy_overlaps(Draft *draft)
{
    draft_message(draft, "%s reads and writes overlapping parts of %s", draft_call(draft),
                  draft->array.name);
    draft_label(draft, draft->subject, "its source and its destination share %s",
                phrase_bytes(draft->facts->range.bytes));
    draft_why(draft, "the parts of a copy are made in no fixed order, so one may read what another "
                     "has overwritten. CUDA has no memmove, and returns no error.");
    draft_fix(draft, "copy to a second array, and from there to the destination.");
}

void explain_cooperative_too_large(Draft *draft)
{
    draft_message(draft, "the cooperative launch of %s has %s, and only %" PRIu64 " fit at once",
                  launched(draft), phrase_count(draft->facts->refused.given, "block"),
                  draft->facts->refused.limit);
    draft_why(draft, "%s needs all blocks on the device at the same time.",
              draft_term(draft, TERM_GRID_BARRIER));
    draft_fix(draft, "launch at most %s, and cover the data with a grid-stride loop.",
              draft_term(draft, TERM_RESIDENT_BLOCKS));
}

void explain_wrong_direction(Draft *draft)
{
    const char *expected = draft_text(draft, draft->facts->refused.expected);
    draft_message(draft, "the direction given to %s does not match its pointers",
                  draft_call(draft));
    draft_why(draft,
              "the destination comes first and the source second. These two pointers make "
              "it a %s, so nothing is copied.",
              expected ?: "different kind of copy");
    draft_fix(draft, "swap the two pointers, or use %s.", expected ?: "cudaMemcpyDefault");
}

void explain_pitch_below_width(Draft *draft)
{
    draft_message(draft, "%s is given a pitch of %s for rows of %" PRIu64, draft_call(draft),
                  phrase_bytes(draft->facts->refused.given), draft->facts->refused.limit);
    draft_why(draft, "the pitch is the distance from one row to the next, so it cannot be less "
                     "than the width. Both count bytes.");
    draft_fix(
        draft,
        "pass the pitch from %s for a pitched array, and width * sizeof(element) for a packed one.",
        draft_term(draft, TERM_MALLOC_PITCH));
}

void explain_not_device_memory(Draft *draft)
{
    if (!draft->facts->refused.given) {
        draft_message(draft, "the %s of %s is a null pointer", detail(draft), draft_call(draft));
        draft_why(draft, "it was never given an allocation, or the allocation failed.");
        draft_fix(draft, "allocate it before this call, and check the result.");
        return;
    }
    draft_message(draft, "the %s of %s is not device memory", detail(draft), draft_call(draft));
    draft_why(draft, "it is a host pointer, or was never set.");
    draft_fix(draft,
              "pass the pointer that %s filled in, not its address. For a __device__ variable, use "
              "%s or cudaGetSymbolAddress.",
              draft_term(draft, TERM_MALLOC), draft_term(draft, TERM_MEMCPY_TO_SYMBOL));
}

void explain_bad_free(Draft *draft)
{
    const char *call = draft_call(draft);
    const char *expected = draft_text(draft, draft->facts->refused.expected);
    const MemoryFacts *memory = &draft->record->memory;
    if (memory->kind != MEMORY_NONE && memory->offset) {
        draft_message(draft, "%s is given a pointer %s into %s", call, phrase_bytes(memory->offset),
                      draft->array.name);
        draft_why(draft, "only the very pointer that the allocation returned can be freed.");
        draft_fix(draft, "keep that pointer unchanged, and step through the array with a copy.");
    } else if (expected) {
        draft_message(draft, "%s cannot free %s", call, draft->array.name);
        draft_why(draft, "each way to allocate has its own way to free.");
        draft_fix(draft, "call %s instead.", expected);
    } else {
        draft_message(draft, "%s is given a pointer that CUDA did not allocate", call);
        draft_why(draft, "it is a host pointer, or was never set.");
        draft_fix(draft, "pass the pointer that CUDA returned. Memory from malloc or new needs "
                         "free or delete.");
    }
}

void explain_call_refused(Draft *draft)
{
    bool is_launch = draft->subject->role == ROLE_LAUNCH;
    draft_message(draft, "%s is refused: %s",
                  is_launch ? phrase("the launch of %s", launched(draft)) : draft_call(draft),
                  detail(draft));
    draft_why(draft, "a refused call does nothing, and the program goes on as if it had worked.");
    draft_fix(draft, "%s, and check the error that each CUDA call returns.",
              strstr(detail(draft), "destroyed")
                  ? "create it first, destroy it only after its last use"
                  : "correct its arguments");
}

static const char *library_prefix(const char *call)
{
    static const char *const prefixes[] = {"cublas", "cufft", "curand", "cusolverDn"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(call, prefixes[i]) && !starts_with(call, "cublasLt"))
            return prefixes[i];
    return NULL;
}

void explain_capture_spoiled(Draft *draft)
{
    bool is_launch = draft->subject->role == ROLE_LAUNCH;
    draft_message(draft, "%s spoils a stream capture: %s",
                  is_launch ? "a launch" : draft_call(draft), detail(draft));
    const char *why = detail(draft), *call = is_launch ? "" : draft_call(draft);
    draft_why(draft,
              "%s After a call that breaks its rules it gives no graph, and all its work is lost.",
              strstr(why, "not joined")
                  ? "a capture must end in the stream that began it."
                  : "a capture records work and runs none, so nothing can wait for that work.");
    if (strstr(why, "not joined"))
        draft_fix(draft, "before this call, record an event in each other stream of the capture, "
                         "and have this stream wait for it.");
    else if (strstr(why, "result to the host"))
        draft_fix(draft, "set CUBLAS_POINTER_MODE_DEVICE, keep the result in device memory, and "
                         "fetch it after the graph's launch.");
    else if (strstr(why, "default stream") && library_prefix(call))
        draft_fix(draft, "give its handle the capturing stream first, with %sSetStream.",
                  library_prefix(call));
    else
        draft_fix(draft,
                  "between the begin and the end of a capture, issue only asynchronous work, "
                  "and name a capturing stream in each call and launch. Allocate before it, and "
                  "wait after the graph's launch.");
}

static const char *passed_type(const Draft *draft)
{
    if (draft->facts->format.is_float)
        return "a floating-point number";
    return draft->facts->format.size == 8 ? "a 64-bit integer or a pointer" : "a 32-bit integer";
}

void explain_printf_mismatch(Draft *draft)
{
    const char *conversion = draft_text(draft, draft->facts->format.conversion) ?: "%";
    uint32_t argument = draft->facts->format.argument, size = draft->facts->format.size;
    draft_why(draft, "printf goes by the format alone, so it prints other bytes than were meant, "
                     "here and for the values after it.");
    if (!size) {
        draft_message(draft, "printf has no value for its %s", conversion);
        draft_label(draft, draft->subject, "value %u is missing", argument);
        draft_fix(draft, "pass one value for each conversion in the format.");
        return;
    }
    draft_message(draft, "printf is given %s for %s", passed_type(draft), conversion);
    draft_label(draft, draft->subject, "value %u does not fit %s", argument, conversion);
    const char *integer =
        size == 8 ? "%lld (%llu if unsigned, %p for a pointer)" : "%d (%u if unsigned)";
    draft_fix(draft, "use %s, or cast the value.",
              draft->facts->format.is_float ? "%f or %g" : integer);
}

void explain_assertion_failed(Draft *draft)
{
    draft_message(draft, "an assertion failed in %s: %s", draft_kernel(draft), detail(draft));
    draft_label(draft, draft->subject, "false for %s", draft_who(draft, draft->subject));
    draft_why(draft, "a failed assert ends the launch, and later CUDA calls %s.",
              draft_term(draft, TERM_FAIL_AFTER_ASSERT));
    draft_fix(draft, "find out why the condition is false for that thread. If it is a spare thread "
                     "past the end of the data, put the bounds check first.");
}

void explain_trap(Draft *draft)
{
    const Spot *trap = draft->subject;
    draft_message(draft, "%s stops at a trap", draft_kernel(draft));
    draft_label(draft, trap, "reached by %s%s", draft_who(draft, trap), draft_inside(draft, trap));
    draft_why(draft, "a trap ends the launch, and later CUDA calls return an error.");
    draft_fix(draft, "check the condition that leads there.");
}

void explain_grid_sync_not_cooperative(Draft *draft)
{
    draft_message(draft, "%s calls %s, but its launch is not cooperative", draft_kernel(draft),
                  draft_term(draft, TERM_GRID_BARRIER));
    draft_label(draft, draft->subject, "reached by %s", draft_who(draft, draft->subject));
    draft_label(draft, draft->incident->launch, "this is an ordinary launch");
    draft_why(draft,
              "only a cooperative launch keeps all blocks on the device at once, so on a GPU "
              "this aborts the kernel.");
    draft_fix(draft, "%s.", draft_term(draft, TERM_MAKE_COOPERATIVE));
}
