// expect: clean
// Stream capture: what it records, and its errors. None of those costs any work, so none is a
// finding.
#include "expect.h"

cudaStream_t trunk, side;
cudaEvent_t event;
cudaGraph_t graph;

cudaStreamCaptureStatus status_of(cudaStream_t stream)
{
    cudaStreamCaptureStatus status;
    OK(cudaStreamIsCapturing(stream, &status));
    return status;
}

void order(cudaStream_t earlier, cudaStream_t later)
{
    OK(cudaEventRecord(event, earlier));
    OK(cudaStreamWaitEvent(later, event));
}

void fork_and_join()
{
    int *pair, results[2] = {};
    OK(cudaStreamBeginCapture(trunk, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&pair, sizeof results, trunk));
    order(trunk, side);
    EQUAL(status_of(side), cudaStreamCaptureStatusActive);
    store<<<1, 1, 0, trunk>>>(pair, 3);
    store<<<1, 1, 0, side>>>(pair + 1, 4);
    order(side, trunk);

    cudaStreamCaptureStatus status;
    const cudaGraphNode_t *last;
    size_t count;
    OK(cudaStreamGetCaptureInfo(trunk, &status, nullptr, &graph, &last, nullptr, &count));
    EQUAL(count, 2);
    OK(cudaStreamUpdateCaptureDependencies(trunk, (cudaGraphNode_t *)last, nullptr, count,
                                           cudaStreamSetCaptureDependencies));
    OK(cudaMemcpyAsync(results, pair, sizeof results, cudaMemcpyDeviceToHost, trunk));
    OK(cudaFreeAsync(pair, trunk));
    OK(cudaLaunchHostFunc(
        trunk, [](void *data) { ((int *)data)[0] *= 10; }, results));
    OK(cudaStreamEndCapture(trunk, &graph));
    EQUAL(status_of(side), cudaStreamCaptureStatusNone);
    EQUAL(results[0], 0);

    cudaGraphExec_t executable;
    OK(cudaGraphInstantiate(&executable, graph));
    for (int round = 0; round < 100; round++)
        OK(cudaGraphLaunch(executable, trunk));
    OK(cudaStreamSynchronize(trunk));
    EQUAL(results[0] + results[1], 34);
}

#define SPOILS(error, ...)                                                                      \
    (OK(cudaStreamBeginCapture(trunk, cudaStreamCaptureModeGlobal)), FAILS(error, __VA_ARGS__), \
     EQUAL(status_of(trunk), cudaStreamCaptureStatusInvalidated),                               \
     FAILS(cudaErrorStreamCaptureInvalidated, cudaStreamEndCapture(trunk, &graph)), TRUE(!graph))

void errors()
{
    int *number;
    SPOILS(cudaErrorStreamCaptureUnsupported, cudaStreamSynchronize(trunk));
    SPOILS(cudaErrorStreamCaptureUnsupported, cudaDeviceSynchronize());
    SPOILS(cudaErrorStreamCaptureUnsupported, cudaMalloc(&number, sizeof(int)));
    SPOILS(cudaErrorStreamCaptureImplicit, cudaStreamSynchronize(cudaStreamLegacy));
    SPOILS(cudaErrorCapturedEvent, (cudaEventRecord(event, trunk), cudaEventQuery(event)));
    FAILS(cudaErrorStreamCaptureUnsupported,
          cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
    FAILS(cudaErrorIllegalState, cudaStreamEndCapture(trunk, &graph));

    OK(cudaStreamBeginCapture(trunk, cudaStreamCaptureModeRelaxed));
    OK(cudaMalloc(&number, sizeof(int)));
    order(trunk, side);
    store<<<1, 1, 0, side>>>(number, 1);
    FAILS(cudaErrorStreamCaptureUnjoined, cudaStreamEndCapture(trunk, &graph));
}

int main()
{
    OK(cudaStreamCreate(&trunk));
    OK(cudaStreamCreate(&side));
    OK(cudaEventCreate(&event));
    fork_and_join();
    errors();
    return verdict();
}
