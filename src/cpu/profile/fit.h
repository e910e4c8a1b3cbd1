// Fits a value exactly to thread and block numbers, one thread at a time.
#pragma once

#include "finding/finding.h"

enum { COORDINATES = 2 * AXES }; // threadIdx, then blockIdx

typedef struct {
    int64_t at[COORDINATES];
} Coordinates;

typedef struct {
    bool has_anchor, is_refuted;
    uint8_t solved, varied; // a bit for each coordinate
    Coordinates anchor;     // the first thread
    uint64_t anchor_value;
    int64_t slopes[COORDINATES];
} Fitter;

void fitter_add(Fitter *fitter, const Coordinates *thread, uint64_t value);
// The fit of the values less `origin`.
Fit fitter_result(const Fitter *fitter, uint64_t origin);
// The first coefficient that is not 0; else 0.
int64_t fit_unit(const Fit *fit);
// Whether the two differ by no more than their bases and a factor.
bool fit_is_parallel(const Fit *a, const Fit *b);
