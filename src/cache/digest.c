// Sources are known by their content. Compilers and libraries are too large to read in every run,
// and are known by their inode and its change time, which no program can set back.
#include "cache/digest.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#define LARGEST_READ ((off_t)MIB)

// libiberty has it, but does not install its header.
void *sha1_buffer(const char *bytes, size_t size, void *digest);

Digest digest_of(const void *bytes, size_t size)
{
    _Alignas(uint32_t) Digest digest;
    sha1_buffer(bytes, size, &digest);
    return digest;
}

Digest digest_of_path(const char *path)
{
    struct stat status;
    char real[PATH_MAX];
    if (stat(path, &status) != 0 || !realpath(path, real))
        return (Digest){0};
    struct {
        Digest place, content;
        uint64_t mode, inode, size;
        struct timespec changed;
    } facts = {.place = digest_of(real, strlen(real)), .mode = status.st_mode};

    size_t size = 0;
    char *bytes = status.st_size <= LARGEST_READ ? read_file(real, &size) : NULL;
    if (bytes) {
        facts.content = digest_of(bytes, size);
    } else if (S_ISREG(status.st_mode)) {
        facts.inode = status.st_ino;
        facts.size = status.st_size;
        facts.changed = status.st_ctim;
    }
    free(bytes);
    return digest_of(&facts, sizeof facts);
}

char *digest_text(Digest digest)
{
    char *text = must_allocate(2 * sizeof digest + 1);
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(text + 2 * i, 3, "%02x", digest.bytes[i]);
    return text;
}
