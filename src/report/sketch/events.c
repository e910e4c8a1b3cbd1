// Pictures of mistakes that are a short story: a few steps of the host and of one thread, in order.
#include "report/sketch/sketch.h"

// The launch, with an arrow to a new lane for the subject's thread, which it returns.
static int add_launch(Draft *draft, const char *memory)
{
    const Spot *launch = draft->incident->launch;
    int host = sketch_lane(draft, "the host", NULL);
    int thread = sketch_lane_of(draft, draft->subject);
    if (memory)
        sketch_memory(draft, memory);
    const char *words = phrase("launches %s", draft_kernel(draft));
    const char *remark = sketch_label(draft, launch, NULL);
    sketch_step(draft, host, 0, launch, remark ? phrase("%s: %s", words, remark) : words)->to =
        thread;
    sketch_step(draft, thread, 0, NULL, "starts");
    return thread;
}

// --- The life of an allocation

// The memory is allocated or freed in one stream, and used in another.
static void show_unordered_life(Draft *draft, const Spot *freed)
{
    int owner = freed ? sketch_lane_of(draft, freed) : sketch_lane(draft, "another stream", NULL);
    sketch_memory(draft, draft->array.name);
    int user = sketch_lane_of(draft, draft->subject);
    if (freed)
        sketch_fault(draft, owner, 0, freed, "frees it")->act = ACT_FREE;
    else
        sketch_fault(draft, owner, 0, draft->incident->allocation, "allocates it")->act =
            ACT_ALLOCATE;
    sketch_fault(draft, user, 0, draft->subject, phrase("%s it", draft_does(draft->subject)));
    draft->finding.picture.unordered = "neither waits for the other";
    sketch_caption(draft, freed ? "The free can come before the use."
                                : "The use can come before the allocation.");
}

static void show_early_use(Draft *draft)
{
    int graph = sketch_lane(draft, "the graph", NULL);
    sketch_memory(draft, draft->array.name);
    int user = sketch_lane_of(draft, draft->subject);
    sketch_fault(draft, user, 0, draft->subject, phrase("%s it", draft_does(draft->subject)));
    PictureStep *later =
        sketch_step(draft, graph, 1, draft->incident->allocation, "is to allocate it");
    later->act = ACT_ALLOCATE;
    later->tone = TONE_INFERRED;
    sketch_caption(draft, "The memory does not exist yet when it is used.");
}

// Returns the lane of the code that allocated the memory.
static int add_allocation(Draft *draft)
{
    bool is_object = draft->record->cause == CAUSE_OBJECT_DESTROYED;
    bool is_on_heap = draft->record->memory.kind == MEMORY_HEAP;
    int owner = sketch_lane(draft, is_on_heap ? "device code" : "the host", NULL);
    sketch_memory(draft, is_object ? "the object" : draft->array.name);
    sketch_step(draft, owner, 0, draft->incident->allocation,
                is_object ? "creates it" : "allocates it")
        ->act = ACT_ALLOCATE;
    return owner;
}

static void show_late_use(Draft *draft, const Spot *freed)
{
    Cause cause = draft->record->cause;
    const Spot *use = draft->subject;
    int owner = add_allocation(draft), user = use->on_host ? owner : sketch_lane_of(draft, use);
    sketch_step(draft, owner, 1, freed,
                cause == CAUSE_OBJECT_DESTROYED ? "destroys it" : "frees it")
        ->act = ACT_FREE;
    if (cause == CAUSE_DOUBLE_FREE)
        sketch_fault(draft, user, 2, use, "frees it again")->act = ACT_FREE;
    else
        sketch_fault(draft, user, 2, use, phrase("%s it", draft_does(use)));
    sketch_caption(draft, "It exists only where its band is solid.");
}

void sketch_bad_life(Draft *draft)
{
    const Spot *freed = incident_spot(draft->incident, ROLE_FREE);
    if (draft->record->cause == CAUSE_OUTSIDE_STREAM_LIFE ||
        draft->record->cause == CAUSE_FREED_IN_USE)
        show_unordered_life(draft, freed);
    else if (!freed && draft->record->memory.kind == MEMORY_DEVICE)
        show_early_use(draft);
    else
        show_late_use(draft, freed);
}

void sketch_leak(Draft *draft)
{
    sketch_fault(draft, add_allocation(draft), 1, NULL, "ends without freeing it")->act = ACT_STOP;
    sketch_caption(draft, "The memory is still there when the program ends.");
}

// --- Pointers and values

static const char *pointer_target(const Draft *draft)
{
    bool is_registered = draft->record->memory.kind == MEMORY_REGISTERED;
    const char *targets[CAUSE_COUNT] = {
        [CAUSE_NULL_POINTER] = "null",
        [CAUSE_HOST_POINTER] = "host memory",
        [CAUSE_WRITE_TO_CONSTANT] = is_registered ? "read-only memory" : "constant memory",
        [CAUSE_OTHER_DEVICES_MEMORY] = "another device's memory",
        [CAUSE_WRONG_SPACE] = "another state space",
        [CAUSE_ATOMIC_ON_LOCAL] = "a local variable",
        [CAUSE_OTHER_THREADS_LOCAL] = "another thread's variable",
        [CAUSE_LOCAL_OF_ENDED_LAUNCH] = "a variable that is gone",
        [CAUSE_LOCAL_OF_RETURNED_CALL] = "a variable that is gone",
        [CAUSE_DEVICE_POINTER_ON_HOST] = "device memory",
    };
    if (draft->record->cause == CAUSE_NO_SUCH_OBJECT)
        return draft->facts->object.is_surface ? "no surface" : "no texture";
    return targets[draft->record->cause] ?: "no allocation";
}

void sketch_bad_pointer(Draft *draft)
{
    const Spot *access = draft->subject, *made = draft->incident->allocation;
    int lane = 0;
    if (access->on_host) {
        lane = sketch_lane(draft, "the host", NULL);
        sketch_memory(draft, pointer_target(draft));
        if (made)
            sketch_step(draft, lane, 0, made, "allocates it")->act = ACT_ALLOCATE;
    } else {
        lane = add_launch(draft, pointer_target(draft));
    }
    const char *name = draft->array.is_named ? draft->array.name : "a pointer";
    if (draft->record->cause == CAUSE_NO_SUCH_OBJECT)
        name = "a handle";
    sketch_fault(draft, lane, 1, access, phrase("%s through %s", draft_does(access), name));
    arrlast(draft->finding.picture.lanes).is_off_limits = true;
    sketch_caption(draft, "The arrow shows what the access reaches, which %s cannot use that way.",
                   access->on_host ? "the host" : "a kernel");
}

void sketch_unwritten_value(Draft *draft)
{
    const Spot *load = draft->subject, *use = incident_spot(draft->incident, ROLE_USE);
    MemoryKind kind = draft->record->memory.kind;
    Cause cause = draft->record->cause;
    sketch_caption(draft, "A value that nothing set is followed to where it matters.");
    if (cause == CAUSE_UNWRITTEN_MEMORY && kind != MEMORY_NONE && kind != MEMORY_LOCAL)
        sketch_unwritten_element(draft);

    // It may have passed through memory on its way, so the lane is not that of a thread.
    int value = sketch_lane(draft, "the value", NULL);
    const char *reading = cause == CAUSE_ABSENT_LANE ? "shuffles from a lane that is not there"
                          : cause == CAUSE_UNSET_VARIABLE
                              ? "uses a variable that has no value"
                              : phrase("reads %s, which has no value yet",
                                       kind == MEMORY_LOCAL ? draft->array.name : draft->element);
    sketch_step(draft, value, 0, load, phrase("%s %s", draft_who(draft, load), reading))->tone =
        TONE_UNWRITTEN;
    sketch_fault(draft, value, 1, use, phrase("it %s", draft_use(draft)));
}

// --- Calls

void sketch_types(Draft *draft)
{
    Cause cause = draft->record->cause;
    TypeFacts types = cause == CAUSE_STRIDES_IGNORED ? (TypeFacts){0} : draft->facts->types;
    const Spot *call = draft->incident->launch ?: incident_spot(draft->incident, ROLE_CALL);
    const Spot *parameter = incident_spot(draft->incident, ROLE_PARAMETER);
    int host = sketch_lane(draft, "the host", NULL);
    int kernel = sketch_lane(draft, draft_kernel(draft), NULL);
    bool is_fetched = cause == CAUSE_FETCHED_TYPE;
    int giver = is_fetched ? kernel : host, taker = is_fetched ? host : kernel;

    const char *hosts = sketch_label(draft, call, "gives one type");
    const char *kernels =
        sketch_label(draft, parameter,
                     cause == CAUSE_STRIDES_IGNORED ? "takes it for contiguous" : "takes another");
    sketch_step(draft, giver, 0, is_fetched ? parameter : call, is_fetched ? kernels : hosts)->to =
        taker;
    sketch_fault(draft, taker, 0, is_fetched ? call : parameter, is_fetched ? hosts : kernels);
    const char *meant = draft_text(draft, types.meant), *seen = draft_text(draft, types.seen);
    if (meant && seen && strcmp(meant, seen) != 0) {
        const char *value = phrase("%s%s", draft_text(draft, draft->record->detail) ?: "it",
                                   draft_text(draft, types.element) ?: "");
        sketch_step(draft, giver, 1, NULL, phrase("means %s to be %s", value, meant))->to = taker;
        sketch_fault(
            draft, taker, 1, NULL,
            phrase(cause == CAUSE_NARROW_LONG ? "on Windows, would see %s" : "sees %s", seen));
    }
    sketch_caption(draft, "Only bytes pass between the two, and nothing converts or counts them.");
}

void sketch_refusal(Draft *draft)
{
    static const char *const amounts[CAUSE_COUNT][2] = {
        [CAUSE_TOO_MANY_THREADS] = {"threads in a block", "the limit"},
        [CAUSE_DIMENSION_TOO_LARGE] = {"the dimension", "the limit"},
        [CAUSE_SHARED_NEEDS_OPT_IN] = {"bytes of shared memory", "the limit without opting in"},
        [CAUSE_SHARED_TOO_LARGE] = {"bytes of shared memory", "the limit"},
        [CAUSE_STATIC_SHARED_TOO_LARGE] = {"bytes of shared memory", "the limit for fixed sizes"},
        [CAUSE_CONSTANTS_TOO_LARGE] = {"bytes of constant memory", "the limit"},
        [CAUSE_COOPERATIVE_TOO_LARGE] = {"blocks launched", "blocks that fit at once"},
        [CAUSE_PITCH_BELOW_WIDTH] = {"the pitch, in bytes", "the width of a row, in bytes"},
    };
    const Spot *call = draft->subject;
    const LaunchFacts *launch = &draft->record->launch;
    int caller = sketch_lane_of(draft, call), cuda = sketch_lane(draft, "CUDA", NULL);
    const char *request = "makes this call";
    if (call->role == ROLE_LAUNCH && launch->kernel.function)
        request = phrase("launches %s of %s", phrase_extent(launch->grid, "block"),
                         phrase_extent(launch->block, "thread"));
    sketch_step(draft, caller, 0, call, request)->to = cuda;
    sketch_fault(draft, cuda, 0, NULL, sketch_label(draft, call, "refused"))->act = ACT_STOP;
    sketch_caption(draft, draft->record->cause == CAUSE_COPY_OVERLAPS
                              ? "What the copy leaves in its destination is undefined."
                              : "What the call asks for is not done.");

    const char *const *labels = amounts[draft->record->cause];
    if (labels[0]) {
        sketch_bar(draft, labels[0], draft->facts->refused.given, TONE_FAULT);
        sketch_bar(draft, labels[1], draft->facts->refused.limit, TONE_GOOD);
    }
}

void sketch_stop(Draft *draft)
{
    static const char *const failures[CAUSE_COUNT] = {
        [CAUSE_ASSERTION_FAILED] = "finds the assertion false",
        [CAUSE_TRAP] = "reaches a trap",
        [CAUSE_GRID_SYNC_NOT_COOPERATIVE] = "tries to wait for the whole grid",
        [CAUSE_STACK_OVERFLOW] = "runs out of stack",
        [CAUSE_BAD_STRING] = "prints a string that it cannot read",
        [CAUSE_BAD_FUNCTION_POINTER] = "calls through a bad function pointer",
    };
    const char *failure = failures[draft->record->cause];
    int thread = add_launch(draft, NULL);
    sketch_fault(draft, thread, 1, draft->subject,
                 failure ?: sketch_label(draft, draft->subject, "goes wrong"))
        ->act = failure ? ACT_STOP : ACT_OTHER;
    sketch_caption(draft, "One of the threads in which this happened is shown.");
}

void sketch_redundancy(Draft *draft)
{
    const Incident *incident = draft->incident;
    uint64_t threads = incident_threads(incident);
    int first = sketch_lane(draft, "the first thread", NULL);
    int rest =
        sketch_lane(draft, phrase("the other %s", phrase_count(threads - 1, "thread")), NULL);
    sketch_launch(draft);
    sketch_step(draft, first, 1, draft->subject, "does all of the work");
    sketch_fault(draft, rest, 1, draft->subject, "the same work again");
    sketch_caption(draft, "No thread looks at its index, so nothing tells them apart.");
}
