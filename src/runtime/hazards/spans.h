// Sorted sets of byte ranges, each with the access that last touched it.
#pragma once

#include "model/launch.h"

// Whether host code may be meant to read these bytes while their launch runs.
typedef enum {
    HOST_FLAG_NO,
    HOST_FLAG_IF_POLLED, // volatile, a system-scope atomic, or in a kernel with a fence
    HOST_FLAG_YES,       // in a kernel with a system-scope fence
} HostFlag;

// The size of a copy from pageable memory, whose call may return before the data has arrived.
typedef enum { UPLOAD_NONE, UPLOAD_SMALL, UPLOAD_LARGE } Upload;

typedef struct {
    ByteRange range;
    uint64_t time;    // on its stream
    HostCall call;    // for a launch, the name is the kernel's
    const Site *site; // of a launch's access; NULL for a copy or fill
    Timing timing;
    bool has_fences; // of a launch: it can publish data through a flag
    bool has_system_fences;
    bool is_within_device; // an atomic that surely lacks system scope; false with one device
    bool kernel_waits;     // for a flag
    bool is_signal;        // a write that can end a wait, as opposed to one that changed nothing
    HostFlag host_flag;
    Upload upload;
    ByteMask *mask; // as in Touch; the set owns it
} AccessSpan;

typedef AccessSpan *AccessSpans; // stb_ds array

// The index of the first span that ends after `offset`, or the number of spans.
size_t spans_search(const AccessSpan *spans, uint64_t offset);

// Each lays `fresh`, which is sorted and disjoint, over what is there. Spans that differ only in
// their bytes become one. The first keeps disjoint spans with no mask, and passes over the others.
void spans_overlay(AccessSpans *spans, const AccessSpan *fresh, size_t count);
// This keeps only spans with a mask, of which a page may have several with no byte in common.
void spans_overlay_masked(AccessSpans *spans, const AccessSpan *fresh, size_t count);

// Drops each `span` for which the condition holds.
#define SPANS_DROP(span, spans, condition)     \
    ({                                         \
        size_t spans_kept = 0;                 \
        FOR_EACH (span, spans)                 \
            if (condition)                     \
                free(span->mask);              \
            else                               \
                (spans)[spans_kept++] = *span; \
        arrsetlen(spans, spans_kept);          \
    })
