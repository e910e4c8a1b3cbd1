// expect: clean
// options: --leaks
// Each kind of memory: allocating it, asking about it, using it from both sides and freeing it.
#include "expect.h"

#include <vector>

__global__ void twice(int *values)
{
    values[threadIdx.x] *= 2;
}

cudaPointerAttributes facts_of(const void *pointer)
{
    cudaPointerAttributes facts;
    OK(cudaPointerGetAttributes(&facts, pointer));
    return facts;
}

void device()
{
    size_t before, after, total;
    char *bytes, *none = (char *)1;
    OK(cudaMemGetInfo(&before, &total));
    OK(cudaMalloc(&bytes, 64 << 20));
    OK(cudaMemGetInfo(&after, &total));
    TRUE(after < before && before <= total);
    EQUAL((size_t)bytes % 256, 0);
    EQUAL(facts_of(bytes + 5).type, cudaMemoryTypeDevice);
    EQUAL(facts_of(bytes + 5).devicePointer, bytes + 5);
    EQUAL(facts_of(bytes).hostPointer, nullptr);
    OK(cudaFree(bytes));

    OK(cudaMalloc(&none, 0));
    EQUAL(none, nullptr);
    OK(cudaFree(nullptr));
    OK(cudaFreeHost(nullptr));
    FAILS(cudaErrorMemoryAllocation, cudaMalloc(&bytes, 2 * total));
    FAILS(cudaErrorInvalidValue, cudaMalloc((void **)nullptr, 4));
    EQUAL(facts_of(&total).type, cudaMemoryTypeUnregistered);
    EQUAL(facts_of(&total).device, cudaInvalidDeviceId);
    EQUAL(facts_of(&total).devicePointer, nullptr);
}

void double_through(int *host, int *device)
{
    host[0] = 21;
    twice<<<1, 1>>>(device);
    OK(cudaDeviceSynchronize());
    EQUAL(host[0], 42);
}

void pinned()
{
    int *host, *device;
    unsigned flags;
    OK(cudaHostAlloc(&host, 100, cudaHostAllocMapped));
    OK(cudaHostGetDevicePointer(&device, host, 0));
    OK(cudaHostGetFlags(&flags, host));
    EQUAL(flags, cudaHostAllocMapped);
    EQUAL(facts_of(host).type, cudaMemoryTypeHost);
    double_through(host, device);
    OK(cudaFreeHost(host));
    FAILS(cudaErrorInvalidValue, cudaHostAlloc(&host, 100, 0x100));
}

void registered()
{
    std::vector<int> values(5000);
    int *host = values.data(), *device;
    FAILS(cudaErrorInvalidValue, cudaHostGetDevicePointer(&device, host, 0));
    OK(cudaHostRegister(host, 5000 * sizeof(int), cudaHostRegisterMapped));
    FAILS(cudaErrorHostMemoryAlreadyRegistered, cudaHostRegister(host, 8, 0));
    OK(cudaHostGetDevicePointer(&device, host, 0));
    EQUAL(facts_of(host + 1).type, cudaMemoryTypeHost);
    EQUAL(facts_of(host + 1).hostPointer, host + 1);
    double_through(host + 2500, device + 2500);
    double_through(host, host);
    OK(cudaHostUnregister(host));
    EQUAL(facts_of(host).type, cudaMemoryTypeUnregistered);
}

void managed()
{
    int *values;
    cudaMemLocation device = {cudaMemLocationTypeDevice, 0},
                    absent = {cudaMemLocationTypeDevice, 9};
    OK(cudaMallocManaged(&values, 1 << 20));
    EQUAL(facts_of(values).type, cudaMemoryTypeManaged);
    EQUAL(facts_of(values).hostPointer, values);
    OK(cudaMemAdvise(values, 1 << 20, cudaMemAdviseSetPreferredLocation, device));
    OK(cudaMemPrefetchAsync(values, 1 << 20, device, 0));
    FAILS(cudaErrorInvalidDevice, cudaMemPrefetchAsync(values, 1 << 20, absent, 0));
    double_through(values, values);
    double_through(values + 100000, values + 100000);
    OK(cudaFree(values));
    FAILS(cudaErrorInvalidValue, cudaMallocManaged(&values, 4, 0x40));
}

void stream_ordered()
{
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, 0};
    cudaMemPool_t pool, current;
    cudaStream_t stream;
    OK(cudaMemPoolCreate(&pool, &properties));
    OK(cudaStreamCreate(&stream));

    int *first, *second;
    unsigned long long bytes = 1 << 20;
    OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes));
    OK(cudaMallocFromPoolAsync(&first, 4096, pool, stream));
    OK(cudaMallocAsync(&second, 4096, stream));
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
    EQUAL(bytes, 4096);
    store<<<1, 1, 0, stream>>>(first, 3);
    OK(cudaMemcpyAsync(second, first, sizeof(int), cudaMemcpyDefault, stream));
    OK(cudaFreeAsync(first, stream));
    EQUAL(fetch(second), 3);
    OK(cudaFree(second));
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
    EQUAL(bytes, 0);

    OK(cudaDeviceSetMemPool(0, pool));
    OK(cudaDeviceGetMemPool(&current, 0));
    EQUAL(current, pool);
    OK(cudaMemPoolTrimTo(pool, 0));
    OK(cudaMemPoolDestroy(pool));
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    OK(cudaDeviceGetMemPool(&current, 0));
    EQUAL(current, pool);
}

int main()
{
    device();
    pinned();
    registered();
    managed();
    stream_ordered();
    return verdict();
}
