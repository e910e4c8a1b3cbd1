// Replays a launch that has raced in other orders, to show what each race changes. That also
// decides whether a volatile race is an error, and whether a racing load is harmless.
#pragma once

#include "cpu/replay/replay.h"

void prove_later(CpuRun *run, Suspect suspect);
// For a launch that has ended. Sends a proof for each of its suspects.
void prove_suspects(CpuRun *run);

// Races that earlier launches have left as no error are suspects again, in some later ones.
void prove_choose_retries(CpuRun *run);
// True once in a launch, if it is to prove this race again.
bool prove_claim_retry(CpuRun *run, uint64_t key);
