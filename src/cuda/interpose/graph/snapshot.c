// A graph as it was when it was instantiated. The driver cannot clone a graph that has conditional
// nodes, so the nodes of such a graph are copied one by one.
#include "cuda/interpose/graph/graph.h"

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

static Edge *edges_of(CUgraph graph, SnapshotNode *nodes)
{
    HASH_MAP(CUgraphNode, uint32_t) numbers = NULL;
    FOR_EACH (node, nodes)
        hmput(numbers, node->original, (uint32_t)(node - nodes));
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
        edge.is_programmatic = data[i].type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
        nodes[edge.to].may_start_early |= edge.is_programmatic;
        arrput(edges, edge);
    }
    free(from);
    free(to);
    free(data);
    hmfree(numbers);
    return edges;
}

// Covers the kinds of node that may stand beside a conditional one.
static Status copy_node(SnapshotNode *node, CUgraph store)
{
    CUgraphNode from = node->original, *to = &node->kept;
    CUcontext context = NULL;
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    CUDA_MEMCPY3D copy = {0};
    CUDA_MEMSET_NODE_PARAMS fill = {0};
    CUDA_HOST_NODE_PARAMS host = {0};
    CUevent event = NULL;
    REAL(cuCtxGetCurrent)(&context);
    switch (node->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return REAL(cuGraphKernelNodeGetParams_v2)(from, &kernel)
                   ?: REAL(cuGraphAddKernelNode_v2)(to, store, NULL, 0, &kernel)
                   ?: REAL(cuGraphKernelNodeCopyAttributes)(*to, from);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return REAL(cuGraphMemcpyNodeGetParams)(from, &copy)
                   ?: REAL(cuGraphAddMemcpyNode)(to, store, NULL, 0, &copy, context);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return REAL(cuGraphMemsetNodeGetParams)(from, &fill)
                   ?: REAL(cuGraphAddMemsetNode)(to, store, NULL, 0, &fill, context);
    case CU_GRAPH_NODE_TYPE_HOST:
        return REAL(cuGraphHostNodeGetParams)(from, &host)
                   ?: REAL(cuGraphAddHostNode)(to, store, NULL, 0, &host);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return REAL(cuGraphEventWaitNodeGetEvent)(from, &event)
                   ?: REAL(cuGraphAddEventWaitNode)(to, store, NULL, 0, event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return REAL(cuGraphEventRecordNodeGetEvent)(from, &event)
                   ?: REAL(cuGraphAddEventRecordNode)(to, store, NULL, 0, event);
    default:
        return node->type == CU_GRAPH_NODE_TYPE_EMPTY ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
    }
}

// False if the node cannot be replayed.
static bool keep(SnapshotNode *node, CUgraph store, bool is_clone)
{
    CUgraph child = NULL;
    REAL(cuGraphNodeGetType)(node->original, &node->type);
    if (node->type == CU_GRAPH_NODE_TYPE_GRAPH) {
        REAL(cuGraphChildGraphNodeGetGraph)(node->original, &child);
        arrput(node->bodies, snapshot_take(child));
        return true;
    }
    if (node->type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        const CUDA_CONDITIONAL_NODE_PARAMS *known = conditional_parameters(node->original);
        if (!known)
            return false;
        node->condition = known->handle;
        node->conditional_type = known->type;
        for (unsigned i = 0; i < known->size; i++)
            arrput(node->bodies, snapshot_take(known->phGraph_out[i]));
        return true;
    }
    Status status = is_clone
                        ? (Status)REAL(cuGraphNodeFindInClone)(&node->kept, node->original, store)
                        : copy_node(node, store);
    if (!status && node->kept)
        memory_node_of(node->kept, &node->type);
    return !status;
}

Snapshot *snapshot_take(CUgraph graph)
{
    Snapshot *snapshot = NEW_WITH(Snapshot, .is_whole = true);
    bool is_clone = !REAL(cuGraphClone)(&snapshot->store, graph);
    if (!is_clone)
        REAL(cuGraphCreate)(&snapshot->store, 0);
    CUgraphNode *nodes = nodes_of(graph);
    FOR_EACH (original, nodes) {
        SnapshotNode node = {.original = *original};
        snapshot->is_whole &= keep(&node, snapshot->store, is_clone);
        FOR_EACH (body, node.bodies)
            snapshot->is_whole &= (*body)->is_whole;
        arrput(snapshot->nodes, node);
    }
    snapshot->edges = edges_of(graph, snapshot->nodes);
    arrfree(nodes);
    return snapshot;
}

void snapshot_free(Snapshot *snapshot)
{
    if (!snapshot)
        return;
    FOR_EACH (node, snapshot->nodes) {
        FOR_EACH (body, node->bodies)
            snapshot_free(*body);
        arrfree(node->bodies);
    }
    REAL(cuGraphDestroy)(snapshot->store);
    arrfree(snapshot->nodes);
    arrfree(snapshot->edges);
    free(snapshot);
}

SnapshotNode *snapshot_find(const Snapshot *snapshot, CUgraphNode original)
{
    SnapshotNode *found = NULL;
    for (ptrdiff_t i = 0; snapshot && !found && i < arrlen(snapshot->nodes); i++) {
        SnapshotNode *node = &snapshot->nodes[i];
        found = node->original == original ? node : NULL;
        FOR_EACH (body, node->bodies)
            found = found ?: snapshot_find(*body, original);
    }
    return found;
}

const SnapshotNode **snapshot_all_nodes(const Snapshot *snapshot)
{
    const SnapshotNode **all = NULL;
    FOR_EACH (node, snapshot->nodes)
        arrput(all, node);
    for (ptrdiff_t i = 0; i < arrlen(all); i++)
        FOR_EACH (body, all[i]->bodies)
            FOR_EACH (node, (*body)->nodes)
                arrput(all, node);
    return all;
}

CUDA_KERNEL_NODE_PARAMS snapshot_kernel(const SnapshotNode *node)
{
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    REAL(cuGraphKernelNodeGetParams_v2)(node->kept, &kernel);
    if (kernel.func)
        code_recognise(kernel.func);
    kernel.func = kernel.func ?: (CUfunction)kernel.kern;
    return kernel;
}
