// A graph with the user's kernels is replayed node by node, from a clone that is kept up to date.
// Each node goes through the gate, as if the program had made that call.
#include "cuda/interpose/code.h"
#include "cuda/names.h"
#include "finding/channel.h"
#include "runtime/streams/branches.h"

// This library's own function of that name, so that it is observed.
#define OBSERVED(name) ((typeof(name) *)names_stub(names_find(#name)))

typedef struct {
    CUgraphExec key;
    CUgraph copy; // NULL if it cannot be replayed
    uint64_t users_kernels, other_kernels;
    bool has_changed; // since the kernels were counted
} Executable;

typedef struct {
    CUgraphNode *nodes; // stb_ds array
    CUstream stream;
} Replay;

static Executable *executables;

static CUgraphNode *nodes_of(CUgraph graph)
{
    size_t count = 0;
    CUgraphNode *nodes = NULL;
    REAL(cuGraphGetNodes)(graph, NULL, &count);
    arrsetlen(nodes, count);
    if (count)
        REAL(cuGraphGetNodes)(graph, nodes, &count);
    return nodes;
}

static CUgraphNodeType type_of(CUgraphNode node)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    REAL(cuGraphNodeGetType)(node, &type);
    return type;
}

static CUDA_KERNEL_NODE_PARAMS kernel_of(CUgraphNode node)
{
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    REAL(cuGraphKernelNodeGetParams_v2)(node, &kernel);
    if (kernel.func)
        code_recognise(kernel.func);
    kernel.func = kernel.func ?: (CUfunction)kernel.kern;
    return kernel;
}

// --- Keeping the clone up to date

// Counts the kernels. False if some node cannot be replayed.
static bool analyze_graph(Executable *executable, CUgraph graph)
{
    bool can_replay = true;
    CUgraphNode *nodes = nodes_of(graph);
    FOR_EACH (node, nodes) {
        CUgraphNodeType type = type_of(*node);
        CUgraph child = NULL;
        if (type == CU_GRAPH_NODE_TYPE_KERNEL)
            (*(code_is_users(kernel_of(*node).func) ? &executable->users_kernels
                                                    : &executable->other_kernels))++;
        if (type == CU_GRAPH_NODE_TYPE_GRAPH && !REAL(cuGraphChildGraphNodeGetGraph)(*node, &child))
            can_replay &= analyze_graph(executable, child);
        executable->users_kernels +=
            type == CU_GRAPH_NODE_TYPE_CONDITIONAL; // its body is not visible
        can_replay &= type <= CU_GRAPH_NODE_TYPE_EVENT_RECORD;
    }
    arrfree(nodes);
    return can_replay;
}

static void drop_copy(CUgraphExec handle)
{
    Executable *executable = hmgetp_null(executables, handle);
    if (executable && executable->copy)
        REAL(cuGraphDestroy)(executable->copy);
    if (executable)
        executable->copy = NULL;
}

static Status follow(Status status, const CUgraphExec *handle, CUgraph graph)
{
    if (status)
        return status;
    Executable executable = {.key = *handle};
    drop_copy(*handle);
    if (analyze_graph(&executable, graph) && REAL(cuGraphClone)(&executable.copy, graph))
        executable.copy = NULL;
    hmputs(executables, executable);
    return status;
}

CUresult observe_cuGraphInstantiateWithFlags(CUgraphExec *handle, CUgraph graph,
                                             UNUSED unsigned long long flags)
{
    return follow(forward(), handle, graph);
}

CUresult observe_cuGraphExecUpdate_v2(CUgraphExec handle, CUgraph graph,
                                      UNUSED CUgraphExecUpdateResultInfo *result)
{
    return follow(forward(), &handle, graph);
}

CUresult observe_cuGraphExecDestroy(CUgraphExec handle)
{
    drop_copy(handle);
    (void)hmdel(executables, handle);
    return forward();
}

// Also observes every other update that cannot be applied to the clone.
CUresult observe_cuGraphNodeSetEnabled(CUgraphExec handle, UNUSED CUgraphNode node,
                                       UNUSED unsigned is_enabled)
{
    drop_copy(handle);
    return forward();
}

// Defines the observer of an update to a node, which `setter` applies to the clone as well.
#define FOLLOW_CHANGE(name, setter, ...)                                                    \
    CUresult observe_##name(CUgraphExec handle, CUgraphNode node, __VA_ARGS__)              \
    {                                                                                       \
        Status status = forward();                                                          \
        CUgraph copy = hmgets(executables, handle).copy;                                    \
        if (!status && copy &&                                                              \
            (REAL(cuGraphNodeFindInClone)(&node, node, copy) || REAL(setter)(node, value))) \
            drop_copy(handle);                                                              \
        else if (copy)                                                                      \
            hmgetp(executables, handle)->has_changed = true;                                \
        return status;                                                                      \
    }

FOLLOW_CHANGE(cuGraphExecNodeSetParams, cuGraphNodeSetParams, CUgraphNodeParams *value)
FOLLOW_CHANGE(cuGraphExecKernelNodeSetParams_v2, cuGraphKernelNodeSetParams_v2,
              const CUDA_KERNEL_NODE_PARAMS *value)
FOLLOW_CHANGE(cuGraphExecMemcpyNodeSetParams, cuGraphMemcpyNodeSetParams,
              const CUDA_MEMCPY3D *value, UNUSED CUcontext context)
FOLLOW_CHANGE(cuGraphExecMemsetNodeSetParams, cuGraphMemsetNodeSetParams,
              const CUDA_MEMSET_NODE_PARAMS *value, UNUSED CUcontext context)
FOLLOW_CHANGE(cuGraphExecHostNodeSetParams, cuGraphHostNodeSetParams,
              const CUDA_HOST_NODE_PARAMS *value)
FOLLOW_CHANGE(cuGraphExecEventRecordNodeSetEvent, cuGraphEventRecordNodeSetEvent, CUevent value)
FOLLOW_CHANGE(cuGraphExecEventWaitNodeSetEvent, cuGraphEventWaitNodeSetEvent, CUevent value)

// --- Replaying

static Status replay_kernel(CUgraphNode node, CUstream stream)
{
    CUDA_KERNEL_NODE_PARAMS kernel = kernel_of(node);
    CUlaunchAttribute attributes[] = {{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE},
                                      {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION}};
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        REAL(cuGraphKernelNodeGetAttribute)(node, attributes[i].id, &attributes[i].value);
    CUlaunchConfig config = {kernel.gridDimX,
                             kernel.gridDimY,
                             kernel.gridDimZ,
                             kernel.blockDimX,
                             kernel.blockDimY,
                             kernel.blockDimZ,
                             kernel.sharedMemBytes,
                             stream,
                             attributes,
                             attributes[1].value.clusterDim.x ? 2 : 1};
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

static Status replay_graph(CUgraph graph, CUstream real, Stream *stream);

static Status replay_node(void *data, uint32_t number, Stream *branch)
{
    const Replay *replay = data;
    CUgraphNode node = replay->nodes[number];
    CUstream stream = replay->stream;
    CUDA_MEMCPY3D copy = {0};
    CUDA_HOST_NODE_PARAMS host = {0};
    CUgraph child = NULL;
    CUevent event = NULL;
    interposer_branch = branch;
    switch (type_of(node)) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return replay_kernel(node, stream);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return replay_fill(node, stream);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        REAL(cuGraphMemcpyNodeGetParams)(node, &copy);
        return UNLOCKED(OBSERVED(cuMemcpy3DAsync_v2)(&copy, stream));
    case CU_GRAPH_NODE_TYPE_HOST:
        REAL(cuGraphHostNodeGetParams)(node, &host);
        return UNLOCKED(OBSERVED(cuLaunchHostFunc)(stream, host.fn, host.userData));
    case CU_GRAPH_NODE_TYPE_GRAPH:
        REAL(cuGraphChildGraphNodeGetGraph)(node, &child);
        return replay_graph(child, stream, branch);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        REAL(cuGraphEventWaitNodeGetEvent)(node, &event);
        return UNLOCKED(OBSERVED(cuStreamWaitEvent)(stream, event, 0));
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        REAL(cuGraphEventRecordNodeGetEvent)(node, &event);
        return UNLOCKED(OBSERVED(cuEventRecord)(event, stream));
    default:
        return CUDA_SUCCESS;
    }
}

static Edge *edges_of(CUgraph graph, CUgraphNode *nodes)
{
    HASH_MAP(CUgraphNode, uint32_t) numbers = NULL;
    FOR_EACH (node, nodes)
        hmput(numbers, *node, (uint32_t)(node - nodes));
    size_t count = 0;
    REAL(cuGraphGetEdges_v2)(graph, NULL, NULL, NULL, &count);
    CUgraphNode *from = NEW_ARRAY(CUgraphNode, count), *to = NEW_ARRAY(CUgraphNode, count);
    CUgraphEdgeData *data = NEW_ARRAY(CUgraphEdgeData, count);
    if (count)
        REAL(cuGraphGetEdges_v2)(graph, from, to, data, &count);
    Edge *edges = NULL;
    for (size_t i = 0; i < count; i++) {
        Edge edge = {.from = hmget(numbers, from[i])};
        edge.to = hmget(numbers, to[i]);
        arrput(edges, edge);
    }
    free(from);
    free(to);
    free(data);
    hmfree(numbers);
    return edges;
}

static Status replay_graph(CUgraph graph, CUstream real, Stream *stream)
{
    Replay replay = {nodes_of(graph), real};
    Edge *edges = edges_of(graph, replay.nodes);
    Status status =
        branches_replay(&replay, (uint32_t)arrlen(replay.nodes), edges, stream, replay_node);
    interposer_branch = NULL;
    arrfree(replay.nodes);
    arrfree(edges);
    return status;
}

CUresult observe_cuGraphLaunch(CUgraphExec handle, CUstream stream)
{
    Executable executable = hmgets(executables, handle);
    if (executable.has_changed && executable.copy) {
        executable = (Executable){.key = handle, .copy = executable.copy};
        analyze_graph(&executable, executable.copy);
        hmputs(executables, executable);
    }
    if (interposer_is_capturing(stream) || !interposer_stream(stream))
        return forward();
    interposer_finish_host_functions(stream);
    if (executable.users_kernels && executable.copy)
        return replay_graph(executable.copy, interposer_real_stream(stream),
                            interposer_stream(stream));

    for (uint64_t i = 0; i < executable.users_kernels; i++)
        gpu_leave_unchecked(
            NULL, call_site(),
            "the graph allocates, waits on memory, or has conditional or disabled nodes",
            WAY_OUT_CPU);
    channel_tally()->launches_in_libraries += executable.other_kernels;
    interposer_expect_unknown_memory();
    interposer_assume_synced();
    return forward();
}
