// A free list for each power of two, fed from slabs of huge pages.
#include "model/pool.h"

#include "base/base.h"
#include "base/spin_lock.h"

#include <sys/mman.h>

enum {
    SMALLEST_CLASS = 6,
    CLASSES = 32,
    LARGEST_KEPT = 1 << 20, // a larger block is a deep stack, which is mostly never touched
    LARGEST_USED_WHOLE = 16 << 10,
    SLAB = 32 << 20,
};

static struct {
    SpinLock lock;
    void *spare[CLASSES];
    char *slab;
    size_t slab_left;
} pool;

static int class_of(size_t bytes)
{
    return bytes <= 1 << SMALLEST_CLASS ? SMALLEST_CLASS : 64 - __builtin_clzll(bytes - 1);
}

static void *carve(size_t bytes)
{
    if (bytes > pool.slab_left) {
        bool is_first = !pool.slab;
        pool.slab_left = SLAB;
        pool.slab = must_map(pool.slab_left);
        // A small program finishes in less time than it takes to zero one huge page.
        size_t small_pages = is_first ? HUGE_PAGE / 2 : 0;
        madvise(pool.slab + small_pages, pool.slab_left - small_pages, MADV_HUGEPAGE);
    }
    pool.slab += bytes;
    pool.slab_left -= bytes;
    return pool.slab - bytes;
}

static void *take(size_t bytes, bool *is_used)
{
    if (bytes > LARGEST_KEPT)
        return must_map(bytes);
    int class = class_of(bytes);
    spin_lock(&pool.lock);
    void *used = pool.spare[class], *memory = used ? used : carve(1ULL << class);
    if (used)
        pool.spare[class] = *(void **)used;
    spin_unlock(&pool.lock);
    *is_used = used;
    return memory;
}

void *pool_take_dirty(size_t bytes)
{
    return take(bytes, &(bool){false});
}

void *pool_copy(const void *memory, size_t bytes)
{
    return memcpy(pool_take_dirty(bytes), memory, bytes);
}

void *pool_take(size_t bytes)
{
    bool is_used = false;
    void *memory = take(bytes, &is_used);
    // A fresh page that is read before it is written faults twice, and the second fault stalls
    // every other thread.
    return is_used || bytes <= LARGEST_USED_WHOLE ? memset(memory, 0, bytes) : memory;
}

void pool_give_back(void *memory, size_t bytes)
{
    if (!memory)
        return;
    if (bytes > LARGEST_KEPT) {
        munmap(memory, bytes);
        return;
    }
    int class = class_of(bytes);
    spin_lock(&pool.lock);
    *(void **)memory = pool.spare[class];
    pool.spare[class] = memory;
    spin_unlock(&pool.lock);
}
