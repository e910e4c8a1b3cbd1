// Until it is whole, a file has its name and a random ending.
#include "base/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

bool write_file(const char *path, const void *bytes, size_t size, mode_t mode)
{
    char *draft = must_format("%s.XXXXXX", path);
    int file = mkostemp(draft, O_CLOEXEC);
    bool is_written = file >= 0 && write(file, bytes, size) == (ssize_t)size;
    if (file >= 0) {
        is_written &= fchmod(file, mode) == 0;
        is_written = close(file) == 0 && is_written && rename(draft, path) == 0;
        if (!is_written)
            unlink(draft);
    }
    free(draft);
    return is_written;
}
