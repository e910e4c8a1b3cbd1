// Checks the indices of a Numba subscript (model/subscript.h).
#pragma once

#include "base/spin_lock.h"
#include "cpu/exec/op.h"
#include "model/subscript.h"

// A negative index is reported only in a launch in which another thread's is not negative.
typedef struct {
    const Subscript *subscript;
    _Atomic uint64_t plain_in; // the latest launch in which no index of some thread wrapped
    SpinLock lock;
    Finding *wrapped; // held back until then
} SubscriptCheck;

// Its data is a SubscriptCheck, and its input is the array's address. The operations after it hold
// the index, extent and stride of each axis as their inputs, and do not run.
Handler run_subscript;
