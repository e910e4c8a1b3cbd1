// Replays a launch that had a data race in other thread orders, to show what each race changes.
// That also decides whether a volatile race is an error, and whether a racing load is harmless.
#pragma once

#include "cpu/replay/replay.h"

void prove_later(CpuRun *run, RaceCandidate candidate);
// For a launch that has ended. Sends a proof for each of its candidates.
void prove_candidates(CpuRun *run);

// Picks races that were not errors in earlier launches, to be proved again in this one.
void prove_choose_retries(CpuRun *run);
// True if this launch is to prove the race again, and only for the first caller.
bool prove_claim_retry(CpuRun *run, uint64_t key);
