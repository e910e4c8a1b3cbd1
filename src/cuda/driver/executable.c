// The calls on executable graphs. A launch issues each node as if the call that described it were
// made again.
#include "cuda/api.h"

#include "cuda/graph/capture.h"
#include "cuda/graph/node.h"
#include "cuda/handle.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/streams/branches.h"

typedef struct CUgraphExec_st {
    Graph *graph;
    CUgraph source; // may have been destroyed
    uint64_t flags;
    Event *done; // recorded after each launch; the next launch waits for it
} Executable;

static Executable *executable_of(CUgraphExec handle)
{
    return handle_get(HANDLE_EXECUTABLE, handle);
}

// As an stb_ds array.
// A launch that was captured says so by its attribute, and a node that was added by its edge.
static bool is_programmatic(const GraphNode *node, ptrdiff_t edge)
{
    FOR_EACH (attribute, node->attributes)
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
            attribute->value.programmaticStreamSerializationAllowed)
            return true;
    return node->before.data[edge].type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
}

static Edge *edges_of(const Graph *graph)
{
    Edge *edges = NULL;
    FOR_EACH (node, graph->nodes)
        for (ptrdiff_t i = 0; i < arrlen((*node)->before.nodes); i++)
            arrput(edges, ((Edge){(*node)->before.nodes[i]->index, (*node)->index,
                                  is_programmatic(*node, i)}));
    return edges;
}

// --- Instantiating and destroying

static bool has_cycle(const Graph *graph)
{
    Edge *edges = edges_of(graph);
    bool found = branches_have_cycle(arrlenu(graph->nodes), edges);
    arrfree(edges);
    FOR_EACH (node, graph->nodes)
        found |= (*node)->operation.type == CU_GRAPH_NODE_TYPE_GRAPH &&
                 has_cycle((*node)->operation.child);
    return found;
}

CUresult api_cuGraphInstantiateWithParams(CUgraphExec *result, CUgraph graph,
                                          CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    if (!parameters)
        return CUDA_ERROR_INVALID_VALUE;
    uint64_t flags = parameters->flags & ~CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        call_unsupported("for a graph that kernels launch");
    parameters->hErrNode_out = NULL;
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
    if (!result || !graph_of(graph) || graph->executable ||
        flags & ~(CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH |
                  CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY))
        return CUDA_ERROR_INVALID_VALUE;
    if (has_cycle(graph)) {
        parameters->result_out = CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
        return CUDA_ERROR_INVALID_VALUE;
    }

    *result = handle_add(HANDLE_EXECUTABLE, NEW(Executable), NULL);
    **result = (Executable){graph_clone(graph), graph, flags, event_create(false)};
    if (graph->has_memory_nodes)
        graph->executable = *result;
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphInstantiateWithFlags(CUgraphExec *result, CUgraph graph,
                                         unsigned long long flags)
{
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD)
        return CUDA_ERROR_INVALID_VALUE;
    return api_cuGraphInstantiateWithParams(result, graph,
                                            &(CUDA_GRAPH_INSTANTIATE_PARAMS){.flags = flags});
}

CUresult api_cuGraphInstantiate_v2(CUgraphExec *result, CUgraph graph, CUgraphNode *culprit,
                                   char *log, size_t log_bytes)
{
    (void)ANSWER(culprit, NULL);
    if (log && log_bytes > 0)
        *log = '\0';
    return api_cuGraphInstantiateWithFlags(result, graph, 0);
}

CUresult api_cuGraphExecGetFlags(CUgraphExec executable, cuuint64_t *flags)
{
    return executable_of(executable) ? ANSWER(flags, executable->flags) : CUDA_ERROR_INVALID_VALUE;
}

typedef struct {
    Work work;
    Graph *graph;
} Disposal;

static bool dispose(Work *work)
{
    graph_destroy(((Disposal *)work)->graph);
    return true;
}

CUresult api_cuGraphExecDestroy(CUgraphExec executable)
{
    static const WorkType type = {.run = dispose};
    if (handle_release(HANDLE_EXECUTABLE, executable))
        return CUDA_ERROR_INVALID_VALUE;
    if (graph_of(executable->source) && executable->source->executable == executable)
        executable->source->executable = NULL;

    if (queue_is_idle()) {
        graph_destroy(executable->graph);
    } else { // its user objects must outlast its launches
        Stream *stream = stream_create(STREAM_BRANCH, 0);
        Disposal *disposal = NEW_WITH(Disposal, .graph = executable->graph);
        event_order_before(executable->done, stream);
        queue_submit(stream, &disposal->work, &type);
        stream_destroy(stream);
    }
    event_destroy(executable->done);
    free(executable);
    return CUDA_SUCCESS;
}

// --- Launching

static Status replay(Graph *graph, Stream *stream);

static void issue_kernel(const GraphNode *node, Stream *stream)
{
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    for (ptrdiff_t i = 0; i < arrlen(node->before.nodes); i++)
        early.value.programmaticStreamSerializationAllowed |= is_programmatic(node, i);
    CUlaunchAttribute *attributes = NULL;
    arrput(attributes, early);
    FOR_EACH (attribute, node->attributes)
        if (attribute->id != early.id)
            arrput(attributes, *attribute);
    LaunchRequest launch = node->operation.launch;
    launch.stream = stream;
    launch.attributes = attributes;
    launch.attribute_count = arrlenu(attributes);
    kernel_launch(&launch);
    arrfree(attributes);
}

static void issue(const GraphNode *node, Stream *stream)
{
    Operation operation = node->operation;
    switch ((int)operation.type) {
    case NODE_TYPE_ROUTINE:
        routine_submit(operation.routine, stream, NULL);
        break;
    case CU_GRAPH_NODE_TYPE_KERNEL:
        issue_kernel(node, stream);
        break;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_MEMSET:
        operation.transfer.stream = stream;
        transfer_submit(&operation.transfer);
        break;
    case CU_GRAPH_NODE_TYPE_HOST:
        callback_submit(stream, operation.callback);
        break;
    case CU_GRAPH_NODE_TYPE_GRAPH:
        replay(operation.child, stream);
        break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        event_record(operation.event, stream);
        break;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        event_order_before(operation.event, stream);
        break;
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        memory_free_in_stream(operation.allocation->address, stream);
        break;
    default:
        break;
    }
}

// A node that is no longer valid is reported, and the other nodes still run.
static Status issue_node(void *graph, uint32_t index, Stream *stream)
{
    const GraphNode *node = ((Graph *)graph)->nodes[index];
    Status status = CUDA_SUCCESS;
    Call launch = call_current;
    call_current = node->operation.call;
    call_current.context = launch.context;
    if (node->operation.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        status = memory_renew(node->operation.allocation, stream);
    else if (!node->is_disabled)
        issue(node, stream);
    call_current = launch;
    return status;
}

static Status replay(Graph *graph, Stream *stream)
{
    if (arrlen(graph->nodes) == 0)
        return CUDA_SUCCESS;
    Edge *edges = edges_of(graph);
    Status status = branches_replay(graph, arrlenu(graph->nodes), edges, stream, issue_node);
    arrfree(edges);
    return status;
}

static Status clear_allocations(const Executable *executable, Stream *stream)
{
    FOR_EACH (node, executable->graph->nodes) {
        const Operation *operation = &(*node)->operation;
        if (operation->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC || operation->allocation->freed ||
            operation->allocation->host->free_issued)
            continue;
        if (!(executable->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH))
            return call_refuse(CUDA_ERROR_INVALID_VALUE,
                               "memory that its last launch allocated has not been freed; free it, "
                               "or instantiate with cudaGraphInstantiateFlagAutoFreeOnLaunch");
        memory_free_in_stream(operation->allocation->address, stream);
    }
    return CUDA_SUCCESS;
}

CUresult api_cuGraphLaunch(CUgraphExec executable, CUstream handle)
{
    Stream *stream = handle_stream(handle);
    if (!executable_of(executable)) {
        memory_excuse_all(EXEMPT_REFUSED_CALL);
        return capture_blame_failure()
                   ? CUDA_ERROR_INVALID_VALUE
                   : call_refuse(CUDA_ERROR_INVALID_VALUE,
                                 "the executable graph was destroyed, or never instantiated");
    }
    if (!stream)
        return call_refuse(CUDA_ERROR_INVALID_HANDLE, "the stream was destroyed, or never created");
    if (stream->capture)
        call_unsupported("in a stream that is being captured");
    if (capture_involves(stream)) // the legacy stream, so capture_add() refuses
        return capture_add(stream, (Operation){.type = CU_GRAPH_NODE_TYPE_EMPTY});

    event_order_before(executable->done, stream);
    Status status = clear_allocations(executable, stream) ?: replay(executable->graph, stream);
    event_record(executable->done, stream);
    return status;
}

// The CPU engine has nothing to upload.
CUresult api_cuGraphUpload(CUgraphExec executable, CUstream stream)
{
    if (!executable_of(executable))
        return CUDA_ERROR_INVALID_VALUE;
    return handle_stream(stream) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

// --- Updates

static GraphNode *clone_in(CUgraphExec executable, CUgraphNode original)
{
    return executable_of(executable) && graph_node_of(original)
               ? graph_find_clone(executable->graph, original)
               : NULL;
}

static bool is_one_row(const Transfer *copy)
{
    return copy->extent.width > 0 && copy->extent.height == 1 && copy->extent.depth == 1;
}

Status executable_set(CUgraphExec executable, CUgraphNode original, Operation operation)
{
    GraphNode *node = clone_in(executable, original);
    Status status = graph_check_change(node, &operation);
    if (status)
        return status;
    if (operation.type == CU_GRAPH_NODE_TYPE_MEMCPY &&
        !(is_one_row(&operation.transfer) && is_one_row(&node->operation.transfer)))
        return CUDA_ERROR_INVALID_VALUE;
    return graph_update_node(node, &operation) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static GraphNode *switchable(CUgraphExec executable, CUgraphNode original)
{
    GraphNode *node = clone_in(executable, original);
    return node && node->operation.type <= CU_GRAPH_NODE_TYPE_MEMSET ? node : NULL;
}

CUresult api_cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode original, unsigned enabled)
{
    GraphNode *node = switchable(executable, original);
    if (!node)
        return CUDA_ERROR_INVALID_VALUE;
    node->is_disabled = !enabled;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphNodeGetEnabled(CUgraphExec executable, CUgraphNode original, unsigned *enabled)
{
    const GraphNode *node = switchable(executable, original);
    return node ? ANSWER(enabled, !node->is_disabled) : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph,
                                  CUgraphExecUpdateResultInfo *result)
{
    CUgraphExecUpdateResultInfo outcome = {.result = CU_GRAPH_EXEC_UPDATE_ERROR};
    bool are_valid = executable_of(executable) && graph_of(graph);
    if (are_valid)
        outcome = graph_update(executable->graph, graph);
    (void)ANSWER(result, outcome);
    if (!are_valid)
        return CUDA_ERROR_INVALID_VALUE;
    return outcome.result ? CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE : CUDA_SUCCESS;
}

CUresult api_cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphNode *culprit,
                               CUgraphExecUpdateResult *result)
{
    CUgraphExecUpdateResultInfo outcome;
    Status status = api_cuGraphExecUpdate_v2(executable, graph, &outcome);
    (void)ANSWER(culprit, outcome.errorNode);
    (void)ANSWER(result, outcome.result);
    return status;
}

// --- Graph memory. As with a pool, freed memory is not kept for reuse.

static bool is_high_mark(CUgraphMem_attribute attribute)
{
    return attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH ||
           attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH;
}

CUresult api_cuDeviceGetGraphMemAttribute(CUdevice ordinal, CUgraphMem_attribute attribute,
                                          void *value)
{
    if (attribute > CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH)
        return CUDA_ERROR_INVALID_VALUE;
    const Device *device = device_at(ordinal);
    if (!device)
        return CUDA_ERROR_INVALID_DEVICE;
    const MemoryPool *pool = &device->graph_pool;
    return ANSWER((uint64_t *)value, is_high_mark(attribute) ? pool->most_used : pool->used);
}

CUresult api_cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute,
                                          void *value)
{
    if (api_check_device(device))
        return CUDA_ERROR_INVALID_DEVICE;
    if (!is_high_mark(attribute) || !value || *(uint64_t *)value != 0)
        return CUDA_ERROR_INVALID_VALUE;
    device_at(device)->graph_pool.most_used = device_at(device)->graph_pool.used;
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceGraphMemTrim(CUdevice device)
{
    return api_check_device(device);
}
