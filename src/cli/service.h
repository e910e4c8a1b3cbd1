// A thread of the command that answers checked processes, through a socket in the channel's folder.
#pragma once

#include <pthread.h>
#include <stdbool.h>

typedef struct {
    void (*answer)(int connection); // which is closed afterwards
    int listener;
    bool is_running;
    pthread_t thread;
} Service;

// Call it after supervisor_hold_signals(). A failure is left for those who ask to notice.
void service_start(Service *service, const char *folder, const char *name);
void service_stop(Service *service);
