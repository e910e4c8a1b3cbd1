// expect: out-of-bounds
// A scratch array is allocated with its element count where cudaMalloc wants a byte count.
#include <cstdio>
#include <vector>

const int N = 1024;

__global__ void spring_force(const double *position, double *force)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    force[i] = -0.5 * position[i]; // <- here
}

__global__ void move_bodies(double *position, const double *force)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    position[i] += force[i]; // <- here
}

int main()
{
    std::vector<double> start(N), want(N), got(N);
    for (int i = 0; i < N; i++) {
        start[i] = i + 1;
        want[i] = start[i] - 0.5 * start[i];
    }
    double *position, *force;
    cudaMalloc(&position, N * sizeof(double));
#ifdef FIXED
    cudaMalloc(&force, N * sizeof(double));
#else
    cudaMalloc(&force, N); // <- here
#endif
    cudaMemcpy(position, start.data(), N * sizeof(double), cudaMemcpyHostToDevice);
    spring_force<<<N / 256, 256>>>(position, force);
    move_bodies<<<N / 256, 256>>>(position, force);
    cudaMemcpy(got.data(), position, N * sizeof(double), cudaMemcpyDeviceToHost);
    cudaFree(position);
    cudaFree(force);
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
