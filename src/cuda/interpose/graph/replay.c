// Issues the nodes of a snapshot as the calls that they describe.
#include "cuda/interpose/graph/graph.h"
#include "cuda/names.h"

// This library's own function of that name, so that it is observed.
#define OBSERVED(name) ((typeof(name) *)names_stub(names_find(#name)))

typedef struct {
    const Snapshot *snapshot;
    CUstream stream;
} Replay;

static Status replay_in(const Snapshot *snapshot, CUstream real, Stream *stream);

static Status replay_kernel(const SnapshotNode *node, CUstream stream)
{
    CUDA_KERNEL_NODE_PARAMS kernel = snapshot_kernel(node);
    CUlaunchAttribute attributes[] = {
        {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
         .value.programmaticStreamSerializationAllowed = node->may_start_early},
        {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE},
        {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION}};
    for (size_t i = 1; i < COUNT_OF(attributes); i++)
        REAL(cuGraphKernelNodeGetAttribute)(node->kept, attributes[i].id, &attributes[i].value);
    CUlaunchConfig config = {kernel.gridDimX,
                             kernel.gridDimY,
                             kernel.gridDimZ,
                             kernel.blockDimX,
                             kernel.blockDimY,
                             kernel.blockDimZ,
                             kernel.sharedMemBytes,
                             stream,
                             attributes,
                             attributes[2].value.clusterDim.x ? 3 : 2};
    return UNLOCKED(OBSERVED(cuLaunchKernelEx)(&config, kernel.func, kernel.kernelParams,
                                               kernel.kernelParams ? NULL : kernel.extra));
}

static Status replay_fill(CUgraphNode node, CUstream stream)
{
    CUDA_MEMSET_NODE_PARAMS fill = {0};
    REAL(cuGraphMemsetNodeGetParams)(node, &fill);
    size_t pitch = fill.height > 1 ? fill.pitch : fill.width * fill.elementSize;
    if (fill.elementSize == 1)
        return UNLOCKED(OBSERVED(cuMemsetD2D8Async)(fill.dst, pitch, (uint8_t)fill.value,
                                                    fill.width, fill.height, stream));
    if (fill.elementSize == 2)
        return UNLOCKED(OBSERVED(cuMemsetD2D16Async)(fill.dst, pitch, (uint16_t)fill.value,
                                                     fill.width, fill.height, stream));
    return UNLOCKED(
        OBSERVED(cuMemsetD2D32Async)(fill.dst, pitch, fill.value, fill.width, fill.height, stream));
}

// The host decides, once the kernels that may set the condition have ended.
static Status replay_conditional(const SnapshotNode *node, CUstream stream, Stream *branch)
{
    for (;;) {
        Status status = UNLOCKED(REAL(cuStreamSynchronize)(stream));
        queue_retry();
        uint32_t value = conditional_value(node),
                 body = node->conditional_type == CU_GRAPH_COND_TYPE_SWITCH ? value : !value;
        if (status || body >= arrlenu(node->bodies))
            return status;
        status = replay_in(node->bodies[body], stream, branch);
        if (status || node->conditional_type != CU_GRAPH_COND_TYPE_WHILE)
            return status;
    }
}

// Waits and signals through memory or semaphores, which count as a wait for all earlier work.
static Status replay_opaque(const SnapshotNode *node, CUstream stream)
{
    CUDA_BATCH_MEM_OP_NODE_PARAMS batch = {0};
    CUDA_EXT_SEM_SIGNAL_NODE_PARAMS signal = {0};
    CUDA_EXT_SEM_WAIT_NODE_PARAMS wait = {0};
    if (node->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP)
        return (Status)REAL(cuGraphBatchMemOpNodeGetParams)(node->kept, &batch)
                   ?: UNLOCKED(OBSERVED(cuStreamBatchMemOp_v2)(stream, batch.count,
                                                               batch.paramArray, batch.flags));
    if (node->type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL)
        return (Status)REAL(cuGraphExternalSemaphoresSignalNodeGetParams)(node->kept, &signal)
                   ?: UNLOCKED(OBSERVED(cuSignalExternalSemaphoresAsync)(
                          signal.extSemArray, signal.paramsArray, signal.numExtSems, stream));
    return (Status)REAL(cuGraphExternalSemaphoresWaitNodeGetParams)(node->kept, &wait)
               ?: UNLOCKED(OBSERVED(cuWaitExternalSemaphoresAsync)(
                      wait.extSemArray, wait.paramsArray, wait.numExtSems, stream));
}

static Status replay_node(void *data, uint32_t number, Stream *branch)
{
    const Replay *replay = data;
    const SnapshotNode *node = &replay->snapshot->nodes[number];
    CUstream stream = replay->stream;
    CUDA_MEMCPY3D copy = {0};
    CUDA_HOST_NODE_PARAMS host = {0};
    CUevent event = NULL;
    interposer_branch = branch;
    switch (node->is_disabled ? CU_GRAPH_NODE_TYPE_EMPTY : node->type) {
    case CU_GRAPH_NODE_TYPE_EMPTY:
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return replay_kernel(node, stream);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return replay_fill(node->kept, stream);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        REAL(cuGraphMemcpyNodeGetParams)(node->kept, &copy);
        return UNLOCKED(OBSERVED(cuMemcpy3DAsync_v2)(&copy, stream));
    case CU_GRAPH_NODE_TYPE_HOST:
        REAL(cuGraphHostNodeGetParams)(node->kept, &host);
        return UNLOCKED(OBSERVED(cuLaunchHostFunc)(stream, host.fn, host.userData));
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return replay_in(node->bodies[0], stream, branch);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        REAL(cuGraphEventWaitNodeGetEvent)(node->kept, &event);
        return UNLOCKED(OBSERVED(cuStreamWaitEvent)(stream, event, 0));
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        REAL(cuGraphEventRecordNodeGetEvent)(node->kept, &event);
        return UNLOCKED(OBSERVED(cuEventRecord)(event, stream));
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return memory_node_replay(node, branch);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        return replay_conditional(node, stream, branch);
    default:
        return replay_opaque(node, stream);
    }
}

static Status replay_in(const Snapshot *snapshot, CUstream real, Stream *stream)
{
    return branches_replay(&(Replay){snapshot, real}, (uint32_t)arrlen(snapshot->nodes),
                           snapshot->edges, stream, replay_node);
}

Status replay_graph(const Snapshot *snapshot, CUstream stream)
{
    Status status = replay_in(snapshot, interposer_real_stream(stream), interposer_stream(stream));
    interposer_branch = NULL;
    return status;
}
