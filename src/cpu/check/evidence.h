// What the engine's checks share in making findings.
#pragma once

#include "cpu/exec/block.h"

// An allocation, a shared array, a stack frame or the kernel's arguments.
typedef struct {
    MemoryKind kind;
    uint64_t size;
    const char *name;
    Allocation *allocation;
    const LocalFrame *frame;
} Region;

Region region_of_allocation(Allocation *allocation);
Region region_of_frame(const LocalFrame *frame);
void region_describe(const Region *region, int64_t offset, Finding *finding);

// Deduplication keys: equal for unrolled copies of a line, and for all that one line allocates.
uint64_t evidence_key(Cause cause, const Op *op, const Region *region);

// channel_is_new(), for a check that may ask millions of times. evidence_flush() sends the counts.
bool evidence_is_new(Worker *worker, uint64_t key, uint64_t occurrences);
// The same, but also in a launch whose checks are off, such as a replay.
bool evidence_count(Worker *worker, uint64_t key, uint64_t occurrences);
void evidence_flush(Worker *worker);

// The way in which an operation touches memory.
Role evidence_role(const Op *op);
// Adds the place of a thread at an operation.
Place *evidence_add_thread(Finding *finding, Role role, const CpuRun *run, const Op *op,
                           uint32_t block, uint32_t thread);
Place *evidence_add_lane(Finding *finding, Role role, const Warp *warp, const Op *op,
                         uint32_t lane);
// Likewise, of whatever made an access.
Place *evidence_add_stamp(Finding *finding, const CpuRun *run, Stamp access);
void evidence_describe_launch(const CpuRun *run, Finding *finding);
// Adds the launch, and sends the finding.
void evidence_send(const CpuRun *run, uint64_t key, Finding *finding);
