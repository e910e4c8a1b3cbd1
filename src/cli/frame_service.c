// A process asks once for each call whose frame holds the host's side of a copy.
#include "cli/frame_service.h"

#include "cli/service.h"
#include "finding/folder.h"
#include "report/source/frames.h"

#include <sys/socket.h>

static void answer(int connection)
{
    FrameQuestion question;
    folder_set_patience(connection, FRAME_PATIENCE_SECONDS);
    if (recv(connection, &question, sizeof question, MSG_WAITALL) != sizeof question)
        return;
    question.object[sizeof question.object - 1] = '\0';
    FrameSlot *slots = frames_layout(&question);
    send(connection, slots, arrlenu(slots) * sizeof *slots, MSG_NOSIGNAL);
    arrfree(slots);
}

static Service service = {.answer = answer};

void frame_service_start(const char *channel_folder)
{
    service_start(&service, channel_folder, FRAME_SOCKET);
}

void frame_service_stop(void)
{
    service_stop(&service);
}
