// Mistakes in calls of cuBLAS, cuRAND, cuFFT and cuSOLVER, in those libraries' own terms.
#include "report/explain/explain.h"

#define BY_ROWS                                                                                   \
    "If your matrices are stored by rows, as in C, cuBLAS sees their transposes. For a product, " \
    "swap A with B and m with n, and give the length of each one's rows as its leading dimension."

// An operand, in elements.
typedef struct {
    const char *name, *leading_name, *library;
    uint64_t rows, columns, leading, needed;
} Operand;

static Operand operand_of(const Draft *draft)
{
    typeof(draft->facts->range) range = draft->facts->range;
    uint64_t each = MAX(range.element_bytes, 1);
    return (Operand){draft_text(draft, range.operand),
                     draft_text(draft, range.leading),
                     draft_text(draft, draft->record->detail) ?: "the library",
                     range.width / each,
                     range.height,
                     range.pitch / each,
                     range.bytes / each};
}

static bool is_scalar(Operand operand)
{
    return operand.needed == 1 && word_is_any(operand.name, "alpha beta result c s");
}

// As a number of bytes, it would spread the columns over just the room that there is.
static bool is_leading_in_bytes(Operand operand, uint64_t each, uint64_t room)
{
    return operand.leading_name && operand.leading > operand.rows * each &&
           operand.leading * operand.columns == room * each;
}

static void advise_on_overrun(Draft *draft, Operand operand, uint64_t room)
{
    typeof(draft->facts->range) range = draft->facts->range;
    bool is_vector = starts_with(operand.leading_name ?: "", "inc");
    if (range.item) {
        draft_why(draft,
                  "item %" PRIu64 " of the batch starts %" PRId64 " elements after the first.",
                  range.item, (int64_t)range.item * range.item_stride);
        draft_fix(draft,
                  "check the number of items and their stride, which counts elements, against the "
                  "size of %s.",
                  draft->array.name);
    } else if (!is_vector && is_leading_in_bytes(operand, range.element_bytes, room)) {
        draft_why(draft,
                  "%s is %" PRIu64 ", which fits as a pitch in bytes. %s counts it in elements.",
                  operand.leading_name, operand.leading, operand.library);
        draft_fix(draft, "if that is the pitch of %s, divide it by %u.", draft->array.name,
                  range.element_bytes);
    } else if (operand.leading_name && operand.leading > operand.rows &&
               operand.rows * operand.columns <= room) {
        if (is_vector)
            draft_why(draft, "%s is %" PRIu64 ", so the call skips elements.", operand.leading_name,
                      operand.leading);
        else
            draft_why(draft,
                      "%s is %" PRIu64 ", but %s has %" PRIu64
                      " rows; %s counts in columns, and steps that far from one to the next.",
                      operand.leading_name, operand.leading, operand.name, operand.rows,
                      operand.library);
        draft_fix(draft, "pass %" PRIu64 " as %s, if %s has no gaps.%s", operand.rows,
                  operand.leading_name, operand.name,
                  !is_vector && operand.leading == operand.columns ? " " BY_ROWS : "");
    } else if (operand.needed == draft->record->memory.size) {
        draft_why(draft, "%s counts elements, and this number is the size of %s in bytes.",
                  operand.library, draft->array.name);
        draft_fix(draft, "pass a number of elements, or else multiply the allocation's size by %u.",
                  range.element_bytes);
    } else {
        const char *shape =
            operand.rows > 1 && operand.columns > 1
                ? phrase("%" PRIu64 " by %" PRIu64 " elements", operand.rows, operand.columns)
                : phrase_count(operand.needed, "element");
        draft_why(draft, "by the sizes in this call%s, %s is %s of %s each.",
                  strcmp(operand.library, "cuFFT") ? "" : "'s plan", operand.name, shape,
                  phrase_bytes(range.element_bytes));
        draft_fix(draft, "check those sizes and the type, or else allocate %s for %s.%s",
                  phrase_bytes(range.bytes), draft->array.name,
                  strcmp(operand.library, "cuFFT")
                      ? ""
                      : " A real transform has n / 2 + 1 complex numbers in a row, also in place.");
    }
}

void explain_operand_outside(Draft *draft)
{
    const MemoryFacts *memory = &draft->record->memory;
    Operand operand = operand_of(draft);
    uint64_t start = MIN((uint64_t)memory->offset, memory->size),
             room = (memory->size - start) / MAX(draft->facts->range.element_bytes, 1);
    draft_message(draft, "%s %s past the end of %s: %s needs %s, and there %s %" PRIu64,
                  draft_call(draft), draft_does(draft->subject), draft->array.name, operand.name,
                  phrase_count(operand.needed, "element"), room == 1 ? "is" : "are", room);
    draft_label(draft, draft->subject, "%s is %s here", operand.name, draft_done(draft->subject));
    draft_note(draft, "the call is skipped");
    advise_on_overrun(draft, operand, room);
}

void explain_operand_elsewhere(Draft *draft)
{
    Operand operand = operand_of(draft);
    bool is_null = draft->record->cause == CAUSE_OPERAND_NULL;
    draft_message(draft, "%s is given %s as %s", draft_call(draft),
                  is_null ? "a null pointer" : "a pointer that is not to device memory",
                  operand.name);
    draft_label(draft, draft->subject, "%s is %s here", operand.name, draft_done(draft->subject));
    if (is_null) {
        draft_why(draft, "nothing has set the pointer, or its allocation failed.");
        draft_fix(draft, "allocate %s before this call, and check that this succeeds.",
                  operand.name);
    } else if (is_scalar(operand)) {
        draft_why(draft, "the handle's pointer mode says that scalars are on the device.");
        draft_fix(draft,
                  "set CUBLAS_POINTER_MODE_HOST before this call, or keep %s in device memory.",
                  operand.name);
    } else {
        bool has_pointers =
            strstr(draft_call(draft), "Batched") && !strstr(draft_call(draft), "Strided");
        draft_why(draft, "%s works on the device, and copies nothing.%s", operand.library,
                  has_pointers ? " Even the array of a batch's pointers must be there." : "");
        draft_fix(draft, "allocate %s with %s, and copy it there or back.", operand.name,
                  draft_term(draft, TERM_MALLOC));
    }
}

void explain_operand_not_on_host(Draft *draft)
{
    Operand operand = operand_of(draft);
    draft_message(draft, "%s is given a device pointer as %s, which it %s on the host",
                  draft_call(draft), operand.name, draft_does(draft->subject));
    draft_label(draft, draft->subject, "%s is %s here", operand.name, draft_done(draft->subject));
    draft_why(draft, "by default, %s expects scalars and results in host memory.", operand.library);
    draft_fix(draft, "pass the address of a host variable, or set CUBLAS_POINTER_MODE_DEVICE, "
                     "which holds for all of a call's scalars.");
}

void explain_operand_unwritten(Draft *draft)
{
    Operand operand = operand_of(draft);
    bool is_result = strcmp(operand.library, "cuFFT") != 0 &&
                     (strcmp(operand.name, "C") == 0 ||
                      (strcmp(operand.name, "y") == 0 && strstr(draft_call(draft), "mv")));
    draft_message(draft, "%s reads %s, as part of %s, before anything is written to it",
                  draft_call(draft), draft->element, operand.name);
    draft_label(draft, draft->subject, "%s is read here", operand.name);
    draft_why(draft, "%s",
              is_result
                  ? "beta is not 0, so the old values are added to the result."
                  : "device memory is not cleared, and the result is made of whatever was there.");
    if (is_result)
        draft_fix(draft, "pass 0 as beta if %s is only the result. Otherwise fill it first.",
                  operand.name);
    else
        draft_fix(draft,
                  "fill all of %s first; if a kernel does that, see that its grid is large enough. "
                  "If only a part is meant, check the call's sizes%s.",
                  operand.name,
                  operand.leading_name ? phrase(" and %s", operand.leading_name) : "");
    if (strstr(draft_call(draft), "R2C") || strstr(draft_call(draft), "D2Z"))
        draft_note(draft, "in place, each row of n real numbers must be padded to 2 * (n / 2 + 1)");
}

void explain_operand_misaligned(Draft *draft)
{
    Operand operand = operand_of(draft);
    draft_message(draft, "%s is given byte %" PRId64 " of %s as %s, whose elements have %s",
                  draft_call(draft), draft->record->memory.offset, draft->array.name, operand.name,
                  phrase_bytes(draft->facts->range.element_bytes));
    draft_label(draft, draft->subject, "%s is %s here", operand.name, draft_done(draft->subject));
    draft_note(draft, "the call is skipped");
    draft_why(draft, "a GPU accesses an element only at a multiple of its size.");
    draft_fix(draft, "round the offset of %s up to a multiple of %u bytes.", operand.name,
              draft->facts->range.element_bytes);
}

void explain_operands_overlap(Draft *draft)
{
    Operand operand = operand_of(draft);
    const char *other = draft_text(draft, draft->facts->range.other);
    int64_t stride = draft->facts->range.item_stride;
    if (other)
        draft_message(draft, "%s is given %s as part of both %s and its result %s",
                      draft_call(draft), draft->element, other, operand.name);
    else
        draft_message(draft, "two items of the batch of %s have %s in their result %s",
                      draft_call(draft), draft->element, operand.name);
    draft_label(draft, draft->subject, "%s is written here", operand.name);
    draft_why(draft,
              "%s computes in no fixed order, so one part may overwrite what another %s. The "
              "result is undefined, though small sizes may seem to work.",
              operand.library, other ? "has yet to read" : "has written");
    if (other)
        draft_fix(draft,
                  "give %s an array of its own, and swap the pointers afterwards if need be.",
                  operand.name);
    else
        draft_fix(draft, "give each item a part of its own: %s takes %s%s.", operand.name,
                  phrase_count(operand.needed, "element"),
                  stride ? phrase(", and its stride is %" PRId64, stride) : "");
}

void explain_scalar_of_other_size(Draft *draft)
{
    Operand operand = operand_of(draft);
    uint64_t given = draft->record->memory.size, wanted = draft->facts->range.element_bytes;
    draft_message(draft, "%s %s %s as %s, but %s has %" PRIu64, draft_call(draft),
                  draft_does(draft->subject), phrase_bytes(wanted), operand.name, draft->array.name,
                  given);
    draft_label(draft, draft->subject, "%s",
                given > wanted ? "alpha comes out as 0"
                               : phrase("%s is %s here", operand.name, draft_done(draft->subject)));
    draft_why(draft, "the call takes it as void *. Its type is the call's compute or scale type, "
                     "and not that of the matrices.");
    draft_fix(draft,
              "declare %s as %s, and the call's other scalars too. Or change the type that the "
              "call is told.",
              draft->array.name,
              wanted == 2 ? "__half" : phrase("that type, of %s", phrase_bytes(wanted)));
}

static const char *advise_on_refusal(const char *reason)
{
    if (strstr(reason, "counts in columns"))
        return "a leading dimension is the distance from one column to the next, so it is at "
               "least the number of rows before any transposition. " BY_ROWS;
    if (strstr(reason, "destroyed"))
        return "create it first, and destroy it only after its last use.";
    if (strstr(reason, "another type of transform"))
        return "make a plan for each type of transform, such as CUFFT_R2C and CUFFT_C2R.";
    if (strstr(reason, "is for the host"))
        return "make the generator with curandCreateGenerator, or give it a host array.";
    if (strstr(reason, "come in pairs"))
        return "round n up to such a multiple, and make the array as long.";
    return "correct its arguments, and check the status that each call returns.";
}

void explain_routine_refused(Draft *draft)
{
    const char *reason = draft_text(draft, draft->record->detail) ?: "";
    draft_message(draft, "%s is refused: %s", draft_call(draft), reason);
    draft_why(draft, "a refused call does nothing, and the program goes on as if it had worked.");
    draft_fix(draft, "%s", advise_on_refusal(reason));
}
