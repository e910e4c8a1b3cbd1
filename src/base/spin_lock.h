// A lock for sections of a few dozen nanoseconds. Zero is unlocked.
#pragma once

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef atomic_bool SpinLock;

static inline void spin_lock(SpinLock *lock)
{
    enum { SPINS_BEFORE_YIELD = 200 };
    while (atomic_exchange_explicit(lock, true, memory_order_acquire))
        for (int spins = 0; atomic_load_explicit(lock, memory_order_relaxed); spins++)
            if (spins < SPINS_BEFORE_YIELD)
                __builtin_ia32_pause();
            else
                sched_yield();
}

static inline bool spin_try_lock(SpinLock *lock)
{
    return !atomic_exchange_explicit(lock, true, memory_order_acquire);
}

static inline void spin_unlock(SpinLock *lock)
{
    atomic_store_explicit(lock, false, memory_order_release);
}
