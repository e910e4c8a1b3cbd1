// A loaded module's PTX is kept, and parsed for a context only when one of its kernels is launched.
#include "cuda/interpose/code.h"

#include "cuda/names.h"
#include "cuda/script.h"
#include "finding/library.h"
#include "ptx/image.h"
#include "runtime/memory.h"
#include "runtime/process/objects.h"

typedef struct {
    const void **images; // stb_ds array; the images must stay valid
    bool is_tiled;
} LoadedImages;

// A module or a library of the program's own.
typedef struct {
    LoadedImages source;
    void *handle;
    bool is_library;
    bool is_installed; // in a package or the system, and so not the user's to rebuild
    HASH_MAP(const RealContext *, Module *) modules;
} Code;

typedef struct {
    const void *key;
    Code *code;
    const char *name;
    bool is_kernel; // a library's CUkernel, as opposed to a context's CUfunction
} Handle;

static HASH_MAP(const void *, Code *) codes;
static Handle *handles;

static HASH_MAP(uint64_t, LoadedImages) compiled; // by the hash of the resulting cubin
static HASH_MAP(uint64_t, LoadedImages) linking;  // by the CUlinkState

// The calls on modules and on libraries share their observers.
static bool is_library_call(void)
{
    return starts_with(call_current.name, "cuLibrary");
}

// --- Loading

static void add_ptx(LoadedImages *source, const void *image, size_t size)
{
    const RealContext *context = context_current();
    char *text = NULL;
    if (image_extract_ptx(image, size, context ? context->target : IMAGE_ANY_DEVICE, &text) ==
        IMAGE_OK)
        arrput(source->images, text);
}

static uint64_t hash_of(const void *cubin)
{
    return stbds_hash_bytes((void *)cubin, image_cubin_size(cubin), 0);
}

static bool is_library_object(const char *file)
{
    const char *name = basename(file ?: "");
    return names_is_closed_library(name) || starts_with(name, "libtorch") ||
           starts_with(name, "libc10");
}

static Status note_load(Status status, const CUmodule *handle, const void *image)
{
    if (status)
        return status;
    (void)hmdel(codes, *handle); // left over from a destroyed context
    const char *file = object_holding(image);
    if (!image || is_library_object(file ?: object_holding(call_current.caller)))
        return status;
    Code *code = NEW_WITH(Code, .handle = *handle, .is_library = is_library_call(),
                          .is_installed = file && library_is_installed(file));
    if (file)
        arrput(code->source.images, image);
    else if (image_cubin_size(image))
        code->source = hmget(compiled, hash_of(image));
    if (!code->source.images)
        add_ptx(&code->source, image, IMAGE_SIZE_UNKNOWN);
    hmput(codes, code->handle, code);
    return status;
}

CUresult observe_cuModuleLoadData(CUmodule *module, const void *image)
{
    return note_load(forward(), module, image);
}

CUresult observe_cuModuleLoad(CUmodule *module, const char *path)
{
    Status status = forward();
    size_t size = 0;
    char *image = status ? NULL : read_file(path, &size);
    note_load(status, module, image);
    free(image);
    return status;
}

CUresult observe_cuLibraryGetModule(CUmodule *module, CUlibrary library)
{
    Status status = forward();
    Code *code = hmget(codes, library);
    if (!status && code)
        hmput(codes, *module, code);
    else if (!status)
        (void)hmdel(codes, *module);
    return status;
}

CUresult observe_cuModuleUnload(CUmodule module)
{
    const Code *code = hmget(codes, module);
    for (ptrdiff_t i = hmlen(handles) - 1; code && i >= 0; i--)
        if (handles[i].code == code)
            (void)hmdel(handles, handles[i].key);
    (void)hmdel(codes, module);
    return forward();
}

// --- Cubins, and the PTX that they were made from

CUresult observe_cuLinkAddData_v2(CUlinkState link, UNUSED CUjitInputType type, void *data,
                                  size_t size, UNUSED const char *name, UNUSED unsigned count,
                                  UNUSED CUjit_option *options, UNUSED void **values)
{
    Status status = forward();
    LoadedImages source = hmget(linking, (uintptr_t)link);
    if (!status && data)
        add_ptx(&source, data, size);
    hmput(linking, (uintptr_t)link, source);
    return status;
}

CUresult observe_cuLinkAddFile_v2(CUlinkState link, CUjitInputType type, const char *path,
                                  unsigned count, CUjit_option *options, void **values)
{
    size_t size = 0;
    char *bytes = path ? read_file(path, &size) : NULL;
    Status status = observe_cuLinkAddData_v2(link, type, bytes, size, path, count, options, values);
    free(bytes);
    return status;
}

CUresult observe_cuLinkComplete(CUlinkState link, void **image, UNUSED size_t *size)
{
    Status status = forward();
    LoadedImages source = hmget(linking, (uintptr_t)link);
    if (!status && image)
        hmput(compiled, hash_of(*image), source);
    return status;
}

CUresult observe_cuLinkDestroy(CUlinkState link)
{
    (void)hmdel(linking, (uintptr_t)link);
    return forward();
}

void code_note_ptx(const void *cubin, const void *const *units, const size_t *sizes, size_t count,
                   bool is_tiled)
{
    LoadedImages source = {.is_tiled = is_tiled};
    call_lock();
    for (size_t i = 0; i < count; i++)
        add_ptx(&source, units[i], sizes[i]);
    hmput(compiled, hash_of(cubin), source);
    call_unlock();
}

// --- Kernels

static void note_handle(const void *handle, const void *owner, const char *name, bool is_kernel)
{
    Handle entry = {handle, hmget(codes, owner), NULL, is_kernel};
    (void)hmdel(handles, handle);
    if (!entry.code)
        return;
    entry.name = strdup(name);
    hmputs(handles, entry);
    script_note_function(handle);
}

CUresult observe_cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    Status status = forward();
    if (!status)
        note_handle(*function, module, name, is_library_call());
    return status;
}

CUresult observe_cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    Status status = forward();
    Handle known = hmgets(handles, kernel);
    if (!status && known.code)
        note_handle(*function, known.code->handle, known.name, false);
    return status;
}

CUresult observe_cuModuleEnumerateFunctions(CUfunction *list, unsigned capacity, CUmodule module)
{
    Status status = forward();
    if (status)
        return status;
    bool are_kernels = is_library_call();
    unsigned count = 0;
    const char *name = NULL;
    status = are_kernels ? REAL(cuLibraryGetKernelCount)(&count, (CUlibrary)module)
                         : REAL(cuModuleGetFunctionCount)(&count, module);
    for (unsigned i = 0; i < MIN(capacity, count); i++)
        if (!(are_kernels ? REAL(cuKernelGetName)(&name, (CUkernel)list[i])
                          : REAL(cuFuncGetName)(&name, list[i])))
            note_handle(list[i], module, name, are_kernels);
    return status;
}

static CUfunction function_of(Handle handle)
{
    CUfunction function = (CUfunction)handle.key;
    if (handle.is_kernel && REAL(cuKernelGetFunction)(&function, (CUkernel)handle.key))
        return NULL;
    return function;
}

void code_recognise(CUfunction function)
{
    const char *name = NULL;
    if (hmgeti(handles, function) >= 0 || REAL(cuFuncGetName)(&name, function))
        return;
    for (ptrdiff_t i = hmlen(handles) - 1; i >= 0; i--)
        if (strcmp(handles[i].name, name) == 0 && function_of(handles[i]) == function)
            note_handle(function, handles[i].code->handle, name, false);
}

// --- Variables

static Allocation *note_variable(uint64_t address, uint64_t size, const char *name)
{
    Allocation *known = memory_at(address);
    if (known && known->address == address && known->size == size && known->name)
        return known;
    call_current.context = context_current();
    Allocation *variable = memory_adopt(MEMORY_VARIABLE, address, size);
    variable->name = strdup(name);
    written_mark(&variable->written, 0, size);
    return variable;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the driver writes to them
CUresult observe_cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, UNUSED CUmodule module,
                                      const char *name)
{
    Status status = forward();
    if (!status && address && size && *size)
        note_variable(*address, *size, name);
    return status;
}

// The driver cannot look up strings and tables that the compiler generated, so those are copied.
static bool locate(void *owner, PtxVariable *variable)
{
    const Code *code = owner;
    CUdeviceptr address = 0;
    size_t size = 0;
    Status status = *variable->name == '$' ? CUDA_ERROR_NOT_FOUND
                    : !code->is_library
                        ? REAL(cuModuleGetGlobal_v2)(&address, &size, code->handle, variable->name)
                    : variable->managed
                        ? REAL(cuLibraryGetManaged)(&address, &size, code->handle, variable->name)
                        : REAL(cuLibraryGetGlobal)(&address, &size, code->handle, variable->name);
    bool is_found = !status && size;
    if (!is_found && REAL(cuMemAlloc_v2)(&address, size = MAX(variable->size, 1)))
        return false;
    note_variable(address, size, variable->name)->kind =
        variable->space == PTX_SPACE_CONST ? MEMORY_CONSTANT : MEMORY_VARIABLE;
    variable->address = address;
    return is_found;
}

static void read_variable(void *bytes, uint64_t address, size_t size)
{
    const GpuDevice *device = &context_current()->device;
    device->download(device, bytes, address, size);
}

static void write_variable(uint64_t address, const void *bytes, size_t size)
{
    const GpuDevice *device = &context_current()->device;
    device->upload(device, address, bytes, size);
}

// --- Finding

bool code_is_users(const void *handle)
{
    return hmgeti(handles, handle) >= 0;
}

FoundKernel code_find(const void *handle, RealContext *context)
{
    Handle known = hmgets(handles, handle);
    Code *code = known.code;
    CUfunction original = code ? function_of(known) : NULL;
    if (!original)
        return (FoundKernel){0};
    if (!hmget(code->modules, context)) {
        Module *module = module_new(
            (ModulePlacement){context->target, locate, read_variable, write_variable, code});
        FOR_EACH (image, code->source.images)
            module_add_image(module, *image);
        hmput(code->modules, context, module);
    }
    Function *function = module_function(hmget(code->modules, context), known.name);
    if (!function->kernel && !module_try_to_resolve(function) && code->is_installed)
        return (FoundKernel){0};
    return (FoundKernel){function, original, code->source.is_tiled};
}

Function *code_function(const void *handle)
{
    RealContext *context = context_current();
    return context ? code_find(handle, context).function : NULL;
}
