// Orders edits, merges equal ones and carries them out in memory. No file is written here.
#include "report/edit/apply.h"

#include "report/phrase.h"

SourceText edit_source(const Edit *edit)
{
    return source_text(source_tokens(edit->file).source);
}

static int compare(const Edit *a, const Edit *b)
{
    int64_t difference = strcmp(a->file, b->file) ?: (int64_t)a->begin - b->begin ?: (int64_t)a->end - b->end ?: a->order - b->order;
    return (difference > 0) - (difference < 0);
}

// A line after one statement is also a line before the next, and their orders differ in sign.
static bool is_same(const Edit *a, const Edit *b)
{
    return strcmp(a->file, b->file) == 0 && a->begin == b->begin && a->end == b->end &&
           abs(a->order) == abs(b->order) && strcmp(a->text, b->text) == 0;
}

Edit *edits_in_order(const Edit *edits)
{
    Edit *sorted = NULL;
    FOR_EACH (edit, edits) {
        bool is_new = true;
        size_t position = 0;
        FOR_EACH (earlier, sorted) {
            is_new &= !is_same(earlier, edit);
            position += compare(earlier, edit) <= 0;
        }
        if (!is_new)
            continue;
        arrput(sorted, *edit);
        memmove(sorted + position + 1, sorted + position,
                (arrlenu(sorted) - 1 - position) * sizeof(Edit));
        sorted[position] = *edit;
    }
    return sorted;
}

bool edits_overlap(const Edit *a, const Edit *b)
{
    FOR_EACH (first, a)
        FOR_EACH (second, b)
            if (strcmp(first->file, second->file) == 0 && first->begin < second->end &&
                second->begin < first->end && !is_same(first, second))
                return true;
    return false;
}

const char *edits_applied(const Edit *edits, size_t count, uint32_t begin, uint32_t end)
{
    const char *bytes = edit_source(edits).bytes, *text = "";
    for (const Edit *edit = edits; edit < edits + count; begin = edit++->end)
        text = phrase("%s%.*s%s", text, (int)(edit->begin - begin), bytes + begin, edit->text);
    return phrase("%s%.*s", text, (int)(end - begin), bytes + begin);
}
