// A sorted set of disjoint byte ranges, each with the access that last touched it.
#pragma once

#include "check/launch.h"

typedef struct {
    ByteRange range;
    uint64_t time;    // on its stream
    HostCall call;    // for a launch, the name is the kernel's
    const Site *site; // of a launch's access; NULL for a copy or fill
    bool has_fences;  // of a launch: it can publish data through a flag
    bool signals;     // of a launch: its atomic accesses are meant to be seen while it runs
} Span;

typedef Span *Spans; // stb_ds array

// The index of the first span that ends after `offset`, or the number of spans.
size_t spans_search(const Span *spans, uint64_t offset);

// Lays `fresh`, which is sorted and disjoint, over what is there. Neighbours that differ only in
// their range become one.
void spans_overlay(Spans *spans, const Span *fresh, size_t count);
