// After a finding about indices, a sample of the launch's blocks is replayed with every access,
// comparison and branch observed. finding/profile.h has what comes of it. A run with no finding
// pays nothing.
#pragma once

#include "cpu/exec/run.h"

// What a finding wants to know. Exactly one of `access`, `shared_load`, `fetched` and `subscript`
// is set.
struct ProfileRequest {
    uint64_t key;              // of the finding
    const Op *access;          // its addresses, counted from `start`
    const Site *shared_load;   // the stores that should have initialized what is loaded there
    const Allocation *fetched; // the stores to it, which derive from `roots`
    const Site *subscript;     // the access on that line that went to `address`
    uint64_t start, address;
    Roots roots;
    uint32_t block; // one that must be in the sample
};

// Any worker may call this while the launch runs.
void profile_request(CpuRun *run, ProfileRequest request);
// Answers the requests of a launch that has ended, and profiles its races between blocks.
void profile_launch(CpuRun *run);
