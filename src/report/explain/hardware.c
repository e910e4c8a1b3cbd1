// Code that the CPU engine could run, but that gives wrong values or faults on a GPU.
#include "report/explain/explain.h"

void explain_stale_load(Draft *draft)
{
    draft_message(draft,
                  "%s is read through the read-only cache after the same launch has written it",
                  draft->element);
    draft_access(draft, draft->subject);
    draft_label(draft, draft->incident->partner, "written earlier in the launch");
    draft_why(draft,
              "that cache does not see the writes of its own launch, even across a barrier, so "
              "the load may give the old value. __ldg() uses it, and so may any load through "
              "a const __restrict__ pointer.");
    draft_fix(draft,
              "use an ordinary load, and take __restrict__ off pointers to an array that the "
              "kernel writes.");
}

void explain_shared_less_aligned(Draft *draft)
{
    uint32_t size = draft->subject->place->size;
    draft_message(draft, "%s is %s %s at a time, but is declared with less alignment than that",
                  draft->array.name, draft_done(draft->subject), phrase_bytes(size));
    draft_access(draft, draft->subject);
    draft_why(
        draft,
        "a GPU packs a kernel's shared variables, each at a multiple of its own alignment. "
        "Beside the others, %s can begin at an address that is not a multiple of %u, and a cast "
        "does not align it.",
        draft->array.name, size);
    draft_fix(draft, "declare %s with __align__(%u).", draft->array.name, size);
}

void explain_wrong_space(Draft *draft)
{
    MemoryKind kind = draft->record->memory.kind;
    const char *named = draft_text(draft, draft->record->detail);
    const char *actual = memory_kind_is_shared(kind) ? "shared"
                         : kind == MEMORY_LOCAL      ? "local"
                         : kind == MEMORY_CONSTANT   ? "constant"
                                                     : "global";
    draft_message(draft, "%s memory is %s with an instruction for %s memory", actual,
                  draft_done(draft->subject), named);
    draft_access(draft, draft->subject);
    draft_why(draft,
              "the instruction treats its address as one in %s memory, so a GPU faults or reaches "
              "other data. __ldg(), __ldcg(), __stcg() and their like are for global memory only.",
              named);
    draft_fix(draft, "use an ordinary load or store, which works in any memory.");
}

void explain_bad_string(Draft *draft)
{
    uint32_t length = draft->subject->place->size;
    draft_label(draft, draft->subject, "printed by %s", draft_who(draft, draft->subject));
    if (length) {
        draft_message(draft, "printf is given a string that does not end within its memory");
        draft_why(draft, "%%s reads up to a zero byte, and there is none in the %s that are left.",
                  phrase_bytes(length));
        draft_fix(draft, "copy the terminating zero too: strlen(text) + 1 bytes.");
        return;
    }
    draft_message(draft, "printf is given a string that the device cannot read");
    draft_why(draft, "%%s is read on the device, and this pointer is to host memory or to none. A "
                     "string literal that the host passes to a kernel stays on the host.");
    draft_fix(draft,
              "copy the string to memory from %s, with its terminating zero, or write the literal "
              "in the kernel.",
              draft_term(draft, TERM_MALLOC));
}

void explain_stack_overflow(Draft *draft)
{
    draft_message(draft, "a thread of %s runs out of stack", draft_kernel(draft));
    draft_label(draft, draft->subject, "%s has no room for this call",
                draft_who(draft, draft->subject));
    draft_why(draft,
              "%s are under way, which take at least %s, and each thread's stack has %s. CUDA "
              "cannot tell how deep a recursion goes, so it reserves no stack for it.",
              phrase_count(draft->facts->stack.depth, "call"),
              phrase_bytes(draft->facts->stack.bytes), phrase_bytes(draft->facts->stack.limit));
    draft_fix(draft,
              "check that the recursion ends. Then turn it into a loop, or call "
              "cudaDeviceSetLimit(cudaLimitStackSize, n) before the launch, with some %" PRIu64
              " bytes for each level.",
              ROUND_UP(draft->facts->stack.bytes / draft->facts->stack.depth + 96, 32));
}
