// The sending end. src/cli/process/lost_processes.c has the other.
#include "finding/distress.h"

#include "base/base.h"

#include <stddef.h>
#include <stdio.h>
#include <unistd.h>

socklen_t distress_address(pid_t command, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "warpcheck-%d", command);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

// 0 if it is not known.
static pid_t parent_of(pid_t process)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", process);
    FILE *status = fopen(line, "re");
    pid_t parent = 0;
    while (status && !parent && fgets(line, sizeof line, status))
        if (starts_with(line, "PPid:"))
            parent = (pid_t)strtol(line + strlen("PPid:"), NULL, 10);
    if (status)
        fclose(status);
    return parent;
}

void distress_send(int error)
{
    close(STDIN_FILENO);
    close(STDERR_FILENO + 1);
    int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    Distress distress = {getpid(), error};
    for (pid_t ancestor = getppid(); ancestor > 0; ancestor = parent_of(ancestor)) {
        struct sockaddr_un address;
        socklen_t length = distress_address(ancestor, &address);
        if (sendto(sender, &distress, sizeof distress, 0, (struct sockaddr *)&address, length) > 0)
            return;
    }
}
