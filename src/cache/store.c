// An entry is one file, named by its key's digest: a Header, then each input's digest and path, and
// then the stored bytes. It comes by a rename and is never changed, so parallel runs need no lock.
// Its modification time is that of its last use, and the least recently used go first.
#include "cache/store.h"

#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

// An entry counts as at least this, which keeps the folder quick to list.
enum { LEAST_ENTRY_BYTES = 64 << 10 };

typedef struct {
    Digest checksum; // of the rest of the file
    Digest name;
    uint64_t inputs;
} Header;

static CacheSettings cache;

static char *settings_path(const char *channel_folder)
{
    return must_format("%s/cache-settings", channel_folder);
}

void cache_turn_on(const char *channel_folder, const CacheSettings *settings)
{
    char *path = settings_path(channel_folder);
    write_file(path, settings, sizeof *settings, S_IRUSR);
    free(path);
}

bool cache_connect(const char *channel_folder)
{
    size_t size = 0;
    char *path = settings_path(channel_folder), *bytes = read_file(path, &size);
    if (size == sizeof cache)
        memcpy(&cache, bytes, size);
    free(bytes);
    free(path);
    return cache.limit;
}

static Digest name_for(const char *key)
{
    Digest parts[] = {cache.maker, digest_of(key, strlen(key))};
    return digest_of(parts, sizeof parts);
}

// Entries hold programs, so none is taken from a folder that another user could have filled.
static int open_folder(void)
{
    struct stat status;
    int folder = cache.limit ? open(cache.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder < 0 || (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
                       !(status.st_mode & (S_IWGRP | S_IWOTH))))
        return folder;
    close(folder);
    return -1;
}

static char *entry_path(int folder, Digest name)
{
    char *text = digest_text(name), *path = must_format("/proc/self/fd/%d/%s", folder, text);
    free(text);
    return path;
}

static Digest checksum_of(const char *entry, size_t size)
{
    return digest_of(entry + sizeof(Digest), size - sizeof(Digest));
}

// --- Loading

// Where the entry's stored bytes start; NULL if it is damaged or out of date.
static const char *content_of(const char *entry, size_t size, Digest name)
{
    const Header *header = (const Header *)entry;
    if (size < sizeof *header || !digest_equals(header->name, name) ||
        !digest_equals(header->checksum, checksum_of(entry, size)))
        return NULL;
    const char *next = entry + sizeof *header;
    for (uint64_t i = 0; i < header->inputs; i++) {
        const char *path = next + sizeof(Digest);
        if (!digest_equals(*(const Digest *)next, digest_of_path(path)))
            return NULL;
        next = path + strlen(path) + 1;
    }
    return next;
}

char *cache_load(const char *key, size_t *size)
{
    int folder = open_folder();
    if (folder < 0)
        return NULL;
    Digest name = name_for(key);
    char *path = entry_path(folder, name), *entry = read_file(path, size);
    const char *content = entry ? content_of(entry, *size, name) : NULL;
    char *bytes = NULL;
    if (content) {
        *size -= content - entry;
        bytes = must_copy(content, *size + 1);
        utimensat(AT_FDCWD, path, NULL, 0);
    }
    free(entry);
    free(path);
    close(folder);
    return bytes;
}

// --- Storing

typedef struct {
    char *name;
    uint64_t bytes;
    double last_use;
} Listed;

static int newest_first(const void *a, const void *b)
{
    double first = ((const Listed *)a)->last_use, second = ((const Listed *)b)->last_use;
    return (first < second) - (first > second);
}

// Entries, and what a killed run has left of one. Any other file is not warpcheck's to remove.
static Listed *list_entries(int folder)
{
    Listed *entries = NULL;
    DIR *listing = fdopendir(openat(folder, ".", O_RDONLY | O_CLOEXEC));
    struct stat status;
    for (struct dirent *each = NULL; listing && (each = readdir(listing));)
        if (strspn(each->d_name, "0123456789abcdef") == 2 * sizeof(Digest) &&
            fstatat(folder, each->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            arrput(
                entries,
                ((Listed){must_format("%s", each->d_name), MAX(status.st_size, LEAST_ENTRY_BYTES),
                          (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec}));
    if (listing)
        closedir(listing);
    return entries;
}

static void trim(int folder)
{
    Listed *entries = list_entries(folder);
    if (entries)
        qsort(entries, arrlenu(entries), sizeof *entries, newest_first);
    uint64_t total = 0;
    FOR_EACH (entry, entries) {
        total += entry->bytes;
        if (total > cache.limit)
            unlinkat(folder, entry->name, 0);
        free(entry->name);
    }
    arrfree(entries);
}

static void append(char **entry, const void *bytes, size_t size)
{
    memcpy(arraddnptr(*entry, size), bytes, size);
}

// A write past `ulimit -f` would end the process with SIGXFSZ.
static bool fits(size_t size)
{
    struct rlimit files;
    return size <= cache.limit && getrlimit(RLIMIT_FSIZE, &files) == 0 && size <= files.rlim_cur;
}

void cache_store(const char *key, const void *bytes, size_t size, const CacheInput *inputs)
{
    int folder = open_folder();
    if (folder < 0)
        return;
    Header header = {.name = name_for(key), .inputs = arrlenu(inputs)};
    char *entry = NULL;
    append(&entry, &header, sizeof header);
    FOR_EACH (input, inputs) {
        append(&entry, &input->digest, sizeof input->digest);
        append(&entry, input->path, strlen(input->path) + 1);
    }
    append(&entry, bytes, size);
    *(Digest *)entry = checksum_of(entry, arrlenu(entry));

    char *path = entry_path(folder, header.name);
    if (fits(arrlenu(entry)))
        write_file(path, entry, arrlenu(entry), S_IRUSR | S_IWUSR);
    trim(folder);
    free(path);
    arrfree(entry);
    close(folder);
}
