// A survey under way, as its passes share it.
#pragma once

#include "gpu/analysis/survey.h"

typedef struct {
    const PtxFunction *function;
    uint32_t count;
    Provenance *provenances;
    uint8_t *marks;
    Survey result;
} Surveyor;

// Or NULL.
const PtxOperand *survey_address_in(const PtxInstruction *instruction);
bool survey_is_in_algorithm(const Site *site);

// --- survey_straight.c

// Whether a branch leads to each instruction. To free().
bool *survey_joins(const PtxFunction *function);
// Finds the stores and branches whose value is computed from a load, with no join between.
void survey_poison(Surveyor *surveyor);
// Comes after survey_intervals(), since only loads that cannot race are batched.
void survey_batches(Surveyor *surveyor);

// --- survey_intervals.c

// Decides which accesses to shared memory are judged, and which barriers are compared.
void survey_intervals(Surveyor *surveyor);

// --- survey_flags.c

// Tells atomics that accumulate from those that wait, and says what each access means to other
// work.
void survey_flags(Surveyor *surveyor);

// --- survey_dropped.c

// Puts off the race check of each load whose value only one side of the next branch uses.
void survey_dropped_loads(Surveyor *surveyor);
