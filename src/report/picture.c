// A picture to JSON and back. A saved report may have been edited, so this is where a picture's
// numbers are checked.
#include "report/picture.h"

#include "finding/name.h"
#include "report/json_values.h"

#define X(name, word) word,
static const char *const tone_names[] = {PICTURE_TONES(X)};
static const char *const act_names[] = {PICTURE_ACTS(X)};
#undef X

const char *picture_tone_name(Tone tone)
{
    return tone_names[tone];
}

// --- Writing

static json_t *lane_number(int lane)
{
    return lane == NO_LANE ? NULL : json_integer(lane);
}

static json_t *lane_object(const PictureLane *lane)
{
    return json_pack("{s:o, s:o*, s:o*, s:o*}", "name", string_or_none(lane->name), "detail",
                     string_or_none(lane->detail), "memory", lane->is_memory ? json_true() : NULL,
                     "off_limits", lane->is_off_limits ? json_true() : NULL);
}

static json_t *step_object(const PictureStep *step)
{
    return json_pack("{s:o*, s:i, s:o*, s:s, s:s, s:o, s:o*, s:o*}", "lane",
                     lane_number(step->lane), "row", step->row, "to", lane_number(step->to), "act",
                     act_names[step->act], "tone", tone_names[step->tone], "text",
                     string_or_none(step->text), "place", string_or_none(step->place), "source",
                     string_or_none(step->source));
}

static json_t *mark_object(const PictureMark *mark)
{
    return json_pack("{s:I, s:I, s:s, s:o}", "first", (json_int_t)mark->first, "last",
                     (json_int_t)mark->last, "tone", tone_names[mark->tone], "label",
                     string_or_none(mark->label));
}

static json_t *border_object(const PictureBorder *border)
{
    return json_pack("{s:I, s:o}", "before", (json_int_t)border->before, "label",
                     string_or_none(border->label));
}

static json_t *strip_object(const PictureStrip *strip)
{
    return json_pack("{s:o, s:I, s:o*, s:o*, s:o*}", "title", string_or_none(strip->title),
                     "length", (json_int_t)strip->length, "columns",
                     strip->columns ? json_integer(strip->columns) : NULL, "marks",
                     CONVERTED(strip->marks, mark_object), "borders",
                     CONVERTED(strip->borders, border_object));
}

static json_t *bar_object(const PictureBar *bar)
{
    return json_pack("{s:o, s:I, s:s}", "label", string_or_none(bar->label), "amount",
                     (json_int_t)bar->amount, "tone", tone_names[bar->tone]);
}

json_t *picture_to_json(const Picture *picture)
{
    if (!picture->caption)
        return NULL;
    // clang-format off
    return json_pack("{s:o, s:o*, s:o*, s:o*, s:o*, s:o*}",
                     "caption", string_or_none(picture->caption),
                     "lanes", CONVERTED(picture->lanes, lane_object),
                     "steps", CONVERTED(picture->steps, step_object),
                     "unordered", string_or_none(picture->unordered),
                     "strips", CONVERTED(picture->strips, strip_object),
                     "bars", CONVERTED(picture->bars, bar_object));
    // clang-format on
}

// --- Reading

// An unknown name, as from a later version, stands for the first, which is the plainest.
#define VALUE_NAMED(names, name) (name_index(name, names, COUNT_OF(names)) % COUNT_OF(names))

static bool take_each(json_t *array, bool (*take)(json_t *, Picture *), Picture *picture)
{
    bool is_valid = !array || (json_is_array(array) && json_array_size(array) <= PICTURE_MAX_ITEMS);
    for (size_t i = 0; is_valid && i < json_array_size(array); i++)
        is_valid = take(json_array_get(array, i), picture);
    return is_valid;
}

static bool take_lane(json_t *object, Picture *picture)
{
    PictureLane lane = {0};
    int is_memory = false, is_off_limits = false;
    if (json_unpack(object, "{s:s, s?s, s?b, s?b}", "name", &lane.name, "detail", &lane.detail,
                    "memory", &is_memory, "off_limits", &is_off_limits))
        return false;
    lane.is_memory = is_memory;
    lane.is_off_limits = is_off_limits;
    arrput(picture->lanes, lane);
    return true;
}

static bool take_step(json_t *object, Picture *picture)
{
    PictureStep step = {0};
    json_int_t lane = NO_LANE, row = 0, to = NO_LANE, lanes = arrlen(picture->lanes);
    const char *act = NULL, *tone = NULL;
    if (json_unpack(object, "{s?I, s:I, s?I, s?s, s?s, s:s, s?s, s?s}", "lane", &lane, "row", &row,
                    "to", &to, "act", &act, "tone", &tone, "text", &step.text, "place", &step.place,
                    "source", &step.source) ||
        !lanes || MIN(lane, to) < NO_LANE || MAX(lane, to) >= lanes || row < 0 ||
        row >= PICTURE_MAX_ITEMS)
        return false;
    step.lane = (int)lane;
    step.row = (int)row;
    step.to = (int)to;
    step.act = VALUE_NAMED(act_names, act);
    step.tone = VALUE_NAMED(tone_names, tone);
    arrput(picture->steps, step);
    return true;
}

static bool take_mark(json_t *object, Picture *picture)
{
    json_int_t first = 0, last = 0;
    const char *tone = NULL, *label = NULL;
    if (json_unpack(object, "{s:I, s:I, s?s, s:s}", "first", &first, "last", &last, "tone", &tone,
                    "label", &label) ||
        first > last)
        return false;
    PictureMark mark = {first, last, VALUE_NAMED(tone_names, tone), label};
    arrput(arrlast(picture->strips).marks, mark);
    return true;
}

static bool take_border(json_t *object, Picture *picture)
{
    json_int_t before = 0;
    const char *label = NULL;
    if (json_unpack(object, "{s:I, s:s}", "before", &before, "label", &label))
        return false;
    arrput(arrlast(picture->strips).borders, ((PictureBorder){before, label}));
    return true;
}

static bool take_strip(json_t *object, Picture *picture)
{
    json_int_t length = 0, columns = 0;
    const char *title = NULL;
    if (json_unpack(object, "{s:s, s:I, s?I}", "title", &title, "length", &length, "columns",
                    &columns) ||
        length < 0 || columns < 0)
        return false;
    arrput(picture->strips, ((PictureStrip){title, length, .columns = columns}));
    return take_each(json_object_get(object, "marks"), take_mark, picture) &&
           take_each(json_object_get(object, "borders"), take_border, picture);
}

static bool take_bar(json_t *object, Picture *picture)
{
    json_int_t amount = 0;
    const char *tone = NULL, *label = NULL;
    if (json_unpack(object, "{s:s, s:I, s?s}", "label", &label, "amount", &amount, "tone", &tone) ||
        amount < 0)
        return false;
    arrput(picture->bars, ((PictureBar){label, amount, VALUE_NAMED(tone_names, tone)}));
    return true;
}

bool picture_from_json(json_t *object, Picture *picture)
{
    return !object || (!json_unpack(object, "{s:s, s?s}", "caption", &picture->caption, "unordered",
                                    &picture->unordered) &&
                       take_each(json_object_get(object, "lanes"), take_lane, picture) &&
                       take_each(json_object_get(object, "steps"), take_step, picture) &&
                       take_each(json_object_get(object, "strips"), take_strip, picture) &&
                       take_each(json_object_get(object, "bars"), take_bar, picture));
}
