// What both engines do around a launch: choose it for checking, refuse it for a mistake in its
// shape, and act on its outcome.
#pragma once

#include "runtime/hazards/fetch.h"
#include "runtime/module.h"
#include "runtime/streams/queue.h"

typedef struct {
    Function *function;
    Dim3 grid, block;
    uint64_t dynamic_shared;
    Stream *stream;          // NULL if the call's handle is invalid
    bool has_foreign_stream; // of another device than the function's; a graph's nodes may have that
    bool cooperative;
    const CUlaunchAttribute *attributes;
    unsigned attribute_count;
    // The arguments: a pointer to each, or all of them packed.
    void *const *arguments;
    const void *packed;
    size_t packed_bytes;
} LaunchRequest;

// What the device allows this launch.
typedef struct {
    uint64_t threads, cluster_blocks;
    uint64_t dynamic_shared, dynamic_shared_by_opting_in;
    uint64_t resident_blocks;
} LaunchLimits;

// Whether the user's options select this launch for checking. Call it once for each launch.
bool launching_is_chosen(const Function *function);

// Attaches a script's notes to this thread's later launches; NULL ends that. A suspect launch has
// been reported for its argument types, so memory that it leaves uninitialized is not reported.
void launching_describe(const char *notes, bool are_suspect);

// Likewise for the tensors that those launches are given; see TensorArguments.
void launching_describe_tensors(const View *views, size_t bytes, const uint64_t *numbers,
                                size_t count);
// Gives a finding this thread's notes, if it has none from a launch.
void launching_add_notes(Finding *finding);

// The size of its clusters, by its attributes or else its function's; zeros if neither says.
Dim3 launching_cluster(const LaunchRequest *request);

// Packs the arguments into a record, or reports why the launch is refused. The function must have
// been resolved, and have its traits.
Status launching_admit(const LaunchRequest *request, LaunchLimits limits, LaunchRecord **record);

// Acts on the outcome of a finished launch, and frees the outcome's arrays.
void launching_conclude(Work *work, LaunchRecord *record, LaunchOutcome outcome);
// Counts a checked launch that has been concluded. Does not return if --stop-after is reached.
void launching_count_end(void);
// The part of launching_conclude() that checks for races with other work and with the host.
void launching_add_footprint(Work *work, const LaunchRecord *record, LaunchOutcome outcome);
