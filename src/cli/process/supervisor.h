// The command is two processes, so that nothing is left behind when one of them is killed. The one
// that the user started only passes on signals and the exit status. Its child, the supervisor, does
// the work from a process group of its own, where a signal to the user's job does not reach it.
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
    bool is_from_terminal; // so the whole job has had the signal
} Event;

// From here on, signals wait for supervisor_await(). Call it before making anything that needs
// removing.
void supervisor_hold_signals(void);

// Returns in the supervisor alone. Both processes run the handlers that atexit() has so far.
void supervisor_start(void);

Event supervisor_await(double seconds);
// Returns once the user's process has passed on every signal that it has had so far.
void supervisor_catch_up(void);

// The signal mask that the program would have had without the command.
const sigset_t *supervisor_original_mask(void);
pid_t supervisor_job(void); // the user's process group; 0 if the supervisor is still in it
