// Mistakes with PyTorch's tensors: views, strides and the caching allocator. Also what any finding
// says differently when its arrays are tensors, or its kernel is Triton's.
#include "report/explain/explain.h"
#include "report/notes.h"

static const char *name_of(Tensor tensor)
{
    return tensor.variable ?: tensor.parameter ?: "the tensor";
}

static const char *tuple_of(const int64_t *numbers)
{
    const char *text = "";
    FOR_EACH (number, numbers)
        text = phrase("%s%s%" PRId64, text, *text ? ", " : "", *number);
    return phrase("(%s%s)", text, arrlen(numbers) == 1 ? "," : "");
}

static const char *layout_of(Tensor tensor)
{
    return phrase("%s of shape %s and strides %s", tensor.type, tuple_of(tensor.extents),
                  tuple_of(tensor.strides));
}

// The view that the launch misused. It replaces the note on the whole allocation.
static Tensor describe_view(Draft *draft)
{
    Tensor tensor = notes_tensor(draft->incident, draft->facts->access.address);
    Array *array = &draft->array;
    if (!tensor.parameter && !tensor.variable && array->is_named) // as the kernel's source has it
        tensor.parameter = array->name;
    array->start = (int64_t)(draft->facts->access.address - draft->record->memory.address);
    array->length = 1;
    for (ptrdiff_t axis = 0; axis < arrlen(tensor.extents); axis++)
        array->length += (uint64_t)((tensor.extents[axis] - 1) * tensor.strides[axis]);
    arrfree(draft->finding.notes);
    if (tensor.type)
        draft_note(draft, "%s is %s, in the storage from %s", name_of(tensor), layout_of(tensor),
                   draft->incident->allocation ? point_name(draft->incident->allocation->at)
                                               : "elsewhere");
    return tensor;
}

static void advise_on_strides(Draft *draft, Tensor tensor, bool is_written)
{
    const char *name = tensor.variable ?: "tensor";
    draft_fix(draft, "pass %s.contiguous()%s. Or pass %s.stride() too, and index with the strides.",
              name, is_written ? ", and copy_() it back after the launch" : "", name);
    draft->finding.edits = NULL;
}

void explain_beyond_view(Draft *draft)
{
    Tensor tensor = describe_view(draft);
    const MemoryFacts *memory = &draft->record->memory;
    int64_t distance = (int64_t)(memory->address - draft->facts->access.address) + memory->offset;
    int64_t size = MAX(tensor.element_size, 1), index = distance / size - (distance % size < 0);
    bool writes = draft->subject->role != ROLE_READ;
    draft_message(draft, "%s %s %s[%" PRId64 "], which is outside the view that it was given",
                  draft_kernel(draft), draft_does(draft->subject),
                  tensor.parameter ?: name_of(tensor), index);
    draft_label(draft, draft->subject, "%s here", draft_done(draft->subject));
    draft_label(draft, draft->incident->launch, "%s is given a view of a larger tensor",
                tensor.parameter ?: "the kernel");
    draft_why(draft, "a view shares its storage with the tensor that it is taken from. %s",
              writes ? "Nothing faults, and other elements of that tensor are overwritten."
                     : "The kernel gets other elements of that tensor, which is harmless only if "
                       "it discards them.");
    if (draft->dialect == DIALECT_TRITON)
        triton_advise_on_mask(draft, name_of(tensor));
    else
        draft_fix(draft,
                  "check the sizes that the kernel is given, and its bounds check, against the "
                  "shape of %s.",
                  name_of(tensor));
    draft_fix(draft, "%s If the kernel is meant to %s there, pass it the whole tensor.",
              draft->finding.fix, writes ? "write" : "read");
}

void explain_strides_ignored(Draft *draft)
{
    Tensor tensor = describe_view(draft);
    draft_message(draft, "%s is not contiguous, but %s is not given its strides", name_of(tensor),
                  draft_kernel(draft));
    draft_label(draft, draft->incident->launch, "%s has strides %s", name_of(tensor),
                tuple_of(tensor.strides));
    if (spot_is_access(draft->subject))
        draft_label(draft, draft->subject, "this %s the gaps between its elements",
                    draft_does(draft->subject));
    draft_why(draft,
              "the kernel gets the address of the first element, and not the strides. A slice "
              "or a transpose leaves the elements where they were.");
    advise_on_strides(draft, tensor, draft->subject->role == ROLE_WRITE);
}

void explain_freed_in_use(Draft *draft)
{
    const Spot *use = draft->subject, *freed = incident_spot(draft->incident, ROLE_FREE);
    const char *name = draft->array.host_name ?: draft->array.is_named ? draft->array.name : NULL;
    bool is_cupys = draft->dialect == DIALECT_CUPY || draft->dialect == DIALECT_CUPY_JIT;
    const char *thing = is_cupys ? "array" : "tensor";
    draft_message(draft, "%s is freed while %s, in another stream, may still be %s it",
                  name
                      ?: is_cupys ? "an array"
                                  : "a tensor",
                  draft_who(draft, use), use->role == ROLE_READ ? "reading" : "writing");
    draft_label(draft, use, "%s by %s in %s", draft_done(use), draft_who(draft, use),
                draft_stream(use));
    draft_label(draft, freed, "its last reference goes here");
    draft_label(draft, incident_spot(draft->incident, ROLE_USE),
                "this writes a new %s, which may get the same memory", thing);
    draft_why(draft,
              "%s waits for nothing when it frees memory. It gives it to the next %s of %s, in "
              "which this one was allocated.",
              is_cupys ? "CuPy's pool" : "PyTorch", thing, draft_stream(freed));
    if (is_cupys) {
        draft_fix(draft,
                  "keep %s until the stream that uses it is synchronized, or until the allocating "
                  "stream has waited for an event of that one.",
                  name ?: "the array");
        return;
    }
    draft_fix(draft,
              "call %s.record_stream() with the stream that uses it. Or keep it until the "
              "allocating stream has waited for that one, with wait_stream().",
              name ?: "tensor");
}

// --- Other findings

static bool is_expanded(Tensor tensor)
{
    for (ptrdiff_t axis = 0; axis < arrlen(tensor.extents); axis++)
        if (tensor.extents[axis] > 1 && tensor.strides[axis] == 0)
            return true;
    return false;
}

// "[2, 5]", or NULL if the element is in a gap or outside. The longest stride is taken first.
static const char *indices_of(Tensor tensor, int64_t element)
{
    int64_t *indices = NEW_ARRAY(int64_t, arrlen(tensor.extents));
    for (int64_t above = INT64_MAX, longest = 0; element > 0 && above; above = longest) {
        ptrdiff_t outer = -1;
        longest = 0;
        for (ptrdiff_t axis = 0; axis < arrlen(tensor.extents); axis++)
            if (tensor.extents[axis] > 1 && tensor.strides[axis] < above &&
                tensor.strides[axis] > longest)
                longest = tensor.strides[outer = axis];
        if (outer >= 0) {
            indices[outer] = MIN(element / longest, tensor.extents[outer] - 1);
            element -= indices[outer] * longest;
        }
    }
    const char *text = "";
    for (ptrdiff_t axis = 0; axis < arrlen(tensor.extents); axis++)
        text = phrase("%s%s%" PRId64, text, axis ? ", " : "", indices[axis]);
    free(indices);
    return element ? NULL : phrase("[%s]", text);
}

static bool is_default_stream(const Spot *spot)
{
    return spot->place->stream_kind == STREAM_LEGACY;
}

static void advise_on_streams(Draft *draft)
{
    const Spot *earlier = draft->subject, *later = draft->partner;
    const Spot *kernel = later->on_host || !is_default_stream(later) ? earlier : later;
    if (!kernel->on_host && is_default_stream(kernel) && notes_are_in_side_stream(draft->record)) {
        draft_why(draft,
                  "a launch that names no stream goes to the default stream, whichever stream "
                  "is PyTorch's current one. Nothing orders the two.");
        draft_fix(draft,
                  "launch %s in PyTorch's stream: <<<blocks, threads, 0, "
                  "c10::cuda::getCurrentCUDAStream()>>>, from <c10/cuda/CUDAStream.h>.",
                  draft_who(draft, kernel));
        return;
    }
    draft_fix(draft,
              "put both in one stream. Or, after %s and before %s, make the later stream wait: "
              "%s.wait_stream(%s).",
              draft_who(draft, earlier), draft_who(draft, later),
              is_default_stream(later) ? "torch.cuda.default_stream()" : "later",
              is_default_stream(earlier) ? "torch.cuda.default_stream()" : "earlier");
}

// An operator has read what nothing wrote.
static void advise_on_gap(Draft *draft)
{
    draft_label(draft, draft->incident->launch, "%s is the last kernel that was given it",
                draft_kernel(draft));
    if (!draft->incident->launch)
        draft_fix(draft,
                  "give every element a value before it is read, or allocate with torch.zeros.");
    else if (draft->facts->unwritten.filling == FILLING_NONE)
        draft_fix(draft, "check that %s is meant to write to it, and the order of its arguments.",
                  draft_kernel(draft));
}

void explain_in_tensors(Draft *draft)
{
    bool is_torch = draft->dialect == DIALECT_TORCH || draft->dialect == DIALECT_TRITON;
    if (is_torch && draft->record->cause == CAUSE_UNORDERED_STREAMS &&
        draft->partner->place->stream_kind != STREAM_BRANCH)
        advise_on_streams(draft);
    if (draft->record->cause == CAUSE_UNWRITTEN_MEMORY && draft->subject->on_host)
        advise_on_gap(draft);

    const MemoryFacts *memory = &draft->record->memory;
    Tensor tensor = notes_tensor(draft->incident, memory->address + (uint64_t)draft->array.start);
    Cause cause = draft->record->cause;
    if (!tensor.type || !memory->id || draft->subject->on_host || draft->array.rank ||
        (cause >= CAUSE_WRITE_BEYOND_VIEW && cause <= CAUSE_FREED_IN_USE))
        return;
    const char *indices =
        indices_of(tensor, (memory->offset - draft->array.start) / tensor.element_size);
    if (arrlen(tensor.extents) > 1 && indices && tensor.variable)
        draft_note(draft, "%s is %s%s, and %s has shape %s", draft->element, tensor.variable,
                   indices, tensor.variable, tuple_of(tensor.extents));
    if (cause == CAUSE_ACCESS_OUTSIDE && is_expanded(tensor) && !tensor.has_zero_stride_given) {
        draft_why(draft,
                  "%s is %s. It is expanded, as the gradient of a sum is: along a stride of 0, "
                  "all elements are one in memory.",
                  name_of(tensor), layout_of(tensor));
        advise_on_strides(draft, tensor, false);
    }
}
