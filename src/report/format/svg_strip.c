// A strip of cells, or a grid of them. An array may have billions, so each axis shows the indices
// at which something begins or ends, and as many around those as fit. Each omitted run of indices,
// whose cells all look alike, becomes one cell with dots.
#include "report/format/svg.h"
#include "report/phrase.h"

enum {
    CELL = 28, // its height
    NARROWEST_CELL = 12,
    USUAL_CELL = 30,
    WIDEST_CELL = 36,
    WHOLE_STRIP = 32, // a strip up to this long, such as a warp, is shown whole
    BEYOND = 2,       // cells that are shown past an out-of-bounds cell
    MOST_ROWS = 9,
    MOST_AROUND = 16,
    LABEL_HEIGHT = 16,
    TIERS = 4, // rows of index labels, where one row is too crowded
    EDGE = 2,
};

// The indices that one row or column of the drawing stands for.
typedef struct {
    int64_t first, last;
    bool is_key; // something begins or ends here
    int tier;    // of its label, from 1; 0 if it has none
} Slot;

typedef struct {
    int64_t row, column;
} Position;

typedef struct {
    FILE *file;
    const PictureStrip *strip;
    Slot *rows, *columns; // stb_ds arrays
    int left, top, pitch, width;
} Grid;

static Position position_of(const PictureStrip *strip, int64_t index)
{
    if (!strip->columns)
        return (Position){0, index};
    int64_t rest = index % strip->columns;
    return (Position){index / strip->columns - (rest < 0), rest < 0 ? rest + strip->columns : rest};
}

static bool is_before(Position a, Position b)
{
    return a.row < b.row || (a.row == b.row && a.column < b.column);
}

static bool lies_within(const PictureStrip *strip, Position at, int64_t first, int64_t last)
{
    return !is_before(at, position_of(strip, first)) && !is_before(position_of(strip, last), at);
}

// --- Axes

static int compare_indices(const void *first, const void *second)
{
    int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

static void add_singles(Slot **slots, int64_t first, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        arrput(*slots, ((Slot){.first = first + (int64_t)i, .last = first + (int64_t)i}));
}

// Each of the sorted keys, and up to `around` indices on both sides of it.
static Slot *slots_around(const int64_t *keys, int around)
{
    Slot *slots = NULL;
    FOR_EACH (key, keys) {
        if (key > keys && *key == key[-1])
            continue;
        uint64_t between = key > keys ? (uint64_t)*key - (uint64_t)key[-1] - 1 : 0;
        if (between > 2 * (uint64_t)around + 1) {
            add_singles(&slots, key[-1] + 1, around);
            arrput(slots, ((Slot){.first = key[-1] + 1 + around, .last = *key - 1 - around}));
            add_singles(&slots, *key - around, around);
        } else if (between) {
            add_singles(&slots, key[-1] + 1, between);
        }
        arrput(slots, ((Slot){*key, *key, true, 0}));
    }
    return slots;
}

// Adds cells beyond an out-of-bounds cell, to show that its neighbours are outside too.
static void extend_outwards(Slot **slots, int64_t length)
{
    int64_t first = (*slots)->first, last = arrlast(*slots).last;
    if (last >= length && last <= INT64_MAX - BEYOND)
        add_singles(slots, last + 1, BEYOND);
    for (int i = 1; first < 0 && first >= INT64_MIN + BEYOND && i <= BEYOND; i++)
        arrins(*slots, 0, ((Slot){.first = first - i, .last = first - i}));
}

// Takes over `keys`. The result has more than `most` slots only if the keys alone need them.
static Slot *choose_slots(int64_t *keys, int most)
{
    if (keys)
        qsort(keys, arrlenu(keys), sizeof *keys, compare_indices);
    Slot *slots = NULL;
    for (int around = MOST_AROUND; around >= 0 && (!slots || arrlen(slots) > most); around--) {
        arrfree(slots);
        slots = slots_around(keys, around);
    }
    arrfree(keys);
    return slots;
}

static const char *label_of(const Slot *slot)
{
    return phrase("%" PRId64, slot->first);
}

static void choose_axes(Grid *grid, int width)
{
    const PictureStrip *strip = grid->strip;
    int64_t *ends = NULL, *rows = NULL, *columns = NULL;
    arrput(ends, 0);
    arrput(ends, MAX(strip->length - 1, 0));
    FOR_EACH (mark, strip->marks) {
        arrput(ends, mark->first);
        arrput(ends, mark->last);
    }
    FOR_EACH (border, strip->borders)
        if (border->before != strip->length) // which follows the last cell
            arrput(ends, border->before);
    FOR_EACH (end, ends) {
        arrput(rows, position_of(strip, *end).row);
        arrput(columns, position_of(strip, *end).column);
    }
    arrfree(ends);
    if (strip->columns)
        arrput(columns, strip->columns - 1);

    grid->rows = choose_slots(rows, MOST_ROWS);
    grid->left = EDGE;
    FOR_EACH (row, grid->rows)
        if (strip->columns)
            grid->left = MAX(grid->left, svg_text_width(label_of(row), FONT_CODE) + 8);
    int room = width - grid->left - EDGE;
    bool is_short = !strip->columns && strip->length <= WHOLE_STRIP && !strip->borders;
    grid->columns = choose_slots(columns, is_short ? WHOLE_STRIP : room / USUAL_CELL - BEYOND);
    if (!strip->columns)
        extend_outwards(&grid->columns, strip->length);
    grid->pitch = MIN(MAX(room / (int)MAX(arrlen(grid->columns), 1), NARROWEST_CELL), WIDEST_CELL);
    grid->width = MAX(width, grid->left + (int)arrlen(grid->columns) * grid->pitch + EDGE);
    grid->left += (grid->width - grid->left - EDGE - (int)arrlen(grid->columns) * grid->pitch) / 2;
}

static int middle_of(const Grid *grid, const Slot *column)
{
    return grid->left + (int)(column - grid->columns) * grid->pitch + grid->pitch / 2;
}

// The nearest place to `middle` at which text of that width stays within the drawing.
static int kept_inside(const Grid *grid, int middle, int width)
{
    return MAX(MIN(middle, grid->width - width / 2 - EDGE), width / 2 + EDGE);
}

// Key cells always get a label, in a lower tier if need be. The others get one if all labels fit.
static int choose_tiers(Grid *grid)
{
    bool all_fit = true;
    FOR_EACH (column, grid->columns)
        all_fit &= svg_text_width(label_of(column), FONT_CODE) + 3 <= grid->pitch;
    int taken[TIERS + 1] = {0}, most = 1;
    FOR_EACH (column, grid->columns) {
        if (column->first != column->last || (!all_fit && !column->is_key))
            continue;
        int width = svg_text_width(label_of(column), FONT_CODE);
        int left = kept_inside(grid, middle_of(grid, column), width) - width / 2, tier = 1;
        while (!all_fit && tier <= TIERS && taken[tier] > left)
            tier++;
        if (tier > TIERS)
            continue;
        taken[tier] = left + width + 6;
        column->tier = tier;
        most = MAX(most, tier);
    }
    return most;
}

// --- Drawing

static void draw_cell(const Grid *grid, const Slot *row, const Slot *column)
{
    const PictureStrip *strip = grid->strip;
    Position at = {row->first, column->first};
    const PictureMark *top = NULL;
    FOR_EACH (mark, strip->marks)
        top = lies_within(strip, at, mark->first, mark->last) ? mark : top;
    Tone tone = top ? top->tone : TONE_PLAIN;
    bool is_inside = lies_within(strip, at, 0, strip->length - 1);

    int x = middle_of(grid, column), y = grid->top + (int)(row - grid->rows) * CELL;
    svg_box(grid->file, phrase("cell %s%s", picture_tone_name(tone), is_inside ? "" : " outside"),
            x - grid->pitch / 2 + 1, y + 1, grid->pitch - 2, CELL - 2);
    const char *sign = column->first != column->last ? "\u2026"
                       : row->first != row->last     ? "\u22ee"
                       : tone == TONE_FAULT          ? "\u00d7"
                       : tone == TONE_UNWRITTEN      ? "?"
                                                     : NULL;
    if (sign)
        markup(grid->file, "<text class='sign %s' x='%d' y='%d'>%s</text>\n",
               picture_tone_name(tone), x, y + CELL / 2 + 5, sign);
}

static void draw_indices(const Grid *grid)
{
    int bottom = grid->top + (int)arrlen(grid->rows) * CELL;
    FOR_EACH (column, grid->columns) {
        if (!column->tier)
            continue;
        int middle = middle_of(grid, column), y = bottom + column->tier * LABEL_HEIGHT;
        if (column->tier > 1)
            svg_line(grid->file, "tick", middle, bottom, middle, y - LABEL_HEIGHT + 4);
    }
    FOR_EACH (column, grid->columns) {
        int width = svg_text_width(label_of(column), FONT_CODE);
        if (column->tier)
            markup(grid->file, "<text class='code index%s' x='%d' y='%d'>%s</text>\n",
                   column->is_key ? " key" : "", kept_inside(grid, middle_of(grid, column), width),
                   bottom + column->tier * LABEL_HEIGHT - 1, label_of(column));
    }
    FOR_EACH (row, grid->rows)
        if (grid->strip->columns && row->first == row->last)
            markup(grid->file, "<text class='code index row%s' x='%d' y='%d'>%s</text>\n",
                   row->is_key ? " key" : "", grid->left - 5,
                   grid->top + (int)(row - grid->rows) * CELL + CELL / 2 + 4, label_of(row));
}

static void draw_borders(const Grid *grid)
{
    int taken = 0;
    FOR_EACH (border, grid->strip->borders) {
        Paragraph label = {0};
        paragraph_add(&label, border->label, FONT_SMALL, grid->width / 4, 1);
        int x = grid->left, width = label.width;
        FOR_EACH (column, grid->columns)
            x += column->last < border->before ? grid->pitch : 0;
        svg_line(grid->file, "border", x, LABEL_HEIGHT, x, grid->top + CELL + 2);
        int middle = kept_inside(grid, MAX(x, taken + width / 2), width);
        paragraph_draw(grid->file, &label, middle, 0);
        taken = middle + width / 2 + 6;
    }
}

void svg_strip(FILE *file, const PictureStrip *strip, int width)
{
    bool has_borders = strip->borders && !strip->columns;
    Grid grid = {.file = file, .strip = strip, .top = has_borders ? LABEL_HEIGHT + 6 : EDGE};
    choose_axes(&grid, width);
    int tiers = choose_tiers(&grid);
    svg_open(file, width, grid.width,
             grid.top + (int)arrlen(grid.rows) * CELL + tiers * LABEL_HEIGHT + 4, strip->title);
    FOR_EACH (row, grid.rows)
        FOR_EACH (column, grid.columns)
            draw_cell(&grid, row, column);
    draw_indices(&grid);
    if (has_borders)
        draw_borders(&grid);
    markup(file, "</svg>\n");
    arrfree(grid.rows);
    arrfree(grid.columns);
}
