// Runs after a checked kernel, and lists the edges in its word maps. Those are mostly long runs, so
// the host learns all of them from a few words.
#define _Alignas alignas
#include "gpu/device/protocol.h"

extern "C" __global__ void summary(const __grid_constant__ SummaryArguments all)
{
    LaunchMaps arguments = all.launches[blockIdx.y];
    ReportBuffer *buffer = (ReportBuffer *)arguments.report_buffer;
    uint32_t *count = (uint32_t *)arguments.counts + COUNT_OF_EDGES;
    const uint4 *maps = (const uint4 *)arguments.maps;
    uint32_t first = blockIdx.x * blockDim.x + threadIdx.x;
    if (!first && arguments.fours)
        buffer->has_summary = true;
    for (uint32_t at = first; at < arguments.fours / 4; at += gridDim.x * blockDim.x) {
        uint4 own = maps[at];
        uint32_t values[] = {at ? maps[at - 1].w : 0, own.x, own.y, own.z, own.w};
        for (uint32_t i = 1; i <= 4; i++) {
            if (values[i] == values[i - 1])
                continue;
            uint32_t place =
                *(volatile uint32_t *)count < MOST_EDGES ? atomicAdd(count, 1) : MOST_EDGES;
            if (place >= MOST_EDGES)
                return;
            buffer->edges[place] = {4 * at + i, values[i]};
        }
    }
}
