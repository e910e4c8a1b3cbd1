// No descriptor is kept, since a program may close them all.
#include "finding/folder.h"

#include "base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int folder_open(const char *folder, const char *name, int flags)
{
    char *path = must_format("%s/%s", folder, name);
    int file = open(path, flags | O_CLOEXEC, 0600);
    free(path);
    return file;
}

bool folder_is_past_limit(int file, size_t bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           (rlim_t)lseek(file, 0, SEEK_END) + bytes > limit.rlim_cur;
}

void *folder_map(const char *folder, const char *name, size_t bytes, int flags)
{
    int file = folder_open(folder, name, O_RDWR | flags);
    if (file < 0)
        return NULL;
    void *memory = MAP_FAILED;
    // Allocate the disk blocks now, so that a full disk cannot make a later store fault.
    if (!(flags & O_CREAT) || (errno = posix_fallocate(file, 0, (off_t)bytes)) == 0)
        memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return memory == MAP_FAILED ? NULL : memory;
}

// A socket's path has a short limit, so the folder is named by a descriptor.
static int open_socket(const char *folder, const char *name, bool listens)
{
    int opened = open(folder, O_PATH | O_CLOEXEC),
        own = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", opened, name);
    bool works = listens ? bind(own, (struct sockaddr *)&address, sizeof address) == 0 &&
                               listen(own, SOMAXCONN) == 0
                         : connect(own, (struct sockaddr *)&address, sizeof address) == 0;
    close(opened);
    if (!works)
        close(own);
    return works ? own : -1;
}

int folder_listen(const char *folder, const char *name)
{
    return open_socket(folder, name, true);
}

void folder_set_patience(int connection, int seconds)
{
    struct timeval limit = {.tv_sec = seconds};
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

int folder_connect(const char *folder, const char *name, int seconds)
{
    int connection = open_socket(folder, name, false);
    folder_set_patience(connection, seconds);
    return connection;
}
