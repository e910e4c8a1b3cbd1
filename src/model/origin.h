// Where unwritten values come from. A value carries its origin through registers and memory, so
// that when it comes to matter, the finding can point back at the load.
#pragma once

#include "model/launch.h"

enum {
    ORIGIN_NONE = 0,
    ORIGIN_EXCUSED = 1, // the garbage from a mistake that has been reported
    ORIGIN_RACING = 2,  // in a replay, a value whose use would make a race matter
};

// A value that is initialized is followed too, if arithmetic has gone wrong in making it. Its
// origin is then a trail (trail.h), with one of these flags.
enum {
    ORIGIN_WRAPPED = 1 << 28,
    ORIGIN_INFINITY = 1 << 29,
    ORIGIN_NAN = 1 << 30,
    ORIGIN_NOT_FINITE = ORIGIN_INFINITY | ORIGIN_NAN,
    ORIGIN_ARITHMETIC = ORIGIN_WRAPPED | ORIGIN_NOT_FINITE,
};

// The result of a warpgroup product that has not been waited for; see cpu/async/warpgroup.h.
enum { ORIGIN_IN_FLIGHT = 1 << 27 };

// The origin known by `key`, or ORIGIN_NONE if there is none yet.
Origin origin_find(uint64_t key);
// Keeps a finding that describes the load, to be sent only if the value comes to matter.
Origin origin_add(uint64_t key, Finding *load, const Site *site);
// Where the load is; NULL for any origin that is none.
const Site *origin_site(Origin origin);

// Reports that a value mattered in a kernel, once channel_is_new() has said so of its key.
uint64_t origin_key(Origin origin);
void origin_send(Origin origin, UnwrittenUse use, const Site *site);

// Reports that `count` values from a load's origin reach the host. Returns it if that is news.
Origin origin_reaches_host(Origin origin, uint64_t count, const HostCall *call);
// Reports what was computed from unwritten values, and computed NaNs and infinities, in a range
// that reaches the host. Returns a load's origin that was reported for the first time, if any.
Origin origin_check_fetch(Allocation *allocation, ByteRange range, const HostCall *call);
