// The size of the CPU engine's device, which is what this machine can hold and shadow, and the
// account of what is allocated on it.
#pragma once

#include "runtime/device.h"

uint64_t capacity_total(Device *device);
// The rest are about the current device.
uint64_t capacity_free(void);

// Whether the current call may allocate that much. If not, the report will say why.
bool capacity_admits(MemoryKind kind, uint64_t size);
// These two are about the allocation's device.
void capacity_take(const Allocation *allocation);
void capacity_give_back(const Allocation *allocation);

// A program that launches a kernel after a failed allocation has recovered from the failure.
void capacity_note_launch(void);
