// expect: clean
// The system writes one half of a pinned buffer while a copy from the other half, which shares a
// page with it, has not been waited for.
#include "../case.h"

const int BATCH = 2500, BATCHES = 6, BATCH_BYTES = BATCH * sizeof(int);

__global__ void add_up(const int *batch, int *total)
{
    for (int i = threadIdx.x; i < BATCH; i += blockDim.x)
        atomicAdd(total, batch[i]);
}

int main()
{
    FILE *file = tmpfile();
    setvbuf(file, nullptr, _IONBF, 0);
    fwrite(tabulate(BATCH * BATCHES, [](int i) { return i; }).data(), BATCH_BYTES, BATCHES, file);
    rewind(file);

    int *batches = device_unwritten<int>(2 * BATCH), *total = device_zeros<int>(1), *pinned;
    cudaMallocHost(&pinned, 2 * BATCH_BYTES);
    cudaStream_t streams[] = {new_stream(), new_stream()};
    for (int half = 0;; half = 1 - half) {
        int *here = pinned + half * BATCH, *there = batches + half * BATCH;
        cudaStreamSynchronize(streams[half]);
        if (fread(here, BATCH_BYTES, 1, file) != 1)
            break;
        cudaMemcpyAsync(there, here, BATCH_BYTES, cudaMemcpyHostToDevice, streams[half]);
        add_up<<<1, 128, 0, streams[half]>>>(there, total);
    }
    return verdict(value_at(total) == sum_below(BATCH * BATCHES));
}
