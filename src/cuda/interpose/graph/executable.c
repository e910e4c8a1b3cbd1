// Keeps the snapshot of each executable graph up to date, and chooses how a launch of it runs.
#include "cuda/interpose/graph/graph.h"
#include "finding/channel.h"

// What the nodes of a snapshot add up to.
typedef struct {
    bool is_known;
    uint64_t users_kernels, other_kernels;
    bool has_memory_nodes;
    const char *obstacle;
} Census;

typedef struct {
    CUgraphExec key;
    Snapshot *snapshot;
    bool frees_on_launch;
    Census census;
} Executable;

static Executable *executables;

// --- Following changes

static Status follow(Status status, const CUgraphExec *handle, CUgraph graph, uint64_t flags)
{
    if (status)
        return status;
    Executable executable = {*handle, snapshot_take(graph),
                             .frees_on_launch =
                                 flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH};
    hmputs(executables, executable);
    return status;
}

CUresult observe_cuGraphInstantiateWithFlags(CUgraphExec *handle, CUgraph graph,
                                             unsigned long long flags)
{
    return follow(forward(), handle, graph, ends_with(call_current.name, "Flags") ? flags : 0);
}

CUresult observe_cuGraphInstantiateWithParams(CUgraphExec *handle, CUgraph graph,
                                              CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    return follow(forward(), handle, graph, parameters ? parameters->flags : 0);
}

// The program goes on naming the nodes of the graph that it instantiated.
static void update(Snapshot **snapshot, CUgraph graph)
{
    Snapshot *fresh = snapshot_take(graph);
    const SnapshotNode **before = snapshot_all_nodes(*snapshot),
                       **after = snapshot_all_nodes(fresh);
    for (ptrdiff_t i = 0; i < MIN(arrlen(before), arrlen(after)); i++) {
        ((SnapshotNode *)after[i])->original = before[i]->original;
        ((SnapshotNode *)after[i])->is_disabled = before[i]->is_disabled;
    }
    arrfree(before);
    arrfree(after);
    snapshot_free(*snapshot);
    *snapshot = fresh;
}

// The executable graph that a call has changed, or NULL.
static Executable *changed(Status status, CUgraphExec handle)
{
    Executable *executable = status ? NULL : hmgetp_null(executables, handle);
    if (executable)
        executable->census.is_known = false;
    return executable;
}

// The node that a call has changed. NULL if there is none, or the change cannot be followed.
static SnapshotNode *changed_node(Status status, CUgraphExec handle, CUgraphNode original)
{
    Executable *executable = changed(status, handle);
    SnapshotNode *node = executable ? snapshot_find(executable->snapshot, original) : NULL;
    if (executable && !node)
        executable->snapshot->is_whole = false;
    return node;
}

CUresult observe_cuGraphExecUpdate_v2(CUgraphExec handle, CUgraph graph,
                                      UNUSED CUgraphExecUpdateResultInfo *result)
{
    Status status = forward();
    Executable *executable = changed(status, handle);
    if (executable)
        update(&executable->snapshot, graph);
    return status;
}

CUresult observe_cuGraphExecChildGraphNodeSetParams(CUgraphExec handle, CUgraphNode original,
                                                    CUgraph child)
{
    Status status = forward();
    SnapshotNode *node = changed_node(status, handle, original);
    if (node)
        update(node->bodies, child);
    return status;
}

CUresult observe_cuGraphNodeSetEnabled(CUgraphExec handle, CUgraphNode original,
                                       unsigned is_enabled)
{
    Status status = forward();
    SnapshotNode *node = changed_node(status, handle, original);
    if (node)
        node->is_disabled = !is_enabled;
    return status;
}

// The first version of the call, whose parameters are shorter.
CUresult observe_cuGraphExecKernelNodeSetParams(CUgraphExec handle, UNUSED CUgraphNode original,
                                                UNUSED const CUDA_KERNEL_NODE_PARAMS_v1 *value)
{
    Status status = forward();
    changed_node(status, handle, NULL);
    return status;
}

CUresult observe_cuGraphExecDestroy(CUgraphExec handle)
{
    snapshot_free(hmgets(executables, handle).snapshot);
    (void)hmdel(executables, handle);
    return forward();
}

// Defines the observer of an update to a node, which `setter` applies to the snapshot as well.
#define FOLLOW_CHANGE(name, setter, ...)                                           \
    CUresult observe_##name(CUgraphExec handle, CUgraphNode original, __VA_ARGS__) \
    {                                                                              \
        Status status = forward();                                                 \
        const SnapshotNode *node = changed_node(status, handle, original);         \
        if (node && (!node->kept || REAL(setter)(node->kept, value)))              \
            changed_node(status, handle, NULL);                                    \
        return status;                                                             \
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
FOLLOW_CHANGE(cuGraphExecBatchMemOpNodeSetParams, cuGraphBatchMemOpNodeSetParams,
              const CUDA_BATCH_MEM_OP_NODE_PARAMS *value)
FOLLOW_CHANGE(cuGraphExecExternalSemaphoresSignalNodeSetParams,
              cuGraphExternalSemaphoresSignalNodeSetParams,
              const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS *value)
FOLLOW_CHANGE(cuGraphExecExternalSemaphoresWaitNodeSetParams,
              cuGraphExternalSemaphoresWaitNodeSetParams,
              const CUDA_EXT_SEM_WAIT_NODE_PARAMS *value)

// --- Launching

static void count_kernel(Census *census, CUDA_KERNEL_NODE_PARAMS kernel)
{
    (*(code_is_users(kernel.func) ? &census->users_kernels : &census->other_kernels))++;
    if (conditional_may_be_set_by(kernel) && !interposer_can_check(kernel.func))
        census->obstacle = "a kernel that cannot be checked sets a condition of the graph";
}

static Census census_of(const Snapshot *snapshot)
{
    Census census = {.is_known = true};
    if (!snapshot->is_whole)
        census.obstacle = "the graph has a node, or a change to one, that cannot be replayed";
    const SnapshotNode **nodes = snapshot_all_nodes(snapshot);
    FOR_EACH (each, nodes) {
        const SnapshotNode *node = *each;
        if (node->type == CU_GRAPH_NODE_TYPE_KERNEL && node->kept && !node->is_disabled)
            count_kernel(&census, snapshot_kernel(node));
        else if (node->type == CU_GRAPH_NODE_TYPE_KERNEL ||
                 node->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
            census.users_kernels += !node->kept && !node->bodies; // what it runs is not known
        census.has_memory_nodes |=
            node->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || node->type == CU_GRAPH_NODE_TYPE_MEM_FREE;
    }
    arrfree(nodes);
    return census;
}

static Status replay(const Executable *executable, CUstream stream)
{
    Status status = CUDA_SUCCESS;
    const SnapshotNode **nodes = snapshot_all_nodes(executable->snapshot);
    FOR_EACH (node, nodes) {
        if ((*node)->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
            conditional_reset(*node);
        if ((*node)->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC && !status)
            status =
                memory_node_prepare(*node, executable->frees_on_launch, interposer_stream(stream));
    }
    arrfree(nodes);
    return status ?: replay_graph(executable->snapshot, stream);
}

CUresult observe_cuGraphLaunch(CUgraphExec handle, CUstream stream)
{
    Executable *executable = hmgetp_null(executables, handle);
    if (!executable || interposer_is_capturing(stream) || !interposer_stream(stream))
        return forward();
    if (!executable->census.is_known)
        executable->census = census_of(executable->snapshot);
    Executable launched = *executable; // the table may move while the lock is released
    Census census = launched.census;
    interposer_finish_host_functions(stream);
    if (!census.obstacle && (census.users_kernels || census.has_memory_nodes))
        return replay(&launched, stream);

    for (uint64_t i = 0; i < census.users_kernels; i++)
        gpu_leave_unchecked(NULL, call_site(), census.obstacle, WAY_OUT_STATED);
    channel_tally()->launches_in_libraries += census.other_kernels;
    if (census.has_memory_nodes)
        memory_nodes_give_up();
    interposer_expect_unknown_memory();
    interposer_assume_synced();
    return forward();
}
