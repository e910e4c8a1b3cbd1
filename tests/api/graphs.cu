// expect: clean
// Graphs that are built node by node: their shape, each type of node, updates, and their memory.
#include "expect.h"

#include <atomic>
#include <cstring>
#include <unistd.h>

__device__ int variable;

__global__ void add(int *where, int value)
{
    *where += value;
}

int *zero()
{
    int *pointer;
    OK(cudaMalloc(&pointer, sizeof(int)));
    OK(cudaMemset(pointer, 0, sizeof(int)));
    return pointer;
}

cudaGraph_t new_graph()
{
    cudaGraph_t graph;
    OK(cudaGraphCreate(&graph, 0));
    return graph;
}

cudaGraphNode_t adding(cudaGraph_t graph, cudaGraphNode_t before, int *where, int value)
{
    void *arguments[] = {&where, &value};
    cudaKernelNodeParams launch = {(void *)add, 1, 1, 0, arguments};
    cudaGraphNode_t node;
    OK(cudaGraphAddKernelNode(&node, graph, &before, before != nullptr, &launch));
    return node;
}

cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned long long flags = 0)
{
    cudaGraphExec_t executable;
    OK(cudaGraphInstantiate(&executable, graph, flags));
    return executable;
}

void shape()
{
    cudaGraph_t graph = new_graph(), clone;
    cudaGraphNode_t nodes[3], from[4], to[4], found;
    for (int i = 0; i < 3; i++)
        OK(cudaGraphAddEmptyNode(&nodes[i], graph, nodes, i));
    size_t count = 4;
    OK(cudaGraphGetEdges(graph, from, to, nullptr, &count));
    TRUE(count == 3 && from[0] == nodes[0] && to[0] == nodes[1] && !from[3]);
    OK(cudaGraphGetRootNodes(graph, nullptr, &count));
    EQUAL(count, 1);
    OK(cudaGraphNodeGetDependentNodes(nodes[0], nullptr, nullptr, &count));
    EQUAL(count, 2);
    FAILS(cudaErrorInvalidValue, cudaGraphAddDependencies(graph, nodes, nodes + 1, nullptr, 1));

    cudaGraphExec_t executable;
    OK(cudaGraphAddDependencies(graph, nodes + 2, nodes, nullptr, 1));
    FAILS(cudaErrorInvalidValue, cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphRemoveDependencies(graph, nodes + 2, nodes, nullptr, 1));

    OK(cudaGraphClone(&clone, graph));
    OK(cudaGraphNodeFindInClone(&found, nodes[2], clone));
    OK(cudaGraphDestroyNode(nodes[1]));
    OK(cudaGraphNodeGetDependencies(nodes[2], nullptr, nullptr, &count));
    EQUAL(count, 1);
    OK(cudaGraphNodeGetDependencies(found, nullptr, nullptr, &count));
    EQUAL(count, 2);
    OK(cudaGraphDebugDotPrint(graph, "/dev/null", 0));
    OK(cudaGraphDestroy(graph));
    FAILS(cudaErrorInvalidValue, cudaGraphGetNodes(graph, nullptr, &count));
}

// Pageable memory is read and written in its turn, here after a host function that is slow.
void every_type()
{
    int *number = zero(), given = 0, result = 0;
    cudaGraph_t graph = new_graph(), child = new_graph();
    cudaGraphNode_t node;
    cudaEvent_t event;
    OK(cudaEventCreate(&event));
    adding(child, nullptr, number, 2);

    cudaMemsetParams fill = {number, 0, 7, sizeof(int), 1, 1}, filled;
    OK(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
    OK(cudaGraphMemsetNodeGetParams(node, &filled));
    TRUE(memcmp(&fill, &filled, sizeof fill) == 0);
    cudaHostNodeParams host = {[](void *data) { usleep(50000), *(int *)data = 40; }, &given};
    OK(cudaGraphAddHostNode(&node, graph, &node, 1, &host));
    OK(cudaGraphAddMemcpyNodeToSymbol(&node, graph, &node, 1, variable, &given, sizeof(int), 0,
                                      cudaMemcpyHostToDevice));
    OK(cudaGraphAddMemcpyNodeFromSymbol(&node, graph, &node, 1, number, variable, sizeof(int), 0,
                                        cudaMemcpyDeviceToDevice));
    OK(cudaGraphAddChildGraphNode(&node, graph, &node, 1, child));
    OK(cudaGraphDestroy(child));

    cudaGraphNodeParams any = {cudaGraphNodeTypeMemcpy};
    any.memcpy.copyParams.srcPtr = make_cudaPitchedPtr(number, sizeof(int), 1, 1);
    any.memcpy.copyParams.dstPtr = make_cudaPitchedPtr(&result, sizeof(int), 1, 1);
    any.memcpy.copyParams.extent = make_cudaExtent(sizeof(int), 1, 1);
    any.memcpy.copyParams.kind = cudaMemcpyDeviceToHost;
    OK(cudaGraphAddNode(&node, graph, &node, nullptr, 1, &any));
    cudaMemcpy3DParms copy;
    OK(cudaGraphMemcpyNodeGetParams(node, &copy));
    TRUE(copy.dstPtr.ptr == &result && copy.kind == cudaMemcpyDeviceToHost);
    OK(cudaGraphAddEventRecordNode(&node, graph, &node, 1, event));

    OK(cudaGraphLaunch(instantiate(graph), 0));
    OK(cudaEventSynchronize(event));
    EQUAL(result, 42);
}

void updates()
{
    int *number = zero(), value = 10;
    cudaGraph_t graph = new_graph(), other = new_graph();
    cudaGraphNode_t first = adding(graph, nullptr, number, 1);
    cudaGraphNode_t second = adding(graph, first, number, 2);
    cudaGraphExec_t executable = instantiate(graph);

    cudaKernelNodeParams launch;
    OK(cudaGraphKernelNodeGetParams(second, &launch));
    TRUE(launch.func == (void *)add && *(int *)launch.kernelParams[1] == 2);
    void *arguments[] = {&number, &value};
    launch.kernelParams = arguments;
    OK(cudaGraphExecKernelNodeSetParams(executable, second, &launch));
    OK(cudaGraphNodeSetEnabled(executable, first, false));
    OK(cudaGraphLaunch(executable, 0));
    EQUAL(fetch(number), 10);
    OK(cudaGraphNodeSetEnabled(executable, first, true));

    cudaGraphExecUpdateResultInfo outcome;
    cudaGraphNode_t node = adding(other, nullptr, number, 100);
    FAILS(cudaErrorGraphExecUpdateFailure, cudaGraphExecUpdate(executable, other, &outcome));
    EQUAL(outcome.result, cudaGraphExecUpdateErrorTopologyChanged);
    adding(other, node, number, 200);
    OK(cudaGraphExecUpdate(executable, other, &outcome));

    // Launches of one executable graph follow each other, in whichever streams.
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams) {
        OK(cudaStreamCreate(&stream));
        OK(cudaGraphLaunch(executable, stream));
    }
    OK(cudaGraphExecDestroy(executable));
    EQUAL(fetch(number), 610);
}

// With a slow host function, the second launch is issued before the first has freed its memory.
void memory()
{
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t node;
    cudaMemAllocNodeParams request = {};
    request.poolProps.allocType = cudaMemAllocationTypePinned;
    request.poolProps.location.type = cudaMemLocationTypeDevice;
    request.bytesize = sizeof(int);
    OK(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &request));
    int *number = (int *)request.dptr;
    cudaHostNodeParams host = {[](void *) { usleep(50000); }};
    OK(cudaGraphAddHostNode(&node, graph, &node, 1, &host));
    cudaMemsetParams fill = {number, 0, 7, sizeof(int), 1, 1};
    OK(cudaGraphAddMemsetNode(&node, graph, &node, 1, &fill));
    adding(graph, node, number, 1);

    cudaGraphExec_t second,
        executable = instantiate(graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
    FAILS(cudaErrorInvalidValue, cudaGraphInstantiate(&second, graph));
    for (int round = 0; round < 3; round++)
        OK(cudaGraphLaunch(executable, 0));
    EQUAL(fetch(number), 8);
    size_t used;
    OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &used));
    TRUE(used >= sizeof(int));
    OK(cudaFree(number));
    OK(cudaDeviceGraphMemTrim(0));
    OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &used));
    EQUAL(used, 0);
}

void user_objects()
{
    static std::atomic<bool> destroyed;
    cudaGraph_t graph = new_graph();
    cudaUserObject_t object;
    cudaHostFn_t destroy = [](void *) { destroyed = true; };
    OK(cudaUserObjectCreate(&object, &destroyed, destroy, 1, cudaUserObjectNoDestructorSync));
    OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
    cudaGraphExec_t executable = instantiate(graph);
    OK(cudaGraphDestroy(graph));
    TRUE(!destroyed);
    OK(cudaGraphExecDestroy(executable));
    while (!destroyed)
        usleep(1000);
}

void through_the_driver()
{
    struct {
        int *where, value;
    } packed = {zero(), 5};
    size_t size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CUDA_KERNEL_NODE_PARAMS launch = {nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, extra};
    OK(cudaGetFuncBySymbol(&launch.func, (void *)add));
    CUgraph graph;
    CUgraphNode node;
    CUgraphExec executable;
    OK(DRIVER(cuGraphCreate)(&graph, 0));
    OK(DRIVER(cuGraphAddKernelNode)(&node, graph, nullptr, 0, &launch));
    OK(DRIVER(cuGraphInstantiateWithFlags)(&executable, graph, 0));
    OK(DRIVER(cuGraphLaunch)(executable, 0));
    EQUAL(fetch(packed.where), 5);
}

int main()
{
    shape();
    every_type();
    updates();
    memory();
    user_objects();
    through_the_driver();
    return verdict();
}
