// Why a run or a launch was not checked. The checked process gives the cause and the kind of way
// out, which is worded here for the tools that this user has.
#include "report/explain/explain.h"
#include "report/explain/toolchain.h"

#define RUN_UNCHECKED "run that kernel unchecked on a GPU, with --kernel-name-exclude"
#define OLDER_PATH(how) ("if the code has a path for older GPUs, " how ", or else " RUN_UNCHECKED)
#define CHECK_THE_REST ("to check the other kernels, " RUN_UNCHECKED)

// TOOLCHAIN_OTHER's words serve where a toolchain has none of its own.
// clang-format off
static const char *const ways_out[WAY_OUT_COUNT][TOOLCHAIN_COUNT] = {
    [WAY_OUT_GPU] = {"use a machine with a GPU, and --device=gpu"},
    [WAY_OUT_CPU] = {"try --device=cpu"},
    [WAY_OUT_UNCHECKED] = {CHECK_THE_REST},
    [WAY_OUT_OLDER_TARGET] = {
        [TOOLCHAIN_OTHER] = OLDER_PATH("compile it for sm_80"),
        [TOOLCHAIN_NVCC] = OLDER_PATH("build it with `-arch=sm_80`"),
        [TOOLCHAIN_CLANG] = OLDER_PATH("build it with `--cuda-gpu-arch=sm_80`"),
        [TOOLCHAIN_COMMAND] = OLDER_PATH("take the architecture out of --nvcc"),
        [TOOLCHAIN_PACKAGE] = CHECK_THE_REST,
    },
    [WAY_OUT_PTX] = {
        [TOOLCHAIN_OTHER] = "have the program load it as PTX, or as a fatbin that holds PTX",
        [TOOLCHAIN_NVCC] = "build it with `-arch=sm_80` or `-gencode arch=compute_80,code=compute_80`, and without -cubin or -dlto",
        [TOOLCHAIN_CLANG] = "build it with `--cuda-gpu-arch=sm_80 --cuda-include-ptx=all`",
        [TOOLCHAIN_COMMAND] = "take -gencode, -code and -dlto out of --nvcc, and name sources there, not objects",
        [TOOLCHAIN_SCRIPT] = "have the script load its source or its PTX, not a cubin; a package's own machine code runs only on a GPU",
        [TOOLCHAIN_PACKAGE] = "it comes with an installed library, whose machine code runs only on a GPU",
    },
    [WAY_OUT_SHARED_RUNTIME] = {
        [TOOLCHAIN_OTHER] = "link it with the shared CUDA runtime, -lcudart",
        [TOOLCHAIN_NVCC] = "link it with `-cudart shared`",
        [TOOLCHAIN_CLANG] = "link it with `-lcudart` in place of `-lcudart_static`",
        [TOOLCHAIN_COMMAND] = "add --nvcc='-cudart shared'",
        [TOOLCHAIN_SCRIPT] = "use a machine with a GPU, or a build of it that has the shared CUDA runtime",
        [TOOLCHAIN_PACKAGE] = "use a machine with a GPU, or a build of it that has the shared CUDA runtime",
    },
};

// How to get lines in kernels, and in host code. NULL where the user has no say.
static const struct {
    const char *device, *host;
} ways_to_lines[TOOLCHAIN_COUNT] = {
    [TOOLCHAIN_OTHER] = {"compile the kernels with line information, and the program with -g", "build with -g"},
    [TOOLCHAIN_NVCC] = {"build with nvcc -g -lineinfo, or give warpcheck the .cu file", "build with nvcc -g, or give warpcheck the .cu file"},
    [TOOLCHAIN_CLANG] = {"build with clang's -g", "build with clang's -g"},
    [TOOLCHAIN_COMMAND] = {"name sources in --nvcc, not objects, and nothing that strips the program", "name sources in --nvcc, not objects, and nothing that strips the program"},
    [TOOLCHAIN_SCRIPT] = {"have the script load the kernel's source, or PTX with line information"},
};
// clang-format on

void explain_not_checked(Draft *draft)
{
    const char *const *ways = ways_out[draft->facts->way_out % WAY_OUT_COUNT];
    const char *way = ways[toolchain_of(draft->incident)] ?: ways[TOOLCHAIN_OTHER];
    const char *text = draft_text(draft, draft->record->detail) ?: "the run cannot be checked";
    text = way ? phrase("%s; %s", text, way) : text;

    bool goes_on = draft->record->cause == CAUSE_LEFT_UNCHECKED;
    if (goes_on && draft->subject->operation)
        text = phrase("%s%s leave it out with --kernel-name-exclude=%s", text, way ? ", or" : ";",
                      draft->subject->operation);
    draft_message(draft, "%s", text);
    if (draft->subject->at.file)
        draft_label(draft, draft->subject,
                    goes_on                      ? "launched here"
                    : draft->record->is_survived ? "the check ends here"
                                                 : "the run ends here");
}

void explain_missing_lines(Draft *draft)
{
    bool device_lacks = false, host_lacks = false;
    FOR_EACH (spot, draft->incident->spots)
        if (!spot->at.file && spot->at.function && !spot->in_library)
            *(spot->on_host ? &host_lacks : &device_lacks) = true;
    if (!device_lacks && !host_lacks)
        return;
    Toolchain toolchain = toolchain_of(draft->incident);
    const char *way =
        device_lacks ? ways_to_lines[toolchain].device : ways_to_lines[toolchain].host;
    if (way)
        draft_note(draft, "for %s, %s",
                   device_lacks ? "source lines and names" : "the lines of host code", way);
}

const char *draft_way_to_optimize(const Draft *draft)
{
    Toolchain toolchain = toolchain_of(draft->incident);
    bool has_kernel_strings = draft->dialect == DIALECT_CUPY || draft->dialect == DIALECT_PYCUDA;
    if (toolchain == TOOLCHAIN_COMMAND || has_kernel_strings)
        return " or --optimize";
    return toolchain == TOOLCHAIN_NVCC    ? " or a build without -G"
           : toolchain == TOOLCHAIN_CLANG ? " or a build with -O2"
                                          : "";
}
