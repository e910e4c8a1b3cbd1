// The lookups are made together and early: dlsym() cannot be called after vfork or in a signal
// handler, and it frees the text that dlerror() has given the program.
#include "runtime/process/stand_in.h"

#include <dlfcn.h>
#include <stdatomic.h>

// The linker defines these at the ends of the section.
extern NextFunction first_next[] __asm__("__start_next_functions")
    __attribute__((visibility("hidden")));
extern NextFunction end_of_nexts[] __asm__("__stop_next_functions")
    __attribute__((visibility("hidden")));

__attribute__((constructor(101))) void stand_ins_resolve(void)
{
    static atomic_bool has_begun;
    if (atomic_exchange(&has_begun, true))
        return;
    for (NextFunction *next = first_next; next < end_of_nexts; next++)
        next->function = dlsym(RTLD_NEXT, next->name);
}
