// Uses the stand-in library, in the way that its argument names.
#include "library/loops.cuh"

#include <string>

__global__ void reverse(int *out)
{
    __shared__ int tile[64];
    loops::store<1>(&tile[threadIdx.x], threadIdx.x);         // <- store
    out[threadIdx.x] = loops::fetch(&tile[63 - threadIdx.x]); // <- fetch
}

__global__ void choose(int *out)
{
    out[threadIdx.x] = loops::any_thread();
}

__global__ void corners(int *out)
{
    __shared__ int ends[4], grid[2][3];
    if (threadIdx.x == 0) {
        ends[3] = out[64];
        grid[1][2] = out[65];
    }
    out[threadIdx.x] = ends[3];
    atomicAdd(&out[66], grid[1][2]);
}

int main(int, char **arguments)
{
    std::string way = arguments[1];
    loops::Array values(128), indices(64), other(1);
    int *data = values.data;
    if (way == "correct") {
        loops::for_each(64, [=] __device__(int i) { data[i] = i; });
        loops::for_each(64, [=] __device__(int i) { data[i] += i; });
    } else if (way == "lambda") {
        auto body = [=] __device__(int i) { // <- lambda
            int cell = i / 2;
            loops::store<20>(&data[cell], i); // <- body
        };
        loops::for_each(64, body); // <- launch
    } else if (way == "join") {
        loops::reduce([] __device__(int &sum, const int &more) { sum += more + 1; });
    } else if (way == "streams") {
        auto clear = [=] __device__(int i) { data[i] = 0; }; // <- clear
        loops::on_stream(clear, indices);
        loops::on_stream([=] __device__(int i) { data[i] = 1; }, other); // <- set
    } else if (way == "scatter") {
        loops::scatter(values, indices, 64); // <- scatter
    } else {
        auto kernel = way == "reverse" ? reverse : way == "choose" ? choose : corners;
        kernel<<<1, 64>>>(data);
    }
    cudaDeviceSynchronize();
}
