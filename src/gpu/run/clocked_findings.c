// The findings of a clocked kernel: on asynchronous operations, and on a cluster's shared memory.
#include "finding/channel.h"
#include "gpu/instrument/probe.h"
#include "gpu/run/run.h"

static uint32_t block_of_rank(const GpuRun *run, const GpuReport *report, uint32_t rank)
{
    return report->block - report->block % run->context.cluster_blocks + rank;
}

static void add_use(Finding *finding, const GpuRun *run, const Step *step, uint32_t block,
                    uint32_t thread)
{
    gpu_add_thread(finding, run, step, block, thread)->agent = step->agent;
}

static const Step *add_marked(Finding *finding, const GpuRun *run, const GpuReport *report)
{
    Mark mark = {report->earlier};
    const Step *step = run->kernel->sites[MIN((size_t)mark.site, arrlenu(run->kernel->sites) - 1)];
    add_use(finding, run, step, block_of_rank(run, report, mark.rank), mark.thread);
    return step;
}

static void describe_peer(const GpuRun *run, const GpuReport *report, uint32_t rank,
                          Finding *finding)
{
    finding->facts.peer.rank = rank;
    if (rank < run->context.cluster_blocks)
        finding->facts.peer.block =
            launch_block_index(run->launch, block_of_rank(run, report, rank));
}

static void describe_misaligned(const GpuReport *report, const Step *step, Finding *finding)
{
    uint32_t alignment = report->earlier >> 32;
    finding->detail = finding_text(finding, !alignment     ? "size"
                                            : step->writes ? "target"
                                                           : "source");
    finding->facts.refused.given = (uint32_t)report->earlier;
    finding->facts.refused.limit = alignment ?: CHUNK_BYTES;
    if (!alignment)
        finding->memory = (MemoryFacts){0};
}

static void describe_bad_map(const GpuReport *report, Finding *finding)
{
    static const char *const flaws[] = {
        [MAP_IS_BLANK] = "was never encoded",
        [MAP_OF_OTHER_RANK] = "has another number of dimensions",
        [MAP_OF_OTHER_MODE] = "was encoded for the other of the tiled and im2col modes",
    };
    if (report->array < COUNT_OF(flaws)) {
        finding->detail = finding_text(finding, flaws[report->array]);
        return;
    }
    finding->cause = CAUSE_TENSOR_MAP_ON_STACK;
    finding->memory.kind = report->array == MAP_IS_LOCAL ? MEMORY_LOCAL : MEMORY_SHARED;
}

static void describe_race(const GpuRun *run, const GpuReport *report, const Step *step,
                          Finding *finding)
{
    const Step *earlier = add_marked(finding, run, report);
    add_use(finding, run, step, report->block, report->thread);
    finding->facts.race.between = 1; // the device does not tell barriers apart
    finding->facts.race.handoff = report->kind == REPORT_NO_PROXY_FENCE     ? HANDOFF_NO_PROXY_FENCE
                                  : is_cp_async_probe(earlier->instruction) ? HANDOFF_COPY_IN_FLIGHT
                                                                            : HANDOFF_NONE;
}

static void describe_product(const GpuRun *run, const GpuReport *report, const Step *step,
                             Finding *finding)
{
    const Analysis *analysis = &run->kernel->analysis;
    gpu_add_thread(finding, run, step, report->block, report->thread)->role = ROLE_COMPUTE;
    if (report->kind == REPORT_RESULT_IN_FLIGHT)
        gpu_add_thread(finding, run, &analysis->steps[MIN(report->array, analysis->count - 1)],
                       report->block, report->thread)
            ->role = ROLE_USE;
}

void gpu_describe_clocked(const GpuRun *run, const GpuReport *report, Finding *finding)
{
    static const Cause causes[REPORT_KINDS] = {
        [REPORT_UNORDERED] = CAUSE_SHARED_RACE,
        [REPORT_NO_PROXY_FENCE] = CAUSE_SHARED_RACE,
        [REPORT_PEER_EXITED] = CAUSE_PEER_MAY_HAVE_EXITED,
        [REPORT_PEER_NOT_STARTED] = CAUSE_PEER_NOT_STARTED,
        [REPORT_NO_SUCH_PEER] = CAUSE_NO_SUCH_PEER,
        [REPORT_BULK_MISALIGNED] = CAUSE_BULK_MISALIGNED,
        [REPORT_BAD_MAP] = CAUSE_BAD_TENSOR_MAP,
        [REPORT_PRODUCT_UNFENCED] = CAUSE_PRODUCT_UNFENCED,
        [REPORT_RESULT_IN_FLIGHT] = CAUSE_RESULT_IN_FLIGHT,
        [REPORT_MAY_EXIT_IN_FLIGHT] = CAUSE_EXIT_IN_FLIGHT,
    };
    const Step *step = run->kernel->sites[report->site];
    GpuReportKind kind = report->kind;
    finding->cause = causes[kind];
    if (kind == REPORT_UNORDERED || kind == REPORT_NO_PROXY_FENCE)
        describe_race(run, report, step, finding);
    else if (kind == REPORT_PEER_EXITED)
        add_marked(finding, run, report);
    else if (kind == REPORT_PRODUCT_UNFENCED || kind == REPORT_RESULT_IN_FLIGHT)
        describe_product(run, report, step, finding);
    else
        add_use(finding, run, step, report->block, report->thread);
    gpu_describe_memory(run, report, report->space ? NULL : allocation_at(report->address),
                        finding);

    if (kind == REPORT_PEER_EXITED) {
        describe_peer(run, report, (uint32_t)report->address, finding);
        finding->memory.offset = 0;
    } else if (kind == REPORT_PEER_NOT_STARTED || kind == REPORT_NO_SUCH_PEER) {
        describe_peer(run, report, (uint32_t)report->earlier, finding);
    } else if (kind == REPORT_MAY_EXIT_IN_FLIGHT) {
        describe_peer(run, report, report->block % run->context.cluster_blocks, finding);
    } else if (kind == REPORT_BULK_MISALIGNED) {
        describe_misaligned(report, step, finding);
    } else if (kind == REPORT_BAD_MAP) {
        describe_bad_map(report, finding);
    }
}
