// The build takes the lists from NVIDIA's headers; see names.cmake.
#include "cuda/names.h"

#include <fnmatch.h>
#include <stdio.h>

enum { LONGEST_NAME = 128, STUB_BYTES = 16 };

static const struct {
    const char *name;
    int release;
} versions[] = {
#define VERSION(name, release) {#name, release},
#include "cuda_versions.inc"
#undef VERSION
};

static const char *const exported_names[] = {
#define EXPORT(name) #name,
#include EXPORTED_NAMES
#undef EXPORT
};

_Static_assert(COUNT_OF(exported_names) <= MOST_NAMES, "the gate has a route for each name");

extern char gate_stubs[][STUB_BYTES];

static int compare_names(const void *name, const void *element)
{
    return strcmp(name, *(const char *const *)element);
}

int names_find(const char *exported)
{
    const char *const *found = bsearch(exported, exported_names, COUNT_OF(exported_names),
                                       sizeof *exported_names, compare_names);
    return found ? (int)(found - exported_names) : NAME_IS_UNKNOWN;
}

void *names_stub(int number)
{
    return number < 0 ? NULL : gate_stubs[number];
}

const char *names_text(uint32_t number)
{
    return exported_names[number];
}

// A call's first ABI has the plain name, its second the suffix _v2, and so on. Returns the ABI that
// a release of CUDA has, or 0 if the release is older than the call.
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

static int find_form(const char *base, int abi, const char *suffix)
{
    char name[LONGEST_NAME];
    if (abi > 1)
        snprintf(name, sizeof name, "%s_v%d%s", base, abi, suffix);
    else
        snprintf(name, sizeof name, "%s%s", base, suffix);
    return names_find(name);
}

int names_look_up(const char *name, int release, uint64_t flags)
{
    int abi = abi_in_release(name, release), number = NAME_IS_UNKNOWN;
    if (abi == 0)
        return NAME_IS_NEWER;
    if (starts_with(name, "cuda") || strchr(name, '_'))
        return NAME_IS_UNKNOWN;
    if (flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        number = MAX(find_form(name, abi, "_ptsz"), find_form(name, abi, "_ptds"));
    return number < 0 ? find_form(name, abi, "") : number;
}

// An exported name is what the user wrote, perhaps with leading underscores and with suffixes.
char *names_describe(uint32_t number, Call *call)
{
    const char *exported = exported_names[number], *bare = exported + strspn(exported, "_");
    const char *suffix = strstr(exported, "_pt");
    *call = (Call){.name = must_format("%.*s", (int)strcspn(bare, "_"), bare),
                   .api = starts_with(bare, "cuda") ? API_RUNTIME : API_DRIVER,
                   .per_thread_stream = suffix != NULL};
    return suffix
               ? must_format("%.*s%s", (int)(suffix - exported), exported, suffix + strlen("_ptsz"))
               : must_format("%s", exported);
}

bool names_is_compiler(const char *file)
{
    return fnmatch("lib@(nvrtc|nvJitLink)*", file, FNM_EXTMATCH) == 0;
}

bool names_is_closed_library(const char *file)
{
    return fnmatch("lib@(cublas|cudnn|cufft|cupti|curand|cusolver|cusparse|cutensor|nccl|npp|nv)*",
                   file, FNM_EXTMATCH) == 0;
}
