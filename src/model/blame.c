// Asks the system whether an address is the host's.
#include "model/blame.h"

#include "finding/refusal.h"
#include "model/allocation.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum { HOST_PAGE = 4096 };
#define NULL_REACH (1ULL << 35) // how far a 32-bit index can take a null pointer

// A driver maps addresses of its own too, and leaves them unreadable.
static bool is_host_memory(uint64_t address)
{
    unsigned char byte = 0;
    struct iovec to = {&byte, 1}, from = {(void *)address, 1};
    return mincore((void *)(address / HOST_PAGE * HOST_PAGE), 1, &byte) == 0 &&
           (process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1 || errno != EFAULT);
}

Cause blame_stray_pointer(uint64_t address)
{
    if (!allocation_range_holds(address) && is_host_memory(address))
        return CAUSE_HOST_POINTER;
    if (address + NULL_REACH >= 2 * NULL_REACH)
        return CAUSE_WILD_POINTER;
    blame_mind_null_pointer();
    return CAUSE_NULL_POINTER;
}

static atomic_bool has_refused;

void blame_note_refusal(void)
{
    has_refused = true;
}

void blame_mind_null_pointer(void)
{
    if (has_refused)
        refusal_send(NULL, "the program used a null pointer after it was refused memory that a "
                           "GPU may have had, so what follows would say nothing of a run there");
}
