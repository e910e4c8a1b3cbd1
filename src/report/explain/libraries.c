// A mistake that no line of the user's has a part in, but for the call that launched a library's
// kernel. Advice on how to change that kernel would be of no use.
#include "report/explain/explain.h"
#include "report/infer/ownership.h"

static void advise_caller(Draft *draft)
{
    const Spot *access = draft->subject;
    const char *call = access->library ?: "the library";
    const char *owner = draft->incident->kernel_owner;
    bool is_librarys = owner && memory_kind_is_shared(draft->record->memory.kind) &&
                       ownership_has_operation(draft->incident);
    if (is_librarys)
        draft_fix(draft,
                  "tell the library's authors, or try another version. --own-code=%s shows its "
                  "lines, and the repair.",
                  owner);
    else if (cause_is_provable(draft->record->cause))
        draft_fix(draft,
                  "check what %s is given here. Arrays that overlap, or indices that repeat, make "
                  "its threads meet at one element. If it allows those, the race is the library's.",
                  call);
    else if (draft->record->cause == CAUSE_ACCESS_OUTSIDE)
        draft_fix(draft, "check the sizes, strides and indices that %s is given here.", call);
    else
        return;
    draft_why(draft, "the kernel is a library's, and %s.",
              is_librarys ? "lacks a wait or a fence of its own"
                          : "works on the arrays that this call gives it");
    draft->finding.edits = NULL;
    draft->finding.was_tried = false;
    draft->finding.trial = NULL;
}

// The library has a bounds check of its own for the threads beyond the range.
static void advise_on_range(Draft *draft)
{
    draft_why(draft,
              "%s runs this code for each index of the range that it is given, so the range "
              "is too long for %s, or the index on this line is wrong.",
              draft->incident->launch->entry, draft->array.name);
    draft_fix(draft, "compare this index at both ends of the range %s with the size of %s.",
              draft_where(draft, draft->incident->launch), draft->array.name);
    draft->finding.edits = NULL;
}

void explain_library_call(Draft *draft)
{
    const Spot *subject = draft->subject;
    if (subject->on_host || draft->incident->kind == KIND_NOTICE)
        return;
    if (subject->in_library && draft->partner->in_library) {
        advise_caller(draft);
        if (subject->inside && subject->inside->file && subject->library &&
            !point_is_python(subject->at))
            draft_note(draft, "in the library, that is %s", point_name(*subject->inside));
    }
    const Incident *incident = draft->incident;
    if (!incident->kernel_owner || subject->in_library)
        return;
    if (draft->record->cause == CAUSE_ACCESS_OUTSIDE && draft->record->memory.id &&
        incident->launch && incident->launch->entry)
        advise_on_range(draft);
    if (draft->dialect == DIALECT_KOKKOS) // edits are written in CUDA's own calls
        draft->finding.edits = NULL;
    if (exempt(EXEMPT_LIBRARY_RACE, ownership_is_in_doubt(incident))) {
        draft->finding.severity = SEVERITY_WARNING;
        draft->finding.was_tried = false;
        draft->finding.trial = NULL;
        draft_fix(draft,
                  "check a build with line information. Without it, a race within %s, which you "
                  "can ignore, cannot be told from a race in the code that you give it.",
                  incident->kernel_owner);
    }
}
