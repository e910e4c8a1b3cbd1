// A timeline, drawn as a sequence diagram: a column for each lane, time running down, and a box for
// each step. The memory is a band, solid while it exists, which accesses point to or from.
#include "report/format/svg.h"
#include "report/phrase.h"

enum {
    AXIS_WIDTH = 26, // for the arrow of time
    EDGE = 8,
    NARROWEST_LANE = 112,
    WIDEST_LANE = 320,
    PADDING = 7, // within a box
    ROW_GAP = 20,
    BAND_RADIUS = 7,
    TAIL = 22, // of a lane, below the last row
};

typedef struct {
    int left, width;
} Column;

typedef struct {
    FILE *file;
    const Picture *picture;
    int memory; // its lane, or NO_LANE
    Column lanes[PICTURE_MAX_ITEMS], all;
    Paragraph heads[PICTURE_MAX_ITEMS], steps[PICTURE_MAX_ITEMS], verdict;
    int row_tops[PICTURE_MAX_ITEMS], row_heights[PICTURE_MAX_ITEMS];
    int first_unordered, last_unordered; // rows; the first is the larger if there are none
    int head_height, height;
} Layout;

static int middle_of(Column column)
{
    return column.left + column.width / 2;
}

static Column column_of(const Layout *layout, const PictureStep *step)
{
    return step->lane == NO_LANE ? layout->all : layout->lanes[step->lane];
}

static int level_of(const Layout *layout, const PictureStep *step)
{
    return layout->row_tops[step->row] + layout->row_heights[step->row] / 2;
}

static bool touches_memory(const PictureStep *step)
{
    return step->act >= ACT_READ && step->act <= ACT_FREE;
}

// --- Layout

static void place_lanes(Layout *layout, int width)
{
    const PictureLane *lanes = layout->picture->lanes;
    int count = (int)arrlen(lanes), gap = width / 18, room = width - AXIS_WIDTH - 2 * EDGE;
    int memory_width = MAX(width / 5, NARROWEST_LANE * 3 / 4);
    for (int i = 0; i < count; i++)
        layout->memory = lanes[i].is_memory ? i : layout->memory;
    for (int i = 1; i < count; i++) // the memory's column has room to spare beside its band
        room -= i == layout->memory || i - 1 == layout->memory ? EDGE / 2 : gap;
    bool has_memory = layout->memory != NO_LANE;
    int each = (room - has_memory * memory_width) / MAX(count - has_memory, 1);
    each = MIN(MAX(each, NARROWEST_LANE), WIDEST_LANE);

    int left = layout->all.left = AXIS_WIDTH + EDGE;
    for (int i = 0; i < count; i++) {
        layout->lanes[i] = (Column){left, i == layout->memory ? memory_width : each};
        layout->all.width = left + layout->lanes[i].width - layout->all.left;
        left += layout->lanes[i].width;
        left += i == layout->memory || i + 1 == layout->memory ? EDGE / 2 : gap;
    }
}

static void wrap_heads(Layout *layout)
{
    FOR_EACH (lane, layout->picture->lanes) {
        ptrdiff_t i = lane - layout->picture->lanes;
        int width = layout->lanes[i].width - PADDING;
        Paragraph *head = &layout->heads[i];
        paragraph_add(head, lane->name, lane->is_memory ? FONT_NAME : FONT_STRONG, width, 4);
        paragraph_add(head, lane->detail, FONT_SMALL, width, 3);
        layout->head_height = MAX(layout->head_height, head->height + 2 * PADDING);
    }
}

static void wrap_steps(Layout *layout)
{
    layout->first_unordered = PICTURE_MAX_ITEMS;
    FOR_EACH (step, layout->picture->steps) {
        Paragraph *words = &layout->steps[step - layout->picture->steps];
        int width = column_of(layout, step).width - 2 * PADDING;
        if (step->lane == NO_LANE) {
            paragraph_add(words,
                          step->place ? phrase("%s, %s", step->text, step->place) : step->text,
                          FONT_SMALL, width, 3);
        } else {
            paragraph_add(words, step->text, FONT_STRONG, width, 5);
            paragraph_add(words, step->source, FONT_CODE, width, 3);
            paragraph_add(words, step->place, FONT_SMALL, width, 2);
        }
        int *height = &layout->row_heights[step->row];
        *height = MAX(*height, words->height + 2 * PADDING);
        if (layout->picture->unordered && step->tone == TONE_FAULT) {
            layout->first_unordered = MIN(layout->first_unordered, step->row);
            layout->last_unordered = MAX(layout->last_unordered, step->row);
        }
    }
}

static void place_rows(Layout *layout)
{
    if (layout->first_unordered <= layout->last_unordered)
        paragraph_add(&layout->verdict, layout->picture->unordered, FONT_STRONG,
                      layout->all.width - 4 * PADDING, 3);
    int y = 1 + layout->head_height;
    for (int row = 0; row < PICTURE_MAX_ITEMS; row++) {
        if (!layout->row_heights[row])
            continue;
        layout->row_tops[row] = y + ROW_GAP + (row == layout->first_unordered ? EDGE : 0);
        y = layout->row_tops[row] + layout->row_heights[row];
        if (row == layout->last_unordered && layout->verdict.lines)
            y += layout->verdict.height + 3 * EDGE;
    }
    layout->height = y + TAIL;
}

// --- Drawing

static void draw_axis(const Layout *layout)
{
    enum { X = AXIS_WIDTH - 8, LONGEST = 80 };
    int top = layout->head_height + 4, bottom = MIN(layout->height - 2, top + LONGEST);
    svg_arrow(layout->file, "time", X, top, X, bottom);
    markup(layout->file,
           "<text class='small' transform='translate(%d %d)rotate(-90)'>time</text>\n", X - 6,
           (top + bottom) / 2 - 4);
}

static int zone_bottom(const Layout *layout)
{
    return layout->row_tops[layout->last_unordered] + layout->row_heights[layout->last_unordered] +
           layout->verdict.height + 3 * EDGE;
}

static void draw_zone(const Layout *layout)
{
    int top = layout->row_tops[layout->first_unordered] - EDGE;
    svg_box(layout->file, "zone", layout->all.left - EDGE + 1, top,
            layout->all.width + 2 * EDGE - 2, zone_bottom(layout) - top);
}

static void draw_verdict(Layout *layout)
{
    Paragraph *words = &layout->verdict;
    int middle = middle_of(layout->all), top = zone_bottom(layout) - words->height - EDGE - 2;
    markup(layout->file, "<g class='verdict'>");
    svg_box(layout->file, "box", middle - words->width / 2 - PADDING, top - 3,
            words->width + 2 * PADDING, words->height + 6);
    paragraph_draw(layout->file, words, middle, top);
    markup(layout->file, "</g>\n");
}

static void draw_memory_band(const Layout *layout)
{
    int born = layout->head_height, end = layout->height - 1, freed = end;
    FOR_EACH (step, layout->picture->steps) {
        if (step->act == ACT_ALLOCATE)
            born = level_of(layout, step) - BAND_RADIUS;
        else if (step->act == ACT_FREE)
            freed = MIN(freed, level_of(layout, step) + BAND_RADIUS);
    }
    int left = middle_of(layout->lanes[layout->memory]) - BAND_RADIUS;
    bool is_off_limits = layout->picture->lanes[layout->memory].is_off_limits;
    if (is_off_limits || born > layout->head_height || freed < end)
        svg_box(layout->file, "band absent", left, layout->head_height, 2 * BAND_RADIUS,
                end - layout->head_height);
    if (!is_off_limits)
        svg_box(layout->file, "band", left, born, 2 * BAND_RADIUS, freed - born);
}

static void draw_lane(Layout *layout, int lane)
{
    Column column = layout->lanes[lane];
    int middle = middle_of(column), end = layout->height - 1;
    FOR_EACH (step, layout->picture->steps) {
        if (step->lane != lane || step->act != ACT_STOP)
            continue;
        end = layout->row_tops[step->row] + layout->row_heights[step->row] + ROW_GAP * 2 / 3;
        svg_line(layout->file, "dead-end", middle - 2 * EDGE, end, middle + 2 * EDGE, end);
    }
    if (lane == layout->memory)
        draw_memory_band(layout);
    else
        svg_line(layout->file, "life", middle, layout->head_height, middle, end);

    Paragraph *head = &layout->heads[lane];
    const char *style = layout->picture->lanes[lane].is_off_limits ? "box fault"
                        : lane == layout->memory                   ? "box memory"
                                                                   : "box head";
    svg_box(layout->file, style, column.left, 1, column.width, layout->head_height);
    paragraph_draw(layout->file, head, middle, 1 + (layout->head_height - head->height) / 2);
}

// The side of a lane that faces another, at which an arrow begins or ends.
static int side_of(const Layout *layout, int lane, int other)
{
    Column column = layout->lanes[lane];
    if (lane == layout->memory)
        column = (Column){middle_of(column) - BAND_RADIUS, 2 * BAND_RADIUS};
    return other > lane ? column.left + column.width : column.left;
}

static void draw_arrow(const Layout *layout, const PictureStep *step, int from, int to)
{
    int y = level_of(layout, step);
    if (from != to && from != NO_LANE && to != NO_LANE)
        svg_arrow(layout->file, picture_tone_name(step->tone), side_of(layout, from, to), y,
                  side_of(layout, to, from), y);
}

static void draw_step(Layout *layout, const PictureStep *step)
{
    Paragraph *words = &layout->steps[step - layout->picture->steps];
    Column column = column_of(layout, step);
    int top = level_of(layout, step) - words->height / 2;
    const char *shape = step->act == ACT_BARRIER ? "barrier" : step->lane == NO_LANE ? "head" : "";
    markup(layout->file, "<g class='step'><title>%s</title>\n", step->source ?: step->text);
    svg_box(layout->file, phrase("box %s %s", picture_tone_name(step->tone), shape), column.left,
            layout->row_tops[step->row], column.width, layout->row_heights[step->row]);
    paragraph_draw(layout->file, words, middle_of(column), top);
    markup(layout->file, "</g>\n");

    draw_arrow(layout, step, step->lane, step->to);
    if (touches_memory(step) && step->act != ACT_READ)
        draw_arrow(layout, step, step->lane, layout->memory);
    if (step->act == ACT_READ || step->act == ACT_UPDATE)
        draw_arrow(layout, step, layout->memory, step->lane);
}

void svg_timeline(FILE *file, const Picture *picture, int width)
{
    Layout layout = {.file = file, .picture = picture, .memory = NO_LANE};
    place_lanes(&layout, width);
    wrap_heads(&layout);
    wrap_steps(&layout);
    place_rows(&layout);

    svg_open(file, width, layout.all.left + layout.all.width + EDGE, layout.height,
             picture->caption);
    draw_axis(&layout);
    if (layout.verdict.lines)
        draw_zone(&layout);
    for (int lane = 0; lane < arrlen(picture->lanes); lane++)
        draw_lane(&layout, lane);
    FOR_EACH (step, picture->steps)
        draw_step(&layout, step);
    if (layout.verdict.lines)
        draw_verdict(&layout);
    markup(file, "</svg>\n");
}
