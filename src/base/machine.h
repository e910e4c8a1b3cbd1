// How much memory is left before the system, or a control group, starts to kill processes.
#pragma once

#include "base/base.h"

#include <sys/types.h>

typedef struct {
    uint64_t total;          // the machine's, or the lowest limit
    uint64_t room;           // the part of `total` that is still available
    uint64_t room_with_swap; // likewise, if the machine swaps what it can
} MachineMemory;

// `root` is the folder that holds proc and sys: "", unless a test has made its own.
MachineMemory machine_memory(const char *root);
// Applies a further limit, of which `used` bytes are taken. A limit of 0 is no limit.
MachineMemory machine_limited(MachineMemory memory, uint64_t limit, uint64_t used);
// A safety margin, since memory can be taken faster than it is measured.
uint64_t machine_reserve(MachineMemory memory);

uint64_t machine_resident_bytes(pid_t process); // 0 if the process is gone
// What this process can still take under that limit, without touching the reserve.
uint64_t machine_room_for_process(uint64_t limit);
