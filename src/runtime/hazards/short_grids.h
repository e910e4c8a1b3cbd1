// Analyzes and reports launches for the `short-grid` check. leftovers.h says when to do so for a
// launch's results, and unread.h for its inputs.
#pragma once

#include "ir/indices/short_grid.h"
#include "model/launch.h"

// For each launch that has ended, and then for each allocation that it or other work may have
// changed.
void short_grids_note_launch(const Launch *launch);
void short_grids_note_change(Allocation *allocation);

typedef enum { GRID_OVER_RESULT, GRID_OVER_INPUT } GridOver;

// Each uses up one of a number of analyses for such launches, which short_grids_refund() gives
// back.
bool short_grids_find(const Launch *launch, const Allocation *allocation, GridOver over,
                      ShortGrid *found);
void short_grids_refund(const Launch *launch);

// A kernel that adds an argument to its index may yet be launched for the next chunk. So its
// finding waits for short_grids_conclude(), at the end of the process.
void short_grids_report(const ShortGrid *found, const Launch *launch, const Allocation *allocation,
                        HostCall fetch);
void short_grids_conclude(void);
