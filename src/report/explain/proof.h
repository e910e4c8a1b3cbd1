// Puts into words what a race's launch gave when it was replayed in other orders.
#pragma once

#include "report/incident.h"

// The text of the strongest proof of this mistake among the records; NULL if there is none.
const char *proof_text(const Incident *mistake, Finding **records);
// A record's cause after its replays: the most severe that any of them found.
Cause proof_outcome(const Finding *record, Finding **records);
const char *proof_order_name(ThreadOrder order); // "side by side"
