// Puts into words what a race's launch gave when it was replayed in other orders.
#pragma once

#include "report/incident.h"

// The most telling of the records that are proofs of this mistake; NULL if none is.
const char *proof_text(const Incident *mistake, Finding **records);
// The cause that a record comes to by its proofs: the worst that any of them found.
Cause proof_outcome(const Finding *record, Finding **records);
const char *proof_order_name(ThreadOrder order); // "side by side"
