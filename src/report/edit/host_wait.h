// The edit that makes host code wait for the work whose memory it touches.
#pragma once

#include "report/edit/edit.h"
#include "report/incident.h"

typedef struct {
    const char *call; // as it is written: "cudaStreamSynchronize(upload)"; NULL if there is no edit
    Point before;     // the statement that it precedes
} HostWait;

// For a CAUSE_HOST_TOO_EARLY, and those that were merged into it.
HostWait edit_host_wait(Edit **edits, const Incident *incident);

// The waits that were tried for a CAUSE_UNORDERED_STREAMS. They are for events if both streams have
// names that last. Else the host waits, and the first of its waits is returned.
HostWait edit_stream_waits(Edit **edits, const Incident *incident);

// For a copy from pageable memory that other streams do not wait for: a wait for the device after
// it.
bool edit_upload_wait(Edit **edits, const Incident *incident);
