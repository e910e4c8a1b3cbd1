// The command is two processes, so that nothing is left behind when one of them is killed. The one
// that the user started only passes on signals and the exit status. Its child, the keeper, does the
// work from a process group of its own, where a signal to the user's job does not reach it.
#pragma once

#include <signal.h>
#include <stdbool.h>

typedef enum {
    EVENT_NONE,   // the time is up, or a child has ended
    EVENT_SIGNAL, // for the program
    EVENT_STOP,   // likewise, and it asks the run to stop
    EVENT_KILLED, // the user's process is gone
} EventKind;

typedef struct {
    EventKind kind;
    int signal;
    bool is_from_terminal; // which has told the whole job
} Event;

// From here on, signals wait for keeper_await(). Call it before making anything that needs
// removing.
void keeper_hold_signals(void);

// Returns in the keeper alone. Both processes run the handlers that atexit() has so far.
void keeper_start(void);

Event keeper_await(double seconds);
// Returns once every signal that the user's process has had so far waits for keeper_await().
void keeper_catch_up(void);

// What the program would have had without the command.
const sigset_t *keeper_original_mask(void);
pid_t keeper_job(void); // its process group; 0 if the keeper has not left that
