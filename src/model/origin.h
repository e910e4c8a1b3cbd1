// Where unwritten values come from. A value carries its origin through registers and memory, so
// that when it comes to matter, the finding can point back at the load.
#pragma once

#include "model/launch.h"

enum {
    ORIGIN_NONE = 0,
    ORIGIN_EXCUSED = 1, // the garbage from a mistake that has been reported
    ORIGIN_RACING = 2,  // in a replay, a value whose use would make a race matter
};

// The origin known by `key`, or ORIGIN_NONE if there is none yet.
Origin origin_find(uint64_t key);
// Keeps a finding that describes the load, to be sent only if the value comes to matter.
Origin origin_add(uint64_t key, Finding *load, const Site *site);
// Where the load is; NULL for those three.
const Site *origin_site(Origin origin);

// Reports that a value mattered in a kernel, once channel_is_new() has said so of its key.
uint64_t origin_key(Origin origin);
void origin_send(Origin origin, UnwrittenUse use, const Site *site);

// Reports what was computed from unwritten values in a range that reaches the host. Returns an
// origin that was reported for the first time, or ORIGIN_NONE.
Origin origin_check_fetch(Allocation *allocation, ByteRange range, const HostCall *call);
