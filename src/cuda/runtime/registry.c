// The calls that nvcc's generated constructors and destructors make.
//
// They run under the dynamic loader's lock, which another call may need while it builds a finding.
// They therefore take a lock of their own, which is held only to access the map.
#include "cuda/runtime/registry.h"

#include "cuda/api.h"

typedef struct {
    const void *key; // the symbol's host address
    Module *module;
    const char *name;   // as in the PTX; lasts until the module is unregistered
    Function *function; // of a kernel
    bool managed;       // the key is then a pointer that host code reaches the variable through
} Symbol;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Symbol *symbols;
static Module **modules;

void **api___cudaRegisterFatBinary(void *wrapper)
{
    Module *module = module_new((ModulePlacement){0});
    module_add_image(module, wrapper);

    pthread_mutex_lock(&lock);
    arrput(modules, module);
    pthread_mutex_unlock(&lock);
    return (void **)module;
}

// Nothing is loaded until it is used.
void api___cudaRegisterFatBinaryEnd(UNUSED void **handle)
{
}

// A template's kernel may be registered by several modules, and any of them will do.
static void add(Symbol symbol)
{
    pthread_mutex_lock(&lock);
    if (hmgeti(symbols, symbol.key) < 0)
        hmputs(symbols, symbol);
    pthread_mutex_unlock(&lock);
}

void api___cudaRegisterFunction(void **handle, const void *host, const char *name)
{
    Module *module = (Module *)handle;
    add((Symbol){host, module, name, .function = module_function(module, name)});
}

void api___cudaRegisterVar(void **handle, const void *host, const char *name)
{
    add((Symbol){host, (Module *)handle, name, .managed = false});
}

void api___cudaRegisterManagedVar(void **handle, void **host, const char *name)
{
    add((Symbol){host, (Module *)handle, name, .managed = true});
}

// An stb_ds array to free.
static Symbol *symbols_of(const Module *module)
{
    Symbol *found = NULL;
    pthread_mutex_lock(&lock);
    for (ptrdiff_t i = 0; i < hmlen(symbols); i++)
        if (symbols[i].module == module)
            arrput(found, symbols[i]);
    pthread_mutex_unlock(&lock);
    return found;
}

void api___cudaUnregisterFatBinary(void **handle)
{
    Symbol *own = symbols_of((Module *)handle);
    pthread_mutex_lock(&lock);
    FOR_EACH (symbol, own)
        (void)hmdel(symbols, symbol->key);
    pthread_mutex_unlock(&lock);
    arrfree(own);
}

// Host code calls this before it first uses a __managed__ variable of the module.
char api___cudaInitModule(void **handle)
{
    Symbol *own = symbols_of((Module *)handle);
    call_lock();
    FOR_EACH (symbol, own) {
        const Allocation *variable =
            symbol->managed ? module_find_variable(symbol->module, symbol->name) : NULL;
        if (variable)
            *(uint64_t *)symbol->key = variable->address;
    }
    call_unlock();
    arrfree(own);
    return true;
}

// The handle goes only to __cudaLaunchKernel, which also accepts a host address.
cudaError_t api___cudaGetKernel(cudaKernel_t *kernel, const void *host)
{
    return ANSWER(kernel, (cudaKernel_t)host);
}

static Symbol find(const void *host)
{
    pthread_mutex_lock(&lock);
    Symbol symbol = hmgets(symbols, host);
    pthread_mutex_unlock(&lock);
    return symbol;
}

Function *registry_function(const void *host)
{
    return find(host).function;
}

Allocation *registry_variable(const void *host)
{
    Symbol symbol = find(host);
    if (symbol.module && !symbol.function)
        return module_find_variable(symbol.module, symbol.name);
    // Host code knows a __managed__ variable by its real address.
    Allocation *managed = allocation_at((uintptr_t)host);
    bool is_variable = managed && managed->kind == MEMORY_VARIABLE && managed->host_visible;
    return is_variable && managed->address == (uintptr_t)host ? managed : NULL;
}

void registry_reset(void)
{
    pthread_mutex_lock(&lock);
    FOR_EACH (module, modules)
        module_reset(*module);
    pthread_mutex_unlock(&lock);
}
