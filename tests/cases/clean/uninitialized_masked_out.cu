// expect: clean
// Vector loads pick up never-written padding at the end of each row, which a select or a zero mask
// then discards.
#include <cstdio>
#include <vector>

const int ROWS = 64, WIDTH = 5, STRIDE = 8;

__global__ void row_sums(const int4 *rows, int width, int2 keep, int *out)
{
    int r = threadIdx.x;
    int4 head = rows[2 * r], tail = rows[2 * r + 1];
    int sum = head.x + head.y + head.z + head.w;
    sum += (tail.x & keep.x) + (tail.y & keep.y);
    sum += (width > 6 ? tail.z : 0) + (width > 7 ? tail.w : 0);
    out[r] = sum;
}

int main()
{
    std::vector<int> input(ROWS * WIDTH), want(ROWS, 0), got(ROWS);
    for (int i = 0; i < ROWS * WIDTH; i++) {
        input[i] = i % 31 + 1;
        want[i / WIDTH] += input[i];
    }
    int *rows, *out;
    cudaMalloc(&rows, ROWS * STRIDE * sizeof(int));
    cudaMalloc(&out, ROWS * sizeof(int));
    cudaMemcpy2D(rows, STRIDE * sizeof(int), input.data(), WIDTH * sizeof(int), WIDTH * sizeof(int),
                 ROWS, cudaMemcpyHostToDevice);
    int2 keep = make_int2(WIDTH > 4 ? -1 : 0, WIDTH > 5 ? -1 : 0);
    row_sums<<<1, ROWS>>>((const int4 *)rows, WIDTH, keep, out);
    cudaMemcpy(got.data(), out, ROWS * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(rows);
    cudaFree(out);
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
