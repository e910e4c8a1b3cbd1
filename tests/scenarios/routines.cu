// Calls of cuBLAS, cuRAND, cuFFT and cuSOLVER.
// nvcc: -lcublas -lcurand -lcufft -lcusolver
#include "scenario.h"

#include <cmath>
#include <cublas_v2.h>
#include <cufft.h>
#include <curand.h>
#include <cusolverDn.h>

static const float ONE = 1, ZERO = 0;

static cublasHandle_t new_handle()
{
    cublasHandle_t handle;
    cublasCreate(&handle);
    return handle;
}

static float *device_ones(int count)
{
    return to_device(std::vector<float>(count, 1));
}

// C = A * B + beta * C, where A is 2 by 3 and B is 3 by 4.
static cublasStatus_t multiply(cublasHandle_t handle, const float *b, int ldb, float beta, float *c)
{
    const float *a = device_ones(6);
    const auto plain = CUBLAS_OP_N;
    return cublasSgemm(handle, plain, plain, 2, 4, 3, &ONE, a, 2, b, ldb, &beta, c, 2); // <- *
}

// expect: clean
SCENARIO(product_overwrites_its_result)
{
    float *c = device_unwritten<float>(8);
    multiply(new_handle(), device_ones(12), 3, 0, c);
    return holds(c, 8, [](int) { return 3; });
}

// expect: uninitialized-read
// says: beta is not 0
SCENARIO(product_adds_to_an_unwritten_result)
{
    return multiply(new_handle(), device_ones(12), 3, 1, device_unwritten<float>(8));
}

// expect: out-of-bounds
// says: ldb is 4, but B has 3 rows; cuBLAS counts in columns
// says: pass 3 as ldb
SCENARIO(leading_dimension_is_a_rows_length)
{
    return multiply(new_handle(), device_ones(12), 4, 0, device_unwritten<float>(8));
}

// expect: api-error
// says: ldb is 2, but B has 3 rows
SCENARIO(leading_dimension_is_too_small)
{
    return multiply(new_handle(), device_ones(12), 2, 0, device_unwritten<float>(8));
}

// expect: invalid-pointer
// says: a pointer that is not to device memory as B
SCENARIO(matrix_is_on_the_host)
{
    float b[12] = {};
    return multiply(new_handle(), b, 3, 0, device_unwritten<float>(8));
}

// expect: use-after-free
SCENARIO(matrix_was_freed)
{
    float *b = device_ones(12), *c = device_zeros<float>(8);
    cudaFree(b);
    return multiply(new_handle(), b, 3, 0, c);
}

// expect: invalid-pointer
// says: CUBLAS_POINTER_MODE_DEVICE
SCENARIO(result_is_on_the_device_by_mistake)
{
    return cublasSasum(new_handle(), 4, device_ones(4), 1, device_zeros<float>(1)); // <- *
}

__global__ void fill(float *values, float value)
{
    values[threadIdx.x] = value;
}

// expect: stream-race
// says: with cublasSetStream
SCENARIO(handle_is_left_in_the_default_stream)
{
    float *b = device_ones(12), *c = device_zeros<float>(8), sum;
    cublasHandle_t handle = new_handle();
    fill<<<1, 12, 0, new_stream(cudaStreamNonBlocking)>>>(b, 2);
    return cublasSasum(handle, 12, b, 1, &sum) || value_at(c); // <- *
}

// expect: clean
SCENARIO(streams_share_a_matrix_by_its_triangles)
{
    float *a = device_ones(16), *x = device_ones(4);
    cublasHandle_t handle = new_handle();
    cublasSetStream(handle, new_stream());
    cublasSsyr(handle, CUBLAS_FILL_MODE_UPPER, 4, &ONE, x, 1, a, 4);
    cublasSetStream(handle, new_stream());
    cublasSsyr(handle, CUBLAS_FILL_MODE_LOWER, 3, &ONE, x, 1, a + 1, 4);
    return holds(a, 16, [](int) { return 2; });
}

// expect: clean
SCENARIO(captured_with_scalars_on_the_device)
{
    float *x = device_ones(4), *factor = device_ones(1), *sum = device_unwritten<float>(1);
    cublasHandle_t handle = new_handle();
    cudaStream_t stream = new_stream();
    cublasSetStream(handle, stream);
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    fill<<<1, 1, 0, stream>>>(factor, 3);
    cublasSscal(handle, 4, factor, x, 1);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, stream);
    cudaGraphLaunch(executable, stream);
    cublasSasum(handle, 4, x, 1, sum);
    return value_at(sum) == 36;
}

// expect: api-error
// says: set CUBLAS_POINTER_MODE_DEVICE
// needs-cpu: on a GPU the library itself ends the capture
SCENARIO(captured_with_a_result_on_the_host)
{
    float *x = device_ones(4), sum = 0;
    cublasHandle_t handle = new_handle();
    cudaStream_t stream = new_stream();
    cublasSetStream(handle, stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    return cublasSasum(handle, 4, x, 1, &sum); // <- captured_with_a_result_on_the_host
}

// expect: clean
SCENARIO(transpose_names_no_second_matrix)
{
    float host[6] = {0, 1, 2, 3, 4, 5}, *a = device_unwritten<float>(6),
          *c = device_unwritten<float>(6);
    cublasSetMatrix(2, 3, sizeof(float), host, 2, a, 2);
    cublasSgeam(new_handle(), CUBLAS_OP_T, CUBLAS_OP_N, 3, 2, &ONE, a, 2, &ZERO, nullptr, 3, c, 3);
    cublasGetVector(2, sizeof(float), c, 3, host, 1);
    return host[0] == 0 && host[1] == 1 && value_at(c + 1) == 2;
}

__global__ void add_unwritten(const float *term, float *sum)
{
    if (*term > 0) // <- other_arrays_stay_unwritten
        *sum += *term;
}

// expect: uninitialized-read
SCENARIO(other_arrays_stay_unwritten)
{
    float *term = device_unwritten<float>(1), *c = device_unwritten<float>(8);
    multiply(new_handle(), device_ones(12), 3, 0, c);
    add_unwritten<<<1, 1>>>(term, c);
    return value_at(c) == 3;
}

static curandGenerator_t new_generator()
{
    curandGenerator_t generator;
    curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
    return generator;
}

// expect: out-of-bounds
// says: this number is the size of
SCENARIO(random_numbers_are_counted_in_bytes)
{
    float *numbers = device_unwritten<float>(8);
    return curandGenerateUniform(new_generator(), numbers, 8 * sizeof(float)); // <- *
}

// expect: api-error
// says: normal numbers come in pairs
SCENARIO(odd_count_of_normal_numbers)
{
    return curandGenerateNormal(new_generator(), device_unwritten<float>(7), 7, 0, 1); // <- *
}

// expect: api-error
// says: destroy it only after its last use
// needs-cpu: a GPU's library would use the freed generator
SCENARIO(generator_is_destroyed)
{
    curandGenerator_t generator = new_generator();
    curandDestroyGenerator(generator);
    return curandGenerateUniform(generator, device_unwritten<float>(8), 8); // <- *
}

static curandGenerator_t new_host_generator()
{
    curandGenerator_t generator;
    curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_DEFAULT);
    return generator;
}

// expect: api-error
// says: make the generator with curandCreateGenerator
SCENARIO(generator_for_the_host_gets_device_memory)
{
    return curandGenerateUniform(new_host_generator(), device_unwritten<float>(8), 8); // <- *
}

// expect: clean
SCENARIO(generator_for_the_host_agrees_with_the_devices)
{
    float on_host[8], *on_device = device_unwritten<float>(8);
    curandGenerator_t generator = new_host_generator();
    curandGenerateUniform(generator, on_host, 8);
    curandGenerateUniform(new_generator(), on_device, 8);
    return !curandDestroyGenerator(generator) && value_at(on_device + 7) == on_host[7];
}

// expect: out-of-bounds
// says: n / 2 + 1 complex numbers
SCENARIO(real_transform_in_place_has_no_padding)
{
    float *signal = device_ones(16);
    cufftHandle plan;
    cufftPlan1d(&plan, 16, CUFFT_R2C, 1);
    return cufftExecR2C(plan, signal, reinterpret_cast<cufftComplex *>(signal)); // <- *
}

static float *copy_of_half_written_vector()
{
    float *x = device_unwritten<float>(8), *y = device_ones(8);
    cudaMemset(x, 0, 4 * sizeof(float));
    cublasScopy(new_handle(), 8, x, 1, y, 1);
    return y;
}

// expect: clean
SCENARIO(copied_gap_is_never_used)
{
    return value_at(copy_of_half_written_vector()) == 0;
}

// expect: uninitialized-read
SCENARIO(copied_gap_is_summed)
{
    const float *y = copy_of_half_written_vector();
    float sum = 0;
    return cublasSasum(new_handle(), 8, y, 1, &sum); // <- copied_gap_is_summed
}

__global__ void invert_distances(float *x)
{
    x[threadIdx.x] /= threadIdx.x; // <- infinity_passes_through_calls
}

// expect: nan-result
// needs-cpu: the GPU engine does not follow values
SCENARIO(infinity_passes_through_calls)
{
    float *x = device_ones(4), *y = device_ones(4), sum = 0;
    invert_distances<<<1, 4>>>(x);
    cublasSaxpy(new_handle(), 4, &ONE, x, 1, y, 1);
    cublasSasum(new_handle(), 4, y, 1, &sum);
    return sum == INFINITY;
}

__global__ void double_each(float *x, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        x[i] *= 2; // <- short_grid_feeds_a_sum
}

// expect: short-grid
SCENARIO(short_grid_feeds_a_sum)
{
    float *x = device_ones(40), sum = 0;
    double_each<<<1, 32>>>(x, 40);
    cublasSasum(new_handle(), 40, x, 1, &sum);
    return sum == 72;
}

// expect: clean
SCENARIO(call_finishes_what_the_grid_left)
{
    float *x = device_ones(40);
    const float two = 2;
    double_each<<<1, 32>>>(x, 40);
    cublasSscal(new_handle(), 8, &two, x + 32, 1);
    return holds(x, 40, [](int) { return 2; });
}

// --- Results that overlap

// Each is 4 by 4, in a matrix with 8 rows.
static void multiply_blocks(const float *a, const float *b, float *c)
{
    const auto plain = CUBLAS_OP_N;
    cublasSgemm(new_handle(), plain, plain, 4, 4, 4, &ONE, a, 8, b, 8, &ZERO, c, 8); // <- *
}

// expect: api-error
// says: as part of both B and its result C
SCENARIO(product_in_place)
{
    float *matrix = device_ones(64);
    multiply_blocks(matrix, matrix + 4, matrix + 4);
    return true;
}

// expect: clean
SCENARIO(blocks_interleave_without_overlap)
{
    float *matrix = device_ones(64);
    multiply_blocks(matrix, matrix + 32, matrix + 4);
    return value_at(matrix + 4) == 4;
}

static bool adds_in_place(cublasOperation_t first)
{
    float *a = device_ones(16), *b = device_ones(16);
    cublasHandle_t handle = new_handle();
    cublasSaxpy(handle, 16, &ONE, a, 1, a, 1);
    cublasSdgmm(handle, CUBLAS_SIDE_LEFT, 4, 4, a, 4, b, 1, a, 4);
    cublasSgeam(handle, first, CUBLAS_OP_T, 4, 4, &ONE, a, 4, &ONE, b, 4, a, 4); // <- *
    return value_at(a) == 3;
}

// expect: clean
SCENARIO(calls_that_work_in_place)
{
    return adds_in_place(CUBLAS_OP_N);
}

// expect: api-error
SCENARIO(transpose_in_place)
{
    return adds_in_place(CUBLAS_OP_T);
}

// expect: api-error
// says: C takes 16 elements, and its stride is 4
SCENARIO(results_of_a_batch_overlap)
{
    float *a = device_ones(16), *c = device_ones(32);
    const auto plain = CUBLAS_OP_N;
    cublasSgemmStridedBatched(new_handle(), plain, plain, 4, 4, 4, &ONE, a, 4, 0, a, 4, 0, // <- *
                              &ZERO, c, 4, 4, 2);
    return true;
}

// --- Types, alignment and workspace

template <class Scalar> static bool multiplies_halves(cublasComputeType_t compute)
{
    __half *a = to_device(std::vector<__half>(64, 1.0f)), *c = device_zeros<__half>(64);
    Scalar factor = 1.0f, none = 0.0f;
    const auto plain = CUBLAS_OP_N;
    const auto half = CUDA_R_16F;
    cublasGemmEx(new_handle(), plain, plain, 8, 8, 8, &factor, a, half, 8, a, half, 8, // <- *
                 &none, c, half, 8, compute, CUBLAS_GEMM_DEFAULT);
    return float(value_at(c)) == 8;
}

// expect: clean
SCENARIO(scalars_have_the_compute_type)
{
    return multiplies_halves<float>(CUBLAS_COMPUTE_32F) &&
           multiplies_halves<__half>(CUBLAS_COMPUTE_16F);
}

// expect: type-mismatch
// says: reads 4 bytes as alpha, but factor has 2
SCENARIO(scalars_have_the_type_of_the_matrices)
{
    return multiplies_halves<__half>(CUBLAS_COMPUTE_32F);
}

// expect: type-mismatch
// says: declare factor as __half
SCENARIO(float_is_read_as_a_half)
{
    return multiplies_halves<float>(CUBLAS_COMPUTE_16F);
}

// expect: misaligned-access
SCENARIO(vector_is_misaligned)
{
    float *x = (float *)((char *)device_ones(16) + 2);
    return !cublasSscal(new_handle(), 8, &ONE, x, 1); // <- *
}

// expect: api-error
// says: aligned as a complex number
SCENARIO(real_input_is_not_aligned_as_a_complex_one)
{
    cufftHandle plan;
    cufftPlan1d(&plan, 64, CUFFT_R2C, 1);
    return !cufftExecR2C(plan, device_ones(65) + 1, device_zeros<cufftComplex>(33)); // <- *
}

// expect: out-of-bounds
// says: divide it by 4
SCENARIO(pitch_is_given_as_leading_dimension)
{
    float *b;
    size_t pitch;
    cudaMallocPitch(&b, &pitch, 3 * sizeof *b, 4);
    cudaMemset2D(b, pitch, 0, 3 * sizeof *b, 4);
    return !multiply(new_handle(), b, pitch, 0, device_ones(8));
}

// expect: uninitialized-read
// says: the array of pointers
// needs-cpu: a GPU's fresh memory may hold a valid pointer
SCENARIO(pointers_of_a_batch_are_never_set)
{
    float **all = device_unwritten<float *>(2);
    const auto n = CUBLAS_OP_N;
    cublasSgemmBatched(new_handle(), n, n, 2, 2, 2, &ONE, all, 2, all, 2, &ZERO, all, 2, 2); // <- *
    return true;
}

// expect: out-of-bounds
// says: cuSOLVER counts elements
SCENARIO(workspace_lacks_sizeof)
{
    cusolverDnHandle_t solver;
    cusolverDnCreate(&solver);
    const auto lower = CUBLAS_FILL_MODE_LOWER;
    float *a = device_ones(64 * 64), *work;
    int length, *info = device_zeros<int>(1);
    cusolverDnSpotrf_bufferSize(solver, lower, 64, a, 64, &length);
    cudaMalloc(&work, length);
    return !cusolverDnSpotrf(solver, lower, 64, a, 64, work, length, info); // <- *
}

// --- Two devices

static bool sums_on_second_device(int handles_device, int streams_device)
{
    cublasHandle_t handle;
    cudaSetDevice(streams_device);
    cudaStream_t stream = new_stream();
    cudaSetDevice(handles_device);
    cublasCreate(&handle);
    cudaSetDevice(1);
    cublasSetStream(handle, stream);
    float sum = 0, *values = managed_zeros<float>(8);
    values[3] = 2;
    cublasSasum(handle, 8, values, 1, &sum); // <- *
    return sum == 2;
}

// expect: clean
// options: --devices=2
SCENARIO(handle_stream_and_call_on_one_device)
{
    return sums_on_second_device(1, 1);
}

// expect: api-error
// options: --devices=2
// says: cublasSasum is given a handle of device 0, while device 1 is current
SCENARIO(handle_of_other_device)
{
    return sums_on_second_device(0, 1);
}

// expect: api-error
// options: --devices=2
// says: with a stream of device 0
SCENARIO(handle_has_other_devices_stream)
{
    return sums_on_second_device(1, 0);
}
