// Names and descriptions of errors. The names are taken from NVIDIA's headers by the build.
#include "runtime/status.h"

#include <ctype.h>
#include <stdatomic.h>

typedef struct {
    Api api;
    Status status;
    const char *name;
    const char *_Atomic spelled_out;
} ErrorName;

static ErrorName names[] = {
#define ERROR(its_api, error) {.api = API_##its_api, .status = error, .name = #error},
#include "cuda_errors.inc"
#undef ERROR
};

// The errors whose wording is well known. The rest are described by spelling out their names.
static const struct {
    Status status;
    const char *text;
} descriptions[] = {
    {cudaSuccess, "no error"},
    {cudaErrorInvalidValue, "invalid argument"},
    {cudaErrorMemoryAllocation, "out of memory"},
    {cudaErrorInitializationError, "initialization error"},
    {cudaErrorInvalidConfiguration, "invalid configuration argument"},
    {cudaErrorInvalidPitchValue, "invalid pitch argument"},
    {cudaErrorInvalidSymbol, "invalid device symbol"},
    {cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"},
    {cudaErrorInvalidDevice, "invalid device ordinal"},
    {cudaErrorDeviceUninitialized, "invalid device context"},
    {cudaErrorInvalidResourceHandle, "invalid resource handle"},
    {cudaErrorSymbolNotFound, "named symbol not found"},
    {cudaErrorNotReady, "device not ready"},
    {cudaErrorAssert, "device-side assert triggered"},
    {cudaErrorLaunchFailure, "unspecified launch failure"},
    {cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"},
    {cudaErrorNotPermitted, "operation not permitted"},
    {cudaErrorNotSupported, "operation not supported"},
    {cudaErrorUnknown, "unknown error"},
};

static ErrorName *find(Api api, Status status)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].api == api && names[i].status == status)
            return &names[i];
    return NULL;
}

const char *status_name(Api api, Status status)
{
    const ErrorName *error = find(api, status);
    return error ? error->name : NULL;
}

// Both CUDA_ERROR_NOT_MAPPED and cudaErrorNotMapped give "not mapped".
static char *spell_out(const char *name)
{
    name += starts_with(name, "cudaError") ? strlen("cudaError") : strlen("CUDA_ERROR_");
    char *words = must_allocate(2 * strlen(name) + 1), *end = words;
    for (const char *at = name; *at; at++) {
        if (isupper(*at) && islower(at[-1]) && at > name)
            *end++ = ' ';
        *end++ = *at == '_' ? ' ' : (char)tolower(*at);
    }
    return words;
}

const char *status_description(Api api, Status status)
{
    ErrorName *error = find(api, status);
    if (!error)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(descriptions); i++)
        if (descriptions[i].status == status)
            return descriptions[i].text;
    if (!error->spelled_out)
        error->spelled_out = spell_out(error->name);
    return error->spelled_out;
}
