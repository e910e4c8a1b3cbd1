// Puts into words what a race's launch gave when it was replayed in other orders.
#pragma once

#include "report/incident.h"

// The most telling of the records that are proofs of this mistake; NULL if none is.
const char *proof_text(const Incident *mistake, Finding **records);
