// Graphs that allocate, decide or leave nodes out.
#include "scenario.h"

const int N = 64, BYTES = N * sizeof(int);

__global__ void fill(int *values)
{
    values[threadIdx.x] = threadIdx.x; // <- overrun_of_a_graphs_allocation
}

__global__ void copy(int *to, const int *from)
{
    to[threadIdx.x] = from[threadIdx.x]; // <- read_after_the_free_node
}

__global__ void add(int *values, int step)
{
    values[threadIdx.x] += step;
}

template <class Work> static cudaGraph_t captured(Work work)
{
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    work(stream);
    cudaStreamEndCapture(stream, &graph);
    return graph;
}

// The graph itself is gone by the time that this runs.
static void launch(cudaGraph_t graph, int times, unsigned long long flags = 0)
{
    cudaGraphExec_t executable;
    cudaGraphInstantiate(&executable, graph, flags);
    cudaGraphDestroy(graph);
    for (int i = 0; i < times; i++)
        cudaGraphLaunch(executable, 0);
    cudaDeviceSynchronize();
    cudaGraphExecDestroy(executable);
}

static bool passes_through_scratch(int bytes, bool frees_early)
{
    int *out = device_zeros<int>(N);
    launch(captured([&](cudaStream_t stream) {
               int *scratch;
               cudaMallocAsync(&scratch, bytes, stream);
               fill<<<1, N, 0, stream>>>(scratch);
               if (frees_early)
                   cudaFreeAsync(scratch, stream);
               copy<<<1, bytes / sizeof(int), 0, stream>>>(out, scratch);
               if (!frees_early)
                   cudaFreeAsync(scratch, stream);
           }),
           2);
    return holds(out, N, [](int i) { return i; });
}

// expect: clean
SCENARIO(allocation_within_a_graph)
{
    return passes_through_scratch(BYTES, false);
}

// expect: out-of-bounds
SCENARIO(overrun_of_a_graphs_allocation)
{
    return passes_through_scratch(BYTES / 2, false);
}

// expect: use-after-free
SCENARIO(read_after_the_free_node)
{
    return passes_through_scratch(BYTES, true);
}

// expect: clean
SCENARIO(allocation_outlives_its_graph)
{
    int *kept;
    cudaGraph_t graph = captured([&](cudaStream_t stream) {
        cudaMallocAsync(&kept, BYTES, stream);
        fill<<<1, N, 0, stream>>>(kept);
    });
    cudaGraphNode_t root;
    cudaGraphNodeType type;
    cudaMemAllocNodeParams parameters;
    size_t count = 1;
    cudaGraphGetRootNodes(graph, &root, &count);
    cudaGraphNodeGetType(root, &type);
    cudaGraphMemAllocNodeGetParams(root, &parameters);
    launch(graph, 2, cudaGraphInstantiateFlagAutoFreeOnLaunch);
    return type == cudaGraphNodeTypeMemAlloc && parameters.dptr == kept &&
           holds(kept, N, [](int i) { return i; }) && !cudaFree(kept);
}

// expect: clean
SCENARIO(disabled_node_is_left_out)
{
    int *values = device_zeros<int>(N);
    cudaGraph_t graph = captured([&](cudaStream_t stream) {
        add<<<1, 2 * N, 0, stream>>>(values, 1);
        add<<<1, N, 0, stream>>>(values, 2);
    });
    cudaGraphNode_t root;
    cudaGraphExec_t executable;
    size_t count = 1;
    cudaGraphGetRootNodes(graph, &root, &count);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphNodeSetEnabled(executable, root, false);
    cudaGraphLaunch(executable, 0);
    return holds(values, N, [](int) { return 2; });
}

// --- Conditional nodes

__global__ void set(cudaGraphConditionalHandle condition, unsigned value)
{
    cudaGraphSetConditional(condition, value);
}

__global__ void count_down(cudaGraphConditionalHandle condition, int *left, int *rounds)
{
    rounds[*left]++; // <- overrun_in_the_last_round
    cudaGraphSetConditional(condition, --*left >= rounds[N - 1]);
}

static cudaGraph_t *add_conditional(cudaGraph_t graph, cudaGraphConditionalHandle condition,
                                    cudaGraphConditionalNodeType type, unsigned bodies)
{
    cudaGraphNode_t before, node;
    size_t count = 1;
    cudaGraphGetRootNodes(graph, &before, &count);
    cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
    parameters.conditional = {condition, type, bodies};
    cudaGraphAddNode(&node, graph, &before, nullptr, count, &parameters);
    return parameters.conditional.phGraph_out;
}

template <class Work> static void capture_into(cudaGraph_t graph, Work work)
{
    cudaStream_t stream = new_stream();
    cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal);
    work(stream);
    cudaStreamEndCapture(stream, &graph);
}

// Counts from 4 down to `last`.
static bool loops(int last)
{
    int *left = to_device<int>({4}),
        *rounds = to_device(tabulate(N, [&](int i) { return i == N - 1 ? last : 0; }));
    cudaGraph_t graph;
    cudaGraphConditionalHandle condition;
    cudaGraphCreate(&graph, 0);
    cudaGraphConditionalHandleCreate(&condition, graph, 1, cudaGraphCondAssignDefault);
    capture_into(
        *add_conditional(graph, condition, cudaGraphCondTypeWhile, 1),
        [&](cudaStream_t stream) { count_down<<<1, 1, 0, stream>>>(condition, left, rounds); });
    launch(graph, 1);
    return holds(rounds, N - 1, [](int i) { return i <= 4; });
}

// expect: clean
// needs-gpu: the CPU engine has no conditional nodes
SCENARIO(loop_in_a_graph)
{
    return loops(0);
}

// expect: out-of-bounds
// needs-gpu: the CPU engine has no conditional nodes
SCENARIO(overrun_in_the_last_round)
{
    return loops(-1);
}

// expect: clean
// needs-gpu: the CPU engine has no conditional nodes
SCENARIO(branches_of_a_graph)
{
    int *values = device_zeros<int>(N), step = 1;
    for (auto type : {cudaGraphCondTypeIf, cudaGraphCondTypeSwitch}) {
        for (unsigned value : {0, 2}) {
            cudaGraph_t graph;
            cudaGraphConditionalHandle condition;
            cudaGraphCreate(&graph, 0);
            cudaGraphConditionalHandleCreate(&condition, graph);
            capture_into(graph,
                         [&](cudaStream_t stream) { set<<<1, 1, 0, stream>>>(condition, value); });
            cudaGraph_t *bodies = add_conditional(graph, condition, type, 2);
            for (int i = 0; i < 2; i++, step *= 2)
                capture_into(bodies[i],
                             [&](cudaStream_t stream) { add<<<1, N, 0, stream>>>(values, step); });
            launch(graph, 1);
        }
    }
    return holds(values, N, [](int) { return 0b00'01'01'10; });
}
