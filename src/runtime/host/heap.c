// Stands in for malloc. Most blocks never meet CUDA, so each path to malloc has a quota: its first
// blocks are recorded and filled with the pattern, and it gets a new quota when one is copied. Any
// other call costs one look at a table. The records are static, so that keeping them needs no
// malloc.
#include "runtime/host/heap.h"

#include "base/spin_lock.h"
#include "runtime/host/pattern.h"
#include "runtime/process/objects.h"
#include "runtime/process/stand_in.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

enum {
    QUOTA = 64,
    TABLE_SIZE = 1 << 16,
    MOST_BLOCKS = 8192,
    SMALL = 256,             // such blocks may take up only half of the records
    MOST_UNCOPIED = 1 << 15, // blocks that are recorded between two copies
    EDGE = 64 << 10,         // of a larger block that is not filled whole, each end is
};

// Freed blocks are held back for a while, so that an address in one can mean nothing else.
enum { QUARANTINE_BLOCKS = 256 };
#define QUARANTINE_BYTES (64 * MIB)

#define LARGEST_FILL (32 * MIB)
#define FILL_BUDGET (256 * MIB) // for blocks that are not uploaded

typedef struct {
    uint64_t start, size;
    HostCall made_by, freed_by;
    uint64_t filled;        // bytes at each end that got the pattern
    uint64_t found_written; // bytes that uploads have searched in vain
    uint16_t path;
} Block;

static struct {
    atomic_bool is_on;
    bool is_script;
    ByteRange own_code[3];               // this library, the C library and the loader
    _Atomic uint8_t taken[TABLE_SIZE];   // of each path's quota
    _Atomic uint16_t starts[TABLE_SIZE]; // how many blocks start at an address with this hash
    _Atomic int64_t fill_budget;
    _Atomic uint32_t uncopied, count;
    _Atomic pid_t forking; // the process, while it forks
    SpinLock lock;
    Block blocks[MOST_BLOCKS]; // by address
    struct {
        ByteRange ring[QUARANTINE_BLOCKS];
        uint64_t entered, left, bytes;
    } quarantine;
} heap;

// --- The records

static _Atomic uint16_t *starts_like(uint64_t address)
{
    return &heap.starts[hash_mix(0, address) % TABLE_SIZE];
}

// The lock is not held across a fork, where other libraries' handlers call free. So a child may
// find it taken by a thread that it lacks, and then starts with no records.
static void lock_records(void)
{
    pid_t forking = heap.forking;
    if (UNLIKELY(forking) && forking != getpid() && heap.lock) {
        heap.count = 0;
        spin_unlock(&heap.lock);
    }
    spin_lock(&heap.lock);
}

// The first block that starts above the address.
static Block *block_after(uint64_t address)
{
    size_t low = 0, high = heap.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (heap.blocks[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return heap.blocks + low;
}

static Block *block_holding(uint64_t address)
{
    Block *next = block_after(address);
    return next > heap.blocks && address - next[-1].start <= next[-1].size ? next - 1 : NULL;
}

static void drop(Block *block)
{
    --*starts_like(block->start);
    memmove(block, block + 1, (heap.blocks + --heap.count - block) * sizeof *block);
}

static void keep(Block block)
{
    lock_records();
    Block *next = block_after(block.start + block.size);
    // A block that overlaps this one was freed unseen.
    while (next > heap.blocks && next[-1].start + next[-1].size >= block.start)
        drop(--next);
    if (heap.count < MOST_BLOCKS) {
        memmove(next + 1, next, (heap.blocks + heap.count++ - next) * sizeof block);
        *next = block;
        ++*starts_like(block.start);
    }
    spin_unlock(&heap.lock);
}

static void forget(const void *pointer)
{
    if (LIKELY(!heap.is_on || !*starts_like((uintptr_t)pointer)))
        return;
    lock_records();
    Block *block = block_holding((uintptr_t)pointer);
    if (block && block->start == (uintptr_t)pointer)
        drop(block);
    spin_unlock(&heap.lock);
}

// --- Freed blocks

static Block *block_at(uint64_t start)
{
    Block *block = block_holding(start);
    return block && block->start == start ? block : NULL;
}

// With the lock held.
static void make_room_in_quarantine(uint64_t size)
{
    typeof(heap.quarantine) *held = &heap.quarantine;
    while (held->entered - held->left == QUARANTINE_BLOCKS ||
           held->bytes + size > QUARANTINE_BYTES) {
        ByteRange oldest = held->ring[held->left++ % QUARANTINE_BLOCKS];
        held->bytes -= oldest.end - oldest.start;
        Block *block = block_at(oldest.start);
        if (block && block->freed_by.name) {
            drop(block);
            NEXT(free)((void *)oldest.start);
        }
    }
}

static Block look_up(uint64_t address)
{
    lock_records();
    const Block *found = block_holding(address);
    Block block = found ? *found : (Block){0};
    spin_unlock(&heap.lock);
    return block;
}

// False if the pointer is left for the caller to free.
__attribute__((noinline)) UNUSED static bool quarantine(void *pointer)
{
    Block seen = look_up((uintptr_t)pointer);
    if (seen.start != (uintptr_t)pointer)
        return false;
    if (seen.freed_by.name || seen.size > QUARANTINE_BYTES / 2 || heap.forking || heap.is_script) {
        forget(pointer);
        if (seen.freed_by.name) // the C library is to see both frees
            NEXT(free)(pointer);
        return false;
    }
    HostCall call = {host_stack_capture(), strcmp(seen.made_by.name, "new") ? "free" : "delete"};
    lock_records();
    make_room_in_quarantine(seen.size);
    Block *block = block_at(seen.start);
    if (block) {
        block->freed_by = call;
        heap.quarantine.ring[heap.quarantine.entered++ % QUARANTINE_BLOCKS] =
            (ByteRange){seen.start, seen.start + seen.size};
        heap.quarantine.bytes += seen.size;
    }
    spin_unlock(&heap.lock);
    return block;
}

// --- New blocks

// In a script only NumPy's blocks are arrays. Elsewhere CUDA's own are left alone, and those of the
// unwinder, which allocates while it holds the lock that capturing a stack takes.
static bool is_followed(const char *object)
{
    if (!object || heap.is_script)
        return object && strstr(object, "/numpy/");
    const char *name = basename(object);
    return !starts_with(name, "libcu") && !starts_with(name, "libnv") &&
           !starts_with(name, "libgcc_s");
}

static uint64_t fill(uint8_t *bytes, uint64_t size)
{
    if (size <= 2 * (uint64_t)EDGE || (size <= LARGEST_FILL && heap.fill_budget > 0)) {
        heap.fill_budget -= (int64_t)size;
        pattern_fill(bytes, size);
        return size;
    }
    pattern_fill(bytes, EDGE);
    pattern_fill(bytes + size - EDGE, EDGE);
    return EDGE;
}

typedef enum { CONTENT_SET, CONTENT_FRESH } Content;

__attribute__((noinline)) static void record(Block block, Content content, const void *caller)
{
    if (heap.forking || heap.count >= (block.size < SMALL ? MOST_BLOCKS / 2 : MOST_BLOCKS) ||
        (block.size < EDGE && heap.uncopied > MOST_UNCOPIED))
        return;
    const char *object = object_holding(caller);
    if (!is_followed(object)) {
        heap.taken[block.path] = QUOTA;
        return;
    }
    heap.uncopied++;
    if (strstr(basename(object), "c++"))
        block.made_by.name = "new";
    if (!heap.is_script) // an interpreter cannot be asked for its stack from within malloc
        block.made_by.stack = host_stack_capture();
    block.filled = content == CONTENT_FRESH ? fill((uint8_t *)block.start, block.size) : 0;
    keep(block);
}

// All of C++ calls malloc from one place, so a path is also told by its depth in the stack.
ALWAYS_INLINE void *note(void *pointer, size_t size, Content content, const char *call)
{
    uintptr_t caller = (uintptr_t)__builtin_return_address(0);
    if (!heap.is_on || !pointer || !size)
        return pointer;
    for (size_t i = 0; i < COUNT_OF(heap.own_code); i++)
        if (caller >= heap.own_code[i].start && caller < heap.own_code[i].end)
            return pointer;
    uintptr_t depth = heap.is_script ? 0 : (uintptr_t)__builtin_frame_address(0);
    uint16_t path = hash_mix(hash_mix(caller, depth), __builtin_clzll(size)) % TABLE_SIZE;
    if (heap.taken[path] < QUOTA && heap.taken[path]++ < QUOTA)
        record((Block){(uintptr_t)pointer, size, {.name = call}, .path = path}, content,
               (void *)caller);
    return pointer;
}

// --- The calls. A sanitizer's build of this library must leave them to the sanitizer.

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved

// While it is off, each is a jump, which adds no frame to the stacks that a sanitizer shows.
#define NOTED(name, arguments, size, content) \
    (!heap.is_on ? NEXT(name) arguments : note(NEXT(name) arguments, size, content, #name))

STAND_IN void *malloc(size_t size)
{
    return NOTED(malloc, (size), size, CONTENT_FRESH);
}

STAND_IN void *calloc(size_t count, size_t each)
{
    return NOTED(calloc, (count, each), count * each, CONTENT_SET);
}

STAND_IN void *realloc(void *pointer, size_t size)
{
    forget(pointer);
    return NOTED(realloc, (pointer, size), size, pointer ? CONTENT_SET : CONTENT_FRESH);
}

STAND_IN void *aligned_alloc(size_t alignment, size_t size)
{
    return NOTED(aligned_alloc, (alignment, size), size, CONTENT_FRESH);
}

STAND_IN int posix_memalign(void **pointer, size_t alignment, size_t size)
{
    int error = NEXT(posix_memalign)(pointer, alignment, size);
    note(error ? NULL : *pointer, size, CONTENT_FRESH, "posix_memalign");
    return error;
}

// A program that asks may use more than it asked for.
STAND_IN size_t malloc_usable_size(void *pointer)
{
    forget(pointer);
    return NEXT(malloc_usable_size)(pointer);
}

STAND_IN void free(void *pointer)
{
    if (LIKELY(!heap.is_on || !pointer || !*starts_like((uintptr_t)pointer)) ||
        !quarantine(pointer))
        NEXT(free)(pointer);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#endif

// --- Starting

static void before_fork(void)
{
    heap.forking = getpid();
}

static void after_fork(void)
{
    heap.forking = 0;
}

static void after_fork_in_child(void)
{
    lock_records();
    spin_unlock(&heap.lock);
    after_fork();
}

static bool lies_in(ByteRange object, const void *address)
{
    return (uintptr_t)address - object.start < object.end - object.start;
}

extern int Py_IsInitialized(void) __attribute__((weak, visibility("default")));

// Another allocator has calls of its own to free with, which would leave stale records.
static void start_once(void)
{
    ByteRange own = object_extent(&heap), c_library = object_extent(gnu_get_libc_version());
    if (!lies_in(own, dlsym(RTLD_DEFAULT, "free")) || !lies_in(c_library, NEXT(free)))
        return;
    heap.own_code[0] = own;
    heap.own_code[1] = c_library;
    heap.own_code[2] = object_extent((void *)_r_debug.r_brk);
    heap.is_script = Py_IsInitialized != NULL;
    heap.fill_budget = FILL_BUDGET;
    if (!heap.is_script)
        host_stack_capture(); // the first one loads the unwinder
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
    heap.is_on = true;
}

void heap_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
}

bool heap_fills_all(void)
{
    return heap.is_on && !heap.is_script;
}

// On a GPU, the first CUDA call that is seen may come after the host's arrays are allocated.
__attribute__((constructor)) static void start_early(void)
{
    if (objects_hold_kernels())
        heap_start();
}

// --- Copies

bool heap_find(uint64_t address, Allocation *block)
{
    Block found = look_up(address);
    if (!found.start)
        return false;
    heap.taken[found.path] = 0;
    heap.uncopied = 0;
    *block = (Allocation){.kind = MEMORY_HOST_HEAP,
                          .address = found.start,
                          .size = found.size,
                          .made_by = found.made_by,
                          .freed = found.freed_by.name,
                          .freed_by = found.freed_by};
    return true;
}

static void add_gaps(ByteRange **all, const Block *block, ByteRange part, ByteRange copied)
{
    part = (ByteRange){MAX(part.start, copied.start), MIN(part.end, copied.end)};
    ByteRange *gaps = part.start < part.end ? pattern_find_gaps((void *)block->start, part) : NULL;
    FOR_EACH (gap, gaps)
        arrput(*all, ((ByteRange){gap->start - copied.start, gap->end - copied.start}));
    arrfree(gaps);
}

ByteRange *heap_find_gaps(uint64_t address, uint64_t size)
{
    Block block = look_up(address);
    if (!block.filled || block.freed_by.name || block.found_written >= block.size)
        return NULL;
    ByteRange *gaps = NULL, copied = {address - block.start, address - block.start + size};
    add_gaps(&gaps, &block, (ByteRange){0, block.filled}, copied);
    if (block.filled < block.size)
        add_gaps(&gaps, &block, (ByteRange){block.size - block.filled, block.size}, copied);
    if (gaps)
        return gaps;

    heap.fill_budget += (int64_t)MIN(size, block.filled);
    lock_records();
    Block *record = block_holding(address);
    if (record)
        record->found_written += size;
    spin_unlock(&heap.lock);
    return NULL;
}
