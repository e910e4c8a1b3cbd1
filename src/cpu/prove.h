// Shows a race happening: replays its launch in several orders, and sends what differs.
#pragma once

#include "cpu/replay.h"

// Notes a race that has just been reported. Any worker may call it.
void prove_later(CpuRun *run, Suspect suspect);
// Once the launch has ended, while it still has its pages.
void prove_suspects(const CpuRun *run);
