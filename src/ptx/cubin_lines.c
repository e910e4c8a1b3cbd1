// Every .loc left a blank line, so the PTX between two blank lines has one source location. Such a
// run of lines gets the location that the tables give to most of its machine code. A run that
// produced no machine code keeps the previous location.
#include "ptx/cubin_lines.h"

#include "ptx/limit.h"

#include <stdio.h>

typedef struct {
    const LineRow *row, *sequence;
    uint64_t weight;
} Vote;

typedef struct {
    const char *text;
    size_t stretch; // the index of the last blank line before it
    Vote *votes;    // of a blank line: stb_ds array, for the run of lines after it
} Line;

// The lines, as an stb_ds array that points into `text`, which must be NUL-terminated.
static Line *split(const char *text, size_t size)
{
    Line *lines = NULL;
    size_t stretch = 0;
    for (const char *at = text; at < text + size; at += strlen(at) + 1) {
        if (at[strspn(at, " \t")] == '\0')
            stretch = arrlenu(lines);
        arrput(lines, ((Line){at, stretch, NULL}));
    }
    return lines;
}

// --- Matching the tables

static void cast(Vote **votes, Vote vote)
{
    FOR_EACH (other, *votes) {
        if (other->row->file == vote.row->file && other->row->line == vote.row->line) {
            other->weight += vote.weight;
            return;
        }
    }
    arrput(*votes, vote);
}

static void match(Line *lines, const LineSequence *ptx, const LineSequence *source)
{
    if (!source->rows || source->end != ptx->end)
        return;
    const LineRow *place = source->rows;
    FOR_EACH (row, ptx->rows) {
        while (place < &arrlast(source->rows) && place[1].address <= row->address)
            place++;
        bool is_hidden = row < &arrlast(ptx->rows) && row[1].address == row->address;
        if (!is_hidden && place->line > 0 && row->line - 1 < arrlenu(lines))
            cast(&lines[lines[row->line - 1].stretch].votes, (Vote){place, source->rows, 1});
    }
}

// --- Writing

// An inlined location is written after its call site, as in nvcc's own PTX.
static void write_loc(FILE *out, const LineRow *row, const LineRow *sequence, int depth)
{
    bool is_inlined = row->caller > 0 && row->caller <= row - sequence && depth < MOST_CALLERS;
    const LineRow *caller = is_inlined ? &sequence[row->caller - 1] : NULL;
    if (caller)
        write_loc(out, caller, sequence, depth + 1);
    fprintf(out, ".loc %u %u 0", row->file, row->line);
    if (caller)
        fprintf(out, ", function_name $L__names+%u, inlined_at %u %u 0", row->function,
                caller->file, caller->line);
    fputc('\n', out);
}

static int depth_change(const char *line)
{
    int change = 0;
    for (; *line && !starts_with(line, "//"); line++)
        change += (*line == '{') - (*line == '}');
    return change;
}

static void write_code(FILE *out, const Line *lines)
{
    int depth = 0;
    FOR_EACH (line, lines) {
        if ((uint64_t)ftell(out) > LARGEST_TEXT)
            return; // enough for the parser to refuse it
        const Vote *winner = line->votes;
        FOR_EACH (vote, line->votes)
            winner = vote->weight > winner->weight ? vote : winner;
        if (winner && depth > 0)
            write_loc(out, winner->row, winner->sequence, 0);
        else
            fprintf(out, "%s\n", line->text);
        depth += depth_change(line->text);
    }
}

static void write_files(FILE *out, char *const *files)
{
    for (ptrdiff_t i = 0; i < arrlen(files); i++) {
        fprintf(out, ".file %td \"", i + 1);
        for (const uint8_t *at = (uint8_t *)files[i]; *at; at++)
            fprintf(out, *at < ' ' || *at > '~' || strchr("\"\\", *at) ? "\\%03o" : "%c", *at);
        fputs("\"\n", out);
    }
}

static void write_names(FILE *out, Section names)
{
    fputs(".section .debug_str\n{\n$L__names:\n", out);
    for (size_t i = 0; i < names.size; i++)
        fprintf(out, ".b8 %u\n", names.bytes[i]);
    fputs(".b8 0\n}\n", out);
}

char *cubin_lines_restore(const CubinSections *sections)
{
    size_t size = sections->text.size;
    char *blanked = memcpy(must_allocate(size + 1), sections->text.bytes, size), *text = NULL;
    Line *lines = split(blanked, size);
    LineTable ptx = line_table_read(sections->ptx_lines);
    LineTable source = line_table_read(sections->source_lines);
    // Both tables list the functions in the same order.
    if (arrlen(ptx.sequences) == arrlen(source.sequences))
        for (ptrdiff_t i = 0; i < arrlen(ptx.sequences); i++)
            match(lines, &ptx.sequences[i], &source.sequences[i]);

    FILE *out = open_memstream(&text, &size);
    if (!out)
        abort();
    write_code(out, lines);
    write_files(out, source.files);
    if (source.files)
        write_names(out, sections->names);
    fclose(out);

    line_table_free(&ptx);
    line_table_free(&source);
    FOR_EACH (line, lines)
        arrfree(line->votes);
    arrfree(lines);
    free(blanked);
    return text;
}
