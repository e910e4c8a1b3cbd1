// The end of a checked launch. The call waits for it, so that work is done when it is issued, as on
// the CPU. There are two exceptions. A launch that may be waiting for the host is left running, as
// unfinished work of its stream. And in a long row of launches, those that can change nothing which
// the next one needs to know go to a backlog. Any other call catches up with that first, so the
// rest of the runtime still sees all work in the order of its issue.
#pragma once

#include "cuda/interpose/context.h"

typedef struct {
    Work work;
    RealContext *context;
    LaunchRecord *record;
    GpuRun *run;
    CUfunction checked;
    CUevent end;
    bool has_ended; // and did so with no error
    uint32_t later; // the launches that began before its end was seen
} LaunchWork;

// Call this once before each checked launch. It catches up, unless the launch may join the backlog.
bool ending_may_be_put_off(const LaunchWork *work, const Rewritten *kernel, bool may_wait);
// Each is for a kernel that has started in the real stream, and copies the work.
void ending_put_off(LaunchWork *work, Stream *stream, CUstream real);
// With `is_bounded`, a kernel that does not end soon is left running. This resumes the guard.
void ending_await(LaunchWork *work, Stream *stream, CUstream real, bool is_bounded);
void ending_catch_up(void);
