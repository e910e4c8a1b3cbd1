// No descriptor is kept, since a program may close them all.
#include "finding/folder.h"

#include "base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

int folder_open(const char *folder, const char *name, int flags)
{
    char *path = must_format("%s/%s", folder, name);
    int file = open(path, flags | O_CLOEXEC, 0600);
    free(path);
    return file;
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
