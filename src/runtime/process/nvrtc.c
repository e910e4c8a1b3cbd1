// Makes a program that links NVRTC compile its kernels with line information. A cubin then also
// holds the PTX that it was made from.
#include "finding/channel.h"

#include <dlfcn.h>
#include <fnmatch.h>

typedef int Compile(void *program, int count, const char *const *options);

static bool gives_lines(const char *option)
{
    return fnmatch("@(-lineinfo|--generate-line-info|-G|--device-debug)", option, FNM_EXTMATCH) ==
           0;
}

// A package may bring its own copy under another name, which then only the caller's scope has.
static Compile *find_real(const char *library, const char *caller)
{
    void *scope =
        dlopen(library, RTLD_LAZY | RTLD_NOLOAD) ?: dlopen(caller, RTLD_LAZY | RTLD_NOLOAD);
    Compile *real = (Compile *)dlsym(scope ?: RTLD_DEFAULT, "nvrtcCompileProgram");
    if (!real)
        channel_refuse(NULL,
                       "the program calls nvrtcCompileProgram, which none of its libraries has; "
                       "link it with %s",
                       library);
    return real;
}

static int compile(const char *library, const void *caller, void *program, int count,
                   const char *const *options)
{
    Dl_info object = {0};
    dladdr(caller, &object);
    Compile *real = find_real(library, object.dli_fname);
    if (count < 0 || (count && !options) || library_is_installed(object.dli_fname ?: ""))
        return real(program, count, options);
    const char **all = NULL;
    bool has_lines = false;
    for (int i = 0; i < count; i++) {
        arrput(all, options[i]);
        has_lines |= options[i] && gives_lines(options[i]);
    }
    if (!has_lines)
        arrput(all, "-lineinfo");
    int result = real(program, (int)arrlen(all), all);
    arrfree(all);
    return result;
}

// The symbol's version is not the default, so a linked caller finds it and dlsym does not.
#define STAND_IN(RELEASE)                                                                    \
    __attribute__((visibility("default"))) Compile nvrtc_compile_##RELEASE;                  \
    __asm__(".symver nvrtc_compile_" #RELEASE ", nvrtcCompileProgram@libnvrtc.so." #RELEASE  \
            ", remove");                                                                     \
    int nvrtc_compile_##RELEASE(void *program, int count, const char *const *options)        \
    {                                                                                        \
        return compile("libnvrtc.so." #RELEASE, __builtin_return_address(0), program, count, \
                       options);                                                             \
    }

STAND_IN(12)
STAND_IN(13)
