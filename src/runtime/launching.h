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
    Stream *stream; // NULL if the call's handle stands for none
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
    uint64_t threads;
    uint64_t dynamic_shared, dynamic_shared_by_opting_in;
    uint64_t resident_blocks;
} LaunchLimits;

// Whether the user's options choose this launch. It is to be asked once for each.
bool launching_is_chosen(const Function *function);

// What a script says of the launches that this thread makes from now on; NULL ends that. A suspect
// launch has been reported for the types of its arguments, which explains the gaps that it leaves.
void launching_describe(const char *notes, bool are_suspect);

// Packs the arguments into a record, or reports why the launch is refused. The function must have
// been resolved, and have its traits.
Status launching_admit(const LaunchRequest *request, LaunchLimits limits, LaunchRecord **record);

// It frees the outcome's arrays.
void launching_conclude(Work *work, LaunchRecord *record, LaunchOutcome outcome);
// The part of that which checks what it has touched against other work and the host.
void launching_add_footprint(Work *work, const LaunchRecord *record, LaunchOutcome outcome);
