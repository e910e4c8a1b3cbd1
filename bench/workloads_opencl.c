/* The kernels of workloads.cu at its small size in OpenCL, for timing PoCL (unchecked, the floor on
 * a CPU) and Oclgrind (checked, the nearest peer) on the same work.
 * Usage: workloads_opencl [NAME]. Prints "NAME SECONDS" for each; exits 1 on a wrong result. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define SOURCE(...) #__VA_ARGS__
// clang-format off
static const char *source = SOURCE(
    kernel void saxpy(global const float *in, global float *out, int n) {
        int i = get_global_id(0);
        if (i < n) out[i] += 2 * in[i];
    }
    kernel void stencil(global const float *in, global float *out, int side) {
        int x = get_global_id(0), y = get_global_id(1), at = y * side + x;
        bool edge = x == 0 || y == 0 || x == side - 1 || y == side - 1;
        out[at] = edge ? in[at] : in[at] + in[at - 1] + in[at + 1] + in[at - side] + in[at + side];
    }
    kernel void matmul(global const float *in, global float *out, int side) {
        local float ta[16][16], tb[16][16];
        int tx = get_local_id(0), ty = get_local_id(1), x = get_global_id(0), y = get_global_id(1);
        float sum = 0;
        for (int k = 0; k < side; k += 16) {
            ta[ty][tx] = in[y * side + k + tx];
            tb[ty][tx] = in[(k + ty) * side + x];
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int i = 0; i < 16; i++) sum += ta[ty][i] * tb[i][tx];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[y * side + x] = sum;
    }
    kernel void reduce(global const float *in, global float *out, int unused) {
        local float part[256];
        int t = get_local_id(0);
        part[t] = in[get_global_id(0)];
        for (int span = 128; span; span /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (t < span) part[t] += part[t + span];
        }
        if (t == 0) out[get_group_id(0)] = part[0];
    }
    kernel void histogram(global const float *in, global int *out, int n) {
        local unsigned counts[256];
        counts[get_local_id(0)] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = get_global_id(0); i < n; i += get_global_size(0))
            atomic_inc(&counts[(unsigned)in[i] * i * 2654435761u >> 24]);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(&out[get_local_id(0)], counts[get_local_id(0)]);
    }
    kernel void logistic(global const float *in, global float *out, int rounds) {
        float x = in[get_global_id(0)] / 4;
        for (int k = 0; k < rounds; k++) x = 2 * x * (1 - x);
        out[get_global_id(0)] = x;
    });
// clang-format on

enum { SIDE = 1024, N = SIDE * SIDE, MATRIX = 256 };

static const struct {
    const char *name;
    cl_uint dims;
    size_t global[2], local[2];
    int argument, at;
    double want;
} workloads[] = {
    {"saxpy", 1, {N}, {256}, N, N - 1, 2},
    {"stencil", 2, {SIDE, SIDE}, {16, 16}, SIDE, N - SIDE - 2, 5},
    {"matmul", 2, {MATRIX, MATRIX}, {16, 16}, MATRIX, MATRIX *MATRIX - 1, MATRIX},
    {"reduce", 1, {N}, {256}, 0, N / 256 - 1, 256},
    {"histogram", 1, {1024 * 256}, {256}, N, 7, N / 256.0},
    {"logistic", 1, {N / 16}, {256}, 2000, N / 16 - 1, 0.5},
};

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

int main(int argc, char **argv)
{
    static float ones[N], zeros[N];
    for (int i = 0; i < N; i++)
        ones[i] = 1;
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return fputs("no OpenCL device\n", stderr), 2;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 1, &device, "", NULL, NULL))
        return fputs("the kernels did not build\n", stderr), 2;
    cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof ones, ones, NULL);
    cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);

    int wrong = 0;
    for (size_t w = 0; w < sizeof workloads / sizeof *workloads; w++) {
        const char *name = workloads[w].name;
        if (argc > 1 && strcmp(argv[1], name) != 0)
            continue;
        cl_kernel kernel = clCreateKernel(program, name, NULL);
        clSetKernelArg(kernel, 0, sizeof in, &in);
        clSetKernelArg(kernel, 1, sizeof out, &out);
        clSetKernelArg(kernel, 2, sizeof(int), &workloads[w].argument);
        const size_t *local = workloads[w].local;
        clEnqueueNDRangeKernel(queue, kernel, workloads[w].dims, NULL, local, local, 0, NULL, NULL);
        clEnqueueWriteBuffer(queue, out, CL_TRUE, 0, sizeof zeros, zeros, 0, NULL, NULL);
        double start = now();
        clEnqueueNDRangeKernel(queue, kernel, workloads[w].dims, NULL, workloads[w].global, local,
                               0, NULL, NULL);
        clFinish(queue);
        double took = now() - start;
        union {
            float real;
            int whole;
        } cell;
        clEnqueueReadBuffer(queue, out, CL_TRUE, workloads[w].at * 4, 4, &cell, 0, NULL, NULL);
        double got = strcmp(name, "histogram") ? cell.real : cell.whole;
        int good = fabs(got - workloads[w].want) <= 0.01 * workloads[w].want;
        printf("%s %.6f%s\n", name, took, good ? "" : " wrong");
        fflush(stdout);
        wrong |= !good;
    }
    return wrong;
}
