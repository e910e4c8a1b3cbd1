// Clocks cost ten times as much as the other checks. Where a compiler has arranged all the waits,
// they are kept for the first launch with each set of numbers, and to follow uninitialized tiles.
#include "gpu/run/run.h"

static bool may_copy_gaps(const GpuRun *run)
{
    FOR_EACH (site, run->kernel->sites) {
        const Step *step = *site;
        if (step->kind != STEP_ACCESS || step->writes || !step_may_reach(step, PTX_SPACE_GLOBAL))
            continue;
        const Allocation *source = gpu_allocation_of(run, step);
        if (source && source->written.prefix < source->size && !source->written.excuse)
            return true;
    }
    return false;
}

static uint64_t key_of_numbers(const GpuRun *run)
{
    const Launch *launch = run->launch;
    uint64_t key = hash_mix((uintptr_t)run->kernel, launch->dynamic_shared);
    for (uint32_t at = 0; at < launch->kernel->parameter_bytes; at++)
        if (at / 8 >= run->kernel->argument_roots || !gpu_root_allocation(run, at / 8))
            key = hash_mix(key, launch->arguments[at]);
    return key;
}

const Rewritten *gpu_form_without_clocks(const Rewritten *kernel, const Launch *launch)
{
    RewriteOptions options = kernel->options;
    options.trusts_schedule = true;
    return rewrite(launch->program, launch->kernel, options);
}

const Rewritten *gpu_choose_form(const Rewritten *kernel, const Launch *launch)
{
    static HASH_MAP(uint64_t, bool) seen;
    if (!kernel->is_scheduled_by_compiler)
        return kernel;
    GpuRun run = {.kernel = kernel, .launch = launch};
    uint64_t key = key_of_numbers(&run);
    bool is_new = !hmget(seen, key);
    hmput(seen, key, true);
    return is_new || may_copy_gaps(&run) ? kernel : gpu_form_without_clocks(kernel, launch);
}
