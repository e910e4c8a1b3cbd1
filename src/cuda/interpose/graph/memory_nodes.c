// The driver maps a graph's allocation only while it runs that graph itself. So the allocation gets
// ordinary memory, for as long as some graph has it, and host nodes that do nothing stand in for
// the nodes that allocate and free it. A replay recognizes them by their functions.
#include "cuda/interpose/graph/graph.h"
#include "model/adopted.h"
#include "runtime/memory.h"

#include <stdatomic.h>

struct GraphMemory {
    CUDA_MEM_ALLOC_NODE_PARAMS parameters; // with the address
    HostCall call;
    atomic_uint graphs; // that have a node for it
};

static HASH_MAP(uint64_t, GraphMemory *) memories; // by address
static volatile CUgraphNodeType last_run;          // keeps the linker from merging the next two

static void stand_in_for_allocation(UNUSED void *memory)
{
    last_run = CU_GRAPH_NODE_TYPE_MEM_ALLOC;
}

static void stand_in_for_free(UNUSED void *memory)
{
    last_run = CU_GRAPH_NODE_TYPE_MEM_FREE;
}

// --- The memory

bool interposer_is_graph_memory(uint64_t address)
{
    return hmgeti(memories, address) >= 0;
}

static bool is_live(const GraphMemory *memory)
{
    const Allocation *allocation = memory_at(memory->parameters.dptr);
    return allocation && !allocation->host->free_issued;
}

// The driver calls this from a thread of its own, which may make no CUDA call.
static void note_graph_gone(void *memory)
{
    ((GraphMemory *)memory)->graphs--;
}

static void free_unused(void)
{
    for (ptrdiff_t i = hmlen(memories) - 1; i >= 0 && !queue_has_device_work(); i--) {
        uint64_t address = memories[i].key;
        if (memories[i].value->graphs || memory_at(address))
            continue;
        if (adopted_at(address))
            memory_forget(adopted_at(address));
        REAL(cuMemFree_v2)(address);
        free(memories[i].value);
        (void)hmdel(memories, address);
    }
}

static Allocation *adopt(const GraphMemory *memory)
{
    Allocation *allocation =
        memory_adopt(MEMORY_DEVICE, memory->parameters.dptr, memory->parameters.bytesize);
    allocation->made_by = memory->call;
    return allocation;
}

// NULL if the driver must see to it.
static GraphMemory *reserve(CUDA_MEM_ALLOC_NODE_PARAMS parameters)
{
    const RealContext *context = context_current();
    uint64_t size = parameters.bytesize;
    if (!context || !size || size > SIZE_MAX / 2 || parameters.accessDescCount ||
        parameters.poolProps.location.id != context->ordinal)
        return NULL;
    CUstreamCaptureMode mode = interposer_swap_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    if (!interposer_has_captures())
        free_unused();
    Status status = REAL(cuMemAlloc_v2)(&parameters.dptr, size + adopted_device_margin(size));
    interposer_swap_capture_mode(mode);
    if (status)
        return NULL;
    GraphMemory *memory = NEW_WITH(GraphMemory, parameters, .call = call_site());
    hmput(memories, parameters.dptr, memory);
    Allocation *unborn = adopt(memory); // counts as freed until the graph is launched
    memory_forget(unborn);
    adopted_add(unborn);
    return memory;
}

// --- Adding nodes

static Status add(CUgraphNode *node, CUgraph graph, const CUgraphNode *before, size_t count,
                  CUDA_HOST_NODE_PARAMS stand_in)
{
    CUuserObject keeper = NULL;
    Status status = REAL(cuGraphAddHostNode)(node, graph, before, count, &stand_in)
                        ?: REAL(cuUserObjectCreate)(&keeper, stand_in.userData, note_graph_gone, 1,
                                                    CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (status)
        return status;
    ((GraphMemory *)stand_in.userData)->graphs++;
    return REAL(cuGraphRetainUserObject)(graph, keeper, 1, CU_GRAPH_USER_OBJECT_MOVE);
}

CUresult observe_cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *before,
                                        size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *parameters)
{
    GraphMemory *memory = parameters ? reserve(*parameters) : NULL;
    if (!memory)
        return forward();
    parameters->dptr = memory->parameters.dptr;
    return add(node, graph, before, count,
               (CUDA_HOST_NODE_PARAMS){stand_in_for_allocation, memory});
}

CUresult observe_cuGraphAddMemFreeNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *before,
                                       size_t count, CUdeviceptr address)
{
    GraphMemory *memory = hmget(memories, address);
    return memory
               ? add(node, graph, before, count, (CUDA_HOST_NODE_PARAMS){stand_in_for_free, memory})
               : forward();
}

Status memory_node_add(CUgraphNode *node, CUgraph graph, const CUgraphNode *before, size_t count,
                       CUgraphNodeParams *parameters)
{
    _Static_assert(sizeof parameters->alloc == sizeof(CUDA_MEM_ALLOC_NODE_PARAMS), "one layout");
    if (parameters && parameters->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        return observe_cuGraphAddMemAllocNode(node, graph, before, count,
                                              (CUDA_MEM_ALLOC_NODE_PARAMS *)&parameters->alloc);
    if (parameters && parameters->type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        return observe_cuGraphAddMemFreeNode(node, graph, before, count, parameters->free.dptr);
    return forward();
}

static Status capture(CUstream handle, CUDA_HOST_NODE_PARAMS stand_in)
{
    CUstream stream = interposer_real_stream(handle);
    CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
    CUgraph graph = NULL;
    CUgraphNode node = NULL;
    const CUgraphNode *before = NULL;
    const CUgraphEdgeData *edges = NULL;
    size_t count = 0;
    Status status =
        REAL(cuStreamGetCaptureInfo_v3)(stream, &state, NULL, &graph, &before, &edges, &count);
    if (status || state != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return forward();
    return add(&node, graph, before, count, stand_in)
               ?: (Status)REAL(cuStreamUpdateCaptureDependencies_v2)(
                      stream, &node, NULL, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

Status interposer_capture_allocation(CUdeviceptr *address, size_t size, CUstream stream)
{
    const RealContext *context = call_current.context;
    GraphMemory *memory = reserve((CUDA_MEM_ALLOC_NODE_PARAMS){
        .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, context->ordinal}},
        .bytesize = size});
    if (!memory)
        return forward();
    *address = memory->parameters.dptr;
    return capture(stream, (CUDA_HOST_NODE_PARAMS){stand_in_for_allocation, memory});
}

Status interposer_capture_free(uint64_t address, CUstream stream)
{
    GraphMemory *memory = hmget(memories, address);
    return memory ? capture(stream, (CUDA_HOST_NODE_PARAMS){stand_in_for_free, memory}) : forward();
}

// --- Queries, which must not show the stand-ins

GraphMemory *memory_node_of(CUgraphNode node, CUgraphNodeType *type)
{
    CUDA_HOST_NODE_PARAMS host = {0};
    if (REAL(cuGraphNodeGetType)(node, type) || *type != CU_GRAPH_NODE_TYPE_HOST ||
        REAL(cuGraphHostNodeGetParams)(node, &host) ||
        (host.fn != stand_in_for_allocation && host.fn != stand_in_for_free))
        return NULL;
    *type =
        host.fn == stand_in_for_free ? CU_GRAPH_NODE_TYPE_MEM_FREE : CU_GRAPH_NODE_TYPE_MEM_ALLOC;
    return host.userData;
}

CUresult observe_cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    return memory_node_of(node, type) ? CUDA_SUCCESS : forward();
}

CUresult observe_cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *result)
{
    const GraphMemory *memory = memory_node_of(node, &(CUgraphNodeType){0});
    return memory ? ANSWER(result, memory->parameters) : forward();
}

CUresult observe_cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr *result)
{
    const GraphMemory *memory = memory_node_of(node, &(CUgraphNodeType){0});
    return memory ? ANSWER(result, memory->parameters.dptr) : forward();
}

// --- Replaying

Status memory_node_prepare(const SnapshotNode *node, bool frees, Stream *stream)
{
    const GraphMemory *memory = memory_node_of(node->kept, &(CUgraphNodeType){0});
    if (!is_live(memory))
        return CUDA_SUCCESS;
    return frees ? memory_free_in_stream(memory->parameters.dptr, stream)
                 : call_refuse(CUDA_ERROR_INVALID_VALUE,
                               "the memory that the graph's last launch allocated is not freed");
}

Status memory_node_replay(const SnapshotNode *node, Stream *stream)
{
    const GraphMemory *memory = memory_node_of(node->kept, &(CUgraphNodeType){0});
    if (node->type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        return memory_free_in_stream(memory->parameters.dptr, stream);
    interposer_note_pooled(adopt(memory), stream);
    return CUDA_SUCCESS;
}

void memory_nodes_give_up(void)
{
    for (ptrdiff_t i = 0; i < hmlen(memories); i++)
        if (!is_live(memories[i].value))
            adopt(memories[i].value);
}
