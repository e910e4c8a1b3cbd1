// Captures host stacks, and tells the user's code from a library's.
#include "finding/site.h"

#include "base/thread.h"
#include "finding/host_stack.h"

#include <dirent.h>
#include <execinfo.h>
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor(INNER_LOCK_PRIORITY))) static void prepare_for_forks(void)
{
    pthread_atfork(take_lock, release_lock, release_lock);
}

static const HostStack *intern(const HostStack *stack)
{
    static struct {
        uint64_t key;
        HostStack *value;
    } * known;

    uint64_t hash = hash_mix(stack->depth, (uintptr_t)stack->script);
    for (uint32_t i = 0; i < stack->depth; i++)
        hash = hash_mix(hash, (uintptr_t)stack->instructions[i]);

    take_lock();
    HostStack *kept = hmget(known, hash);
    if (!kept) {
        kept = NEW(HostStack);
        *kept = *stack;
        hmput(known, hash, kept);
    }
    release_lock();
    return kept;
}

static const Site *(*_Atomic ask_script)(void);

void host_stack_set_script(const Site *(*ask)(void))
{
    ask_script = ask;
}

bool host_stack_has_script(void)
{
    return ask_script != NULL;
}

const HostStack *host_stack_at_fault(const void *instruction)
{
    const Site *(*ask)(void) = ask_script;
    const Site *script = ask ? ask() : NULL;
    if (script)
        return intern(&(HostStack){.script = script});

    void *returns[HOST_STACK_DEPTH];
    int depth = backtrace(returns, HOST_STACK_DEPTH);

    HostStack stack = {0};
    for (int i = 0; i < depth; i++) {
        if (returns[i] == instruction)
            stack.depth = 0; // what came before is the signal handler
        stack.instructions[stack.depth++] = (char *)returns[i] - (returns[i] != instruction);
    }
    return intern(&stack);
}

const HostStack *host_stack_capture(void)
{
    return host_stack_at_fault(NULL);
}

static bool holds_any(const char *text, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

// A toolkit can be installed anywhere, so it is known by the header at the top of its include/.
static bool is_in_toolkit(const char *path)
{
    for (const char *at = path; (at = strstr(at, "/include/")); at++) {
        char *header = must_format("%.*s/include/cuda_runtime_api.h", (int)(at - path), path);
        bool found = access(header, F_OK) == 0;
        free(header);
        if (found)
            return true;
    }
    return false;
}

static bool has_record_of(const char *folder, const char *package)
{
    DIR *listing = opendir(folder);
    bool found = false;
    for (struct dirent *entry = NULL; listing && !found && (entry = readdir(listing));)
        found = starts_with(entry->d_name, package) && ends_with(entry->d_name, ".dist-info") &&
                strchr("-_", entry->d_name[strlen(package)]);
    if (listing)
        closedir(listing);
    return found;
}

// `pip install --target` puts a package in any folder, with a .dist-info folder beside it.
static bool is_in_installed_package(const char *path)
{
    bool found = false;
    for (const char *name = path, *end = NULL; !found && (end = strchr(name, '/'));
         name = end + 1) {
        char *marker = must_format("%.*s/__init__.py", (int)(end - path), path),
             *folder = must_format("%.*s.", (int)(name - path), path),
             *package = strndup(name, end - name);
        found = access(marker, F_OK) == 0 && has_record_of(folder, package);
        free(marker);
        free(folder);
        free(package);
    }
    return found;
}

static const char *const algorithm_folders[] = {
    "/cub/agent/",     "/cub/block/",     "/cub/detail/", "/cub/device/",
    "/cub/iterator/",  "/cub/thread/",    "/cub/warp/",   "/cub/util_",
    "/thrust/detail/", "/thrust/system/", NULL,
};

static bool judge_library(const char *path)
{
    static const char *const folders[] = {
        "/site-packages/", "/dist-packages/", "/targets/x86_64-linux/", "/include/cccl/",
        "/include/c++/",   "/cuda/std/",      "/include/crt/",          NULL,
    };
    return starts_with(path, "/usr/include/") || starts_with(path, "/usr/lib/") ||
           holds_any(path, folders) || holds_any(path, algorithm_folders) || is_in_toolkit(path) ||
           is_in_installed_package(path);
}

bool source_is_library(const char *path)
{
    static struct {
        char *key;
        bool value;
    } * judged;

    take_lock();
    if (!judged)
        sh_new_arena(judged);
    if (shgeti(judged, path) < 0) {
        bool verdict = judge_library(path);
        shput(judged, path, verdict);
    }
    bool is_library = shget(judged, path);
    release_lock();
    return is_library;
}

bool site_is_in_algorithm(const Site *site)
{
    if (site->file)
        return holds_any(site->file, algorithm_folders);
    return site->function &&
           (starts_with(site->function, "_ZN3cub") || starts_with(site->function, "_ZN6thrust"));
}

bool site_is_under_algorithm(const Site *site)
{
    while (site && !site_is_in_algorithm(site))
        site = site->caller;
    return site;
}

bool site_is_algorithms_own(const Site *site)
{
    while (site && !site_is_in_algorithm(site) && (!site->file || source_is_library(site->file)))
        site = site->caller;
    return site && site_is_in_algorithm(site);
}

uint64_t site_key(const Site *site)
{
    uint64_t key = 0;
    for (; site; site = site->caller) {
        key = hash_mix(key, site->file ? (uintptr_t)site->file : (uintptr_t)site->function);
        key = hash_mix(key, (uint64_t)site->column << 32 | site->line);
    }
    return key;
}
