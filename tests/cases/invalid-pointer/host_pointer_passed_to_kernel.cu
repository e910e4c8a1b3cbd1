// expect: invalid-pointer
// The kernel is handed the host vector of weights instead of the copy made on the device.
#include <cstdio>
#include <vector>

const int ROWS = 16, COLS = 64, N = ROWS * COLS;

__global__ void scale_columns(int *matrix, const int *weights)
{
    int weight = weights[threadIdx.x]; // <- here
    matrix[blockIdx.x * COLS + threadIdx.x] *= weight;
}

int main()
{
    std::vector<int> input(N), weights(COLS), want(N), got(N);
    for (int c = 0; c < COLS; c++)
        weights[c] = c + 2;
    for (int i = 0; i < N; i++) {
        input[i] = i % 19 + 1;
        want[i] = input[i] * weights[i % COLS];
    }
    int *d_matrix, *d_weights;
    cudaMalloc(&d_matrix, N * sizeof(int));
    cudaMalloc(&d_weights, COLS * sizeof(int));
    cudaMemcpy(d_matrix, input.data(), N * sizeof(int), cudaMemcpyHostToDevice);
    cudaMemcpy(d_weights, weights.data(), COLS * sizeof(int), cudaMemcpyHostToDevice);
#ifdef FIXED
    scale_columns<<<ROWS, COLS>>>(d_matrix, d_weights);
#else
    scale_columns<<<ROWS, COLS>>>(d_matrix, weights.data()); // <- here
#endif
    cudaMemcpy(got.data(), d_matrix, N * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(d_matrix);
    cudaFree(d_weights);
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
