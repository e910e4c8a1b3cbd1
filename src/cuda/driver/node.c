// The calls that add nodes, and that get and set their parameters. Each translates between its
// arguments and an Operation.
#include "cuda/graph/node.h"

#include "cuda/api.h"
#include "cuda/copy.h"
#include "cuda/handle.h"
#include "cuda/launch.h"
#include "runtime/memory.h"

static Operation invalid(CUgraphNodeType type)
{
    return (Operation){.type = type, .invalid = CUDA_ERROR_INVALID_VALUE};
}

// NULL unless the handle stands for a node of this type.
static Operation *node_operation(CUgraphNode handle, CUgraphNodeType type)
{
    GraphNode *node = graph_node_of(handle);
    return node && node->operation.type == type ? &node->operation : NULL;
}

// Defines the call that gets a parameter of a node. `value` is an expression over its `operation`.
#define GET_PARAMETER(name, TYPE, Result, value)                                      \
    CUresult api_##name(CUgraphNode node, typeof(Result) *result)                     \
    {                                                                                 \
        const Operation *operation = node_operation(node, CU_GRAPH_NODE_TYPE_##TYPE); \
        return operation ? ANSWER(result, value) : CUDA_ERROR_INVALID_VALUE;          \
    }

// --- Kernels

// The runtime's structure equals the driver's v1, which is a prefix of the later versions.
_Static_assert(sizeof(struct cudaKernelNodeParams) == sizeof(CUDA_KERNEL_NODE_PARAMS_v1), "alike");

static Operation of_launch(const void *parameters, CUkernel kernel)
{
    CUDA_KERNEL_NODE_PARAMS_v1 given;
    if (!parameters)
        return invalid(CU_GRAPH_NODE_TYPE_KERNEL);
    memcpy(&given, parameters, sizeof given);
    Operation operation = {.type = CU_GRAPH_NODE_TYPE_KERNEL};
    operation.function = given.func ?: (void *)kernel;
    operation.launch = (LaunchRequest){.function = handle_function(operation.function),
                                       .grid = {given.gridDimX, given.gridDimY, given.gridDimZ},
                                       .block = {given.blockDimX, given.blockDimY, given.blockDimZ},
                                       .dynamic_shared = given.sharedMemBytes,
                                       .arguments = given.kernelParams};
    operation.invalid = operation.launch.function
                            ? launch_apply_extra(&operation.launch, given.extra)
                            : launch_refuse_function();
    return operation;
}

ADD_SET_AND_UPDATE(CUresult, cuGraphAddKernelNode, cuGraphKernelNodeSetParams,
                   cuGraphExecKernelNodeSetParams, of_launch(launch, NULL),
                   const CUDA_KERNEL_NODE_PARAMS_v1 *launch)
ADD_SET_AND_UPDATE(CUresult, cuGraphAddKernelNode_v2, cuGraphKernelNodeSetParams_v2,
                   cuGraphExecKernelNodeSetParams_v2,
                   of_launch(launch, launch ? launch->kern : NULL),
                   const CUDA_KERNEL_NODE_PARAMS *launch)

CUresult api_cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1 *result)
{
    const Operation *operation = node_operation(node, CU_GRAPH_NODE_TYPE_KERNEL);
    if (!operation)
        return CUDA_ERROR_INVALID_VALUE;
    const LaunchRequest *launch = &operation->launch;
    CUDA_KERNEL_NODE_PARAMS_v1 parameters = {
        .func = call_current.api == API_RUNTIME
                    ? (void *)operation->function
                    : handle_add(HANDLE_FUNCTION, launch->function, NULL),
        .gridDimX = launch->grid.x,
        .gridDimY = launch->grid.y,
        .gridDimZ = launch->grid.z,
        .blockDimX = launch->block.x,
        .blockDimY = launch->block.y,
        .blockDimZ = launch->block.z,
        .sharedMemBytes = launch->dynamic_shared,
        .kernelParams = (void **)launch->arguments,
    };
    return ANSWER(result, parameters);
}

CUresult api_cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *result)
{
    Status status = api_cuGraphKernelNodeGetParams(node, (CUDA_KERNEL_NODE_PARAMS_v1 *)result);
    if (!status) {
        result->kern = (CUkernel)result->func;
        result->ctx = (CUcontext)node->operation.call.context;
    }
    return status;
}

static CUlaunchAttribute *find_attribute(const GraphNode *node, CUlaunchAttributeID id)
{
    FOR_EACH (attribute, node->attributes)
        if (attribute->id == id)
            return attribute;
    return NULL;
}

CUresult api_cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                           CUkernelNodeAttrValue *value)
{
    if (!node_operation(node, CU_GRAPH_NODE_TYPE_KERNEL) || !value)
        return CUDA_ERROR_INVALID_VALUE;
    const CUlaunchAttribute *attribute = find_attribute(node, id);
    *value = attribute ? attribute->value : (CUkernelNodeAttrValue){0};
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        value->cooperative = node->operation.launch.cooperative;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                           const CUkernelNodeAttrValue *value)
{
    if (!node_operation(node, CU_GRAPH_NODE_TYPE_KERNEL) || !value)
        return CUDA_ERROR_INVALID_VALUE;
    CUlaunchAttribute attribute = {.id = id, .value = *value}, *old = find_attribute(node, id);
    launch_refuse_unsupported(&attribute, 1);
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        node->operation.launch.cooperative = value->cooperative;
    else if (old)
        *old = attribute;
    else
        arrput(node->attributes, attribute);
    return CUDA_SUCCESS;
}

CUresult api_cuGraphKernelNodeCopyAttributes(CUgraphNode to, CUgraphNode from)
{
    if (!node_operation(to, CU_GRAPH_NODE_TYPE_KERNEL) ||
        !node_operation(from, CU_GRAPH_NODE_TYPE_KERNEL))
        return CUDA_ERROR_INVALID_VALUE;
    CUlaunchAttribute *copies = NULL;
    FOR_EACH (attribute, from->attributes)
        arrput(copies, *attribute);
    arrfree(to->attributes);
    to->attributes = copies;
    to->operation.launch.cooperative = from->operation.launch.cooperative;
    return CUDA_SUCCESS;
}

// --- Copies and fills

Operation node_of_transfer(Transfer transfer)
{
    transfer.is_node = true;
    return (Operation){.type = transfer.value_bytes ? CU_GRAPH_NODE_TYPE_MEMSET
                                                    : CU_GRAPH_NODE_TYPE_MEMCPY,
                       .transfer = transfer};
}

static Operation of_fill(const CUDA_MEMSET_NODE_PARAMS *fill)
{
    if (!fill || (fill->elementSize != 1 && fill->elementSize != 2 && fill->elementSize != 4))
        return invalid(CU_GRAPH_NODE_TYPE_MEMSET);
    return node_of_transfer(copy_fill(fill->dst, fill->pitch, fill->value, fill->elementSize,
                                      fill->width, fill->height));
}

// Like ADD_SET_AND_UPDATE, where the add and update calls also take a context.
#define WITH_CONTEXT(Kind, operation, parameter)                                            \
    CUresult api_cuGraphAdd##Kind##Node(CUgraphNode *result, CUgraph graph,                 \
                                        const CUgraphNode *before, size_t count, parameter, \
                                        UNUSED CUcontext context)                           \
    {                                                                                       \
        return graph_add(result, graph, before, NULL, count, operation);                    \
    }                                                                                       \
    CUresult api_cuGraph##Kind##NodeSetParams(CUgraphNode node, parameter)                  \
    {                                                                                       \
        return graph_set(node, operation);                                                  \
    }                                                                                       \
    CUresult api_cuGraphExec##Kind##NodeSetParams(CUgraphExec executable, CUgraphNode node, \
                                                  parameter, UNUSED CUcontext context)      \
    {                                                                                       \
        return executable_set(executable, node, operation);                                 \
    }

WITH_CONTEXT(Memcpy, node_of_transfer(copy_described(copy)), const CUDA_MEMCPY3D *copy)
WITH_CONTEXT(Memset, of_fill(fill), const CUDA_MEMSET_NODE_PARAMS *fill)

const Transfer *node_copy(CUgraphNode handle)
{
    const Operation *operation = node_operation(handle, CU_GRAPH_NODE_TYPE_MEMCPY);
    const Transfer *copy = operation ? &operation->transfer : NULL;
    if (copy && MAX(copy->from.side, copy->to.side) > SIDE_DEVICE)
        call_unsupported("for a copy of a CUDA array");
    return copy;
}

// The result is an equivalent copy, with the offsets folded into the pointers.
CUresult api_cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D *result)
{
    static const CUmemorytype types[] = {[SIDE_ANY] = CU_MEMORYTYPE_UNIFIED,
                                         [SIDE_HOST] = CU_MEMORYTYPE_HOST,
                                         [SIDE_DEVICE] = CU_MEMORYTYPE_DEVICE};
    const Transfer *copy = node_copy(node);
    if (!copy)
        return CUDA_ERROR_INVALID_VALUE;
#define END(end, region)                                                            \
    .end##MemoryType = types[(region).side], .end##Host = (void *)(region).address, \
    .end##Device = (region).address, .end##Pitch = (region).pitch, .end##Height = (region).rows
    CUDA_MEMCPY3D parameters = {END(src, copy->from), END(dst, copy->to),
                                .WidthInBytes = copy->extent.width, .Height = copy->extent.height,
                                .Depth = copy->extent.depth};
#undef END
    return ANSWER(result, parameters);
}

CUresult api_cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *result)
{
    const Operation *operation = node_operation(node, CU_GRAPH_NODE_TYPE_MEMSET);
    if (!operation)
        return CUDA_ERROR_INVALID_VALUE;
    const Transfer *fill = &operation->transfer;
    CUDA_MEMSET_NODE_PARAMS parameters = {.dst = fill->to.address,
                                          .pitch = fill->to.pitch,
                                          .value = fill->value,
                                          .elementSize = fill->value_bytes,
                                          .width = fill->extent.width / fill->value_bytes,
                                          .height = fill->extent.height * fill->extent.depth};
    return ANSWER(result, parameters);
}

// --- Host functions, events, children and empty nodes

static Operation of_host(const CUDA_HOST_NODE_PARAMS *host)
{
    if (!host || !host->fn)
        return invalid(CU_GRAPH_NODE_TYPE_HOST);
    return (Operation){.type = CU_GRAPH_NODE_TYPE_HOST,
                       .callback = {.function = host->fn, .data = host->userData}};
}

static Operation of_event(CUgraphNodeType type, CUevent handle)
{
    Event *event = handle_get(HANDLE_EVENT, handle);
    return event ? (Operation){.type = type, .event = event} : invalid(type);
}

static Operation of_child(CUgraph child)
{
    if (!graph_of(child))
        return invalid(CU_GRAPH_NODE_TYPE_GRAPH);
    return (Operation){.type = CU_GRAPH_NODE_TYPE_GRAPH,
                       .invalid = child->has_memory_nodes ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS,
                       .child = child};
}

ADD_SET_AND_UPDATE(CUresult, cuGraphAddHostNode, cuGraphHostNodeSetParams,
                   cuGraphExecHostNodeSetParams, of_host(host), const CUDA_HOST_NODE_PARAMS *host)
ADD_SET_AND_UPDATE(CUresult, cuGraphAddEventRecordNode, cuGraphEventRecordNodeSetEvent,
                   cuGraphExecEventRecordNodeSetEvent,
                   of_event(CU_GRAPH_NODE_TYPE_EVENT_RECORD, event), CUevent event)
ADD_SET_AND_UPDATE(CUresult, cuGraphAddEventWaitNode, cuGraphEventWaitNodeSetEvent,
                   cuGraphExecEventWaitNodeSetEvent, of_event(CU_GRAPH_NODE_TYPE_WAIT_EVENT, event),
                   CUevent event)

GET_PARAMETER(cuGraphHostNodeGetParams, HOST, CUDA_HOST_NODE_PARAMS,
              ((CUDA_HOST_NODE_PARAMS){operation->callback.function, operation->callback.data}))
GET_PARAMETER(cuGraphEventRecordNodeGetEvent, EVENT_RECORD, CUevent, (CUevent)operation->event)
GET_PARAMETER(cuGraphEventWaitNodeGetEvent, WAIT_EVENT, CUevent, (CUevent)operation->event)
GET_PARAMETER(cuGraphChildGraphNodeGetGraph, GRAPH, CUgraph, operation->child)

CUresult api_cuGraphAddChildGraphNode(CUgraphNode *result, CUgraph graph, const CUgraphNode *before,
                                      size_t count, CUgraph child)
{
    return graph_add(result, graph, before, NULL, count, of_child(child));
}

CUresult api_cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                                CUgraph child)
{
    return executable_set(executable, node, of_child(child));
}

CUresult api_cuGraphAddEmptyNode(CUgraphNode *result, CUgraph graph, const CUgraphNode *before,
                                 size_t count)
{
    return graph_add(result, graph, before, NULL, count,
                     (Operation){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}

// --- Memory

Operation node_of_allocation(size_t size, Device *device, DeviceSet peers)
{
    Allocation *allocation = memory_reserve(size, device, peers);
    return (Operation){.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC,
                       .invalid = allocation ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY,
                       .allocation = allocation};
}

Operation node_of_free(CUdeviceptr address)
{
    Operation operation = {.type = CU_GRAPH_NODE_TYPE_MEM_FREE,
                           .allocation = allocation_at(address)};
    if (!operation.allocation || !operation.allocation->keeps_address ||
        operation.allocation->address != address)
        operation.invalid =
            call_refuse(CUDA_ERROR_INVALID_VALUE, "a graph can free only what a graph allocates");
    return operation;
}

// Also returns the address to the caller, in `request`.
static Operation of_allocation(CUDA_MEM_ALLOC_NODE_PARAMS *request)
{
    if (!request || request->bytesize == 0 || request->poolProps.handleTypes ||
        request->poolProps.allocType != CU_MEM_ALLOCATION_TYPE_PINNED)
        return invalid(CU_GRAPH_NODE_TYPE_MEM_ALLOC);
    CUmemLocation location = request->poolProps.location;
    if (location.type > CU_MEM_LOCATION_TYPE_DEVICE)
        call_unsupported("for host memory");
    if (location.type != CU_MEM_LOCATION_TYPE_DEVICE || api_check_device(location.id))
        return invalid(CU_GRAPH_NODE_TYPE_MEM_ALLOC);
    DeviceSet peers = 0;
    for (size_t i = 0; i < request->accessDescCount; i++) {
        const Device *peer =
            request->accessDescs ? device_at(request->accessDescs[i].location.id) : NULL;
        if (!peer)
            return invalid(CU_GRAPH_NODE_TYPE_MEM_ALLOC);
        peers |= request->accessDescs[i].flags ? device_bit(peer) : 0;
    }
    Operation operation = node_of_allocation(request->bytesize, device_at(location.id), peers);
    request->dptr = operation.allocation ? operation.allocation->address : 0;
    return operation;
}

CUresult api_cuGraphAddMemAllocNode(CUgraphNode *result, CUgraph graph, const CUgraphNode *before,
                                    size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *request)
{
    return graph_add(result, graph, before, NULL, count, of_allocation(request));
}

CUresult api_cuGraphAddMemFreeNode(CUgraphNode *result, CUgraph graph, const CUgraphNode *before,
                                   size_t count, CUdeviceptr address)
{
    return graph_add(result, graph, before, NULL, count, node_of_free(address));
}

CUresult api_cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *result)
{
    const Operation *operation = node_operation(node, CU_GRAPH_NODE_TYPE_MEM_ALLOC);
    if (!operation)
        return CUDA_ERROR_INVALID_VALUE;
    CUDA_MEM_ALLOC_NODE_PARAMS parameters = {
        .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE,
                                   .id = operation->allocation->device}},
        .bytesize = operation->allocation->size,
        .dptr = operation->allocation->address};
    return ANSWER(result, parameters);
}

GET_PARAMETER(cuGraphMemFreeNodeGetParams, MEM_FREE, CUdeviceptr, operation->allocation->address)

// --- Nodes of any type

// The runtime's union equals the driver's, except for copies. Each member extends its older form.
static Operation of_any(CUgraphNodeParams *given)
{
    const char *unsupported = "for a node of semaphores or memory operations";
    switch (given ? (int)given->type : -1) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return of_launch(&given->kernel,
                         call_current.api == API_DRIVER ? given->kernel.kern : NULL);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return node_of_transfer(
            call_current.api == API_DRIVER
                ? copy_described(&given->memcpy.copyParams)
                : copy_3d(&((struct cudaGraphNodeParams *)given)->memcpy.copyParams));
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return of_fill((void *)&given->memset);
    case CU_GRAPH_NODE_TYPE_HOST:
        return of_host((void *)&given->host);
    case CU_GRAPH_NODE_TYPE_EMPTY:
        return (Operation){.type = given->type};
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return of_event(given->type, given->eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return of_event(given->type, given->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return of_allocation((void *)&given->alloc);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return node_of_free(given->free.dptr);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        if (given->graph.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE)
            return of_child(given->graph.graph);
        unsupported = "for a child graph that is moved";
        break;
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        unsupported = "for a conditional node";
        break;
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        break;
    default:
        return invalid(CU_GRAPH_NODE_TYPE_EMPTY);
    }
    call_unsupported(unsupported);
}

CUresult api_cuGraphAddNode_v2(CUgraphNode *result, CUgraph graph, const CUgraphNode *before,
                               const CUgraphEdgeData *data, size_t count, CUgraphNodeParams *given)
{
    return graph_add(result, graph, before, data, count, of_any(given));
}

CUresult api_cuGraphAddNode(CUgraphNode *result, CUgraph graph, const CUgraphNode *before,
                            size_t count, CUgraphNodeParams *given)
{
    return api_cuGraphAddNode_v2(result, graph, before, NULL, count, given);
}

static bool is_fixed(const CUgraphNodeParams *given)
{
    return given && (given->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ||
                     given->type == CU_GRAPH_NODE_TYPE_MEM_FREE);
}

CUresult api_cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams *given)
{
    return is_fixed(given) ? CUDA_ERROR_NOT_SUPPORTED : graph_set(node, of_any(given));
}

CUresult api_cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                      CUgraphNodeParams *given)
{
    return is_fixed(given) ? CUDA_ERROR_NOT_SUPPORTED
                           : executable_set(executable, node, of_any(given));
}
