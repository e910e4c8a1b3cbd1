// Stream capture: work that is issued to a capturing stream becomes a node of a graph.
//
// A call that breaks the rules invalidates the capture. That call becomes a finding once a launch,
// copy or fill is lost. A program that handles the error and runs without the graph gets none.
#pragma once

#include "cuda/graph/graph.h"

bool capture_is_under_way(void);
// Whether the stream is capturing, or is the legacy stream and would wait for a capturing stream.
bool capture_involves(const Stream *stream);

// For a stream of which capture_involves() is true.
Status capture_add(Stream *stream, Operation operation);
Status capture_record(Stream *stream, Event *event, bool is_external);
// Also for any stream, if the event was last recorded in a capture.
Status capture_wait(Stream *stream, Event *event, bool is_external);

// Each invalidates any captures that forbid the current call, and then returns an error.
Status capture_forbid_in(Stream *stream, const char *why);
Status capture_forbid_device_wait(void);
Status capture_forbid_event(const Event *event);
Status capture_forbid_unsafe(void); // what only the relaxed mode allows

// Reports why the last capture produced no graph. False if it succeeded.
bool capture_blame_failure(void);
