// What the host fetches from the device: reports memory that nothing wrote, and what is known of
// the launch that should have written it.
#pragma once

#include "model/launch.h"

// A launch, kept for as long as it is the last one that some allocation was given to.
typedef struct LaunchRecord {
    Launch launch;
    uint32_t references;
    Exemption excuse;
    uint8_t arguments[];
} LaunchRecord;

// Makes the launch the last one of every allocation that its arguments point into. Any `excuse`
// explains the gaps in those.
void fetch_note_arguments(LaunchRecord *record, Exemption excuse);
// Notes that the launch wrote to the allocation.
void fetch_note_write(LaunchRecord *record, Allocation *allocation);
void fetch_release_record(LaunchRecord *record);
void fetch_forget(Allocation *allocation);

// Sets the finding's launch to the allocation's last one, if that is among its places.
void fetch_describe_last_launch(const Allocation *allocation, Finding *finding);

// Checks ranges of an allocation, in rising order, that `call` copies to the host.
void fetch_check(Allocation *allocation, const Touch *reads, size_t count, HostCall call);
