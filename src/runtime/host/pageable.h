// The side of a copy that CUDA did not allocate: a block from malloc or new, or a variable.
#pragma once

#include "runtime/transfer.h"

// The variable that holds the address. False, too, once the current call has been seen to find so
// many bytes there.
bool pageable_find_variable(uint64_t address, uint64_t bytes, Allocation *variable);

// How many of the `bytes` that a transfer covers from the region's start lie within their block or
// variable. It reports an overrun.
uint64_t pageable_check_bounds(const Transfer *transfer, Region region, uint64_t bytes);

// How many bytes of a registration lie within their block or variable. It reports an overrun.
uint64_t pageable_check_registration(uint64_t address, uint64_t bytes);

// After a row has been uploaded to that offset: what nothing wrote on the host stays unwritten.
void pageable_carry_gaps(Allocation *to, uint64_t offset, uint64_t from, uint64_t size,
                         HostCall call);
