// The emulated GPU's memory consists of ordinary allocations.
#include "runtime/gpu_emulation.h"

#include "finding/channel.h"
#include "gpu/gpu.h"
#include "model/static_checks.h"
#include "runtime/streams/stream.h"

struct GpuEmulation {
    GpuRun *run;
    Launch launch;
    uint8_t arguments[];
};

// --- The device

static uint8_t *bytes_at(uint64_t address)
{
    const Allocation *allocation = allocation_at(address);
    return allocation->data + (address - allocation->address);
}

static uint64_t allocate(UNUSED const GpuDevice *device, uint64_t bytes, UNUSED bool lasts)
{
    Allocation *allocation = allocation_new(MEMORY_DEVICE, bytes, NULL);
    if (allocation)
        allocation->written.excuse = EXEMPT_UNSEEN_WRITES;
    return allocation ? allocation->address : 0;
}

static void release(UNUSED const GpuDevice *device, uint64_t address)
{
    allocation_free(allocation_at(address));
}

static void fill(UNUSED const GpuDevice *device, uint64_t address, uint8_t value, uint64_t bytes)
{
    memset(bytes_at(address), value, bytes);
}

static void upload(UNUSED const GpuDevice *device, uint64_t to, const void *from, uint64_t bytes)
{
    memcpy(bytes_at(to), from, bytes);
}

static bool download(UNUSED const GpuDevice *device, void *to, uint64_t from, uint64_t bytes)
{
    memcpy(to, bytes_at(from), bytes);
    return true;
}

static GpuMailbox take_mailbox(const GpuDevice *device)
{
    uint64_t address = allocate(device, GPU_MAILBOX_BYTES, false);
    return (GpuMailbox){address ? bytes_at(address) : NULL, address};
}

static void give_back_mailbox(const GpuDevice *device, GpuMailbox mailbox)
{
    release(device, mailbox.address);
}

// --- The launch

static const PtxProgram *program_of(const Rewritten *kernel, bool is_lean)
{
    static HASH_MAP(const Rewritten *, const PtxProgram *) programs[2];
    if (!hmget(programs[is_lean], kernel)) {
        char *error = NULL, *ptx = rewritten_ptx(kernel, is_lean);
        PtxModule *module = ptx_parse(ptx, strlen(ptx), &error);
        if (!module)
            channel_refuse(NULL, "the rewritten PTX could not be read: %s", error);
        hmput(programs[is_lean], kernel, ptx_link(&module, 1));
    }
    return hmget(programs[is_lean], kernel);
}

GpuEmulation *gpu_emulation_begin(const Launch **launch)
{
    static const GpuDevice device = {allocate,     release,          fill, upload, download,
                                     take_mailbox, give_back_mailbox};
    const Launch *original = *launch;
    const Rewritten *kernel = rewrite(original->program, original->kernel,
                                      (RewriteOptions){UINT32_MAX, original->stack_limit,
                                                       original->kernel->module->is_tiled, false});
    if (kernel->obstacle) {
        channel_tally()->launches_checked--;
        gpu_leave_unchecked(original->kernel->name, original->call, kernel->obstacle,
                            WAY_OUT_STATED);
        ((Launch *)original)->is_unchecked = true;
        return NULL;
    }

    report_literal_formats(original);
    kernel = gpu_choose_form(kernel, original);
    GpuRun *run = gpu_begin(&device, kernel, original,
                            (GpuOptions){.tracks_footprints = stream_are_several(),
                                         .may_miss_memory = kernel->analysis.allocates});
    const PtxProgram *program = program_of(kernel, gpu_is_lean(run));
    const PtxFunction *function = ptx_resolve(program, NULL, CHECKED_KERNEL_NAME).function;
    GpuEmulation *emulation = must_allocate(sizeof *emulation + function->parameter_bytes);
    emulation->run = run;
    gpu_pack_arguments(emulation->run, emulation->arguments);
    emulation->launch = *original;
    emulation->launch.program = program;
    emulation->launch.kernel = function;
    emulation->launch.arguments = emulation->arguments;
    emulation->launch.is_unchecked = true;
    *launch = &emulation->launch;
    return emulation;
}

// A GPU does not track initialized bytes, so the CPU engine's own tracking is thrown away.
LaunchState gpu_emulation_advance(CpuRun *run)
{
    Allocation **live = allocation_list();
    Written *kept = NEW_ARRAY(Written, arrlen(live));
    for (ptrdiff_t i = 0; i < arrlen(live); i++) {
        kept[i] = live[i]->written;
        written_init(&live[i]->written, live[i]->size);
        written_mark(&live[i]->written, 0, live[i]->size);
    }
    LaunchState state = cpu_advance(run);
    for (ptrdiff_t i = 0; i < arrlen(live); i++) {
        written_release(&live[i]->written);
        live[i]->written = kept[i];
    }
    free(kept);
    arrfree(live);
    return state;
}

LaunchOutcome gpu_emulation_end(GpuEmulation *emulation, LaunchOutcome outcome)
{
    LaunchOutcome checked = gpu_end(emulation->run);
    checked.state = MAX(checked.state, outcome.state);
    touches_free(&outcome.touches);
    free(emulation);
    return checked;
}
