// An analysis under way, as its passes share it.
#pragma once

#include "gpu/analysis/analysis.h"

typedef struct {
    const PtxFunction *function;
    uint32_t count;
    Provenance *provenances;
    uint8_t *marks;
    Analysis result;
} Analyzer;

// Or NULL.
const PtxOperand *analysis_address_in(const PtxInstruction *instruction);
bool analysis_is_in_algorithm(const Site *site);

// --- basic_blocks.c

// Whether a branch leads to each instruction. To free().
bool *analysis_joins(const PtxFunction *function);
// Finds the stores and branches whose value is computed from a load, with no join between.
void analyze_poison(Analyzer *analyzer);
// Comes after analyze_intervals(), since only loads that cannot race are batched.
void analyze_batches(Analyzer *analyzer);

// --- intervals.c

// Decides which accesses to shared memory are judged, and which barriers are compared.
void analyze_intervals(Analyzer *analyzer);

// --- flags.c

// Tells atomics that accumulate from those that wait, and says what each access means to other
// work.
void analyze_flags(Analyzer *analyzer);

// --- dropped_loads.c

// Puts off the race check of each load whose value only one side of the next branch uses.
void analyze_dropped_loads(Analyzer *analyzer);
