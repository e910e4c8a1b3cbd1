// Makes random traces that a device could have run.
#pragma once

#include "races/trace.h"

void generate_trace(Trace *trace, uint64_t seed);
