// A free list for each class of size, fed from slabs of huge pages. Each thread keeps a few small
// blocks of its own, which take no lock.
#include "model/pool.h"

#include "base/base.h"
#include "base/spin_lock.h"

#include <pthread.h>
#include <sys/mman.h>

enum {
    STEP = 64, // between the sizes of small blocks; larger ones are powers of two
    LARGEST_CACHED_CLASS = 8,
    CLASSES = 32,
    LARGEST_KEPT = 1 << 20, // a larger block is a deep stack, which is mostly never touched
    LARGEST_USED_WHOLE = 16 << 10,
    SLAB = 32 << 20,
    BATCH = 64, // of blocks, between a thread and the pool
};

static struct {
    SpinLock lock;
    void *spare[CLASSES];
    char *slab;
    size_t slab_left;
} pool;

static int class_of(size_t bytes)
{
    return bytes <= (size_t)STEP * LARGEST_CACHED_CLASS ? (int)(MAX(bytes, 1) + STEP - 1) / STEP
                                                        : 64 - __builtin_clzll(bytes - 1);
}

static size_t bytes_in(int size_class)
{
    return size_class <= LARGEST_CACHED_CLASS ? (size_t)size_class * STEP : 1ULL << size_class;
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

static void *pop(void **list)
{
    void *first = *list;
    *list = *(void **)first;
    return first;
}

static void push(void **list, void *memory)
{
    *(void **)memory = *list;
    *list = memory;
}

// --- A thread's own blocks

typedef struct {
    void *spare;
    size_t count;
} Cache;

static _Thread_local Cache caches[LARGEST_CACHED_CLASS + 1]
    __attribute__((tls_model("initial-exec")));
static pthread_key_t end_of_thread;

// The pool has small blocks in batches, so that its lock is never held for a walk along a list.
typedef struct {
    void *next_in_batch, *next_batch;
    size_t count;
} Batch;

static void drain(int size_class, size_t count)
{
    Cache *cache = &caches[size_class];
    if (!count)
        return;
    Batch *batch = cache->spare;
    void **last = &cache->spare;
    for (size_t i = 0; i < count; i++)
        last = *last;
    cache->spare = *last;
    cache->count -= count;
    batch->count = count;
    spin_lock(&pool.lock);
    batch->next_batch = pool.spare[size_class];
    pool.spare[size_class] = batch;
    spin_unlock(&pool.lock);
}

static void drain_all(void *unused UNUSED)
{
    for (int size_class = 1; size_class <= LARGEST_CACHED_CLASS; size_class++)
        drain(size_class, caches[size_class].count);
}

static void watch_threads(void)
{
    pthread_key_create(&end_of_thread, drain_all);
}

__attribute__((noinline)) static void refill(int size_class)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_threads);
    pthread_setspecific(end_of_thread, caches);
    Cache *cache = &caches[size_class];
    size_t bytes = bytes_in(size_class);
    spin_lock(&pool.lock);
    Batch *batch = pool.spare[size_class];
    char *fresh = batch ? NULL : carve(BATCH * bytes);
    pool.spare[size_class] = batch ? batch->next_batch : NULL;
    spin_unlock(&pool.lock);
    *cache = (Cache){batch, batch ? batch->count : BATCH};
    for (size_t i = fresh ? BATCH : 0; i-- > 0;)
        push(&cache->spare, fresh + i * bytes);
}

// --- Taking and giving back

static void *take(size_t bytes, bool *is_used)
{
    if (bytes > LARGEST_KEPT)
        return must_map(bytes);
    int size_class = class_of(bytes);
    if (size_class <= LARGEST_CACHED_CLASS) {
        if (!caches[size_class].count)
            refill(size_class);
        caches[size_class].count--;
        return pop(&caches[size_class].spare);
    }
    spin_lock(&pool.lock);
    *is_used = pool.spare[size_class];
    void *memory = *is_used ? pop(&pool.spare[size_class]) : carve(bytes_in(size_class));
    spin_unlock(&pool.lock);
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
    int size_class = class_of(bytes);
    if (size_class <= LARGEST_CACHED_CLASS) {
        push(&caches[size_class].spare, memory);
        if (++caches[size_class].count > 4 * (size_t)BATCH)
            drain(size_class, 2 * (size_t)BATCH);
        return;
    }
    spin_lock(&pool.lock);
    push(&pool.spare[size_class], memory);
    spin_unlock(&pool.lock);
}
