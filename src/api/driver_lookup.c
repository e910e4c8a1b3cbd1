// The calls that look something up in the driver itself: its functions and its errors' names.
#include "api/api.h"

#include "api/gate.h"
#include "api/script.h"
#include "finding/channel.h"

#include <dlfcn.h>
#include <stdio.h>

enum { LONGEST_NAME = 128 };

static const struct {
    const char *name;
    int release;
} versions[] = {
#define VERSION(name, release) {#name, release},
#include "cuda_versions.inc"
#undef VERSION
};

static Status answer_error_text(const char **result, const char *text)
{
    return ANSWER(result, text) ?: text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuGetErrorName(CUresult error, const char **name)
{
    return answer_error_text(name, status_name(API_DRIVER, error));
}

CUresult api_cuGetErrorString(CUresult error, const char **text)
{
    return answer_error_text(text, status_description(API_DRIVER, error));
}

// A call's first ABI has the plain name, its second the suffix _v2, and so on. Returns which one a
// release of CUDA has, or 0 if it is older than the call.
static int abi_in_release(const char *name, int release)
{
    int total = 0, reached = 0;
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        if (strcmp(versions[i].name, name) == 0) {
            total++;
            reached += versions[i].release <= release;
        }
    }
    return total > 0 ? reached : 1;
}

static void *find_form(const char *base, int abi, const char *suffix)
{
    char name[LONGEST_NAME];
    if (abi > 1)
        snprintf(name, sizeof name, "%s_v%d%s", base, abi, suffix);
    else
        snprintf(name, sizeof name, "%s%s", base, suffix);
    return gate_find(name);
}

CUresult api_cuGetProcAddress_v2(const char *name, void **function, int release, cuuint64_t flags,
                                 CUdriverProcAddressQueryResult *outcome)
{
    if (!name || !function || release > CUDA_VERSION ||
        flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        return CUDA_ERROR_INVALID_VALUE;

    bool is_base_name = !starts_with(name, "cuda") && !strchr(name, '_');
    int abi = abi_in_release(name, release);
    *function = script_service(name);
    if (!*function && is_base_name && abi > 0) {
        if (flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
            *function = find_form(name, abi, "_ptsz") ?: find_form(name, abi, "_ptds");
        if (!*function)
            *function = find_form(name, abi, "");
    }
    (void)ANSWER(outcome, *function  ? CU_GET_PROC_ADDRESS_SUCCESS
                          : abi == 0 ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
                                     : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    return CUDA_SUCCESS;
}

CUresult api_cuGetProcAddress(const char *name, void **function, int release, cuuint64_t flags)
{
    Status status = api_cuGetProcAddress_v2(name, function, release, flags, NULL);
    return status ?: *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (starts_with(text, *prefixes))
            return true;
    return false;
}

// The driver's private tables are undocumented. NVIDIA's compilers do without them. Anything else
// that asks would go on to launch nothing and report success, so the run ends here.
CUresult api_cuGetExportTable(const void **table, UNUSED const CUuuid *id)
{
    static const char *const compilers[] = {"libnvrtc", "libnvJitLink", NULL};
    static const char *const closed_libraries[] = {
        "libcublas",   "libcudnn",    "libcufft", "libcupti", "libcurand", "libcusolver",
        "libcusparse", "libcutensor", "libnccl",  "libnpp",   "libnv",     NULL};
    Dl_info caller = {0};
    dladdr(call_current.caller, &caller);
    const char *name = caller.dli_fname ? basename(caller.dli_fname) : "the program";

    if (starts_with_any(name, compilers))
        return ANSWER(table, NULL) ?: CUDA_ERROR_NOT_SUPPORTED;
    if (starts_with_any(name, closed_libraries))
        channel_refuse(NULL, "the program uses %s, a closed library that runs only on a GPU", name);
    channel_refuse(NULL,
                   "%s asks for the driver's private interface, as a statically linked CUDA "
                   "runtime does once its symbols are stripped; link it with `-cudart shared`, or "
                   "do not strip it",
                   name);
}
