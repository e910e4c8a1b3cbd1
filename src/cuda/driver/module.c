// The calls that load code and find what is in it. A library is a module that no
// context owns, and a kernel is a function.
#include "cuda/api.h"

#include "cuda/handle.h"
#include "cuda/jit.h"
#include "cuda/script.h"
#include "ptx/image.h"
#include "runtime/memory.h"

// --- Loading

// `result` points to a module's or a library's handle.
static Status load(void *result, const void *image, size_t size)
{
    if (!result || !image)
        return CUDA_ERROR_INVALID_VALUE;

    Module *module = NULL;
    Status status =
        module_load(image, size, call_current.context ? device_current() : NULL, &module);
    if (!status)
        *(void **)result = handle_add(HANDLE_MODULE, module, call_current.context);
    return status;
}

static Status load_file(void *result, const char *path)
{
    size_t size = 0;
    char *image = path ? read_file(path, &size) : NULL;
    if (!image)
        return path ? CUDA_ERROR_FILE_NOT_FOUND : CUDA_ERROR_INVALID_VALUE;
    Status status = load(result, image, size);
    free(image);
    return status;
}

CUresult api_cuModuleLoad(CUmodule *module, const char *path)
{
    return load_file(module, path);
}

CUresult api_cuModuleLoadData(CUmodule *module, const void *image)
{
    return load(module, image, IMAGE_SIZE_UNKNOWN);
}

CUresult api_cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                                CUjit_option *options, void **values)
{
    jit_answer_options(count, options, values);
    return load(module, image, IMAGE_SIZE_UNKNOWN);
}

// A library's own options only say how long its image stays valid, and the PTX is always copied.
// NOLINTBEGIN(readability-non-const-parameter): the types are CUDA's.
CUresult api_cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *options,
                               void **values, unsigned count, UNUSED CUlibraryOption *own_options,
                               UNUSED void **own_values, UNUSED unsigned own_count)
{
    jit_answer_options(count, options, values);
    return load(library, image, IMAGE_SIZE_UNKNOWN);
}

CUresult api_cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *options,
                                   void **values, unsigned count,
                                   UNUSED CUlibraryOption *own_options, UNUSED void **own_values,
                                   UNUSED unsigned own_count)
{
    jit_answer_options(count, options, values);
    return load_file(library, path);
}
// NOLINTEND(readability-non-const-parameter)

CUresult api_cuModuleUnload(CUmodule module)
{
    return handle_release(HANDLE_MODULE, module);
}

CUresult api_cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    return ANSWER(mode, CU_MODULE_LAZY_LOADING);
}

CUresult api_cuLibraryGetModule(CUmodule *module, CUlibrary library)
{
    return handle_get(HANDLE_MODULE, library) ? ANSWER(module, (CUmodule)library)
                                              : CUDA_ERROR_INVALID_HANDLE;
}

// --- Functions

static CUfunction hand_out(Function *function)
{
    return handle_add(HANDLE_FUNCTION, function, handle_context(function->module));
}

CUresult api_cuModuleGetFunction(CUfunction *result, CUmodule handle, const char *name)
{
    Module *module = handle_get(HANDLE_MODULE, handle);
    if (!module)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!name)
        return CUDA_ERROR_INVALID_VALUE;
    Function *function = module_find_function(module, name);
    script_note_function(function);
    return function ? ANSWER(result, hand_out(function)) : CUDA_ERROR_NOT_FOUND;
}

CUresult api_cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    return handle_function(kernel) ? ANSWER(function, (CUfunction)kernel)
                                   : CUDA_ERROR_INVALID_HANDLE;
}

// Returns at most `capacity` kernels, and counts them all.
static Status list_kernels(CUmodule handle, CUfunction *functions, unsigned capacity,
                           unsigned *count)
{
    Module *module = handle_get(HANDLE_MODULE, handle);
    if (!module)
        return CUDA_ERROR_INVALID_HANDLE;
    Function **kernels = module_kernels(module);
    for (size_t i = 0; i < MIN(capacity, arrlenu(kernels)); i++)
        functions[i] = hand_out(kernels[i]);
    Status status = ANSWER(count, arrlenu(kernels));
    arrfree(kernels);
    return status;
}

CUresult api_cuModuleGetFunctionCount(unsigned *count, CUmodule module)
{
    return list_kernels(module, NULL, 0, count);
}

CUresult api_cuModuleEnumerateFunctions(CUfunction *functions, unsigned capacity, CUmodule module)
{
    unsigned count = 0;
    return functions ? list_kernels(module, functions, capacity, &count) : CUDA_ERROR_INVALID_VALUE;
}

// --- Variables

static Status find_variable(CUdeviceptr *address, size_t *size, const void *handle,
                            const char *name, bool only_managed)
{
    Module *module = handle_get(HANDLE_MODULE, handle);
    if (!module)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!name || (!address && !size))
        return CUDA_ERROR_INVALID_VALUE;
    const Allocation *variable = module_find_variable(module, name);
    if (!variable || (only_managed && !memory_is_managed(variable)))
        return CUDA_ERROR_NOT_FOUND;
    (void)ANSWER(address, variable->address);
    (void)ANSWER(size, variable->size);
    return CUDA_SUCCESS;
}

CUresult api_cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule module,
                                  const char *name)
{
    return find_variable(address, size, module, name, false);
}

CUresult api_cuLibraryGetManaged(CUdeviceptr *address, size_t *size, CUlibrary library,
                                 const char *name)
{
    return find_variable(address, size, library, name, true);
}
