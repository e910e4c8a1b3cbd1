// A function that is not redirected, in a stripped program for one, soon asks the driver for its
// private interface, and that ends the run.
#include "cuda/runtime/redirect.h"

#include "cuda/names.h"
#include "cuda/runtime/embedded_runtime.h"
#include "finding/channel.h"
#include "runtime/process/objects.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LONGEST_NAME = 128 };

// movabs $target, %r11; jmp *%r11
typedef struct __attribute__((packed)) {
    uint8_t load[2];
    const void *target;
    uint8_t jump[3];
} Jump;
_Static_assert(sizeof(Jump) == ROOM_FOR_JUMP, "the functions that are found can take a jump");

static void *target_for(const char *name, bool is_cuda_12)
{
    char old_name[LONGEST_NAME];
    snprintf(old_name, sizeof old_name, "%s_cuda12", name);
    return names_stub(names_find(is_cuda_12 && names_find(old_name) >= 0 ? old_name : name));
}

static void write_jumps(const RuntimeFunction *functions, uintptr_t base, const char *path)
{
    bool is_cuda_12 = embedded_runtime_function(functions, "cudaGetDeviceProperties_v2");
    if (!is_cuda_12 && embedded_runtime_function(functions, "cudaThreadExit"))
        channel_refuse(NULL, "%s holds a CUDA runtime older than 12; use a build for CUDA 12 or 13",
                       path);

    uintptr_t start = UINTPTR_MAX, end = 0;
    FOR_EACH (function, functions) {
        start = MIN(start, (base + function->address) & -sysconf(_SC_PAGESIZE));
        end = MAX(end, base + function->address + sizeof(Jump));
    }
    // The pages stay executable, for any thread that is running other code on them.
    if (mprotect((void *)start, end - start, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        channel_refuse(finding_new_refusal(WAY_OUT_SHARED_RUNTIME, NULL),
                       "this system does not let warpcheck redirect the CUDA runtime inside %s",
                       path);
    FOR_EACH (function, functions) {
        Jump jump = {{0x49, 0xbb}, target_for(function->name, is_cuda_12), {0x41, 0xff, 0xe3}};
        if (jump.target)
            memcpy((void *)(base + function->address), &jump, sizeof jump);
    }
    mprotect((void *)start, end - start, PROT_READ | PROT_EXEC);
}

static void redirect_object(const struct dl_phdr_info *object)
{
    const char *path = *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    RuntimeFunction *functions = embedded_runtime_find(elf, object->dlpi_phdr, object->dlpi_phnum);
    if (functions)
        write_jumps(functions, object->dlpi_addr, path);
    arrfree(functions);
    elf_end(elf);
    close(file);
}

// Objects come in load order, so new objects are last, unless some were unloaded. The loader's lock
// is held during the walk, and guards these statics.
static int visit(struct dl_phdr_info *object, UNUSED size_t size, void *position)
{
    static size_t seen;
    static unsigned long long unloaded;
    if (unloaded != object->dlpi_subs)
        seen = 0;
    unloaded = object->dlpi_subs;
    if ((*(size_t *)position)++ < seen)
        return 0;
    seen++;
    if (!object_holds(object, &seen))
        redirect_object(object);
    return 0;
}

void redirect_new_objects(void)
{
    int saved_errno = errno;
    size_t position = 0;
    dl_iterate_phdr(visit, &position);
    errno = saved_errno;
}
