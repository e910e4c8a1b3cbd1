// Loads, stores and atomics: resolves each lane's address, and dispatches on its state space.
#pragma once

#include "cpu/check/taint.h"

// run_shared_access is for an address that is known to be in shared memory.
Handler run_access, run_shared_access;
// Reports an access to global memory that is known to be misaligned, and makes none.
Handler run_misaligned;
// `mode` is a PtxSpace. `label` is set if the shared memory of the cluster's other blocks counts.
Handler run_is_space;

static inline uint64_t access_address(const Warp *warp, const Op *op, uint32_t lane)
{
    return join_words(warp->slots[op->in[0]].lane[lane], warp->slots[op->in[1]].lane[lane]) +
           (uint64_t)op->offset;
}

// Registered host memory can also be reached at its host address.
static inline uint64_t access_offset(const Allocation *allocation, uint64_t address)
{
    uint64_t offset = address - allocation->address;
    return offset < allocation->size ? offset : address - (uintptr_t)allocation->data;
}

// Reads a byte for a built-in function, unseen by the race check. False if the address is bad.
bool access_peek(Warp *warp, const Op *op, uint32_t lane, uint64_t address, uint8_t *byte,
                 Poison *poison);
