// Stream capture: work that is issued to a capturing stream becomes a node of a graph.
//
// A call that breaks the rules spoils the capture. That is a finding, at that call, once it has
// cost a launch, copy or fill; a program that sees the error and does without the graph has none.
#pragma once

#include "cuda/graph/graph.h"

bool capture_is_under_way(void);
// Whether the stream is capturing, or is the legacy one and would wait for one that is.
bool capture_involves(const Stream *stream);

// For a stream that is involved.
Status capture_add(Stream *stream, Operation operation);
Status capture_record(Stream *stream, Event *event, bool is_external);
// Also for any stream, if the event was last recorded in a capture.
Status capture_wait(Stream *stream, Event *event, bool is_external);

// Each spoils the captures that forbid the current call, and then returns an error.
Status capture_forbid_in(Stream *stream, const char *why);
Status capture_forbid_device_wait(void);
Status capture_forbid_event(const Event *event);
Status capture_forbid_unsafe(void); // what only the relaxed mode allows

// Reports why the last capture gave no graph. False if it gave one.
bool capture_blame_failure(void);
