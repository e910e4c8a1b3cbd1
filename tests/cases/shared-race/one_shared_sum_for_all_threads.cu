// expect: shared-race
// All threads add into one shared variable. The optimiser removes the accesses, so only a -G build
// shows them.
#include <cstdio>

__global__ void total(const int *in, int *out)
{
    __shared__ int sum;
    int t = threadIdx.x;
#ifdef FIXED
    if (t == 0)
        sum = 0;
    __syncthreads();
    atomicAdd(&sum, in[t]);
    __syncthreads();
#else
    sum = 0;      // <- here
    sum += in[t]; // <- here
#endif
    out[t] = sum; // <- here
}

int main()
{
    int host[64], *in, *out;
    for (int i = 0; i < 64; i++)
        host[i] = i + 1;
    cudaMalloc(&in, sizeof host);
    cudaMalloc(&out, sizeof host);
    cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
    total<<<1, 64>>>(in, out);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    cudaFree(in);
    cudaFree(out);
    puts(host[0] == 2080 ? "ok" : "wrong");
    return host[0] != 2080;
}
