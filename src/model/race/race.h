// Race detection for one shadow cell.
#pragma once

#include "model/race/shadow.h"

// The two stamps that a cell has for its reads, or for its writes. `second` may be an access set.
typedef struct {
    Stamp first, second;
} StampPair;

// Checks an access against a cell, and updates the cell. Stamps before `stale` are ignored.
Race race_judge(StampPair cell[SIDE_COUNT], const BlockOrder *order, Time stale,
                const Access *access);
