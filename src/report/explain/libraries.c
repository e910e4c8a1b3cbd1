// A mistake that no line of the user's has a part in, but for the call that launched a library's
// kernel. Advice on how to change that kernel would be of no use.
#include "report/explain/explain.h"

static void advise_caller(Draft *draft)
{
    const Spot *access = draft->subject;
    const char *call = access->library ?: "the library";
    if (cause_is_provable(draft->record->cause))
        draft_fix(draft,
                  "check what %s is given here. Arrays that overlap, or indices that repeat, make "
                  "its threads meet at one element. If it allows those, the race is the library's.",
                  call);
    else if (draft->record->cause == CAUSE_ACCESS_OUTSIDE)
        draft_fix(draft, "check the sizes, strides and indices that %s is given here.", call);
    else
        return;
    draft_why(draft, "the kernel is a library's, and works on the arrays that this call gives it.");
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
    if (draft->incident->kernel_owner && !draft->incident->kernel.file && !subject->in_library)
        draft_note(draft, "with no lines, the code of %s in this kernel cannot be told from yours",
                   draft->incident->kernel_owner);
}
