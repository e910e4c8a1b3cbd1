// Prints a trace in something like PTX, for when the shadow and the model disagree.
#include "races/trace.h"

#include <stdio.h>

static void print_step(const Step *step)
{
    static const char *const names[] = {
        [STEP_LOAD] = "ld",       [STEP_STORE] = "st",           [STEP_UPDATE] = "atom",
        [STEP_FENCE] = "fence",   [STEP_SYNC_WARP] = "syncwarp", [STEP_BARRIER] = "syncthreads",
        [STEP_ARRIVE] = "arrive", [STEP_OPEN] = "open",          [STEP_START] = "start",
    };
    static const char *const orders[2][2] = {{"relaxed", "release"}, {"acquire", "acq_rel"}};
    printf("block %u warp %u lanes %08x  %s", step->block, step->warp, step->lanes,
           names[step->kind]);
    if (step->is_atomic || step->kind == STEP_FENCE)
        printf(".%s.%s", orders[step->acquires][step->releases],
               step->scope == CLOCKS_OF_BLOCK ? "cta" : "gpu");
    if (step_is_access(step))
        printf(".%s.b%u [%u + %u * lane]%s", step->is_shared ? "shared" : "global", 8 * step->size,
               step->offset, step->stride, step->uses_value ? ", value used" : "");
    if (step->kind == STEP_OPEN)
        printf(" for warps %x", step->waiting_warps);
    putchar('\n');
}

void trace_print(const Trace *trace)
{
    printf("%u warps in a block\n", trace->warp_count);
    for (uint32_t i = 0; i < trace->length; i++) {
        printf("%3u: ", i);
        print_step(&trace->steps[i]);
    }
}
