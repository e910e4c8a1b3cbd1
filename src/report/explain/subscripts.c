// A Numba index that is outside its own axis or view, or that wraps. The record has the indices as
// the kernel computed them, so nothing need be inferred from an address.
#include "report/edit/guard.h"
#include "report/explain/indices.h"

// "image[3, 10]". With `wraps`, as the indices count from the start.
static const char *element_named(const Draft *draft, bool wraps)
{
    const SubscriptFacts *facts = &draft->facts->subscript;
    const char *indices = NULL;
    for (uint32_t number = 0; facts->indexed >> number; number++) {
        SubscriptAxis axis = facts->axes[number];
        const char *index =
            facts->indexed >> number & 1
                ? phrase("%" PRId64, axis.index + (wraps && axis.index < 0 ? axis.extent : 0))
                : ":";
        indices = indices ? phrase("%s, %s", indices, index) : index;
    }
    return phrase(draft->array.is_named ? "%1$s[%2$s]" : "element [%2$s] of %1$s",
                  draft->array.name, indices);
}

static SubscriptAxis faulty_axis(const Draft *draft)
{
    return draft->facts->subscript.axes[draft->facts->subscript.axis];
}

// "image has only 10 columns"
static const char *extent_in_words(const Draft *draft)
{
    const SubscriptFacts *facts = &draft->facts->subscript;
    uint64_t extent = (uint64_t)faulty_axis(draft).extent;
    if (facts->rank > 2)
        return phrase("axis %u of %s has only %s", facts->axis, draft->array.name,
                      phrase_count(extent, "element"));
    return phrase("%s has only %s", draft->array.name,
                  phrase_count(extent, facts->rank == 1 ? "element"
                                       : facts->axis    ? "column"
                                                        : "row"));
}

// Whether code could use the array's name, which is not so for img[...].
static bool is_spelled_out(const Draft *draft)
{
    return draft->array.is_named && !strchr(draft->array.name, '[');
}

static const char *extent_in_code(const Draft *draft)
{
    const SubscriptFacts *facts = &draft->facts->subscript;
    if (!is_spelled_out(draft))
        return phrase("%" PRId64, faulty_axis(draft).extent);
    return facts->rank == 1 ? phrase("%s.size", draft->array.name)
                            : phrase("%s.shape[%u]", draft->array.name, facts->axis);
}

// The faulty index as the line spells it; NULL if the line has several that it could be. Of a[i]
// and a[i + 1], the second is the first to be too large.
static const char *index_in_code(const Draft *draft)
{
    if (!is_spelled_out(draft))
        return NULL;
    Declaration *all = NULL, *shifted = NULL;
    Mention *mentions =
        statement_mentions(source_line_tokens(draft->subject->at), draft->array.name);
    FOR_EACH (mention, mentions) {
        Span index = subscript_of(mention->subscripts, draft->facts->subscript.axis);
        if (span_is_empty(index) || !mention_could_be_access(mention, draft->subject))
            continue;
        arrput(all, ((Declaration){.name = span_text(index)}));
        if (span_find(index, faulty_axis(draft).index < 0 ? "-" : "+"))
            arrput(shifted, arrlast(all));
    }
    arrfree(mentions);
    const char *only = declaration_only(all).name, *furthest = declaration_only(shifted).name;
    return only ?: furthest;
}

static void label_access(Draft *draft)
{
    const Spot *access = draft->subject;
    draft->element = element_named(draft, false);
    draft_label(draft, access, "%s %s %s%s", draft_who(draft, access), draft_does(access),
                draft->element, draft_inside(draft, access));
}

// The diagnoses that go by offsets need a view without gaps.
static bool is_dense(const Draft *draft)
{
    const SubscriptFacts *facts = &draft->facts->subscript;
    int64_t span = (int64_t)draft->array.element_size;
    for (const SubscriptAxis *axis = facts->axes; axis < facts->axes + facts->rank; axis++)
        span += MAX(axis->extent - 1, 0) * axis->stride;
    return facts->rank <= DECLARATION_MAX_RANK &&
           (!draft->array.length ||
            span == (int64_t)(draft->array.length * draft->array.element_size));
}

static const char *where_it_lands(const Draft *draft)
{
    const MemoryFacts *memory = &draft->record->memory;
    const Array *array = &draft->array;
    int64_t index = array_index(array, memory->offset);
    if (is_dense(draft) && index >= 0 && index < (int64_t)array->length && array->is_named)
        return phrase("on %s", array_element(array, memory->offset));
    if (memory->offset >= 0 && (uint64_t)memory->offset < memory->size)
        return phrase("in another part of the array that %s is a view of", array->name);
    return "on other data";
}

static void explain_any_index(Draft *draft)
{
    const char *index = index_in_code(draft), *extent = extent_in_code(draft);
    bool is_negative = faulty_axis(draft).index < 0;
    draft_why(draft, "Numba checks no index on a GPU, so the access lands %s.",
              where_it_lands(draft));
    if (is_negative)
        draft_fix(draft, "test that %s is at least 0, and decide what the edge should use instead.",
                  index ?: "the index");
    else if (index && !index[strspn(index, "0123456789")])
        draft_fix(draft,
                  "indices start at 0, so the last is %" PRId64
                  ". Use one up to that, or make %s larger.",
                  faulty_axis(draft).extent - 1, draft->array.name);
    else
        draft_fix(draft,
                  "keep the index below %" PRId64
                  "%s%s%s, and decide what the edge should use instead. Or make %s larger.",
                  faulty_axis(draft).extent, index ? ", as with `if " : "",
                  index ? phrase("%s < %s", index, extent) : "", index ? ":`" : "",
                  draft->array.name);
}

void explain_index_outside(Draft *draft)
{
    label_access(draft);
    draft_message(draft, "%s is %s, but %s", draft->element, draft_done(draft->subject),
                  extent_in_words(draft));
    SubscriptAxis axis = faulty_axis(draft);
    bool is_outermost =
        axis.extent * axis.stride == (int64_t)(draft->array.length * draft->array.element_size);
    bool is_fixed =
        draft->record->memory.kind && is_spelled_out(draft) && !draft->facts->subscript.is_derived;
    if (axis.index < 0 || !is_fixed || !is_dense(draft) || !diagnose_overrun(draft, is_outermost))
        explain_any_index(draft);
}

void explain_index_wraps(Draft *draft)
{
    label_access(draft);
    const char *index = index_in_code(draft);
    draft_message(draft, "%s is %s, which wraps round to %s", draft->element,
                  draft_done(draft->subject), element_named(draft, true));
    draft_why(draft, "Numba counts a negative index from the end. Other threads' indices here are "
                     "not negative, so this thread has probably stepped over the edge.");
    draft_fix(draft,
              "test that %s is at least 0, and decide what the edge should use instead. If the "
              "array is meant to be periodic, say so with %s %% %s.",
              index ?: "the index", index ? phrase("(%s)", index) : "the index",
              extent_in_code(draft));
}
