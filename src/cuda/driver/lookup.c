// The calls that look something up in the driver itself: its functions and its errors' names.
#include "cuda/api.h"

#include "cuda/names.h"
#include "cuda/script.h"
#include "finding/channel.h"

#include <dlfcn.h>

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

CUresult api_cuGetProcAddress_v2(const char *name, void **function, int release, cuuint64_t flags,
                                 CUdriverProcAddressQueryResult *outcome)
{
    if (!name || !function || release > CUDA_VERSION ||
        flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        return CUDA_ERROR_INVALID_VALUE;

    int number = names_look_up(name, release, flags);
    *function = script_service(name) ?: names_stub(number);
    (void)ANSWER(outcome, *function                 ? CU_GET_PROC_ADDRESS_SUCCESS
                          : number == NAME_IS_NEWER ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
                                                    : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    return CUDA_SUCCESS;
}

CUresult api_cuGetProcAddress(const char *name, void **function, int release, cuuint64_t flags)
{
    Status status = api_cuGetProcAddress_v2(name, function, release, flags, NULL);
    return status ?: *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

// The driver's private tables are undocumented. NVIDIA's compilers work without them. Any other
// caller would go on to launch nothing and report success, so the run ends here.
CUresult api_cuGetExportTable(const void **table, UNUSED const CUuuid *id)
{
    Dl_info caller = {0};
    dladdr(call_current.caller, &caller);
    const char *name = caller.dli_fname ? basename(caller.dli_fname) : "the program";

    if (names_is_compiler(name) || channel_is_muted()) // the interposer hides the caller
        return ANSWER(table, NULL) ?: CUDA_ERROR_NOT_SUPPORTED;
    if (names_is_closed_library(name))
        channel_refuse(finding_new_refusal(WAY_OUT_GPU, NULL),
                       "the program uses %s, a closed library that does not run on the CPU", name);
    if (strstr(caller.dli_fname ?: "", "-packages/")) // which the user cannot link again
        channel_refuse(finding_new_refusal(WAY_OUT_GPU, NULL),
                       "the Python package %s does not run on the CPU, since its %s holds a CUDA "
                       "runtime that warpcheck cannot replace",
                       source_library(caller.dli_fname) ?: "", name);
    channel_refuse(finding_new_refusal(WAY_OUT_SHARED_RUNTIME, NULL),
                   "%s asks for the driver's private interface, as a statically linked CUDA "
                   "runtime does once its symbols are stripped",
                   name);
}
