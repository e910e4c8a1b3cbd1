// Captures host stacks, and says whose code a site is.
#include "finding/site.h"

#include "base/thread.h"
#include "finding/host_stack.h"
#include "finding/library.h"
#include "finding/unwinder.h"

#include <dlfcn.h>
#include <pthread.h>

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

static HostStack native_stack(const void *instruction)
{
    Backtrace trace = unwinder_backtrace();
    HostStack stack = {0};
    for (const char **at = trace.returns; at < trace.returns + trace.depth; at++) {
        if (*at == instruction)
            stack.depth = 0; // what came before is the signal handler
        stack.instructions[stack.depth++] = *at - (*at != instruction);
    }
    return stack;
}

// --- Scripts

static const Site *(*_Atomic ask_script)(void);
static const void *_Atomic interpreter_object;

typedef struct {
    const void *start;
    bool is_users; // and no part of Python or of an installed package
} CodeObject;

static CodeObject object_at(const void *address)
{
    static HASH_MAP(const void *, CodeObject) known;
    take_lock();
    CodeObject object = hmget(known, address);
    release_lock();
    Dl_info info;
    if (object.start || !dladdr(address, &info))
        return object;
    object = (CodeObject){info.dli_fbase, !library_is_installed(info.dli_fname) &&
                                              !strstr(info.dli_fname, "/lib-dynload/") &&
                                              !starts_with(basename(info.dli_fname), "libffi")};
    take_lock();
    hmput(known, address, object);
    release_lock();
    return object;
}

// Keeps the user's frames inside the innermost of `object`. False if that has none.
static bool cut_at(HostStack *stack, const void *object)
{
    HostStack inside = {0};
    for (uint32_t i = 0; i < stack->depth; i++) {
        CodeObject own = object_at(stack->instructions[i]);
        if (own.start == object) {
            *stack = inside;
            return true;
        }
        if (own.is_users)
            inside.instructions[inside.depth++] = stack->instructions[i];
    }
    return false;
}

void host_stack_set_script(const Site *(*ask)(void), const void *interpreter)
{
    interpreter_object = interpreter ? object_at(interpreter).start : NULL;
    ask_script = ask;
}

bool host_stack_asks_script(void)
{
    return ask_script != NULL;
}

bool host_stack_has_script(void)
{
    return ask_script && !interpreter_object;
}

bool host_stack_passes_through(const void *address)
{
    HostStack stack = native_stack(NULL);
    return cut_at(&stack, object_at(address).start);
}

const HostStack *host_stack_at_fault(const void *instruction)
{
    const Site *(*ask)(void) = ask_script;
    const void *interpreter = interpreter_object;
    const Site *script = ask && !interpreter ? ask() : NULL;
    if (script)
        return intern(&(HostStack){.script = script});

    HostStack stack = native_stack(instruction);
    if (ask && interpreter && cut_at(&stack, interpreter))
        stack.script = ask();
    return intern(&stack);
}

static _Thread_local const HostStack *pinned;

void host_stack_pin(const HostStack *stack)
{
    pinned = stack;
}

const HostStack *host_stack_capture(void)
{
    return pinned ?: host_stack_at_fault(NULL);
}

const char *source_library(const char *path)
{
    static struct {
        char *key;
        const char *value;
    } * judged;

    take_lock();
    if (!judged)
        sh_new_arena(judged);
    if (shgeti(judged, path) < 0) {
        const char *verdict = library_of_file(path);
        shput(judged, path, verdict);
    }
    const char *library = shget(judged, path);
    release_lock();
    return library;
}

bool site_is_in_algorithm(const Site *site)
{
    if (site->file)
        return library_has_algorithms(site->file);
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
