// The first stage: from a record's stacks to the lines that the user wrote. A stack passes through
// CUDA's runtime, nvcc's generated code and library headers, and all of those are skipped.
#include "finding/library.h"
#include "report/incident.h"
#include "report/notes.h"
#include "report/phrase.h"
#include "report/source/symbols.h"
#include "report/title.h"

#include <fnmatch.h>

enum { WARP_THREADS = 32 };

typedef struct {
    Point point;
    bool is_users;
    const char *library; // NULL for code that a compiler wrote, too
} Level;

const char *incident_text(const Incident *incident, Text text)
{
    const char *string = finding_string(incident->record, text);
    return *string ? phrase_utf8(string) : NULL;
}

static Point device_point(const Finding *record, const Frame *frame)
{
    return (Point){
        .file = frame->line ? symbols_file(finding_string(record, frame->file)) : NULL,
        .function = symbols_plain_name(finding_string(record, frame->function)),
        .line = frame->line,
    };
}

static bool is_users_code(Point point)
{
    const char *function = point.function ?: "";
    if (starts_with(function, "__device_stub_") || starts_with(function, "__wrapper__device_stub_"))
        return false;
    if (point.file)
        return !source_is_library(point.file) && !ends_with(point.file, ".stub.c") &&
               !starts_with(basename(point.file), "tmpxft_") &&
               strcmp(basename(point.file), "<string>") != 0; // code that a Python library wrote
    return *function && *function != '_' && !starts_with(function, "cuda") &&
           !starts_with(function, "libcudart");
}

static const char *library_at(Point point, const char *symbol)
{
    return point.file ? source_library(point.file) : library_of_symbol(symbol);
}

// With no lines, a template's kernel may as well be the user's lambda that was inlined into it.
static void add_device_level(const Finding *record, const Frame *frame, Level **levels)
{
    Point point = device_point(record, frame);
    Site bare = {.function = finding_string(record, frame->function)};
    bool is_users = point.file ? is_users_code(point)
                               : (is_users_code(point) || library_of_symbol(bare.function)) &&
                                     !site_is_in_algorithm(&bare);
    arrput(*levels, ((Level){point, is_users, is_users ? NULL : library_at(point, bare.function)}));
}

static void add_host_levels(const Finding *record, const Frame *frame, Level **levels)
{
    if (frame->function || frame->file) { // of a script
        Point point = device_point(record, frame);
        point.function =
            strcmp(finding_string(record, frame->function), "<module>") ? point.function : NULL;
        arrput(*levels, ((Level){point, !library_at(point, NULL), NULL}));
        return;
    }
    const char *object = finding_string(record, frame->object);
    if (starts_with(object, "/usr/lib/") || starts_with(object, "/lib"))
        return;
    Point *points = NULL;
    symbols_add_frames(object, frame->address, &points);
    FOR_EACH (point, points) {
        const char *library =
            point->file ? source_library(point->file)
                        : library_of_symbol(symbols_name_at(object, frame->address))
                              ?: source_library(object);
        arrput(*levels, ((Level){*point, is_users_code(*point) && !library, library}));
    }
    arrfree(points);
}

// nvcc writes a host function with the kernel's name and line, which only forwards the launch.
static void skip_kernel_stub(Level *levels, const char *kernel)
{
    FOR_EACH (level, levels) {
        if (!level->is_users)
            continue;
        level->is_users = strcmp(level->point.function ?: "", kernel) != 0;
        return;
    }
}

// NVRTC's built-in functions, such as atomicAdd, have no lines in a kernel that has them.
static void skip_built_ins(Level *levels)
{
    bool has_lines = false;
    for (ptrdiff_t i = arrlen(levels) - 1; i >= 0; i--) {
        levels[i].is_users &= levels[i].point.file || !has_lines;
        has_lines |= levels[i].point.file != NULL;
    }
}

static void choose_frames(Spot *spot, const Level *levels)
{
    spot->in_library = true;
    spot->owner = levels ? levels->library : NULL;
    FOR_EACH (level, levels) {
        if (level->is_users && spot->in_library) {
            spot->at = level->point;
            spot->library = level > levels ? level[-1].point.function : NULL;
            spot->entry = level > levels && level[-1].library ? spot->library : NULL;
            spot->in_library = false;
        } else if (level->is_users && level->point.file) {
            arrput(spot->callers, level->point);
        } else if (spot->in_library) {
            arrput(spot->inside, level->point);
        }
    }
    if (spot->in_library && levels && !spot->on_host)
        spot->at = levels[0].point;
}

static bool is_cuda_call(const char *name)
{
    return fnmatch("cu[A-Z]*", name, 0) == 0 || fnmatch("cuda[A-Z]*", name, 0) == 0;
}

static Spot resolve_place(const Incident *incident, const Place *place)
{
    const Finding *record = incident->record;
    Spot spot = {.place = place, .role = place->role};
    Level *levels = NULL;
    for (uint32_t i = 0; i < MIN(place->frame_count, FINDING_MAX_FRAMES); i++) {
        spot.on_host = place->frames[i].object != 0;
        (spot.on_host ? add_host_levels : add_device_level)(record, &place->frames[i], &levels);
    }

    spot.operation = symbols_plain_name(incident_text(incident, place->operation));
    if (spot.on_host && spot.operation && !place->frames[0].file)
        skip_kernel_stub(levels, spot.operation);
    if (!spot.on_host)
        skip_built_ins(levels);
    choose_frames(&spot, levels);
    // CUDA's C++ header turns some calls into others, and the runtime turns them into the driver's.
    if (is_cuda_call(spot.operation ?: "") && starts_with(spot.library ?: "", "cuda"))
        spot.operation = spot.library;
    if (!spot.on_host || !spot.entry || starts_with(spot.entry, "cuda") || *spot.entry == '_')
        spot.entry = NULL;
    if (spot.on_host)
        spot.library = NULL;
    arrfree(levels);
    return spot;
}

static const Spot *find_subject(const Incident *incident)
{
    static const Place no_place = {.parameter = NO_PARAMETER};
    static const Spot nowhere = {.place = &no_place, .role = ROLE_CALL};
    FOR_EACH (spot, incident->spots)
        if (spot->role != ROLE_LAUNCH && spot->role != ROLE_ALLOCATION && spot->role != ROLE_FREE)
            return spot;
    return incident->spots ?: &nowhere;
}

// In a race between streams, each access is followed by its own launch.
static Spot *launch_of(const Spot *spot, const Incident *incident)
{
    FOR_EACH (launch, incident->spots)
        if (launch->role == ROLE_LAUNCH &&
            (!spot->place->operation ||
             (launch > spot && spot->place->operation == launch->place->operation)))
            return launch;
    return NULL;
}

// A library's kernel has no line of the user's, so point at the call that launched it.
static void point_at_launch(Spot *spot, const Incident *incident)
{
    const Spot *launch = launch_of(spot, incident);
    if (launch && launch->at.file) {
        spot->library = launch->entry ?: spot->at.function;
        spot->at = launch->at;
    }
}

static void title_launches(Incident *incident)
{
    FOR_EACH (spot, incident->spots) {
        Spot *launch = !spot->on_host && spot->place->operation ? launch_of(spot, incident) : NULL;
        const char *symbol = finding_string(incident->record, spot->place->operation);
        if (launch && spot_is_access(spot))
            spot->operation = launch->operation =
                title_of_kernel(symbol, launch->entry, spot, launch);
    }
}

Incident incident_resolve(const Finding *record, uint64_t count)
{
    Incident incident = {
        .record = record,
        .kind = cause_kind(record->cause),
        .count = count,
        .kernel = device_point(record, &record->launch.kernel),
    };
    const char *symbol = finding_string(record, record->launch.kernel.function);
    incident.kernel_owner = library_at(incident.kernel, symbol);
    for (uint32_t i = 0; i < MIN(record->place_count, FINDING_MAX_PLACES); i++)
        arrput(incident.spots, resolve_place(&incident, &record->places[i]));

    FOR_EACH (spot, incident.spots)
        if (spot->in_library && !spot->on_host)
            point_at_launch(spot, &incident);

    incident.subject = find_subject(&incident);
    FOR_EACH (spot, incident.spots)
        if (!incident.partner && spot != incident.subject && spot_is_access(spot))
            incident.partner = spot;
    incident.launch = incident_spot(&incident, ROLE_LAUNCH);
    incident.allocation = incident_spot(&incident, ROLE_ALLOCATION);
    incident.title =
        title_of_kernel(symbol, incident.kernel_owner,
                        incident.subject->on_host ? NULL : incident.subject, incident.launch);
    title_launches(&incident);
    incident.dialect = notes_dialect(&incident);
    return incident;
}

const Spot *incident_spot(const Incident *incident, Role role)
{
    FOR_EACH (spot, incident->spots)
        if (spot->role == role)
            return spot;
    return NULL;
}

bool spot_has_same_calls(const Spot *a, const Spot *b)
{
    bool same =
        a && b && point_compare(a->at, b->at) == 0 && arrlen(a->callers) == arrlen(b->callers);
    for (ptrdiff_t i = 0; same && i < arrlen(a->callers); i++)
        same = point_compare(a->callers[i], b->callers[i]) == 0;
    return same;
}

static uint32_t warp_of(Dim3 thread, Dim3 block)
{
    return ((thread.z * block.y + thread.y) * block.x + thread.x) / WARP_THREADS;
}

Apart incident_apart(const Incident *race)
{
    const Place *a = race->subject->place, *b = (race->partner ?: race->subject)->place;
    if (memcmp(&a->block, &b->block, sizeof a->block) != 0)
        return APART_BLOCKS;
    Dim3 block = race->record->launch.block;
    return warp_of(a->thread, block) == warp_of(b->thread, block) ? APART_LANES : APART_WARPS;
}

static uint64_t volume(Dim3 extent)
{
    return (uint64_t)extent.x * extent.y * extent.z;
}

uint64_t incident_block_threads(const Incident *incident)
{
    return volume(incident->record->launch.block);
}

uint64_t incident_grid_blocks(const Incident *incident)
{
    return volume(incident->record->launch.grid);
}

uint64_t incident_threads(const Incident *incident)
{
    return incident_grid_blocks(incident) * incident_block_threads(incident);
}
