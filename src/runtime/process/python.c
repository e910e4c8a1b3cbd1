#include "runtime/process/python.h"

#include "finding/channel.h"

#include <dlfcn.h>

typedef int AuditHook(const char *event, void *arguments, void *data);

static struct {
    int (*is_initialized)(void);
    int (*take_lock)(void);
    void (*release_lock)(int);
    void (*fetch_error)(void **, void **, void **);
    void (*restore_error)(void *, void *, void *);
    int (*run)(const char *code, void *flags);
    int (*add_audit_hook)(AuditHook *hook, void *data);
} python;

static bool find_interpreter(void)
{
    python = (typeof(python)){
        dlsym(RTLD_DEFAULT, "Py_IsInitialized"),   dlsym(RTLD_DEFAULT, "PyGILState_Ensure"),
        dlsym(RTLD_DEFAULT, "PyGILState_Release"), dlsym(RTLD_DEFAULT, "PyErr_Fetch"),
        dlsym(RTLD_DEFAULT, "PyErr_Restore"),      dlsym(RTLD_DEFAULT, "PyRun_SimpleStringFlags"),
        dlsym(RTLD_DEFAULT, "PySys_AddAuditHook")};
    return python.is_initialized && python.add_audit_hook;
}

// An array may be freed while an exception unwinds, and Python code would then lose the exception.
typedef struct {
    int lock;
    void *error[3];
} Visit;

static Visit enter(void)
{
    Visit visit = {python.take_lock(), {0}};
    python.fetch_error(&visit.error[0], &visit.error[1], &visit.error[2]);
    return visit;
}

static void leave(Visit visit)
{
    python.restore_error(visit.error[0], visit.error[1], visit.error[2]);
    python.release_lock(visit.lock);
}

// --- The script's stack

static const Site *(*_Atomic ask_hook)(void);

static const Site *ask_for_stack(void)
{
    Visit visit = enter();
    const Site *site = ask_hook();
    leave(visit);
    return site;
}

void python_set_stack(const Site *(*ask)(void), bool keeps_native)
{
    bool is_reachable = find_interpreter();
    ask_hook = ask ?: ask_hook;
    host_stack_set_script(ask && is_reachable ? ask_for_stack : ask,
                          keeps_native ? (const void *)python.take_lock : NULL);
}

void python_provide_stack(void)
{
    static atomic_bool has_tried;
    if (LIKELY(has_tried) || atomic_exchange(&has_tried, true) || ask_hook || !find_interpreter() ||
        !python.is_initialized() || !host_stack_passes_through((const void *)python.take_lock))
        return;
    Visit visit = enter();
    python.run("exec('''try: import warpcheck_hooks.stack as stack\n"
               "except (ImportError, SyntaxError): pass\n"
               "else: stack.provide(keeps_native=True)''', {})",
               NULL);
    leave(visit);
}

// --- python -I, -E and -S

// Those options keep Python from sitecustomize. The first folder of PYTHONPATH is the hooks' own.
static int load_hooks(const char *event, UNUSED void *arguments, UNUSED void *data)
{
    static bool has_loaded;
    if (has_loaded || !starts_with(event, "cpython.run_"))
        return 0;
    has_loaded = true;
    if (python.run("exec('''import os, sys\n"
                   "if 'warpcheck_hooks' not in sys.modules:\n"
                   "    sys.path.insert(0, os.environ['PYTHONPATH'].split(':')[0])\n"
                   "    import warpcheck_hooks.imports\n"
                   "    del sys.path[0]\n"
                   "    warpcheck_hooks.imports.watch()''', {})",
                   NULL))
        channel_refuse(NULL, "this Python cannot load warpcheck's hooks; leave out -I, -E and -S");
    return 0;
}

// An audit hook slows Python a little, so only one that may have such an option gets it.
__attribute__((constructor)) static void watch_isolated_python(int count, char **words)
{
    bool may_be_isolated = false;
    for (int i = 1; i < count; i++)
        may_be_isolated |= words[i][0] == '-' && words[i][1] != '-' && strpbrk(words[i], "IES");
    if (may_be_isolated && getenv(CHANNEL_VARIABLE) && find_interpreter())
        python.add_audit_hook(load_hooks, NULL);
}
