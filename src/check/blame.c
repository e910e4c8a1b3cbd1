// Asks the system whether an address is the host's.
#include "check/blame.h"

#include "check/allocation.h"

#include <sys/mman.h>

enum { HOST_PAGE = 4096 };
#define NULL_REACH (1ULL << 35) // how far a 32-bit index can take a null pointer

Cause blame_stray_pointer(uint64_t address)
{
    unsigned char is_resident = 0;
    void *page = (void *)(uintptr_t)(address / HOST_PAGE * HOST_PAGE);
    if (!allocation_range_holds(address) && mincore(page, 1, &is_resident) == 0)
        return CAUSE_HOST_POINTER;
    return address + NULL_REACH < 2 * NULL_REACH ? CAUSE_NULL_POINTER : CAUSE_WILD_POINTER;
}
