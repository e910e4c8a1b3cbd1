// Pictures of arrays, with the out-of-bounds or uninitialized cells marked. A record has the first
// occurrence of a mistake, so that is what is marked.
#include "report/sketch/sketch.h"

enum { MAX_OTHER_STRAYS = 2 };

// A strip, and the mapping from offsets in the allocation to its cells.
typedef struct {
    PictureStrip *strip;
    Array cells;
} View;

static View add_view(Draft *draft, const char *title, Array cells, int64_t columns)
{
    PictureStrip strip = {title, (int64_t)MIN(cells.length, INT64_MAX), .columns = columns};
    arrput(draft->finding.picture.strips, strip);
    return (View){&arrlast(draft->finding.picture.strips), cells};
}

static View view_of_bytes(Draft *draft)
{
    const MemoryFacts *memory = &draft->record->memory;
    const char *name = draft->array.name;
    if (memory->kind == MEMORY_LOCAL && !memory->is_one_variable)
        name = "the function's local variables";
    else if (memory->kind == MEMORY_PARAMETERS)
        name = "the kernel's arguments";
    else if (draft->array.start)
        name = phrase("the allocation that holds %s", name);
    return add_view(draft, phrase("%s: %s", name, phrase_bytes(memory->size)),
                    (Array){.length = memory->size}, 0);
}

// Whether its elements are contiguous in memory, in the order of their indices.
static bool is_packed(const Array *array)
{
    int64_t stride = (int64_t)array->element_size;
    for (uint32_t axis = MAX(array->rank, 1); array->is_python && axis-- > 0;) {
        if (array->strides[axis] != stride && array->extents[axis] != 1)
            return false;
        stride *= array->extents[axis];
    }
    return true;
}

static View view_of_elements(Draft *draft)
{
    const Array *array = &draft->array;
    const MemoryFacts *memory = &draft->record->memory;
    uint64_t each = array->element_size;
    if (!each || !is_packed(array) || array->is_part_of_frame || memory->kind == MEMORY_PARAMETERS)
        return view_of_bytes(draft);

    int64_t columns = array->rank == 2 ? array->extents[1] : 0;
    if (memory->pitch && memory->pitch % each == 0 && !array->start)
        columns = (int64_t)(memory->pitch / each);
    const char *shape = array_count(array, array->length);
    if (columns)
        shape = phrase("%s of %s%s", phrase_count(array->length / columns, "row"),
                       array_count(array, columns), memory->pitch ? ", with their padding" : "");
    else if (array->rank)
        shape = phrase("%s, counted straight through", shape);
    return add_view(draft, phrase("%s: %s", array->name, shape), *array, columns);
}

static void mark(const View *view, int64_t offset, uint64_t bytes, Tone tone, const char *label)
{
    int64_t end = 0;
    if (__builtin_add_overflow(offset, MAX(bytes, 1) - 1, &end))
        end = INT64_MAX;
    int64_t first = array_index(&view->cells, offset), last = array_index(&view->cells, end);
    arrput(view->strip->marks, ((PictureMark){first, MAX(first, last), tone, label}));
}

static void add_border(const View *view, int64_t before, const char *label)
{
    arrput(view->strip->borders, ((PictureBorder){before, label}));
}

static void add_ends(const View *view)
{
    if (view->strip->columns)
        return;
    if (view->strip->length)
        add_border(view, 0, "start");
    add_border(view, view->strip->length, "end");
}

static const char *access_words(const Draft *draft, const Spot *spot)
{
    return phrase("%s by %s", draft_done(spot), draft_who(draft, spot));
}

static void say_if_more_than(Draft *draft, uint64_t marked)
{
    if (draft->incident->count > marked)
        sketch_caption(draft, "Not every occurrence is marked.");
}

// --- Bounds

// Other lines of one mistake may reach other cells, such as those beyond the array's other end.
static void mark_other_strays(Draft *draft, const View *view)
{
    const MemoryFacts *own = &draft->record->memory;
    FOR_EACH (other, draft->incident->merged) {
        const MemoryFacts *memory = &other->record->memory;
        bool is_new = other->record->cause == draft->record->cause && memory->id == own->id &&
                      memory->address == own->address && memory->size == own->size;
        int64_t cell = array_index(&view->cells, memory->offset);
        FOR_EACH (earlier, view->strip->marks)
            is_new &= cell < earlier->first || cell > earlier->last;
        if (is_new && arrlen(view->strip->marks) <= MAX_OTHER_STRAYS)
            mark(view, memory->offset, other->subject->place->size, TONE_FAULT,
                 phrase("also %s %s", draft_done(other->subject),
                        draft_where(draft, other->subject)));
    }
}

void sketch_stray_access(Draft *draft)
{
    View view = view_of_elements(draft);
    mark(&view, draft->record->memory.offset, draft->subject->place->size, TONE_FAULT,
         access_words(draft, draft->subject));
    mark_other_strays(draft, &view);
    add_ends(&view);
    sketch_caption(draft, "The access goes beyond the memory that is there.");
    say_if_more_than(draft, arrlenu(view.strip->marks));
}

void sketch_stray_copy(Draft *draft)
{
    const MemoryFacts *memory = &draft->record->memory;
    int64_t start = memory->offset, size = (int64_t)memory->size;
    uint64_t bytes = draft->facts->range.bytes;
    uint64_t before = start < 0 ? MIN(-(uint64_t)start, bytes) : 0;
    uint64_t within = MIN(bytes - before, (uint64_t)MAX(size - MAX(start, 0), 0));
    View view = view_of_bytes(draft);
    if (within)
        mark(&view, MAX(start, 0), within, TONE_GOOD, "the part of the range that fits");
    if (before)
        mark(&view, start, before, TONE_FAULT, phrase("%s too early", phrase_bytes(before)));
    if (bytes > before + within)
        mark(&view, MAX(start, size), bytes - before - within, TONE_FAULT,
             phrase("%s past the end", phrase_bytes(bytes - before - within)));
    add_ends(&view);
    sketch_caption(draft, "The range that the call was given, from its first byte to its last.");
}

// Only the axis on which the coordinates are out of bounds is shown.
void sketch_stray_texel(Draft *draft)
{
    typeof(draft->facts->object) object = draft->facts->object;
    const char *units[] = {"byte", "row", object.is_layered ? "layer" : "slice"};
    int axis = 0;
    for (int outer = 2; outer > 0; outer--)
        axis = object.at[outer] < 0 || object.at[outer] >= object.size[outer] ? outer : axis;
    uint64_t length = (uint64_t)object.size[axis] * (axis ? 1 : object.texel_bytes);
    View view = add_view(draft,
                         phrase("%s: %s", axis ? "the surface" : "a row of the surface",
                                phrase_count(length, units[axis])),
                         (Array){.length = length}, 0);
    mark(&view, object.at[axis], axis ? 1 : draft->subject->place->size, TONE_FAULT,
         access_words(draft, draft->subject));
    add_ends(&view);
    sketch_caption(draft, "The access goes beyond the memory that is there.");
    say_if_more_than(draft, 1);
}

// Likewise.
void sketch_subscript(Draft *draft)
{
    const SubscriptFacts *facts = &draft->facts->subscript;
    SubscriptAxis axis = facts->axes[facts->axis];
    const char *name = draft->array.name;
    bool wraps = draft->record->cause == CAUSE_INDEX_WRAPS;
    View view = add_view(draft,
                         phrase("%s: %s",
                                facts->rank > 1 ? phrase("axis %u of %s", facts->axis, name) : name,
                                phrase_count((uint64_t)axis.extent, "element")),
                         (Array){.length = (uint64_t)axis.extent}, 0);
    mark(&view, axis.index + (wraps ? axis.extent : 0), 1, TONE_FAULT,
         access_words(draft, draft->subject));
    add_ends(&view);
    sketch_caption(draft, wraps ? "The negative index counts from the end."
                                : "The index lies outside its axis.");
    say_if_more_than(draft, 1);
}

void sketch_misaligned(Draft *draft)
{
    uint32_t size = MAX(draft->subject->place->size, 1);
    int64_t offset = draft->record->memory.offset;
    int64_t excess = (int64_t)((uint64_t)offset % size ?: draft->facts->access.address % size);
    View view = view_of_bytes(draft);
    if (excess) {
        add_border(&view, offset - excess, "aligned");
        add_border(&view, offset - excess + size, "aligned");
    }
    mark(&view, offset, size, TONE_FAULT,
         phrase("%s %s", phrase_bytes(size), access_words(draft, draft->subject)));
    sketch_caption(draft, "An access of %s must begin at an aligned address: a multiple of %u.",
                   phrase_bytes(size), size);
    say_if_more_than(draft, 1);
}

// --- Unwritten memory

void sketch_unwritten_element(Draft *draft)
{
    View view = view_of_elements(draft);
    mark(&view, draft->record->memory.offset, 1, TONE_UNWRITTEN,
         phrase("never written, but %s", access_words(draft, draft->subject)));
    sketch_caption(draft,
                   "Other cells may be unwritten too: only the first that mattered is marked.");
}

void sketch_short_grid(Draft *draft)
{
    View view = view_of_elements(draft);
    mark(&view, draft->record->memory.offset, 1, TONE_FAULT,
         phrase("the first that no thread %s", draft_does(draft->subject)));
    sketch_caption(draft, "The grid ends before the bounds check does.");
}

static bool gaps_are_whole_elements(const Draft *draft)
{
    uint64_t each = MAX(draft->array.element_size, 1), start = (uint64_t)draft->array.start;
    bool are_whole = true;
    for (uint64_t i = 0; i < MIN(draft->facts->gaps.gap_count, FINDING_MAX_GAPS); i++) {
        ByteRange gap = draft->facts->gaps.gaps[i];
        are_whole &=
            gap.start >= start && !((gap.start - start) % each || (gap.end - start) % each);
    }
    return are_whole;
}

void sketch_unwritten_copy(Draft *draft)
{
    typeof(draft->facts->gaps) facts = draft->facts->gaps;
    int64_t offset = draft->record->memory.offset;
    View view = gaps_are_whole_elements(draft) ? view_of_elements(draft) : view_of_bytes(draft);
    uint64_t known = MIN(facts.gap_count, FINDING_MAX_GAPS);
    uint64_t known_end = known ? facts.gaps[known - 1].end : 0, end = offset + facts.bytes;

    // Of a 2D or 3D copy, the record has only the number of bytes.
    const char *call = draft->subject->operation ?: "";
    bool is_one_range = !draft->record->memory.pitch && !strstr(call, "2D") && !strstr(call, "3D");
    if (is_one_range && draft->record->cause == CAUSE_PARTLY_WRITTEN)
        mark(&view, offset, facts.bytes, TONE_GOOD, "fetched by the host");
    if (is_one_range && facts.gap_count > known && known_end < end)
        mark(&view, (int64_t)known_end, end - known_end, TONE_INFERRED,
             phrase("fetched, with %s somewhere",
                    phrase_count(facts.gap_count - known, "more gap")));
    for (const ByteRange *gap = facts.gaps; gap < facts.gaps + known; gap++)
        mark(&view, (int64_t)gap->start, gap->end - gap->start, TONE_UNWRITTEN,
             "fetched, but never written");
    sketch_caption(draft, "In the cells with a question mark, the host gets whatever was there "
                          "before.");
    if (facts.gap_count > known)
        sketch_caption(draft, "Only the first %" PRIu64 " of %" PRIu64 " gaps are marked.", known,
                       facts.gap_count);
}
