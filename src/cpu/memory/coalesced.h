// The fast path for plain accesses to global memory. Mostly an operation keeps to one allocation,
// and each half of a warp takes consecutive elements or shares one. Whatever else goes to access.c.
#pragma once

#include "cpu/memory/page.h"

// Says that the operation may access the allocation, for as long as the worker runs undisturbed.
void coalesced_remember(Worker *worker, const Op *op, Allocation *allocation);
// Before the host may have changed an allocation.
void coalesced_forget(Worker *worker);

static inline Allocation *coalesced_recall(const Worker *worker, const Op *op)
{
    const Destination *known = &worker->destinations[op->number % WORKER_DESTINATIONS];
    return known->op == op ? known->allocation : NULL;
}

// Returns the active lanes that it has not served.
LaneMask coalesced_access(Warp *warp, const Op *op, const Allocation *allocation);
