#include "runtime/host/stack.h"

#include "runtime/host/heap.h"
#include "runtime/host/pattern.h"
#include "runtime/process/stand_in.h"

#include <sys/resource.h>

enum {
    MOST_FILLED = 2 << 20,
    REFILLED = 32 << 10,
    MOST_REFILLS = 256, // so that a loop of launches pays nothing
};

typedef int Main(int count, char **arguments, char **environment);

static ByteRange filled;
static Main *program_main;

static inline __attribute__((always_inline)) uint8_t *stack_pointer(void)
{
    uint8_t *pointer = NULL;
    __asm__ volatile("mov %%rsp, %0" : "=r"(pointer));
    return pointer;
}

__attribute__((noinline)) static void fill_own_frame(uint64_t size)
{
    uint8_t frame[size];
    pattern_fill(frame, size);
    __asm__ volatile("" : : "r"(frame) : "memory");
}

// The last bytes are copied with no call, which would write its return address there.
static inline __attribute__((always_inline)) void fill_below(uint64_t size)
{
    fill_own_frame(size);
    size_t count = PATTERN_RUN;
    uint8_t *to = stack_pointer() - count;
    const uint8_t *from = pattern_at(to);
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
}

static int fill_and_run_main(int count, char **arguments, char **environment)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    uint64_t size = MIN(limit.rlim_cur / 4, MOST_FILLED), top = (uintptr_t)stack_pointer();
    filled = (ByteRange){top - size, top};
    fill_below(size);
    return program_main(count, arguments, environment);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*)
int __libc_start_main(Main *start, int count, char **arguments, void *init, void *fini,
                      void *loader_fini, void *end);

STAND_IN int __libc_start_main(Main *start, int count, char **arguments, void *init, void *fini,
                               void *loader_fini, void *end)
{
    program_main = start;
    return NEXT(__libc_start_main)(heap_fills_all() ? fill_and_run_main : start, count, arguments,
                                   init, fini, loader_fini, end);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

void stack_refill(void)
{
    static uint32_t refills;
    uint64_t top = (uintptr_t)stack_pointer();
    if (top > filled.start + REFILLED && top < filled.end && refills < MOST_REFILLS) {
        refills++;
        fill_below(REFILLED);
    }
}

ByteRange *stack_find_gaps(uint64_t address, uint64_t size)
{
    if (address >= filled.end || address + size <= filled.start)
        return NULL;
    return pattern_find_gaps((const uint8_t *)address, (ByteRange){0, size});
}
