// A cuda::pipeline whose stages are never committed, or never released. Its calls are inlined, so
// the kernel has no code for the missing one, and no trial can put that in.
#pragma once

#include "report/edit/edit.h"

typedef struct {
    const char *wait, *missing; // the names of the two calls; NULL if none is missing
    const char *opener;         // the call that the missing one ends the work of
    Edit *edits;                // stb_ds array
} PipelineGap;

// For the line at which threads wait for ever.
PipelineGap pipeline_gap_at(Point wait);
