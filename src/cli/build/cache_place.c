// The cache lies where the XDG Base Directory Specification puts a user's caches.
#include "cli/build/cache_place.h"

#include "cache/store.h"
#include "report/phrase.h"

#include <sys/stat.h>
#include <unistd.h>

#define SIZE_VARIABLE "WARPCHECK_CACHE_SIZE"
#define DEFAULT_LIMIT (1024 * MIB)

// Under sudo it may be another user's, who could then not use what is made there.
static const char *own_folder_in(const char *variable)
{
    const char *path = getenv(variable);
    struct stat status;
    return path && *path == '/' && (stat(path, &status) != 0 || status.st_uid == geteuid()) ? path
                                                                                            : NULL;
}

static const char *chosen_folder(void)
{
    const char *named = getenv("WARPCHECK_CACHE_DIR"), *caches = own_folder_in("XDG_CACHE_HOME"),
               *home = own_folder_in("HOME");
    if (named && *named)
        return named;
    return caches ? phrase("%s/warpcheck", caches)
           : home ? phrase("%s/.cache/warpcheck", home)
                  : NULL;
}

void cache_place_choose(const Options *options, const char *channel_folder)
{
    const char *folder = chosen_folder();
    if (options->has_no_cache || !folder || strcmp(getenv(SIZE_VARIABLE) ?: "", "0") == 0)
        return;
    CacheSettings settings = {.limit = options_size_in(SIZE_VARIABLE) ?: DEFAULT_LIMIT,
                              .maker = digest_of_path("/proc/self/exe")};
    const char *entries = phrase("%s/builds/", folder);
    for (const char *slash = entries; (slash = strchr(slash + 1, '/'));)
        mkdir(phrase("%.*s", (int)(slash - entries), entries), S_IRWXU);
    if (realpath(entries, settings.folder))
        cache_turn_on(channel_folder, &settings);
}
