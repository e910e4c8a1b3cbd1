#include "cpu/exec/observe.h"

#include "cpu/exec/block.h"
#include "cpu/memory/access.h"

void cpu_observe(CpuRun *run, Observer *observer, void *context)
{
    run->observer = run->schedule ? NULL : observer;
    run->observer_context = context;
}

static const Op *run_observed(Warp *warp, const Op *op)
{
    CpuRun *run = warp->block->run;
    FOR_LANES_IN (lane, warp->active) {
        uint64_t address = access_address(warp, op, lane);
        Allocation *allocation = allocation_at(address);
        if (!allocation || allocation->freed ||
            allocation_is_barred(allocation, run->launch->device))
            continue;
        uint64_t offset = access_offset(allocation, address);
        Touch touch = {allocation,
                       op->access.touch,
                       {offset, offset + op->access.size},
                       op->site,
                       .timing = op->access.timing};
        bool is_number = op->access.touch == TOUCH_ATOMIC && op->sum_format;
        if (is_number || run->observer(run->observer_context, &touch))
            continue;
        run->is_paused = true;
        run_stop(run, LAUNCH_STUCK);
        warp_give_way(warp);
        return op;
    }
    return run_access(warp, op);
}

void observe_take_over(CpuRun *run)
{
    run->is_paused = false;
    FOR_EACH (op, run->observer ? run->kernel->ops : NULL)
        if (op->run == run_access && op->access.roots != ROOT_PRIVATE && !op->is_driven)
            op->run = run_observed;
}

void observe_hand_back(CpuRun *run)
{
    FOR_EACH (op, run->observer ? run->kernel->ops : NULL)
        if (op->run == run_observed)
            op->run = run_access;
}
