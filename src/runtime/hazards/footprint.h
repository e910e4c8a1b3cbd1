// What launches, copies and fills have read and written, kept until the host has waited for them,
// and the races between them that this shows.
#pragma once

#include "runtime/hazards/spans.h"
#include "runtime/state.h"
#include "runtime/streams/queue.h"

// Work that has just finished, and what it touched.
typedef struct {
    Work *work;
    const Touch *touches;       // stb_ds array, sorted as in LaunchOutcome
    const Launch *launch;       // NULL for a copy or fill
    const EarlierPage *earlier; // stb_ds array
    bool left_flags;            // as in LaunchOutcome
    bool is_fetch;              // a copy to the host
    bool is_in_part; // it touched some bytes of its one range, so it races only with work on all
    Upload upload;
} Footprint;

// Reports races with earlier work, and use of a stream-ordered allocation before it is allocated.
void footprint_add(const Footprint *footprint);

// Takes back what was added for work that has not finished.
void footprint_withdraw(const Work *work);

// Reports work on the allocation that `clock` does not cover, as the program frees it in `call`.
void footprint_check_free(Allocation *allocation, const uint64_t *clock, const Stream *stream,
                          HostCall call);
void footprint_forget(Allocation *allocation);

// Joins `clock` into the host's, and forgets the work that is then covered. What that work wrote to
// host-visible memory has now reached the host, in `call`, or in the current call if that is NULL.
void footprint_host_waited(const uint64_t *clock, const HostCall *call);

// Whether work that `clock` covers, and `other` does not, has touched host-visible memory.
bool footprint_shows_host(const uint64_t *clock, const uint64_t *other);

// Whether such an access by host code would race with device work: at every byte, or at any byte.
bool footprint_forbids(const Allocation *allocation, ByteRange range, TouchKind kind);
bool footprint_forbids_any(const Allocation *allocation, ByteRange range, TouchKind kind);
// Reports such an access by the instruction that faulted. False if the access is no race.
bool footprint_check_host(Allocation *allocation, uint64_t offset, TouchKind kind,
                          const void *instruction);
// Likewise for a call of the C library that is given a range.
bool footprint_check_host_range(Allocation *allocation, ByteRange range, TouchKind kind,
                                const HostStack *stack);
// Whether a correct host may poll a flag in the range.
bool footprint_has_host_flag(const Allocation *allocation, ByteRange range);
