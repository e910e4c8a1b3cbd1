// What scripts/sanitize links into the library, uninstrumented, so that a sanitizer works there.
#include "finding/watch.h"
#include "model/pool.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// --- The library's __gmon_start__ runs before any constructor, so before the sanitizer is ready.
// The script renames it, and this one starts the sanitizer first.

void START_SANITIZER(void);
void instrumented_gmon_start(void) __attribute__((weak)); // the library for a GPU has none

void __gmon_start__(void)
{
    START_SANITIZER();
    if (instrumented_gmon_start)
        instrumented_gmon_start();
}

// --- PyCUDA runs nvcc under warpcheck, and one of nvcc's tools cannot start beside a sanitizer.
// This runs before exec.c sees the channel, or that would put the library back for each tool.

__attribute__((constructor(101))) static void spare_the_compiler(void)
{
    if (strcmp(program_invocation_short_name, "nvcc") != 0)
        return;
    unsetenv("LD_PRELOAD");
    unsetenv(CHANNEL_VARIABLE);
}

// --- The pool would hide an overrun of a piece, and its lock would order threads that are not
// otherwise ordered. So its pieces come from the heap, but for large ones that are hardly touched.

enum { VECTOR_ALIGNMENT = 64, LARGEST_FROM_HEAP = 1 << 20 };

typeof(pool_take) __real_pool_take;
typeof(pool_give_back) __real_pool_give_back;

void *__wrap_pool_take(size_t bytes)
{
    void *memory = NULL;
    if (bytes > LARGEST_FROM_HEAP)
        return __real_pool_take(bytes);
    if (posix_memalign(&memory, VECTOR_ALIGNMENT, bytes))
        abort();
    return memset(memory, 0, bytes);
}

void *__wrap_pool_copy(const void *memory, size_t bytes)
{
    return memcpy(__wrap_pool_take(bytes), memory, bytes);
}

void __wrap_pool_give_back(void *memory, size_t bytes)
{
    if (bytes > LARGEST_FROM_HEAP)
        __real_pool_give_back(memory, bytes);
    else
        free(memory);
}
