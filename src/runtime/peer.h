// Which devices' kernels can reach an allocation, and the findings about mixing up devices.
#pragma once

#include "model/launch.h"
#include "runtime/device.h"

// Puts a new allocation on its pool's device, or with NULL on the current one.
void peer_place(Allocation *allocation, const MemoryPool *pool);

// Gives or denies a device access to the memory of `owner`, which does not include its pools.
void peer_set_access(const Device *device, Device *owner, bool has_access);
void peer_set_pool_access(const Device *device, MemoryPool *pool, bool has_access);
// After a reset: ends its access to all others, and theirs to it.
void peer_disconnect(Device *device);

// Refuses the current call, which needs something of one device and is given that of another.
Status peer_refuse(Cause cause, const Device *given, const Device *needed);

// The current call asks for the number of devices, or for a second one. If that is 1, the report
// may say how to get more.
void peer_note_count(HostCall call);

// Each device has its own copy of a __constant__ variable. These two find a launch whose copy has
// never been set, though another device's has.
void peer_note_write(Allocation *allocation, HostCall call);
void peer_check_constants(const Launch *launch);
