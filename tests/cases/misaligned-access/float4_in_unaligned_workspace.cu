// expect: misaligned-access
// A region carved from a workspace starts at an odd float offset and is then written as float4.
#include <cstdio>
#include <vector>

const int HEADER = 49, QUADS = 256, N = 4 * QUADS;

__global__ void double_quads(const float4 *in, float4 *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 v = in[i];
    out[i] = make_float4(2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w); // <- here
}

int main()
{
    std::vector<float> input(N), want(N), got(N);
    for (int i = 0; i < N; i++) {
        input[i] = i + 1;
        want[i] = 2 * input[i];
    }
#ifdef FIXED
    int offset = (HEADER + 3) / 4 * 4;
#else
    int offset = HEADER;
#endif
    float *in, *workspace;
    cudaMalloc(&in, N * sizeof(float));
    cudaMalloc(&workspace, (offset + N) * sizeof(float));
    float *body = workspace + offset;
    cudaMemcpy(in, input.data(), N * sizeof(float), cudaMemcpyHostToDevice);
    double_quads<<<QUADS / 64, 64>>>((const float4 *)in, (float4 *)body);
    cudaMemcpy(got.data(), body, N * sizeof(float), cudaMemcpyDeviceToHost);
    cudaFree(in);
    cudaFree(workspace);
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
