// expect: shared-race
// A tiled loop refills its shared tile while slower threads are still reading the previous one.
#include <cstdio>
#include <vector>

const int ROWS = 256, COLS = 512, TILE = 128;

__global__ void matrix_times_vector(const int *matrix, const int *x, int *y)
{
    __shared__ int tile[TILE];
    int row = blockIdx.x * TILE + threadIdx.x, sum = 0;
    for (int start = 0; start < COLS; start += TILE) {
        tile[threadIdx.x] = x[start + threadIdx.x]; // <- here
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += matrix[row * COLS + start + k] * tile[k]; // <- here
#ifdef FIXED
        __syncthreads();
#endif
    }
    y[row] = sum;
}

int main()
{
    std::vector<int> m(ROWS * COLS), v(COLS), want(ROWS, 0), got(ROWS);
    for (int c = 0; c < COLS; c++)
        v[c] = c % 11 - 4;
    for (int i = 0; i < ROWS * COLS; i++) {
        m[i] = i % 13;
        want[i / COLS] += m[i] * v[i % COLS];
    }
    int *matrix, *x, *y;
    cudaMalloc(&matrix, ROWS * COLS * sizeof(int));
    cudaMalloc(&x, COLS * sizeof(int));
    cudaMalloc(&y, ROWS * sizeof(int));
    cudaMemcpy(matrix, m.data(), ROWS * COLS * sizeof(int), cudaMemcpyHostToDevice);
    cudaMemcpy(x, v.data(), COLS * sizeof(int), cudaMemcpyHostToDevice);
    matrix_times_vector<<<ROWS / TILE, TILE>>>(matrix, x, y);
    cudaMemcpy(got.data(), y, ROWS * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(matrix);
    cudaFree(x);
    cudaFree(y);
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
