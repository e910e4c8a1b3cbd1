// Queries such as cudaStreamQuery. The work has always ended by then, but a program that ignores
// the answer has not synchronized. So the first answer is "not ready", as it would be on a GPU.
#pragma once

#include "runtime/streams/stream.h"

typedef enum {
    QUERY_TOO_SOON,
    QUERY_LATE,     // there is no such work, or it has had time to end
    QUERY_REPEATED, // the same call has asked before, so the program is waiting
} QueryAnswer;

// For the current call, about the work that the clock covers.
QueryAnswer query_answer(const uint64_t *clock);
// A launch, a copy or a fill has just been issued to the stream.
void query_note_work(Stream *stream);
