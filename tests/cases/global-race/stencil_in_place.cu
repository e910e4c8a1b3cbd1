// expect: global-race
// A cellular automaton writes the next generation into the array its neighbours are still reading.
#include <cstdio>
#include <utility>
#include <vector>

const int N = 4096, STEPS = 4;

__global__ void next_generation(const int *now, int *next)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int left = now[(i + N - 1) % N];   // <- here
    int right = now[(i + 1) % N];      // <- here
    next[i] = left ^ (now[i] | right); // <- here
}

int main()
{
    std::vector<int> want(N), step(N), got(N);
    for (int i = 0; i < N; i++)
        want[i] = (i * i + i / 7) % 3 == 0;
    int *cells, *spare;
    cudaMalloc(&cells, N * sizeof(int));
    cudaMalloc(&spare, N * sizeof(int));
    cudaMemcpy(cells, want.data(), N * sizeof(int), cudaMemcpyHostToDevice);
    for (int s = 0; s < STEPS; s++) {
#ifdef FIXED
        next_generation<<<N / 128, 128>>>(cells, spare);
        std::swap(cells, spare);
#else
        next_generation<<<N / 128, 128>>>(cells, cells);
#endif
    }
    cudaMemcpy(got.data(), cells, N * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(cells);
    cudaFree(spare);

    for (int s = 0; s < STEPS; s++) {
        for (int i = 0; i < N; i++)
            step[i] = want[(i + N - 1) % N] ^ (want[i] | want[(i + 1) % N]);
        want = step;
    }
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
