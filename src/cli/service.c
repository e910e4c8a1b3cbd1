// Takes one connection at a time.
#include "cli/service.h"

#include "finding/folder.h"

#include <sys/socket.h>
#include <unistd.h>

static void *serve(void *data)
{
    const Service *service = data;
    for (int connection;
         (connection = accept4(service->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        service->answer(connection);
        shutdown(connection, SHUT_RDWR); // another service may have forked with it
        close(connection);
    }
    return NULL;
}

void service_start(Service *service, const char *folder, const char *name)
{
    service->listener = folder_listen(folder, name);
    service->is_running =
        service->listener >= 0 && pthread_create(&service->thread, NULL, serve, service) == 0;
    if (!service->is_running)
        close(service->listener);
}

void service_stop(Service *service)
{
    if (!service->is_running)
        return;
    shutdown(service->listener, SHUT_RDWR);
    pthread_join(service->thread, NULL);
    close(service->listener);
}
