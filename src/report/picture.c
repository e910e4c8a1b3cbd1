// A picture to JSON and back. A saved report may have been edited, so this is where a picture's
// numbers are checked.
#include "report/picture.h"

#include "report/phrase.h"

#define X(name, word) word,
static const char *const tone_names[] = {PICTURE_TONES(X) NULL};
static const char *const act_names[] = {PICTURE_ACTS(X) NULL};
#undef X

const char *picture_tone_name(Tone tone)
{
    return tone_names[tone];
}

// --- Writing

// The array of what `convert` makes of each item; NULL if there are none.
#define CONVERTED(items, convert)                        \
    ({                                                   \
        json_t *array = (items) ? json_array() : NULL;   \
        FOR_EACH (item, items)                           \
            json_array_append_new(array, convert(item)); \
        array;                                           \
    })

static json_t *words(const char *text)
{
    return text ? json_string(phrase_utf8(text)) : NULL;
}

static json_t *lane_number(int lane)
{
    return lane == NO_LANE ? NULL : json_integer(lane);
}

static json_t *lane_object(const PictureLane *lane)
{
    return json_pack("{s:o, s:o*, s:o*, s:o*}", "name", words(lane->name), "detail",
                     words(lane->detail), "memory", lane->is_memory ? json_true() : NULL,
                     "off_limits", lane->is_off_limits ? json_true() : NULL);
}

static json_t *step_object(const PictureStep *step)
{
    return json_pack("{s:o*, s:i, s:o*, s:s, s:s, s:o, s:o*, s:o*}", "lane",
                     lane_number(step->lane), "row", step->row, "to", lane_number(step->to), "act",
                     act_names[step->act], "tone", tone_names[step->tone], "text",
                     words(step->text), "place", words(step->place), "source", words(step->source));
}

static json_t *mark_object(const PictureMark *mark)
{
    return json_pack("{s:I, s:I, s:s, s:o}", "first", (json_int_t)mark->first, "last",
                     (json_int_t)mark->last, "tone", tone_names[mark->tone], "label",
                     words(mark->label));
}

static json_t *border_object(const PictureBorder *border)
{
    return json_pack("{s:I, s:o}", "before", (json_int_t)border->before, "label",
                     words(border->label));
}

static json_t *strip_object(const PictureStrip *strip)
{
    return json_pack("{s:o, s:I, s:o*, s:o*, s:o*}", "title", words(strip->title), "length",
                     (json_int_t)strip->length, "columns",
                     strip->columns ? json_integer(strip->columns) : NULL, "marks",
                     CONVERTED(strip->marks, mark_object), "borders",
                     CONVERTED(strip->borders, border_object));
}

static json_t *bar_object(const PictureBar *bar)
{
    return json_pack("{s:o, s:I, s:s}", "label", words(bar->label), "amount",
                     (json_int_t)bar->amount, "tone", tone_names[bar->tone]);
}

json_t *picture_to_json(const Picture *picture)
{
    if (!picture->caption)
        return NULL;
    // clang-format off
    return json_pack("{s:o, s:o*, s:o*, s:o*, s:o*, s:o*}",
                     "caption", words(picture->caption),
                     "lanes", CONVERTED(picture->lanes, lane_object),
                     "steps", CONVERTED(picture->steps, step_object),
                     "unordered", words(picture->unordered),
                     "strips", CONVERTED(picture->strips, strip_object),
                     "bars", CONVERTED(picture->bars, bar_object));
    // clang-format on
}

// --- Reading

// A word from a later version stands for the first, which is the plainest.
static int word_number(const char *const *names, const char *word)
{
    for (int i = 0; word && names[i]; i++)
        if (strcmp(names[i], word) == 0)
            return i;
    return 0;
}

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
    step.act = word_number(act_names, act);
    step.tone = word_number(tone_names, tone);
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
    PictureMark mark = {first, last, word_number(tone_names, tone), label};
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
    arrput(picture->bars, ((PictureBar){label, amount, word_number(tone_names, tone)}));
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
