// Takes control back from the program's thread: after its next instruction, or before its next
// system call that could reach protected memory. Both callbacks run in a signal handler, under the
// lock.
#pragma once

#include <stdbool.h>
#include <ucontext.h>

// For a signal handler, which gives the context that it will return to.
bool trap_can_step(const ucontext_t *context);
void trap_after_instruction(ucontext_t *context, void (*after)(void));

// False where the system cannot do it, or the program has other threads.
bool trap_system_calls(void (*before)(void));
void trap_release_system_calls(void);

// System calls between these two are warpcheck's own, and go through.
void trap_pause(void);
void trap_resume(void);
