// A survey under way, as its passes share it.
#pragma once

#include "gpu/survey.h"

typedef struct {
    const PtxFunction *function;
    uint32_t count;
    Descent *descents;
    uint8_t *marks;
    Survey result;
} Surveyor;

// Or NULL.
const PtxOperand *survey_address_in(const PtxInstruction *instruction);
bool survey_is_in_algorithm(const Site *site);

// --- survey_straight.c

// Finds the stores and branches whose value is computed from a load, with no join between.
void survey_spoilers(Surveyor *surveyor);
// Comes after survey_intervals(), since only loads that cannot race are batched.
void survey_batches(Surveyor *surveyor);

// --- survey_intervals.c

// Decides which accesses to shared memory are judged, and which barriers are compared.
void survey_intervals(Surveyor *surveyor);
