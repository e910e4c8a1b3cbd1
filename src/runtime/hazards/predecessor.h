// A launch that may start early is unordered with the launch ahead of it in its stream, until its
// threads wait for that one. So each stream keeps what its latest launch touched.
#pragma once

#include "runtime/streams/queue.h"

// Reports the races of the launch's TIMING_EARLY touches, and then takes `touches` over.
void predecessor_replace(Work *work, const Launch *launch, Touch **touches);
