// Pictures of threads that wait for ever: a lane for each group, which ends where the group waits.
#include "report/sketch/sketch.h"

enum { WARP_LANES = 32 };

static const char *const activities[CAUSE_COUNT] = {
    [CAUSE_DIFFERENT_BARRIERS] = "waiting at this barrier",
    [CAUSE_LANE_NOT_IN_MASK] = "calling, though not in the mask",
    [CAUSE_MASK_LANES_ABSENT] = "waiting for the rest of the mask",
    [CAUSE_ENDLESS_LOOP] = "stuck here",
    [CAUSE_STILL_RUNNING] = "here when the program stopped",
};

static void add_group(Draft *draft, const Spot *spot)
{
    uint32_t threads = spot->place->threads;
    int lane = threads > 1 ? sketch_lane(draft,
                                         phrase("%u of %" PRIu64 " threads", threads,
                                                incident_block_threads(draft->incident)),
                                         phrase("among them %s", draft_who(draft, spot)))
                           : sketch_lane_of(draft, spot);
    const char *activity = activities[draft->record->cause] ?: "waiting here for ever";
    PictureStep *step = sketch_step(draft, lane, 1, spot, activity);
    step->act = draft->record->cause == CAUSE_LANE_NOT_IN_MASK ? ACT_OTHER : ACT_STOP;
    step->tone = draft->incident->kind == KIND_NOTICE ? TONE_PLAIN : TONE_FAULT;
}

static void mark_lanes(PictureStrip *strip, uint32_t lanes, Tone tone, const char *label)
{
    for (int lane = 0; lane < WARP_LANES; lane++) {
        if (!(lanes >> lane & 1))
            continue;
        if (lane == 0 || !(lanes >> (lane - 1) & 1))
            arrput(strip->marks, ((PictureMark){lane, lane, tone, label}));
        arrlast(strip->marks).last = lane;
    }
}

static void add_warp(Draft *draft)
{
    uint32_t mask = draft->facts->wait.mask, present = draft->facts->wait.present;
    PictureStrip strip = {phrase("the lanes of the warp, with the mask 0x%08x", mask),
                          .length = WARP_LANES};
    mark_lanes(&strip, mask & present, TONE_GOOD, "in the mask, and calling");
    if (draft->record->cause == CAUSE_LANE_NOT_IN_MASK)
        mark_lanes(&strip, present & ~mask, TONE_FAULT, "calling, but not in the mask");
    else
        mark_lanes(&strip, mask & ~present, TONE_FAULT, "in the mask, but not calling");
    arrput(draft->finding.picture.strips, strip);
    sketch_caption(draft, "The mask and the lanes that make the call must be the same.");
}

static void add_counts(Draft *draft)
{
    typeof(draft->facts->wait) wait = draft->facts->wait;
    Cause cause = draft->record->cause;
    uint64_t blocks = incident_grid_blocks(draft->incident);
    if (cause == CAUSE_BLOCKS_DO_NOT_FIT) {
        sketch_bar(draft, "blocks launched", blocks, TONE_FAULT);
        sketch_bar(draft, "blocks that the device holds at once", wait.resident, TONE_GOOD);
    } else if (cause == CAUSE_STILL_RUNNING) {
        sketch_bar(draft, "blocks launched", blocks, TONE_PLAIN);
        sketch_bar(draft, "blocks done", wait.finished, TONE_GOOD);
    } else if (cause == CAUSE_BARRIER_NEVER_FILLS && wait.expected) {
        sketch_bar(draft, "threads that the barrier waits for", wait.expected, TONE_FAULT);
        sketch_bar(draft, "threads that arrived", wait.arrived, TONE_GOOD);
    }
}

void sketch_waits(Draft *draft)
{
    Cause cause = draft->record->cause;
    FOR_EACH (spot, draft->incident->spots)
        if (spot->role == ROLE_WAIT)
            add_group(draft, spot);
    // The groups of a deadlock may be of several blocks, and have only their launch in common.
    bool has_passed =
        draft->incident->kind == KIND_BARRIER_DIVERGENCE && draft->facts->wait.barriers;
    if (draft->finding.picture.lanes && has_passed)
        sketch_last_barrier(draft);
    else if (draft->finding.picture.lanes)
        sketch_launch(draft);

    if (cause == CAUSE_LANE_NOT_IN_MASK || cause == CAUSE_MASK_LANES_ABSENT)
        add_warp(draft);
    else if (cause == CAUSE_DIFFERENT_BARRIERS)
        sketch_caption(draft, "Each group waits for the whole block to come to its own barrier.");
    else if (cause == CAUSE_STILL_RUNNING)
        sketch_caption(draft, "Where the threads of one block had got to.");
    else
        sketch_caption(draft, "Where the threads were when none could go on. Each place counts "
                              "those of one block.");
    add_counts(draft);
}
