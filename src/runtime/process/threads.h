// The threads of the checked process: starting our own, and asking what the program's are doing.
#pragma once

#include <stdbool.h>

// Starts a thread that runs for ever, and takes none of the program's signals.
void threads_start(void *(*body)(void *));
// For the one thread that runs none of the program's code, and so never counts among the others.
void threads_start_watcher(void *(*body)(void *));

// Whether every other thread waits on a lock, condition or join with no time limit. False where the
// system does not say.
bool threads_others_are_blocked(void);
// Whether any thread has the signal blocked. True where the system does not say.
bool threads_any_blocks(int number);
bool threads_are_traced(void);
