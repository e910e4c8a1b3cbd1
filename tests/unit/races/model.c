// Each access is compared with every earlier one. Section numbers are those of the PTX ISA.
#include "races/model.h"

typedef struct {
    uint64_t bits[TRACE_ACCESSES / 64];
} Events;

typedef struct {
    Events past;                 // before it in causality order
    Events fenced[CLOCK_SCOPES]; // before a release fence of at least this scope
    Events seen[CLOCK_SCOPES];   // what an acquire fence of at least this scope would add
} View;

// The release patterns that a write ends or passes on, by who is morally strong with their heads.
typedef struct {
    Events for_block[TRACE_BLOCKS], for_device;
    const struct Event *last_release; // the latest release operation among them
} Released;

typedef struct Event {
    Step step;
    uint32_t offset;
    const View *thread;
    Events past;
    Released released;
} Event;

struct Model {
    uint32_t warp_count, event_count;
    View threads[TRACE_BLOCKS][TRACE_WARPS][WARP_SIZE];
    View arrived[TRACE_BLOCKS];
    Event events[TRACE_ACCESSES];
};

static void add(Events *events, uint32_t index)
{
    events->bits[index / 64] |= 1ULL << index % 64;
}

static bool has(const Events *events, uint32_t index)
{
    return events->bits[index / 64] >> index % 64 & 1;
}

static void join(Events *events, const Events *other)
{
    for (size_t i = 0; i < COUNT_OF(events->bits); i++)
        events->bits[i] |= other->bits[i];
}

static void join_views(View *view, const View *other)
{
    join(&view->past, &other->past);
    for (ClockScope scope = 0; scope < CLOCK_SCOPES; scope++) {
        join(&view->fenced[scope], &other->fenced[scope]);
        join(&view->seen[scope], &other->seen[scope]);
    }
}

// --- Accesses

static bool overlaps(const Event *earlier, const Step *step, uint32_t offset, uint32_t size)
{
    return earlier->step.is_shared == step->is_shared &&
           (!step->is_shared || earlier->step.block == step->block) &&
           earlier->offset < offset + size && offset < earlier->offset + earlier->step.size;
}

// 8.7. The atomics of a trace all have one size.
static bool are_morally_strong(const Step *a, const Step *b)
{
    return a->is_atomic && b->is_atomic &&
           (a->block == b->block || (a->scope == CLOCKS_OF_DEVICE && b->scope == CLOCKS_OF_DEVICE));
}

// The write that an atomic reads its first byte from, or else replaces; if any.
static const Event *source_of(const Model *model, const Step *step, uint32_t offset)
{
    for (uint32_t i = step->is_atomic ? model->event_count : 0; i--;)
        if (model->events[i].step.kind != STEP_LOAD && overlaps(&model->events[i], step, offset, 1))
            return &model->events[i];
    return NULL;
}

// 8.8 and 8.9.4. An update whose value nobody takes is a reduction, and begins no acquire pattern.
static void receive(View *view, const Step *step, const Event *source)
{
    bool is_reduction = step->kind == STEP_UPDATE && !step->uses_value && !step->acquires;
    if (is_reduction || step->kind == STEP_STORE || !source ||
        !are_morally_strong(&source->step, step))
        return;
    const Released *released = &source->released;
    join(&view->seen[CLOCKS_OF_BLOCK], &released->for_block[step->block]);
    join(&view->seen[CLOCKS_OF_DEVICE], &released->for_device);
    if (step->acquires)
        join(&view->past, &released->for_block[step->block]);
    if (step->acquires && step->scope == CLOCKS_OF_DEVICE)
        join(&view->past, &released->for_device);
}

static void send(const View *view, const Step *step, Released *released)
{
    join(&released->for_block[step->block], &view->fenced[CLOCKS_OF_BLOCK]);
    join(&released->for_device, &view->fenced[CLOCKS_OF_DEVICE]);
}

static void release(const Event *event, Released *released)
{
    join(&released->for_block[event->step.block], &event->past);
    if (event->step.scope == CLOCKS_OF_DEVICE)
        join(&released->for_device, &event->past);
    released->last_release = event;
}

// 8.7.1
static uint32_t count_races(const Model *model, const View *view, const Step *step, uint32_t offset)
{
    uint32_t races = 0;
    for (uint32_t i = 0; i < model->event_count; i++) {
        const Event *earlier = &model->events[i];
        races += overlaps(earlier, step, offset, step->size) &&
                 (earlier->step.kind != STEP_LOAD || step->kind != STEP_LOAD) &&
                 !are_morally_strong(&earlier->step, step) && !has(&view->past, i);
    }
    return races;
}

// 8.9.5: an observed write comes before all that follows the read, but the writer's past does not.
static void observe(const Model *model, View *view, const Step *step, uint32_t offset)
{
    for (uint32_t i = 0; i < model->event_count; i++) {
        const Event *write = &model->events[i];
        if (write->step.kind != STEP_LOAD && overlaps(write, step, offset, step->size) &&
            are_morally_strong(&write->step, step))
            add(&view->past, i);
    }
}

static bool take_access(Model *model, const Step *step, uint32_t lane)
{
    View *view = &model->threads[step->block][step->warp][lane];
    uint32_t offset = step_offset(step, lane);
    const Event *source = source_of(model, step, offset);
    // Counted first, since in another run the access comes before its source.
    bool races = count_races(model, view, step, offset) > 0;
    receive(view, step, source);
    if (step->uses_value)
        observe(model, view, step, offset);
    add(&view->past, model->event_count);
    Event *event = &model->events[model->event_count++];
    *event = (Event){*step, offset, view, view->past, {.last_release = NULL}};
    const Event *last_release = source ? source->released.last_release : NULL;
    if (source && step->kind != STEP_STORE)
        event->released = source->released;
    else if (last_release && last_release->thread == view)
        release(last_release, &event->released);
    if (step->is_atomic)
        send(view, step, &event->released);
    if (step->is_atomic && step->releases)
        release(event, &event->released);
    return races;
}

// --- Synchronisation

static void take_fence(View *view, const Step *step)
{
    for (ClockScope scope = 0; step->acquires && scope <= step->scope; scope++)
        join(&view->past, &view->seen[scope]);
    for (ClockScope scope = 0; step->releases && scope <= step->scope; scope++)
        join(&view->fenced[scope], &view->past);
}

static void arrive(const Model *model, uint32_t block, uint32_t warps, LaneMask lanes, View *all)
{
    FOR_LANES_IN (warp, warps)
        FOR_LANES_IN (lane, lanes)
            join_views(all, &model->threads[block][warp][lane]);
}

static void depart(Model *model, uint32_t block, uint32_t warps, LaneMask lanes, const View *all)
{
    FOR_LANES_IN (warp, warps)
        FOR_LANES_IN (lane, lanes)
            join_views(&model->threads[block][warp][lane], all);
}

static void meet(Model *model, uint32_t block, uint32_t warps, LaneMask lanes)
{
    View all = {0};
    arrive(model, block, warps, lanes, &all);
    depart(model, block, warps, lanes, &all);
}

// --- Traces

Model *model_new(uint32_t warp_count)
{
    Model *model = must_resize(NULL, sizeof(Model));
    memset(model, 0, offsetof(Model, events));
    model->warp_count = warp_count;
    return model;
}

bool model_take(Model *model, const Step *step)
{
    View *arrived = &model->arrived[step->block];
    bool races = false;
    switch (step->kind) {
    case STEP_LOAD:
    case STEP_STORE:
    case STEP_UPDATE:
        FOR_LANES_IN (lane, step->lanes)
            races |= take_access(model, step, lane);
        break;
    case STEP_FENCE:
        FOR_LANES_IN (lane, step->lanes)
            take_fence(&model->threads[step->block][step->warp][lane], step);
        break;
    case STEP_SYNC_WARP:
        meet(model, step->block, 1U << step->warp, step->lanes);
        break;
    case STEP_BARRIER:
        meet(model, step->block, (1U << model->warp_count) - 1, ALL_LANES);
        break;
    case STEP_ARRIVE:
        arrive(model, step->block, 1U << step->warp, ALL_LANES, arrived);
        break;
    case STEP_OPEN:
        depart(model, step->block, step->waiting_warps, ALL_LANES, arrived);
        *arrived = (View){0};
        break;
    case STEP_START:
        break;
    }
    return races;
}

uint32_t model_count_races(const Model *model, const Step *step)
{
    uint32_t races = 0;
    FOR_LANES_IN (lane, step_is_access(step) ? step->lanes : 0)
        races += count_races(model, &model->threads[step->block][step->warp][lane], step,
                             step_offset(step, lane));
    return races;
}

uint32_t model_first_race(const Trace *trace)
{
    Model *model = model_new(trace->warp_count);
    uint32_t index = 0;
    while (index < trace->length && !model_take(model, &trace->steps[index]))
        index++;
    free(model);
    return index;
}
