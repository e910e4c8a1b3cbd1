// An incident is a finding record whose places have been looked up in the user's code. After
// merging, it stands for one mistake and carries the other records of that mistake.
#pragma once

#include "finding/finding.h"
#include "report/dialect.h"
#include "report/point.h"

// A place of the record, as the user knows it.
typedef struct {
    const Place *place;
    Role role;
    Point at;              // the innermost frame in the user's code, else the innermost of all
    Point *callers;        // stb_ds array: the user's frames that called `at`
    const char *library;   // the library function that device code called at `at`, or NULL
    const char *operation; // the host's call or kernel, or a waiting instruction; else NULL
    const char *entry;     // the library function that host code called at `at`, or NULL
    Point *inside;         // stb_ds array: the frames within that call, innermost first
    const char *owner;     // the library that the innermost frame lies in, or NULL
    bool on_host;
    bool in_library; // no frame is the user's; in device code, `at` is then the launch if known
} Spot;

typedef struct Trials Trials;

typedef struct Incident {
    const Finding *record;
    Kind kind;
    Dialect dialect;
    uint64_t count;
    Point kernel;             // where the launched kernel's definition begins
    const char *kernel_owner; // the library that defines it, or NULL
    const char *title;        // what the report calls it; see title.h
    bool is_last_launch;      // the program made none after the record's
    Spot *spots;              // stb_ds array, in the record's order

    // Where it went wrong: the first spot that is not a launch, allocation or free. Never NULL.
    const Spot *subject;
    const Spot *partner;             // the second access, if the record has two; else NULL
    const Spot *launch, *allocation; // or NULL

    const struct Incident *profile; // the record with its profile (finding/profile.h), or NULL
    struct Incident *merged; // stb_ds array: the others of the same mistake, in a fixed order
    const struct Incident *likely_cause; // see merge.h; set after merging
    const Trials *trials;                // set after merging
} Incident;

Incident incident_resolve(const Finding *record, uint64_t count);

// The first spot with that role, or NULL.
const Spot *incident_spot(const Incident *incident, Role role);

// A string of the record, as UTF-8; NULL if it is empty.
const char *incident_text(const Incident *incident, Text text);

static inline bool spot_is_access(const Spot *spot)
{
    return spot->role == ROLE_READ || spot->role == ROLE_WRITE || spot->role == ROLE_ATOMIC;
}

// Whether both are at one line, and reached by the same calls in the user's code.
bool spot_has_same_calls(const Spot *a, const Spot *b);

// How far apart the two threads of a race are.
typedef enum { APART_BLOCKS, APART_WARPS, APART_LANES } Apart;
Apart incident_apart(const Incident *race);

uint64_t incident_block_threads(const Incident *incident);
uint64_t incident_grid_blocks(const Incident *incident);
uint64_t incident_threads(const Incident *incident); // in the whole grid
