// The first to be lost is named. The socket keeps its datagram until the program has ended.
#include "cli/process/lost_processes.h"

#include "finding/channel.h"
#include "finding/distress.h"
#include "report/phrase.h"

#include <errno.h>
#include <unistd.h>

static int receiver = -1;

void lost_processes_listen(void)
{
    struct sockaddr_un address;
    socklen_t length = distress_address(getpid(), &address);
    receiver = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    (void)!bind(receiver, (struct sockaddr *)&address, length);
}

const char *lost_processes_notice(void)
{
    Distress lost;
    if (recv(receiver, &lost, sizeof lost, 0) != sizeof lost)
        return NULL;
    const char *way_out = lost.error == EMFILE ? "Raise `ulimit -n`."
                          : lost.error == ENOMEM
                              ? "Raise `ulimit -v`."
                              : "Run it as the same user, and in the same file system.";
    if (!lost.error)
        return phrase(
            "process %d could not be checked, because it was started without " CHANNEL_VARIABLE
            ". Pass that variable on to it.",
            lost.process);
    return phrase("process %d could not be checked, because it could not open warpcheck's "
                  "temporary folder: %s. %s",
                  lost.process, strerror(lost.error), way_out);
}
