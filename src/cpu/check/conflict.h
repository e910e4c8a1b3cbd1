// Reports two accesses that the race rule found in conflict.
#pragma once

#include "cpu/memory/window.h"

void conflict_report(Warp *warp, const Op *op, const MemoryWindow *window, const Access *access,
                     Race race);
