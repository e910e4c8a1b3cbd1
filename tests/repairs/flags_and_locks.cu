// As within_blocks.cu, for flags and locks that are not atomic. An optimizer would remove the
// waits.
#include <cstdio>

const int BLOCKS = 4;

__device__ int parcel;
__global__ void plain_flag(int *out, int *flag)
{
    if (blockIdx.x == 0) {
        parcel = 42; // fix: __threadfence.*atomicExch.*atomicAdd.*__threadfence
        flag[0] = 1; // fix: atomicExch\(&flag\[0\], 1\).*atomicAdd\(&flag\[0\], 0\)
    } else if (blockIdx.x == 1) {
        while (!flag[0]) {
        }
        *out = parcel;
    }
}

struct Mailbox {
    int letter, is_full;
};
__global__ void flag_in_struct(int *out, Mailbox *box)
{
    if (blockIdx.x == 0) {
        box->letter = 5; // fix: atomicAdd\(&box->is_full, 0\)
        __threadfence();
        atomicExch(&box->is_full, 1); // fix: ^read the flag
    } else if (blockIdx.x == 1) {
        int seen;
        do {
            seen = box->is_full;
        } while (seen != 1);
        __threadfence();
        *out = box->letter;
    }
}

__device__ int note;
__global__ void only_the_write_is_plain(int *out, int *flag)
{
    if (blockIdx.x == 0) {
        note = 3; // fix: atomicExch\(flag, 1\)
        __threadfence();
        *flag = 1;
    } else if (blockIdx.x == 1) {
        while (atomicOr(flag, 0) == 0) { // fix: ^make the write on line \d+ atomic
        }
        __threadfence();
        *out = note;
    }
}

__global__ void plain_unlock(int *out, int *mutex)
{
    while (atomicCAS(mutex, 0, 1) != 0) { // fix: atomicExch\(mutex, 0\)
    }
    __threadfence();
    *out = *out * 2 + 1; // fix: atomicExch\(mutex, 0\)
    __threadfence();
    *mutex = 0;
}

__global__ void tests_and_then_sets(int *out, int *mutex)
{
    while (*mutex != 0) {
    }
    *mutex = 1; // fix: test and set the lock in one step.*atomicExch\(mutex, 1\)
    __threadfence();
    *out = *out * 2 + 1; // fix: test and set the lock
    __threadfence();
    atomicExch(mutex, 0);
}

template <class Flag> int result_of(void (*kernel)(int *, Flag *))
{
    int *out, result;
    Flag *flag;
    cudaMalloc(&out, sizeof(int));
    cudaMalloc(&flag, sizeof(Flag));
    cudaMemset(out, 0, sizeof(int));
    cudaMemset(flag, 0, sizeof(Flag));
    kernel<<<BLOCKS, 1>>>(out, flag);
    cudaMemcpy(&result, out, sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(out);
    cudaFree(flag);
    return result;
}

int main()
{
    bool ok = result_of(plain_flag) == 42;
    ok &= result_of(flag_in_struct) == 5;
    ok &= result_of(only_the_write_is_plain) == 3;
    ok &= result_of(plain_unlock) == 15;
    ok &= result_of(tests_and_then_sets) == 15;
    puts(ok ? "ok" : "wrong");
}
