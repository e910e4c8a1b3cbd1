// Out-of-bounds accesses and copies. A bad index has many possible causes, so each diagnosis below
// tests for the signs of one cause, and the first that fits writes the explanation.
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

static bool lacks_sizeof(const Draft *draft)
{
    uint64_t bytes = draft->record->memory.size, each = draft->array.element_size;
    Span size = array_size_argument(draft->incident);
    const Spot *made = draft->incident->allocation;
    bool is_scripts = draft->array.is_scripts || (made && point_is_python(made->at));
    bool is_array =
        is_scripts && (span_is_empty(size) || declaration_trace(size, "nbytes itemsize"));
    if (!made || is_array || each == 1 || has_size_factor(draft, size))
        return false;
    if (draft->record->cause == CAUSE_COPY_OUTSIDE)
        return each && draft->facts->range.bytes == bytes * each;
    return launch_counts(draft, bytes) || (each && bytes % each) ||
           (each && (uint64_t)declaration_evaluate(size) == bytes && bytes % (each * each));
}

static const char *times(Span count, uint64_t value, const char *factor)
{
    const char *text = span_text(count) ?: phrase("%" PRIu64, value);
    return phrase(span_find(count, "+ - << ?") ? "(%s) * %s" : "%s * %s", text, factor);
}

static void say_sizeof_is_missing(Draft *draft)
{
    uint64_t bytes = draft->record->memory.size;
    draft_message(draft, "%s has %s where %" PRIu64 " elements were meant: %s", draft->array.name,
                  phrase_bytes(bytes), bytes, draft_term(draft, TERM_SIZEOF_MISSING));
}

static bool diagnose_missing_sizeof(Draft *draft)
{
    if (!lacks_sizeof(draft))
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
    draft_fix(draft, "allocate %s bytes.",
              times(array_size_argument(draft->incident), bytes, array_sizeof(array)));
    return true;
}

static bool diagnose_wrong_sizeof(Draft *draft)
{
    Span size = array_size_argument(draft->incident);
    const Token *word = declaration_trace(size, "sizeof");
    if (!word || !token_is(word + 1, "(") || !draft->array.type)
        return false;
    const char *measured = span_text(span_part(size, word + 2, token_closing(word + 1)));
    Declaration variable = declaration_find(draft->incident->allocation->at, measured);
    uint64_t each =
        variable.pointers && !variable.rank ? sizeof(void *) : declaration_type_size(measured);
    bool is_bare_pointer = variable.pointers && draft->record->memory.size == sizeof(void *);
    if (!is_bare_pointer && (!each || each >= declaration_type_size(draft->array.type) ||
                             !launch_counts(draft, draft->record->memory.size / each)))
        return false;
    draft_label(draft, draft->incident->allocation, "this asks for %s",
                phrase_bytes(draft->record->memory.size));
    draft_why(draft, "its size is computed with sizeof(%s), which is %" PRIu64 "%s.", measured,
              each,
              variable.pointers ? ", the size of a pointer"
                                : phrase(", but each element is a %s", draft->array.type));
    draft_fix(draft, "multiply the number of elements by %s.", array_sizeof(&draft->array));
    return true;
}

static bool diagnose_no_dynamic_shared(Draft *draft)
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

static bool diagnose_global_index_in_shared(Draft *draft)
{
    const Place *place = draft->subject->place;
    int64_t global = (int64_t)place->block.x * draft->record->launch.block.x + place->thread.x;
    Span index = subscripts(draft);
    if (!is_shared(draft) || place->block.x + place->block.y + place->block.z == 0 ||
        (span_is_empty(index) ? stray_index(draft) != global
                              : !declaration_trace(index, GRID_WORDS)))
        return false;
    draft_why(draft,
              "the index counts threads across the whole grid, but each block has its own "
              "copy of %s, which starts at 0.",
              draft->array.name);
    draft_fix(draft, "index shared memory by the thread's place in its block: %s.",
              draft_term(draft, TERM_INDEX_IN_BLOCK));
    return true;
}

static bool diagnose_dynamic_shared_in_elements(Draft *draft)
{
    uint64_t bytes = draft->record->memory.size;
    const Spot *launch = draft->incident->launch;
    if (draft->record->memory.kind != MEMORY_DYNAMIC_SHARED || draft->array.element_size == 1)
        return false;
    Span size = launch ? statement_launch_setting(launch->at, SHARED_SIZE_SETTING) : (Span){0};
    bool is_a_count = bytes % incident_block_threads(draft->incident) == 0
                          ? bytes == incident_block_threads(draft->incident) || !span_is_empty(size)
                          : launch_counts(draft, bytes) || declaration_evaluate(size);
    if (!is_a_count || has_size_factor(draft, size))
        return false;
    say_sizeof_is_missing(draft);
    draft_label(draft, launch, "this gives %s of dynamic shared memory", phrase_bytes(bytes));
    draft_why(draft, "%s counts bytes, not elements.", draft_term(draft, TERM_SHARED_SIZE_SETTING));
    draft_fix(draft, "pass %s.", times(size, bytes, array_sizeof(&draft->array)));
    return true;
}

static bool diagnose_wrapped_index(Draft *draft)
{
    int64_t index = stray_index(draft);
    if (index < UNSIGNED_RANGE && index >= UNSIGNED_RANGE - WRAPPED_DISTANCE) {
        draft_why(draft,
                  "the index is %" PRId64 ", computed in an unsigned type, where it wraps round.%s",
                  index - UNSIGNED_RANGE, draft_term(draft, TERM_UNSIGNED_REMARK));
        draft_fix(draft,
                  "test before you subtract, as in %s, and decide what the first element should "
                  "use instead.",
                  draft_term(draft, TERM_IF_POSITIVE));
        return true;
    }
    if (index > -WRAPPED_DISTANCE || index < INT32_MIN)
        return false;
    draft_why(draft,
              "the index overflowed 32 bits: %" PRId64 " does not fit in an int, and comes "
              "out as %" PRId64 ".",
              index + UNSIGNED_RANGE, index);
    draft_fix(draft, "compute it in 64 bits from the first product on, as in %s * width + column.",
              draft_term(draft, TERM_WIDE_ROW));
    return true;
}

static bool diagnose_negative_index(Draft *draft)
{
    if (draft->record->memory.offset >= 0)
        return false;
    draft_why(draft, "the index is negative, so the access lands in whatever lies before %s.",
              draft->array.name);
    draft_fix(draft,
              "test that the index is at least 0, and decide what the edge should use instead.%s",
              draft_term(draft, TERM_MODULO_REMARK));
    return true;
}

static bool diagnose_pitch(Draft *draft)
{
    const MemoryFacts *memory = &draft->record->memory;
    if (!memory->pitch || draft->array.element_size == 1)
        return false;
    draft_why(draft,
              "the pitch is the distance between rows in bytes: %" PRIu64 ", for rows of %s. "
              "Used as a number of elements, it steps too far.",
              memory->pitch, phrase_bytes(memory->width));
    draft_fix(draft,
              "find a row as (%s *)((char *)%s + row * pitch), and keep the row below %" PRIu64 ".",
              draft->array.type ?: "T", draft->array.is_named ? draft->array.name : "base",
              memory->size / memory->pitch);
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

static bool diagnose_off_by_one(Draft *draft)
{
    const Array *array = &draft->array;
    if (!array->element_size || stray_index(draft) != (int64_t)array->length)
        return false;
    const Token *bound = inclusive_bound(draft), *plus = span_find(subscripts(draft), "+");
    bool adds_one = plus && token_is(plus + 1, "1") && token_is(plus + 2, "]");
    if (!bound && !adds_one)
        return false;
    draft_why(draft, "it is off by one: indices start at 0, so the last is %" PRId64 ".",
              (int64_t)array->length - 1);
    if (bound)
        draft_fix(draft, "use %s in place of %s on line %u.", token_is(bound, ">") ? ">=" : "<",
                  bound->text, bound->line);
    else
        draft_fix(draft, "the last element has no neighbour after it. Test the index that is used, "
                         "with its + 1, against the length.");
    return true;
}

// Whether the access is at the thread's own row and column, in either order. Only a script's array
// has known strides, so for any other array the answer is yes.
static bool may_be_own_cell(const Draft *draft)
{
    const Array *array = &draft->array;
    if (!array->is_python || array->rank != 2)
        return true;
    const Place *place = draft->subject->place;
    int64_t x = place->thread.x, y = place->thread.y;
    if (!is_shared(draft)) {
        x += (int64_t)place->block.x * draft->record->launch.block.x;
        y += (int64_t)place->block.y * draft->record->launch.block.y;
    }
    int64_t offset = draft->record->memory.offset - array->start;
    return offset == x * array->strides[0] + y * array->strides[1] ||
           offset == y * array->strides[0] + x * array->strides[1];
}

// The bounds check in Python, with the access's own indices where they can be read.
static const char *python_guard(const Draft *draft)
{
    const Array *array = &draft->array;
    const char *name = array->is_named ? array->name : "array", *guard = NULL;
    Span indices = subscripts(draft);
    const Token *comma = span_is_empty(indices) ? NULL : indices.begin;
    for (uint32_t axis = 0; axis < MAX(array->rank, 1); axis++) {
        const char *index = phrase("%c", 'i' + axis);
        if (comma && token_is_any(comma, "[ ,")) {
            const Token *first = comma + 1;
            comma = token_expression_end(first);
            index = span_text(span_part(indices, first, comma)) ?: index;
        }
        const char *test = array->rank ? phrase("%s < %s.shape[%u]", index, name, axis)
                                       : phrase("%s < %s.size", index, name);
        guard = guard ? phrase("%s and %s", guard, test) : test;
    }
    return guard;
}

static bool diagnose_spare_threads(Draft *draft)
{
    const LaunchFacts *launch = &draft->record->launch;
    const Array *array = &draft->array;
    const Place *place = draft->subject->place;
    if (!place->has_thread || !array->element_size)
        return false;
    bool is_flat = launch->block.y == 1 && launch->grid.y == 1;
    uint64_t threads = is_shared(draft) ? incident_block_threads(draft->incident)
                                        : incident_threads(draft->incident);
    int64_t own =
        (is_shared(draft) ? 0 : (int64_t)place->block.x * launch->block.x) + place->thread.x;
    if (threads <= array->length || (is_flat ? stray_index(draft) != own : !may_be_own_cell(draft)))
        return false;

    sketch_bar(draft, is_shared(draft) ? "threads in a block" : "threads", threads, TONE_FAULT);
    sketch_bar(draft, "elements", array->length, TONE_GOOD);
    if (is_shared(draft)) {
        draft_why(draft, "a block has %" PRIu64 " threads, which is more than %s has elements.",
                  threads, array->name);
        draft_fix(draft,
                  "size the array and the block by one constant, or let only the first %" PRIu64
                  " threads use it.",
                  array->length);
        return true;
    }
    bool is_rounded = !is_flat || threads - array->length < launch->block.x;
    draft_why(draft,
              "the grid %s %" PRIu64 " threads for %s, and no bounds check stops the spare ones.",
              is_rounded ? "is rounded up to whole blocks, so it has" : "has", threads,
              array_count(array, array->length));
    draft_fix(draft,
              "guard the access with %s. If it has such a check, compare its limit with the "
              "size that was allocated.",
              dialect_fill(draft->dialect, is_flat ? TERM_GUARD_1D : TERM_GUARD_2D,
                           python_guard(draft), NULL));
    return true;
}

static bool diagnose_any_overrun(Draft *draft)
{
    const Array *array = &draft->array;
    draft_why(draft,
              "nothing checks an index on a GPU, so the access lands in whatever lies after %s.",
              array->name);
    if (draft->record->memory.kind == MEMORY_DYNAMIC_SHARED)
        draft_fix(draft,
                  "give the launch more dynamic shared memory, or keep the index below %" PRIu64
                  ".",
                  array->length);
    else if (array->element_size)
        draft_fix(draft, "keep the index below %" PRIu64 ", or make %s larger.",
                  array->rank ? (uint64_t)array->extents[0] : array->length, array->name);
    else
        draft_fix(draft, "check the index, and the size that %s was given.", array->name);
    return true;
}

// The offset is within the function's frame, so the index into the array is not known.
static void explain_outside_frame(Draft *draft)
{
    const char *name = draft->array.name;
    draft_message(draft, "%s is %s out of bounds", name, draft_done(draft->subject));
    draft_why(draft, "the access lies outside the %s that hold %s, so its index is too %s.",
              phrase_bytes(draft->record->memory.size),
              draft->record->memory.kind == MEMORY_LOCAL ? "the function's local variables"
                                                         : "the kernel's arguments",
              draft->record->memory.offset < 0 ? "small" : "large");
    draft_fix(draft, "keep the index within the declared size, or declare the array larger.");
}

void explain_access_outside(Draft *draft)
{
    static bool (*const diagnoses[])(Draft *) = {
        diagnose_no_dynamic_shared,
        diagnose_wrapped_index,
        diagnose_negative_index,
        diagnose_global_index_in_shared,
        diagnose_dynamic_shared_in_elements,
        diagnose_pitch,
        diagnose_missing_sizeof,
        diagnose_wrong_sizeof,
        diagnose_off_by_one,
        diagnose_spare_threads,
        diagnose_any_overrun,
    };
    const MemoryFacts *memory = &draft->record->memory;
    if (memory->kind == MEMORY_LOCAL || memory->kind == MEMORY_PARAMETERS) {
        draft_access(draft, draft->subject);
        explain_outside_frame(draft);
        return;
    }
    const Array *array = &draft->array;
    const Spot *access = draft->subject;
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
    for (size_t i = 0; i < COUNT_OF(diagnoses); i++)
        if (diagnoses[i](draft))
            return;
}

void explain_copy_outside(Draft *draft)
{
    const MemoryFacts *memory = &draft->record->memory;
    const Spot *call = draft->subject;
    const char *name = draft->array.name;
    typeof(draft->facts->range) range = draft->facts->range;
    draft_message(draft, "%s covers %s%s, but %s has only %" PRIu64, draft_call(draft),
                  phrase_bytes(range.bytes),
                  memory->offset ? phrase(" from byte %" PRId64 " on", memory->offset) : "", name,
                  memory->size);
    if (memory->offset < 0)
        draft_label(draft, call, "this begins %s before %s", phrase_bytes(-memory->offset), name);
    else
        draft_label(draft, call, "this runs %s past the end of %s",
                    phrase_bytes(memory->offset + range.bytes - memory->size), name);
    if (diagnose_missing_sizeof(draft))
        return;
    if (range.pitch) {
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
    } else {
        draft_why(draft, "its size is not the one that %s was given.", name);
        draft_fix(draft, "compute the size in bytes once, and use it for both.");
    }
}
