// Memory for shadows, which every launch takes in bulk and gives back. The pool keeps it, so that
// only the first launch pays for page faults. Safe to call from any thread.
#pragma once

#include <stddef.h>

enum { HUGE_PAGE = 2 << 20 };

// Zeroed, and aligned for any vector.
void *pool_take(size_t bytes) __attribute__((malloc, returns_nonnull));
void *pool_take_dirty(size_t bytes) __attribute__((malloc, returns_nonnull)); // not zeroed
void *pool_copy(const void *memory, size_t bytes);
void pool_give_back(void *memory, size_t bytes); // may be NULL
