// Out-of-bounds accesses and copies. A bad index has many possible causes, so each diagnosis below
// tests for the signs of one cause, and the first that fits writes the explanation. The signs are
// the observed indices. The source text stands in for them only where there is no profile.
#include "report/edit/guard.h"
#include "report/edit/sizes.h"
#include "report/explain/host.h"
#include "report/explain/indices.h"
#include "report/infer/trial.h"
#include "report/sketch/sketch.h"

// An index this far below zero, or this close to 2^32, was not meant: its arithmetic wrapped.
#define WRAPPED_DISTANCE (INT64_C(1) << 24)
#define UNSIGNED_RANGE (INT64_C(1) << 32)

enum { SHARED_SIZE_SETTING = 2 };

static int64_t stray_index(const Draft *draft)
{
    return array_index(&draft->array, draft->record->memory.offset);
}

static Span subscripts(const Draft *draft)
{
    return array_mention(&draft->array, draft->subject).subscripts;
}

static bool is_shared(const Draft *draft)
{
    return memory_kind_is_shared(draft->record->memory.kind);
}

// Whether the launch itself treats `number` as a count of elements: it has that many threads, or
// `number` is an argument or the product of two arguments (rows and columns).
static bool launch_counts(const Draft *draft, uint64_t number)
{
    const LaunchFacts *launch = &draft->record->launch;
    uint64_t threads = incident_threads(draft->incident);
    if (number <= threads && number + incident_block_threads(draft->incident) > threads)
        return true;
    uint32_t count = MIN(launch->argument_count, FINDING_MAX_ARGUMENTS);
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = i; j < count; j++) {
            uint64_t a = launch->arguments[i].value, b = launch->arguments[j].value;
            if (a == number || (a <= UINT32_MAX && b <= UINT32_MAX && a * b == number))
                return true;
        }
    return false;
}

// Whether the size is multiplied by sizeof, or by the element's size as a literal, as in 4 * n.
static bool has_size_factor(const Draft *draft, Span size)
{
    const Token *factor = span_find(size, phrase("%" PRIu64, draft->array.element_size));
    return declaration_trace(size, "sizeof") ||
           (factor && (token_is(factor - 1, "*") || token_is(factor + 1, "*")));
}

// Whether the accesses reach so little of `bytes` elements that the size was no count of them.
static bool stays_far_below(const Draft *draft, const Indexing *indexing, uint64_t bytes)
{
    uint64_t each = draft->array.element_size;
    return indexing->needed && each && bytes % each == 0 &&
           indexing->needed < bytes / 2 + bytes / each / 2;
}

static bool lacks_sizeof(const Draft *draft, const Indexing *indexing)
{
    uint64_t bytes = draft->record->memory.size, each = draft->array.element_size;
    Span size = array_size_argument(draft->incident);
    const Spot *made = draft->incident->allocation;
    bool is_scripts = draft->array.is_scripts || (made && point_is_python(made->at));
    bool is_array =
        is_scripts && (span_is_empty(size) || declaration_trace(size, "nbytes itemsize"));
    if (!made || is_array || each == 1 || has_size_factor(draft, size))
        return false;
    if (memory_kind_is_pageable(draft->record->memory.kind) && span_is_empty(size))
        return false; // it is declared or allocated by its number of elements
    if (draft->record->cause == CAUSE_COPY_OUTSIDE)
        return each && draft->facts->range.bytes == bytes * each;
    if (stays_far_below(draft, indexing, bytes))
        return false;
    return (each && indexing->needed == bytes) || launch_counts(draft, bytes) ||
           host_loop_counts_bytes(draft) || (each && bytes % each) ||
           (each && (uint64_t)declaration_evaluate(size) == bytes && bytes % (each * each));
}

static void say_sizeof_is_missing(Draft *draft)
{
    uint64_t bytes = draft->record->memory.size;
    draft_message(draft, "%s has %s where %" PRIu64 " elements were meant: %s", draft->array.name,
                  phrase_bytes(bytes), bytes, draft_term(draft, TERM_SIZEOF_MISSING));
}

static bool diagnose_missing_sizeof(Draft *draft, const Indexing *indexing)
{
    if (!lacks_sizeof(draft, indexing))
        return false;
    const Array *array = &draft->array;
    const Spot *allocation = draft->incident->allocation;
    uint64_t bytes = draft->record->memory.size;
    say_sizeof_is_missing(draft);
    draft_label(draft, allocation, "this asks for %s", phrase_bytes(bytes));
    const char *call = dialect_call(draft->dialect, allocation->operation);
    draft_why(draft, "%s counts bytes, not elements.%s",
              call ? dialect_fill(draft->dialect, TERM_BYTE_ALLOCATOR, call, NULL) : "malloc",
              array->element_size ? phrase(" At %s each, there is room for only %" PRIu64 ".",
                                           phrase_bytes(array->element_size), array->length)
                                  : "");
    const char *each = size_of_element(draft->incident, array);
    const char *size =
        size_times(array_size_argument(draft->incident), bytes, each ?: array_sizeof(array));
    draft_fix(draft, "allocate %s bytes.", size);
    if (each && !draft->record->memory.pitch)
        edit_allocation_size(&draft->finding.edits, draft->incident, array, size);
    return true;
}

static const char *sizeof_operand(Span size, const Token *word)
{
    return span_text(span_part(size, word + 2, token_closing(word + 1)));
}

// The size with `right` in place of the sizeof at `word`; NULL if that lies behind a name.
static const char *with_sizeof(Span size, const Token *word, const char *right)
{
    if (word < size.begin || word >= size.end)
        return NULL;
    const Token *next = token_closing(word + 1) + 1;
    const char *before = span_text(span_part(size, size.begin, word)),
               *after = span_text(span_part(size, next, size.end));
    return phrase("%s%s%s%s%s", before ?: "", before && word->spaced ? " " : "", right,
                  after && next->spaced ? " " : "", after ?: "");
}

// The host's pointer has the type that was measured, so the size is right, and the count is not.
static bool diagnose_cast_to_wider_type(Draft *draft, const char *measured, uint64_t each)
{
    Declaration host = declaration_find(draft->incident->allocation->at, draft->array.host_name);
    if (!host.type || host.pointers != 1 || strcmp(host.type, measured) != 0 || each < 2)
        return false;
    uint64_t parts = declaration_type_size(draft->array.type) / each;
    draft_why(draft,
              "the host counts elements of type %s, but the kernel takes %" PRIu64
              " of them at a time, as %s.",
              measured, parts, draft->array.type);
    draft_fix(
        draft,
        "divide the kernel's count, and its number of threads, by %" PRIu64
        ". If the host's elements are meant to be of type %s too, declare and allocate them so.",
        parts, draft->array.type);
    return true;
}

static bool diagnose_wrong_sizeof(Draft *draft, const Indexing *indexing)
{
    Span size = array_size_argument(draft->incident);
    const Token *word = declaration_trace(size, "sizeof");
    if (!word || !token_is(word + 1, "(") || !draft->array.type)
        return false;
    const char *measured = sizeof_operand(size, word);
    Declaration variable = declaration_find(draft->incident->allocation->at, measured);
    uint64_t each =
        variable.pointers && !variable.rank ? sizeof(void *) : declaration_type_size(measured);
    bool is_bare_pointer = variable.pointers && draft->record->memory.size == sizeof(void *);
    if (!is_bare_pointer && (!each || each >= declaration_type_size(draft->array.type) ||
                             (indexing->needed != draft->record->memory.size / each &&
                              !launch_counts(draft, draft->record->memory.size / each))))
        return false;
    draft_label(draft, draft->incident->allocation, "this asks for %s",
                phrase_bytes(draft->record->memory.size));
    if (!variable.pointers && diagnose_cast_to_wider_type(draft, measured, each))
        return true;
    draft_why(draft, "its size is computed with sizeof(%s), which is %" PRIu64 "%s.", measured,
              each,
              variable.pointers ? ", the size of a pointer"
                                : phrase(", but its elements are of type %s", draft->array.type));
    const char *right = size_of_element(draft->incident, &draft->array);
    draft_fix(draft, "multiply the number of elements by %s.",
              right ?: array_sizeof(&draft->array));
    if (right && !is_bare_pointer)
        edit_allocation_size(&draft->finding.edits, draft->incident, &draft->array,
                             with_sizeof(size, word, right));
    return true;
}

static bool diagnose_no_dynamic_shared(Draft *draft, UNUSED const Indexing *indexing)
{
    const MemoryFacts *memory = &draft->record->memory;
    if (memory->kind != MEMORY_DYNAMIC_SHARED || memory->size)
        return false;
    draft_message(draft, "%s is %s, but the launch gives it no shared memory", draft->element,
                  draft_done(draft->subject));
    draft_label(draft, draft->incident->launch, "no size is given for dynamic shared memory");
    draft_why(draft, "%s gets its size from the launch, and that is 0 unless it is given.",
              draft_term(draft, TERM_DYNAMIC_SHARED_ARRAY));
    draft_fix(
        draft, "give the size in bytes, %s.",
        dialect_fill(draft->dialect, TERM_LAUNCH_WITH_SHARED, array_sizeof(&draft->array), NULL));
    return true;
}

// Without a profile, the signs are a block other than the first, and the index or its text.
static bool may_count_across_grid(const Draft *draft, const Indexing *indexing)
{
    const Place *place = draft->subject->place;
    return place->block.x + place->block.y + place->block.z != 0 &&
           (indexing->axes[0].follows == FOLLOWS_GRID ||
            declaration_trace(subscripts(draft), GRID_WORDS));
}

static bool diagnose_block_index_in_shared(Draft *draft, const Indexing *indexing)
{
    if (!is_shared(draft))
        return false;
    const Fit *fit = indexing->profile ? &indexing->profile->offset : NULL;
    const IndexAxis *across = NULL;
    FOR_AXES(axis, indexing)
    if (fit && fit->block[axis - indexing->axes])
        across = axis;
    if (fit && fit->is_affine ? !across : !may_count_across_grid(draft, indexing))
        return false;
    if (across && across->follows == FOLLOWS_BLOCK) {
        draft_why(draft,
                  "the index grows with blockIdx.%c, but each block has its own copy of %s, which "
                  "starts at 0.",
                  across->name, draft->array.name);
        draft_fix(draft,
                  "take the term in blockIdx.%c out of the index. What blocks are to share must "
                  "be in global memory.",
                  across->name);
        return true;
    }
    draft_why(draft,
              "the index counts threads across the whole grid, but each block has its own "
              "copy of %s, which starts at 0.",
              draft->array.name);
    draft_fix(draft, "index shared memory by the thread's place in its block: %s.",
              indexing->axis_count > 1 || (across && across->name != 'x')
                  ? "threadIdx, with no blockIdx"
                  : draft_term(draft, TERM_INDEX_IN_BLOCK));
    return true;
}

static bool diagnose_dynamic_shared_in_elements(Draft *draft, const Indexing *indexing)
{
    uint64_t bytes = draft->record->memory.size;
    const Spot *launch = draft->incident->launch;
    if (draft->record->memory.kind != MEMORY_DYNAMIC_SHARED || draft->array.element_size == 1)
        return false;
    Span size = launch ? statement_launch_setting(launch->at, SHARED_SIZE_SETTING) : (Span){0};
    bool is_a_count = bytes % incident_block_threads(draft->incident) == 0
                          ? bytes == incident_block_threads(draft->incident) || !span_is_empty(size)
                          : launch_counts(draft, bytes) || declaration_evaluate(size);
    // With no profile, nothing tells whether the 4 of n * 4 is the size of another type.
    is_a_count &= indexing->needed || !(span_find(size, "*") && span_find(size, "4 8"));
    if (!(is_a_count || indexing->needed == bytes) || has_size_factor(draft, size) ||
        stays_far_below(draft, indexing, bytes))
        return false;
    say_sizeof_is_missing(draft);
    draft_label(draft, launch, "this gives %s of dynamic shared memory", phrase_bytes(bytes));
    draft_why(draft, "%s counts bytes, not elements.", draft_term(draft, TERM_SHARED_SIZE_SETTING));
    const char *product = size_times(size, bytes, array_sizeof(&draft->array));
    draft_fix(draft, "pass %s.", product);
    if (declaration_type_size(draft->array.type) && indexing->needed <= bytes)
        edit_replace(&draft->finding.edits, size, product);
    return true;
}

// The launch gives each element the bytes of a smaller type, by a sizeof or as a number.
static bool diagnose_dynamic_shared_of_other_type(Draft *draft, const Indexing *indexing)
{
    const Array *array = &draft->array;
    const Spot *launch = draft->incident->launch;
    uint64_t bytes = draft->record->memory.size, needed = indexing->needed;
    if (draft->record->memory.kind != MEMORY_DYNAMIC_SHARED || !launch || array->start)
        return false;
    Span size = statement_launch_setting(launch->at, SHARED_SIZE_SETTING);
    const Token *word = declaration_trace(size, "sizeof");
    // Several sizeofs lay out several arrays.
    if (word && (!token_is(word + 1, "(") ||
                 span_find(span_part(size, word + 1, token_expression_end(word)), "sizeof")))
        return false;
    const char *measured = word ? sizeof_operand(size, word) : NULL;
    uint64_t each = word ? declaration_type_size(measured) : needed ? bytes / needed : 0;
    if (!each || each >= array->element_size || bytes % each || (each & (each - 1)))
        return false;
    uint64_t count = bytes / each;
    bool is_count = !word    ? needed == count
                    : needed ? needed <= count && needed > count / 2
                             : count == incident_block_threads(draft->incident);
    if (!is_count)
        return false;
    draft_label(draft, launch, "this gives %s of dynamic shared memory", phrase_bytes(bytes));
    draft_why(draft,
              "the launch gives %s for each of %" PRIu64
              " elements%s, but an element of %s has %s.",
              phrase_bytes(each), count, word ? phrase(", by sizeof(%s)", measured) : "",
              array->name, phrase_bytes(array->element_size));
    // The host may not know the kernel's name for the type, such as a template's T.
    bool can_spell = declaration_type_size(array->type) == array->element_size;
    const char *right = can_spell ? array_sizeof(array) : phrase("%" PRIu64, array->element_size);
    if (word)
        draft_fix(draft, "use %s in place of sizeof(%s) on line %u.",
                  can_spell ? right : phrase("the size of the elements' type, %s,", right),
                  measured, word->line);
    else
        draft_fix(draft, "pass %" PRIu64 " * %s.", count, right);
    if (word && can_spell)
        edit_replace(&draft->finding.edits, size, with_sizeof(size, word, right));
    return true;
}

static bool diagnose_wrapped_index(Draft *draft, UNUSED const Indexing *indexing)
{
    int64_t index = stray_index(draft);
    if (index < UNSIGNED_RANGE && index >= UNSIGNED_RANGE - WRAPPED_DISTANCE) {
        draft_why(draft,
                  "the index is %" PRId64 ", computed in an unsigned type, where it wraps round.%s",
                  index - UNSIGNED_RANGE, draft_term(draft, TERM_UNSIGNED_REMARK));
        draft_fix(
            draft,
            "test before you subtract, and decide what the first element should use instead.");
        return true;
    }
    if (index > -WRAPPED_DISTANCE || index < INT32_MIN)
        return false;
    bool would_fit = (uint64_t)(index + UNSIGNED_RANGE) < draft->array.length;
    draft_why(draft,
              "the index overflowed 32 bits: %" PRId64 " does not fit in an int, and comes "
              "out as %" PRId64 ".",
              index + UNSIGNED_RANGE, index);
    draft_fix(draft, "compute it in 64 bits from the first product on.%s",
              would_fit ? ""
                        : phrase(" Even then it lies past the end of %s, so check its factors too.",
                                 draft->array.name));
    if (would_fit)
        edit_widen_index(&draft->finding.edits, &draft->array, draft->subject);
    return true;
}

static bool diagnose_negative_index(Draft *draft, UNUSED const Indexing *indexing)
{
    if (draft->record->memory.offset >= 0)
        return false;
    draft_why(draft, "the index is negative, so the access lands in whatever lies before %s.",
              draft->array.name);
    draft_fix(
        draft, "test that the index is at least 0, and decide what the edge should use instead.%s",
        declaration_trace(subscripts(draft), "%") ? draft_term(draft, TERM_MODULO_REMARK) : "");
    return true;
}

static bool diagnose_pitch(Draft *draft, UNUSED const Indexing *indexing)
{
    const MemoryFacts *memory = &draft->record->memory;
    if (!memory->pitch || draft->array.element_size == 1)
        return false;
    draft_why(draft,
              "the pitch is the distance between rows in bytes: %" PRIu64 ", for rows of %s. "
              "Used as a number of elements, it steps too far.",
              memory->pitch, phrase_bytes(memory->width));
    draft_fix(
        draft,
        "add the row's number times the pitch to (char *)%s, and keep the row below %" PRIu64 ".",
        draft->array.is_named ? draft->array.name : " the array", memory->size / memory->pitch);
    return true;
}

// A <= that bounds a name in the subscript, earlier in the function.
static const Token *inclusive_bound(const Draft *draft)
{
    Span before = statement_function_up_to(draft->subject->at), index = subscripts(draft);
    for (const Token *token = before.end - 1; token >= before.begin; token--) {
        if (!token_is_name(token - 1) || !span_find(index, token[-1].text))
            continue;
        bool skips_above =
            token_is(token, ">") &&
            span_find(span_part(before, token, MIN(token + 6, before.end)), "return");
        if (token_is(token, "<=") || skips_above)
            return token;
    }
    return NULL;
}

static bool diagnose_off_by_one(Draft *draft, const Indexing *indexing)
{
    const Array *array = &draft->array;
    if (!array->element_size || stray_index(draft) != (int64_t)array->length ||
        indexing->needed > array->length + 1 ||
        has_peer_one_longer(draft, indexing, array->element_size))
        return false;
    const Token *bound = inclusive_bound(draft), *plus = span_find(subscripts(draft), "+");
    bool is_shifted = indexing->profile && indexing->axis_count == 1 &&
                      indexing->profile->offset.base - array->start == (int64_t)array->element_size;
    bool adds_one =
        (is_shifted && !bound) || (plus && token_is(plus + 1, "1") && token_is(plus + 2, "]"));
    Edit *edits = NULL;
    if (adds_one ||
        (bound && !edit_exclude_bound(&edits, source_tokens(draft->subject->at.file), bound)))
        bound = NULL;
    bool has_longer_peer =
        indexing->profile && indexing->profile->longest_peer > draft->record->memory.size;
    if (!bound && (!adds_one || has_longer_peer))
        return false;
    draft->finding.edits =
        indexing->profile || draft->record->cause == CAUSE_HOST_ACCESS_OUTSIDE ? edits : NULL;
    draft_why(draft, "it is off by one: indices start at 0, so the last is %" PRId64 ".",
              (int64_t)array->length - 1);
    if (bound)
        draft_fix(draft, "use %s in place of %s on line %u.", exclusive_form(bound), bound->text,
                  bound->line);
    else
        draft_fix(draft, "the last element has no neighbour after it. Test the index that is used, "
                         "with its + 1, against the length.");
    return true;
}

static bool diagnose_grid(Draft *draft, const Indexing *indexing)
{
    // Without a profile, the kernel's bounds checks are known only from its text.
    if (!indexing->profile && diagnose_off_by_one(draft, indexing))
        return true;
    return !is_shared(draft) && diagnose_grid_past_array(draft, indexing);
}

static bool diagnose_block_past_shared(Draft *draft, const Indexing *indexing)
{
    const Array *array = &draft->array;
    uint64_t threads = incident_block_threads(draft->incident);
    bool is_checked = false;
    FOR_AXES(axis, indexing)
    is_checked |= axis->is_checked;
    if (!is_shared(draft) || !indexing->is_regular || is_checked || !array->element_size ||
        threads <= array->length)
        return false;
    sketch_bar(draft, "threads in a block", threads, TONE_FAULT);
    sketch_bar(draft, "elements", array->length, TONE_GOOD);
    draft_why(draft, "a block has %" PRIu64 " threads, which is more than %s has elements.",
              threads, array->name);
    draft_fix(draft,
              "if each thread needs an element, size the array and the block by one constant. "
              "Otherwise let only the first %" PRIu64 " threads use it.",
              array->length);
    return true;
}

static void explain_any_overrun(Draft *draft)
{
    const Array *array = &draft->array;
    const Indexing found = indexing_of(draft->incident, array), *indexing = &found;
    if (indexing->needed)
        draft_why(draft, "the accesses here reach %s, and nothing checks an index on a GPU.",
                  array_element(array, indexing->profile->highest));
    else
        draft_why(draft,
                  "nothing checks an index %s, so the access lands in whatever lies after %s.",
                  draft->subject->on_host ? "in host code" : "on a GPU", array->name);
    Dim3 block = draft->subject->place->block;
    if (is_shared(draft) && !(indexing->profile && indexing->is_affine) &&
        block.x + block.y + block.z)
        draft_fix(
            draft,
            "check first that the index does not count across the grid: each block has its own "
            "copy of %s, which it indexes by threadIdx. If it does not, keep it below %" PRIu64
            " or make the array larger.",
            array->name, array->rank ? (uint64_t)array->extents[0] : array->length);
    else if (draft->record->memory.kind == MEMORY_DYNAMIC_SHARED)
        draft_fix(
            draft, "give the launch %s dynamic shared memory, or keep the index below %" PRIu64 ".",
            indexing->needed ? phrase("at least %s of",
                                      phrase_bytes(indexing->needed * MAX(array->element_size, 1)))
                             : "more",
            array->length);
    else if (array->element_size && !indexing->profile && draft->incident->allocation &&
             !draft->subject->on_host)
        draft_fix(
            draft,
            "if every thread has work to do, make the allocation %s large enough for all of them. "
            "If this one has none, keep the index below %" PRIu64 ".",
            draft_where(draft, draft->incident->allocation),
            array->rank ? (uint64_t)array->extents[0] : array->length);
    else if (array->element_size)
        draft_fix(draft, "keep the index below %" PRIu64 ", or make %s larger.",
                  array->rank ? (uint64_t)array->extents[0] : array->length, array->name);
    else
        draft_fix(draft, "check the index, and the size that %s was given.", array->name);
}

// The offset is within the function's frame, so the index into the array is not known.
static void explain_outside_frame(Draft *draft)
{
    const char *name = draft->array.name;
    draft_message(draft, "%s is %s out of bounds", name, draft_done(draft->subject));
    draft_why(draft, "the access lies outside the %s that hold %s, so its index is too %s.",
              phrase_bytes(draft->record->memory.size),
              draft->record->memory.is_one_variable        ? "it"
              : draft->record->memory.kind == MEMORY_LOCAL ? "the function's local variables"
                                                           : "the kernel's arguments",
              draft->record->memory.offset < 0 ? "small" : "large");
    draft_fix(draft, "keep the index within the declared size, or declare the array larger.");
}

bool diagnose_overrun(Draft *draft, bool is_outermost)
{
    static bool (*const diagnoses[])(Draft *, const Indexing *) = {
        diagnose_no_dynamic_shared,
        diagnose_wrapped_index,
        diagnose_negative_index,
        diagnose_block_index_in_shared,
        diagnose_dynamic_shared_in_elements,
        diagnose_dynamic_shared_of_other_type,
        diagnose_pitch,
        diagnose_missing_sizeof,
        diagnose_wrong_sizeof,
        diagnose_grid,
        diagnose_off_by_one,
        diagnose_block_past_shared,
    };
    Indexing indexing = indexing_of(draft->incident, &draft->array);
    if (!is_outermost)
        return diagnose_block_index_in_shared(draft, &indexing) ||
               (!is_shared(draft) && diagnose_grid_past_array(draft, &indexing));
    for (size_t i = 0; i < COUNT_OF(diagnoses); i++)
        if (diagnoses[i](draft, &indexing))
            return true;
    return false;
}

void explain_access_outside(Draft *draft)
{
    const MemoryFacts *memory = &draft->record->memory;
    if (draft->array.is_part_of_frame || memory->kind == MEMORY_PARAMETERS) {
        draft_access(draft, draft->subject);
        explain_outside_frame(draft);
        return;
    }
    const Array *array = &draft->array;
    const Spot *access = draft->subject;
    if (draft->record->cause != CAUSE_REDZONE_WRITTEN || access->at.file)
        draft_label(draft, access, "%s %s %s%s", draft_who(draft, access), draft_does(access),
                    draft->element, draft_inside(draft, access));
    if (memory->offset < 0)
        draft_message(draft, "%s is %s, before the start of %s", draft->element, draft_done(access),
                      array->name);
    else if (stray_index(draft) < (int64_t)array->length)
        draft_message(draft, "%s are %s at %s, which runs past the end",
                      phrase_bytes(access->place->size), draft_done(access), draft->element);
    else
        draft_message(draft, "%s is %s, but %s has only %s", draft->element, draft_done(access),
                      array->name,
                      array->rank ? phrase_count(array->extents[0], "row")
                                  : array_count(array, array->length));
    if (array->is_python && array->rank)
        draft_note(draft, "the indices are computed from the address, so one that is past the end "
                          "of its row shows as part of a later row");
    if (!diagnose_overrun(draft, true))
        explain_any_overrun(draft);
    if (draft->incident->trials->is_on_gpu && !access->on_host)
        draft_note(draft, "the cause is judged from this one access. --device=cpu goes by the "
                          "indices of all threads");
}

void explain_copy_outside(Draft *draft)
{
    const MemoryFacts *memory = &draft->record->memory;
    const Spot *call = draft->subject;
    const char *name = draft->array.name;
    typeof(draft->facts->range) range = draft->facts->range;
    if (range.is_size_unknown) {
        explain_past_variable_length(draft);
        return;
    }
    draft_message(draft, "%s covers %s%s, but %s has only %" PRIu64, draft_call(draft),
                  phrase_bytes(range.bytes),
                  memory->offset ? phrase(" from byte %" PRId64 " on", memory->offset) : "", name,
                  memory->size);
    if (memory->offset < 0)
        draft_label(draft, call, "this begins %s before %s", phrase_bytes(-memory->offset), name);
    else
        draft_label(draft, call, "this runs %s past the end of %s",
                    phrase_bytes(memory->offset + range.bytes - memory->size), name);
    if (diagnose_host_buffer(draft) || diagnose_missing_sizeof(draft, &(Indexing){0}))
        return;
    if (memory->kind == MEMORY_HOST_HEAP && draft->array.element_size && !memory->offset &&
        diagnose_wrong_sizeof(draft,
                              &(Indexing){.needed = range.bytes / draft->array.element_size}))
        return;
    if (range.pitch && starts_with(draft_call(draft), "cublas")) {
        draft_why(draft, "%s of %s, %" PRIu64 " bytes apart, do not fit.",
                  phrase_count(range.height, "piece"), phrase_bytes(range.width), range.pitch);
        draft_fix(draft,
                  "give each side its own leading dimension, in elements: the number of rows "
                  "for a packed matrix, and 1 as a packed vector's increment.");
    } else if (range.pitch) {
        draft_why(draft, "%s of %s, %" PRIu64 " bytes apart, do not fit.",
                  phrase_count(range.height, "row"), phrase_bytes(range.width), range.pitch);
        draft_fix(draft,
                  "give each side its own pitch: the one from %s for a pitched array, and the "
                  "width in bytes for a packed one.",
                  draft_term(draft, TERM_MALLOC_PITCH));
    } else if (memory->offset) {
        draft_why(draft, "the range does not begin at the start of %s, so less of it is left.",
                  name);
        draft_fix(draft, "shorten the last piece to what remains. An offset added to a typed "
                         "pointer counts elements, while the size counts bytes.");
    } else if (memory_kind_is_pageable(memory->kind)) {
        draft_why(draft, "the call's size is not that of %s, which has room for %s.", name,
                  array_count(&draft->array, draft->array.length));
        if (draft->array.type && !draft->array.element_size)
            draft_fix(draft, "give the call the sizeof of %s, or of the member that it is given.",
                      name);
        else
            draft_fix(draft, "make %s as large as that size, or give the call at most %s.", name,
                      phrase_bytes(memory->size));
    } else {
        draft_why(draft, "its size is not the one that %s was given.", name);
        draft_fix(draft, "compute the size in bytes once, and use it for both.");
    }
}
