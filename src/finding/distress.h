// How a process that cannot reach the channel tells the command so, whatever its parent makes of
// its status: a datagram to a socket that needs no file, no permission and no variable. Its name
// has the command's process number, and the command is among the process's ancestors.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

typedef struct {
    pid_t process;
    int error; // why it cannot open the channel; 0 if its environment names none
} Distress;

// Returns the address's length.
socklen_t distress_address(pid_t command, struct sockaddr_un *address);
// For a process that is about to end: it may close descriptors to get one.
void distress_send(int error);
