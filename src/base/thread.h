// Threads of warpcheck's own inside a checked program.
#pragma once

#include <pthread.h>
#include <signal.h>

// A fork takes every lock first, so that the child finds none held by a thread that it lacks. Locks
// that are registered first are taken last, so inner locks register in early constructors.
#define INNER_LOCK_PRIORITY 101

// Starts a thread that takes none of the program's signals. Returns an error number.
static inline int thread_start(void *(*body)(void *))
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, body, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error)
        pthread_detach(thread);
    return error;
}
