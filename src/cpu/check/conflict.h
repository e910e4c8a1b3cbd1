// Reports two accesses that the race rule found in conflict.
#pragma once

#include "cpu/memory/stretch.h"

void conflict_report(Warp *warp, const Op *op, const Stretch *stretch, const Access *access,
                     Race race);
