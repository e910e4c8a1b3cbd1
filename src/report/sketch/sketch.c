// Chooses the sketch for a finding, and has the pieces that all sketches are made of.
#include "report/sketch/sketch.h"

enum { LONGEST_CODE = 200 };

typedef void Sketch(Draft *draft);

static Sketch *const by_kind[KIND_COUNT] = {
    [KIND_GLOBAL_RACE] = sketch_race,
    [KIND_SHARED_RACE] = sketch_race,
    [KIND_STREAM_RACE] = sketch_streams,
    [KIND_BARRIER_DIVERGENCE] = sketch_waits,
    [KIND_DEADLOCK] = sketch_waits,
    [KIND_OUT_OF_BOUNDS] = sketch_stray_access,
    [KIND_USE_AFTER_FREE] = sketch_bad_life,
    [KIND_MISALIGNED_ACCESS] = sketch_misaligned,
    [KIND_INVALID_POINTER] = sketch_bad_pointer,
    [KIND_UNINITIALIZED_READ] = sketch_unwritten_value,
    [KIND_UNINITIALIZED_COPY] = sketch_unwritten_copy,
    [KIND_TYPE_MISMATCH] = sketch_types,
    [KIND_API_ERROR] = sketch_refusal,
    [KIND_KERNEL_ABORT] = sketch_stop,
    [KIND_SAME_VALUE_RACE] = sketch_race,
    [KIND_FRAGILE_SYNC] = sketch_race,
    [KIND_REDUNDANT_THREADS] = sketch_redundancy,
    [KIND_PORTABILITY] = sketch_types,
    [KIND_SHORT_GRID] = sketch_short_grid,
    [KIND_LEAK] = sketch_leak,
    [KIND_NAN_RESULT] = sketch_way_of_value,
    [KIND_INTEGER_OVERFLOW] = sketch_way_of_value,
};

// The causes that differ from the rest of their kind.
static Sketch *const by_cause[CAUSE_COUNT] = {
    [CAUSE_COPY_OUTSIDE] = sketch_stray_copy,
    [CAUSE_SURFACE_OUTSIDE] = sketch_stray_texel,
    [CAUSE_STACK_OVERFLOW] = sketch_stop,
    [CAUSE_BAD_FUNCTION_POINTER] = sketch_stop,
    [CAUSE_PRINTF_MISMATCH] = sketch_stop,
    [CAUSE_UPLOAD_NOT_AWAITED] = sketch_streams,
    [CAUSE_FLAG_ACROSS_DEVICES] = sketch_streams,
    [CAUSE_OTHER_DEVICES_OBJECT] = sketch_stop,
    [CAUSE_BAD_STRING] = sketch_stop,
    [CAUSE_RESULT_IN_FLIGHT] = sketch_stop,
    [CAUSE_PRODUCT_UNFENCED] = sketch_stop,
    [CAUSE_PEER_NOT_STARTED] = sketch_stop,
    [CAUSE_PEER_MAY_HAVE_EXITED] = sketch_stop,
    [CAUSE_EXIT_IN_FLIGHT] = sketch_stop,
    [CAUSE_NO_SUCH_PEER] = sketch_stop,
    [CAUSE_BULK_MISALIGNED] = sketch_stop,
    [CAUSE_BAD_TENSOR_MAP] = sketch_stop,
    [CAUSE_TENSOR_MAP_ON_STACK] = sketch_stop,
    [CAUSE_STILL_RUNNING] = sketch_waits,
    [CAUSE_INDEX_OUTSIDE] = sketch_subscript,
    [CAUSE_INDEX_WRAPS] = sketch_subscript,
    [CAUSE_OPERAND_OUTSIDE] = sketch_stray_copy,
    [CAUSE_OPERAND_NULL] = sketch_stop,
    [CAUSE_OPERAND_NOT_ON_DEVICE] = sketch_stop,
    [CAUSE_OPERAND_ON_OTHER_DEVICE] = sketch_stop,
    [CAUSE_OPERAND_NOT_ON_HOST] = sketch_stop,
    [CAUSE_OPERAND_MISALIGNED] = sketch_stop,
    [CAUSE_OPERANDS_OVERLAP] = sketch_stop,
    [CAUSE_SCALAR_OF_OTHER_SIZE] = sketch_stop,
    [CAUSE_CONSTANT_SET_ELSEWHERE] = sketch_stop,
    [CAUSE_OPERAND_UNWRITTEN] = sketch_unwritten_element,
};

void sketch(Draft *draft)
{
    Sketch *draw = by_cause[draft->record->cause] ?: by_kind[draft->incident->kind];
    if (!draw)
        return;
    draw(draft);
    bool has_inferred = false;
    FOR_EACH (step, draft->finding.picture.steps)
        has_inferred |= step->tone == TONE_INFERRED;
    if (has_inferred)
        sketch_caption(draft, "Dashed steps are taken from the code, and were not recorded.");
}

void sketch_caption(Draft *draft, const char *format, ...)
{
    const char *sentence = FORMATTED(format);
    const char **caption = &draft->finding.picture.caption;
    *caption = *caption ? phrase("%s %s", *caption, sentence) : sentence;
}

int sketch_lane(Draft *draft, const char *name, const char *detail)
{
    arrput(draft->finding.picture.lanes, ((PictureLane){.name = name, .detail = detail}));
    return (int)arrlen(draft->finding.picture.lanes) - 1;
}

int sketch_lane_of(Draft *draft, const Spot *spot)
{
    const Place *place = spot->place;
    const LaunchFacts *launch = &draft->record->launch;
    if (place->is_unnamed || (place->has_thread && draft->dialect == DIALECT_TRITON))
        return sketch_lane(draft, draft_who(draft, spot), NULL);
    if (place->has_thread)
        return sketch_lane(draft,
                           phrase("thread %s", phrase_coordinates(place->thread, launch->block)),
                           phrase("of block %s", phrase_coordinates(place->block, launch->grid)));
    if (place->has_stream)
        return sketch_lane(draft, draft_stream(spot), NULL);
    return sketch_lane(draft, spot->on_host ? "the host" : "a thread", NULL);
}

int sketch_memory(Draft *draft, const char *name)
{
    int lane = sketch_lane(draft, name, NULL);
    draft->finding.picture.lanes[lane].is_memory = true;
    return lane;
}

static const char *place_of(const Draft *draft, Point at)
{
    const char *home = draft->finding.locations ? draft->finding.locations->at.file : NULL;
    if (at.file && home && strcmp(at.file, home) == 0)
        return phrase("line %u", at.line);
    return at.file || at.function ? point_name(at) : NULL;
}

// A step has little room, so the line's comment is left out.
static const char *code_at(Point at)
{
    const char *line = source_line(at);
    if (!line)
        return NULL;
    const char *comment = strstr(line, point_is_python(at) ? " # " : " //");
    size_t length = comment && !strpbrk(comment, "\"'") ? (size_t)(comment - line) : strlen(line);
    while (length && line[length - 1] == ' ')
        length--;
    return excerpt_shortened(phrase("%.*s", (int)length, line), LONGEST_CODE);
}

PictureStep *sketch_step(Draft *draft, int lane, int row, const Spot *spot, const char *text)
{
    Point at = spot ? spot->at : (Point){0};
    PictureStep step = {
        .lane = lane,
        .row = row,
        .to = NO_LANE,
        .text = text,
        .place = place_of(draft, at),
        .source = code_at(at),
    };
    arrput(draft->finding.picture.steps, step);
    return &arrlast(draft->finding.picture.steps);
}

PictureStep *sketch_fault(Draft *draft, int lane, int row, const Spot *spot, const char *text)
{
    static const Act acts[ROLE_COUNT] = {
        [ROLE_READ] = ACT_READ, [ROLE_WRITE] = ACT_WRITE, [ROLE_ATOMIC] = ACT_UPDATE};
    PictureStep *step = sketch_step(draft, lane, row, spot, text);
    step->tone = TONE_FAULT;
    step->act = spot ? acts[spot->role] : ACT_OTHER;
    return step;
}

void sketch_launch(Draft *draft)
{
    sketch_step(draft, NO_LANE, 0, draft->incident->launch,
                phrase("%s is launched", draft_kernel(draft)));
}

void sketch_last_barrier(Draft *draft)
{
    const char *text = "the last barrier that their block passed";
    sketch_step(draft, NO_LANE, 0, NULL, text)->act = ACT_BARRIER;
}

void sketch_bar(Draft *draft, const char *label, uint64_t amount, Tone tone)
{
    if (amount <= INT64_MAX) // a larger amount was a negative number, and has no bar
        arrput(draft->finding.picture.bars, ((PictureBar){label, (int64_t)amount, tone}));
}

const char *sketch_label(const Draft *draft, const Spot *spot, const char *otherwise)
{
    FOR_EACH (location, draft->finding.locations)
        if (spot && location->label && point_compare(location->at, spot->at) == 0 &&
            strcmp(location->role, role_name(spot->role)) == 0)
            return location->label;
    return otherwise;
}
