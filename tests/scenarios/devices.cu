// Two devices: what each has for itself, and what orders their work.
#include "scenario.h"

#include <thread>

const int N = 256, BYTES = N * sizeof(int);

__device__ int counter = 5;
__managed__ int common;
__constant__ int offset;

__global__ void fill(int *values, int value)
{
    values[threadIdx.x] = value; // <- *
}

__global__ void copy(int *to, const int *from)
{
    to[threadIdx.x] = from[threadIdx.x]; // <- default_streams_are_apart wrong_device_is_awaited
}

__global__ void count(int step)
{
    counter += step;
    common += step;
}

__global__ void stop()
{
    __trap(); // <- error_stays_on_its_device
}

static int *zeros_on(int device)
{
    cudaSetDevice(device);
    int *values = device_zeros<int>(N);
    cudaDeviceSynchronize();
    return values;
}

static bool share(int from, int with)
{
    cudaSetDevice(with);
    return !cudaDeviceEnablePeerAccess(from, 0);
}

static bool fill_from(int device, int *values)
{
    cudaSetDevice(device);
    fill<<<1, N>>>(values, 7);
    return value_at(values) == 7;
}

// --- Memory

// expect: invalid-pointer
// options: --devices=2
// says: is on device 0, which fill cannot reach from device 1
// says: cudaDeviceEnablePeerAccess(0, 0) while device 1 is current
SCENARIO(writes_to_other_device)
{
    return fill_from(1, zeros_on(0));
}

// expect: clean
// options: --devices=2
SCENARIO(peer_access_covers_old_and_new_memory)
{
    int *before = zeros_on(0);
    return share(0, 1) && fill_from(1, before) && fill_from(1, zeros_on(0));
}

// expect: invalid-pointer
// options: --devices=2
SCENARIO(access_is_one_way)
{
    return share(0, 1) && fill_from(0, zeros_on(1));
}

// expect: invalid-pointer
// options: --devices=2
SCENARIO(access_was_disabled)
{
    return share(0, 1) && !cudaDeviceDisablePeerAccess(0) && fill_from(1, zeros_on(0));
}

// expect: invalid-pointer
// options: --devices=2
SCENARIO(access_ends_with_reset)
{
    return share(0, 1) && !cudaDeviceReset() && fill_from(1, zeros_on(0));
}

// expect: clean
// options: --devices=2
SCENARIO(host_and_managed_memory_are_everyones)
{
    return fill_from(1, pinned_zeros(N)) && fill_from(0, managed_zeros(N));
}

static int *from_pool(cudaMemPool_t *pool)
{
    int *values;
    cudaSetDevice(0);
    cudaDeviceGetDefaultMemPool(pool, 0);
    cudaMallocAsync(&values, BYTES, 0);
    cudaDeviceSynchronize();
    return values;
}

// expect: invalid-pointer
// options: --devices=2
// says: cudaMemPoolSetAccess
SCENARIO(pool_needs_its_own_access)
{
    cudaMemPool_t pool;
    return share(0, 1) && fill_from(1, from_pool(&pool));
}

// expect: clean
// options: --devices=2
SCENARIO(pool_is_shared)
{
    cudaMemPool_t pool;
    int *values = from_pool(&pool);
    cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 1}, cudaMemAccessFlagsProtReadWrite};
    cudaMemAccessFlags before, after;
    cudaMemPoolGetAccess(&before, pool, &access.location);
    cudaMemPoolSetAccess(pool, &access, 1);
    cudaMemPoolGetAccess(&after, pool, &access.location);
    return !before && after == access.flags && fill_from(1, values);
}

static int counter_on(int device)
{
    int value = 0;
    cudaSetDevice(device);
    cudaMemcpyFromSymbol(&value, counter, sizeof value);
    return value;
}

// expect: clean
// options: --devices=3
SCENARIO(variables_are_per_device_unless_managed)
{
    for (int device : {2, 0}) {
        cudaSetDevice(device);
        count<<<1, 1>>>(device + 1);
        cudaDeviceSynchronize();
    }
    bool ok = counter_on(0) == 6 && counter_on(1) == 5 && counter_on(2) == 8 && common == 4;
    cudaDeviceReset();
    return ok && counter_on(2) == 5 && counter_on(0) == 6;
}

__global__ void fill_from_offset(int *values)
{
    values[threadIdx.x] = offset + threadIdx.x;
}

// The first device's offset is 0.
static bool numbers_both_halves(int first_to_set)
{
    for (int device = first_to_set; device < 2; device++) {
        int start = device * N;
        cudaSetDevice(device);
        cudaMemcpyToSymbol(offset, &start, sizeof start); // <- constant_is_set_on_one_device
    }
    int *values[] = {zeros_on(0), zeros_on(1)};
    for (int device = 0; device < 2; device++) {
        cudaSetDevice(device);
        fill_from_offset<<<1, N>>>(values[device]);
    }
    return value_at(values[1]) == N;
}

// expect: clean
// options: --devices=2
SCENARIO(constant_is_set_on_each_device)
{
    return numbers_both_halves(0);
}

// expect: uninitialized-read
// severity: warning
// options: --devices=2
// says: uses offset on device 0, but it was set only on device 1
SCENARIO(constant_is_set_on_one_device)
{
    return numbers_both_halves(1);
}

// expect: api-error
// options: --devices=2
// says: That holds for one device, so do it after cudaSetDevice(1) too
SCENARIO(attribute_is_set_on_one_device)
{
    cudaFuncSetAttribute(fill, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
    fill<<<1, N, 65536>>>(zeros_on(0), 7);
    int *values = zeros_on(1);
    fill<<<1, N, 65536>>>(values, 7); // <- attribute_is_set_on_one_device
    return true;
}

// expect: clean
// options: --devices=2
SCENARIO(queries_tell_the_devices_apart)
{
    size_t before, after, total;
    cudaMemGetInfo(&before, &total);
    cudaPointerAttributes attributes;
    cudaPointerGetAttributes(&attributes, zeros_on(1));
    int devices, can, can_itself, by_bus, in_thread;
    char bus[16];
    cudaGetDeviceCount(&devices);
    cudaDeviceCanAccessPeer(&can, 0, 1);
    cudaDeviceCanAccessPeer(&can_itself, 1, 1);
    cudaDeviceGetPCIBusId(bus, sizeof bus, 1);
    cudaDeviceGetByPCIBusId(&by_bus, bus);
    std::thread([&] { cudaGetDevice(&in_thread); }).join();
    cudaSetDevice(0);
    cudaMemGetInfo(&after, &total);
    return devices == 2 && attributes.device == 1 && can && !can_itself && by_bus == 1 &&
           in_thread == 0 && before == after && cudaSetDevice(2) == cudaErrorInvalidDevice &&
           cudaDeviceEnablePeerAccess(0, 0) == cudaErrorInvalidDevice &&
           cudaDeviceDisablePeerAccess(1) == cudaErrorPeerAccessNotEnabled && share(1, 0) &&
           cudaDeviceEnablePeerAccess(1, 0) == cudaErrorPeerAccessAlreadyEnabled &&
           cudaGetLastError() && fill_from(0, zeros_on(1));
}

// expect: kernel-abort
// options: --devices=2
SCENARIO(error_stays_on_its_device)
{
    cudaSetDevice(1);
    stop<<<1, 1>>>();
    bool ok = cudaDeviceSynchronize() && fill_from(0, zeros_on(0)) && !cudaDeviceSynchronize();
    if (!ok)
        abort();
    return ok;
}

// --- Order

enum Wait { NO_WAIT, FOR_OTHER_DEVICE, FOR_DEVICE, FOR_EVENT };

static bool pass_on(Wait wait)
{
    int *result = zeros_on(1), *source = zeros_on(0);
    cudaEvent_t done;
    cudaEventCreate(&done);
    fill<<<1, N>>>(source, 7);
    cudaEventRecord(done);
    if (wait == FOR_DEVICE)
        cudaDeviceSynchronize();
    share(0, 1);
    if (wait == FOR_OTHER_DEVICE)
        cudaDeviceSynchronize();
    if (wait == FOR_EVENT)
        cudaStreamWaitEvent(0, done);
    copy<<<1, N>>>(result, source);
    return value_at(result) == 7;
}

// expect: stream-race
// options: --devices=2
// says: in the default stream of device 1
SCENARIO(default_streams_are_apart)
{
    return pass_on(NO_WAIT);
}

// expect: stream-race
// options: --devices=2
SCENARIO(wrong_device_is_awaited)
{
    return pass_on(FOR_OTHER_DEVICE);
}

// expect: clean
// options: --devices=2
SCENARIO(devices_are_ordered)
{
    return pass_on(FOR_DEVICE) && !cudaDeviceDisablePeerAccess(0) && pass_on(FOR_EVENT);
}

// expect: clean
// options: --devices=2
SCENARIO(peer_copy_is_serialized_with_both)
{
    int *to = zeros_on(1), *result = zeros_on(1), *from = zeros_on(0);
    fill<<<1, N, 0, new_stream()>>>(from, 7);
    cudaMemcpyPeer(to, 1, from, 0, BYTES);
    cudaSetDevice(1);
    copy<<<1, N>>>(result, to);
    cudaMemcpy3DPeerParms back = {};
    back.srcPtr = make_cudaPitchedPtr(result, 64, 64, 4);
    back.srcDevice = 1;
    back.dstPtr = make_cudaPitchedPtr(from, 64, 64, 4);
    back.extent = make_cudaExtent(64, 4, 4);
    return !cudaMemcpy3DPeer(&back) && value_at(from + N - 1) == 7;
}

// expect: stream-race
// options: --devices=2
SCENARIO(copy_in_a_stream_is_not)
{
    int *from = zeros_on(0);
    fill<<<1, N>>>(from, 7);
    int *to = zeros_on(1);
    cudaMemcpyPeerAsync(to, 1, from, 0, BYTES, new_stream()); // <- copy_in_a_stream_is_not
    return !cudaDeviceSynchronize();
}

// expect: stream-race
// options: --devices=2
// says: call cudaDeviceSynchronize after cudaSetDevice(0)
SCENARIO(host_waits_for_last_device_only)
{
    int *values = pinned_zeros(2 * N);
    for (int device = 0; device < 2; device++) {
        cudaSetDevice(device);
        fill<<<1, N>>>(values + device * N, 7);
    }
    cudaDeviceSynchronize();
    return values[0] == 7; // <- host_waits_for_last_device_only
}

// expect: clean
// options: --devices=2
SCENARIO(graph_spans_both)
{
    int *result = zeros_on(1);
    cudaStream_t second = new_stream();
    cudaEvent_t forked, joined;
    cudaEventCreate(&joined);
    int *source = zeros_on(0);
    cudaStream_t first = new_stream();
    cudaEventCreate(&forked);
    cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
    fill<<<1, N, 0, first>>>(source, 7);
    cudaEventRecord(forked, first);
    share(0, 1);
    cudaStreamWaitEvent(second, forked);
    copy<<<1, N, 0, second>>>(result, source);
    cudaEventRecord(joined, second);
    cudaStreamWaitEvent(first, joined);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamEndCapture(first, &graph);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, first);
    cudaStreamSynchronize(first);
    return value_at(result) == 7;
}

// --- Streams and events

// expect: api-error
// options: --devices=2
// says: fill is launched on device 1, in a stream of device 0
// says: cudaErrorInvalidResourceHandle
SCENARIO(launch_in_other_devices_stream)
{
    cudaStream_t stream = new_stream();
    int *values = zeros_on(1);
    fill<<<1, N, 0, stream>>>(values, 7); // <- launch_in_other_devices_stream
    return !cudaGetLastError();
}

// expect: api-error
// options: --devices=2
// says: create the event after cudaSetDevice(1)
SCENARIO(event_in_other_devices_stream)
{
    cudaEvent_t event;
    cudaEventCreate(&event);
    fill_from(1, zeros_on(1));
    return !cudaEventRecord(event); // <- event_in_other_devices_stream
}

// expect: api-error
// options: --devices=2
// says: each device has its own clock
SCENARIO(time_between_devices)
{
    cudaEvent_t events[2];
    for (int device = 0; device < 2; device++) {
        fill_from(device, zeros_on(device));
        cudaEventCreate(&events[device]);
        cudaEventRecord(events[device]);
        cudaEventSynchronize(events[device]);
    }
    float time;
    return !cudaEventElapsedTime(&time, events[0], events[1]); // <- time_between_devices
}

// --- Textures and graphs

__global__ void fetch(cudaTextureObject_t texture, int *values)
{
    values[threadIdx.x] = tex1Dfetch<int>(texture, threadIdx.x); // <- texture_of_other_device
}

static bool fetches_on(int device, int creator)
{
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {zeros_on(0), cudaCreateChannelDesc<int>(), BYTES};
    cudaTextureDesc sampling = {};
    cudaTextureObject_t texture;
    share(0, 1);
    cudaSetDevice(creator);
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    int *values = zeros_on(device);
    fetch<<<1, N>>>(texture, values);
    return value_at(values) == 0;
}

// expect: invalid-pointer
// options: --devices=2
// says: a texture object of device 0 is used on device 1
SCENARIO(texture_of_other_device)
{
    return fetches_on(1, 0);
}

// expect: clean
// options: --devices=2
SCENARIO(own_texture_over_a_peers_memory)
{
    return fetches_on(1, 1);
}

static bool fills_graphs_allocation(size_t peers)
{
    cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
    cudaMemAllocNodeParams request = {
        .accessDescs = &access, .accessDescCount = peers, .bytesize = BYTES};
    request.poolProps.allocType = cudaMemAllocationTypePinned;
    request.poolProps.location = {cudaMemLocationTypeDevice, 1};
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    share(1, 0);
    cudaGraphCreate(&graph, 0);
    cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &request);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, 0);
    cudaFree(request.dptr);
    cudaGraphLaunch(executable, 0);
    return fill_from(0, (int *)request.dptr) && fill_from(1, (int *)request.dptr);
}

// expect: invalid-pointer
// options: --devices=2
// says: list device 0 in the accessDescs
SCENARIO(graphs_allocation_is_private)
{
    return fills_graphs_allocation(0);
}

// expect: clean
// options: --devices=2
SCENARIO(graphs_allocation_names_its_peer)
{
    return fills_graphs_allocation(1);
}

__global__ void copy_one(const int *from, int *to)
{
    *to = *from;
}

// expect: clean
// options: --devices=2
SCENARIO(wait_covers_an_upload_from_another_device)
{
    cudaSetDevice(1);
    int *from = device_unwritten<int>(1), *to = device_zeros<int>(1), seven = 7;
    cudaStream_t apart = new_stream(cudaStreamNonBlocking);
    cudaDeviceSynchronize();
    cudaSetDevice(0);
    cudaMemcpy(from, &seven, sizeof seven, cudaMemcpyHostToDevice);
    cudaSetDevice(1);
    cudaDeviceSynchronize();
    copy_one<<<1, 1, 0, apart>>>(from, to);
    cudaDeviceSynchronize();
    return value_at(to) == 7;
}
