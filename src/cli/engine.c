// Tries the driver in a child process, so that its threads and any crash stay out of the command.
#include "cli/engine.h"

#include "cli/fail.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OLDEST_TARGET = 75,
    OLDEST_RELEASE = 13000, // the device's half of the engine is PTX from this release
    ATTRIBUTE_MAJOR = 75,
    ATTRIBUTE_MINOR = 76,
};

typedef struct {
    const char *obstacle; // a literal, which lies at the same address in both processes
    uint32_t target;
    char driver[PATH_MAX];
} Probe;

static const char *try_driver(Probe *probe)
{
    void *driver = dlopen(getenv("WARPCHECK_DRIVER") ?: "libcuda.so.1", RTLD_LAZY);
    if (!driver)
        return "NVIDIA's driver is not installed";
    int (*start)(unsigned) = dlsym(driver, "cuInit");
    int (*get_release)(int *) = dlsym(driver, "cuDriverGetVersion");
    int (*get_attribute)(int *, int, int) = dlsym(driver, "cuDeviceGetAttribute");
    int release = 0, major = 0, minor = 0;
    if (!start || start(0) || get_attribute(&major, ATTRIBUTE_MAJOR, 0) ||
        get_attribute(&minor, ATTRIBUTE_MINOR, 0))
        return "the driver finds none";
    if (get_release(&release) || release < OLDEST_RELEASE)
        return "the driver is older than CUDA 13";
    probe->target = 10 * major + minor;
    if (probe->target < OLDEST_TARGET)
        return "its compute capability is below 7.5";
    struct link_map *object = NULL;
    dlinfo(driver, RTLD_DI_LINKMAP, &object);
    return realpath(object->l_name, probe->driver) ? NULL : "the driver's file is gone";
}

static Probe probe_gpu(void)
{
    Probe *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        fail("cannot look for a GPU: %m. Use --device=cpu.");
    shared->obstacle = "the driver could not be started";
    pid_t child = fork();
    if (child == 0) {
        shared->obstacle = try_driver(shared);
        _exit(0);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
    Probe probe = *shared;
    munmap(shared, sizeof *shared);
    return probe;
}

void engine_choose(Options *options)
{
    Settings *settings = &options->settings;
    options->target =
        settings->arch.number ? settings->arch : (Target){.number = DEFAULT_CAPABILITY};
    if (options->target.number >= FIRST_WITH_SUFFIX && !*options->target.suffix)
        *options->target.suffix = 'a'; // the device is known, so all that it has may be used
    if (settings->is_shuffled && options->device == DEVICE_GPU)
        fail("--schedule cannot choose the order of a GPU's threads. Leave out --device=gpu.");
    settings->has_coverage = options->outputs[OUTPUT_COVERAGE] != NULL;
    if (settings->has_coverage && options->device == DEVICE_GPU)
        fail("--coverage is measured on the CPU only. Leave out --device=gpu.");
    if (settings->devices && options->device == DEVICE_GPU)
        fail("--devices sets how many devices the CPU presents. Leave out --device=gpu.");
    if (settings->is_shuffled || settings->has_coverage || settings->devices ||
        options->device == DEVICE_CPU) {
        settings->engine = getenv("WARPCHECK_EMULATE_GPU") ? ENGINE_GPU_EMULATION : ENGINE_CPU;
        return;
    }
    Probe probe = probe_gpu();
    if (probe.obstacle && options->device == DEVICE_GPU)
        fail("--device=gpu needs a GPU that works, and %s. Use --device=cpu.", probe.obstacle);
    if (probe.obstacle)
        return;
    bool is_another_model = settings->arch.number && settings->arch.number != probe.target;
    if (is_another_model && options->device == DEVICE_GPU)
        fail("--arch asks for sm_%u, and the GPU is sm_%u. Leave out --arch, or --device=gpu.",
             settings->arch.number, probe.target);
    if (is_another_model)
        return;
    settings->engine = ENGINE_GPU;
    memcpy(settings->driver, probe.driver, sizeof settings->driver);
    options->target.number = MIN(probe.target, options->target.number);
}
