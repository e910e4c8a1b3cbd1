// The race rule, for one cell of a shadow.
#pragma once

#include "model/race/shadow.h"

// The two stamps that a cell has for its reads, or for its writes. `second` may be an access set.
typedef struct {
    Stamp first, second;
} Witnesses;

// Judges an access against a cell, and updates the cell. Stamps before `stale` count for nothing.
Race race_judge(Witnesses cell[SIDE_COUNT], const BlockOrder *order, Time stale,
                const Access *access);
