// expect: shared-race
// nvcc: -arch=compute_80
// needs-cpu: barriers in shared memory run as they are
// A barrier cannot order its own init(), though the first thread's arrival releases that.
#include "../case.h"

#include <cuda/barrier>

#pragma nv_diag_suppress static_var_with_dynamic_init
const int THREADS = 64;

__global__ void check_in(int *out)
{
    __shared__ cuda::barrier<cuda::thread_scope_block> present;
    if (threadIdx.x == 0)
        init(&present, THREADS); // <- here
#ifdef FIXED
    __syncthreads();
#endif
    (void)present.arrive(); // <- here
    out[threadIdx.x] = threadIdx.x;
}

int main()
{
    int *out = device_unwritten<int>(THREADS);
    check_in<<<1, THREADS>>>(out);
    return verdict(holds(out, THREADS, [](int t) { return t; }));
}
