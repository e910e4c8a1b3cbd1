// Copies from the device to the host: reports uninitialized memory, with what is known of the
// launch that should have written it.
#pragma once

#include "model/launch.h"
#include "runtime/tensors/arguments.h"

// A launch, kept for as long as it is the last launch of some allocation.
typedef struct LaunchRecord {
    Launch launch;
    TensorArguments tensors; // whose arrays it owns
    uint32_t references;
    uint8_t arguments[];
} LaunchRecord;

// Makes this the last launch of every allocation that an argument, or a member of one, points into.
// With an `excuse`, gaps in those allocations are no longer reported.
void fetch_note_arguments(LaunchRecord *record, Exemption excuse);
// Notes that the launch wrote to the allocation.
void fetch_note_write(LaunchRecord *record, Allocation *allocation);
void fetch_release_record(LaunchRecord *record);
void fetch_forget(Allocation *allocation);

// Describes the allocation's last launch in the finding, if one of its places names that kernel.
void fetch_describe_last_launch(const Allocation *allocation, Finding *finding);

// The size of the elements that the allocation's last launch stores to; 1 if that is not known.
uint64_t fetch_element_size(const Allocation *allocation);

// Checks ranges of an allocation, in rising order, that `call` copies to the host.
void fetch_check(Allocation *allocation, const Touch *reads, size_t count, HostCall call);
// Reports that host code has read a gap of pinned or managed memory.
void fetch_check_host_read(Allocation *allocation, uint64_t offset, const HostStack *stack);
