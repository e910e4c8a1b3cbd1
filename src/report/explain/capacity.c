// An allocation beyond the capacity of the CPU engine's device. The program is not at fault.
#include "report/explain/explain.h"

void explain_over_capacity(Draft *draft)
{
    draft_message(
        draft, "%s was asked for, with room for %s, so the program got an out-of-memory error",
        phrase_size(draft->facts->refused.given), phrase_size(draft->facts->refused.limit));
    if (draft->subject->at.file)
        draft_label(draft, draft->subject, "refused here");
    draft_note(draft,
               "the device has %s. Unless WARPCHECK_DEVICE_MEMORY sets it, that is a sixth of the "
               "memory that was free here, because the checks need the rest.",
               phrase_size(draft->record->memory.size));
    draft_note(draft, "if the size is meant, check a smaller input, use a machine with more memory "
                      "or with a GPU, or try a larger device with that variable.");
}
