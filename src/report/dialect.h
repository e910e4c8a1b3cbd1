// The terms of each front end. An explainer asks for a term by its key while it builds a sentence,
// and gets it in the dialect of the user's program. To add a front end, add a value to Dialect, and
// a table and a row of `dialects` to dialect.c.
#pragma once

#include <stdbool.h>

typedef enum {
    DIALECT_C,
    DIALECT_KOKKOS, // C++ whose kernels are compiled for the host as well
    DIALECT_SCRIPT, // Python, with no front end that is known
    DIALECT_NUMBA,
    DIALECT_PYCUDA,
    DIALECT_CUPY,
    DIALECT_CUPY_JIT,
    DIALECT_TORCH, // with an extension's kernels, which its C++ launches
    DIALECT_TRITON,
    DIALECT_COUNT
} Dialect;

// Each key with its spelling in CUDA C. $1 and $2 stand for the values given to dialect_fill().
// clang-format off
#define TERMS(X) \
    /* In a kernel. */ \
    X(BLOCK_BARRIER, "__syncthreads()") X(WARP_BARRIER, "__syncwarp()") X(GRID_BARRIER, "grid.sync()") \
    X(BLOCK_FENCE, "__threadfence_block()") X(DEVICE_FENCE, "__threadfence()") \
    X(SHUFFLE_DOWN, "__shfl_down_sync()") X(BALLOT, "__ballot_sync") \
    X(ATOMIC_ADD, "atomicAdd") X(ATOMIC_CAS, "atomicCAS") X(ATOMIC_EXCH, "atomicExch") \
    X(ATOMIC_MAX, "atomicMax") X(ATOMIC_MIN, "atomicMin") \
    X(ATOMIC_AND, "atomicAnd") X(ATOMIC_OR, "atomicOr") X(ATOMIC_XOR, "atomicXor") \
    X(GLOBAL_INDEX,         "blockIdx.x * blockDim.x + threadIdx.x") \
    X(INDEX_IN_BLOCK,       "threadIdx.x, with no blockIdx") \
    X(ANY_INDEX,            "threadIdx or blockIdx") \
    X(MASK,                 "a bounds check") \
    X(UNSIGNED_REMARK,      " threadIdx and blockIdx are unsigned.") \
    X(MODULO_REMARK,        " In C, % keeps the sign: add the length before you take the remainder.") \
    X(OR_ACQUIRE,           ", or load the flag with cuda::memory_order_acquire") \
    X(OR_VOLATILE,          " or as volatile") \
    X(DYNAMIC_SHARED_ARRAY, "an extern __shared__ array") \
    X(LOCAL_ARRAY,          "a local array or struct") \
    X(INITIALIZE_LOCAL,     "give it a value where it is declared: = {} sets every element to 0") \
    /* Launches. */ \
    X(DIVIDED_BY,           "/") \
    X(LAUNCH,               "<<<$1, $2>>>") \
    X(LAUNCH_FOR_N,         "<<<(n + $1) / $2, $2>>>") \
    X(LAUNCH_ONE_THREAD,    "<<<1, 1>>>") \
    X(LAUNCH_WITH_SHARED,   "third in the launch: <<<blocks, threads, count * $1>>>") \
    X(BLOCK_SIZE_SETTING,   "the second value between <<< and >>>") \
    X(SHARED_SIZE_SETTING,  "the third value between <<< and >>>") \
    X(AS_SHARED_SIZE,       "third in <<<>>>") \
    X(RAISE_SHARED_LIMIT,   "call cudaFuncSetAttribute($1, cudaFuncAttributeMaxDynamicSharedMemorySize, $2)") \
    X(COOPERATIVE_LAUNCH,   "a cooperative launch$1 with grid.sync()") /* $1 may be a comma */ \
    X(MAKE_COOPERATIVE,     "launch it with cudaLaunchCooperativeKernel") \
    X(RESIDENT_BLOCKS,      "cudaOccupancyMaxActiveBlocksPerMultiprocessor times the number of multiprocessors") \
    X(SILENT_LAUNCH_REMARK, " A launch returns nothing, so only cudaGetLastError() tells.") \
    X(FAIL_AFTER_ASSERT,    "return cudaErrorAssert") \
    /* Memory. */ \
    X(MALLOC, "cudaMalloc") X(MALLOC_MANAGED, "cudaMallocManaged") X(MALLOC_PITCH, "cudaMallocPitch") \
    X(MEM_ALLOC, "cuMemAlloc") X(MEM_ALLOC_MANAGED, "cuMemAllocManaged") \
    X(MEMCPY, "cudaMemcpy") X(MEMCPY_TO_SYMBOL, "cudaMemcpyToSymbol") X(MEMSET, "cudaMemset") \
    X(BYTE_ALLOCATOR, "$1") X(UNCLEARED_ALLOCATOR, "$1") X(DEALLOCATOR, "$1") /* $1 was called */ \
    X(HOST_MEMORY,          "memory from malloc, new, std::vector or the host's stack") \
    X(WITH_ZEROS,           "with cudaMemset for 0") \
    X(UPLOAD,               "cudaMemcpy") \
    X(SIZEOF_MISSING,       "sizeof is missing") \
    X(FILL_WITHOUT_SIZEOF,  "a cudaMemset or cudaMemcpy whose size lacks sizeof") \
    X(COPY_HAS_SIZEOF,      "the copy's size is in bytes, with sizeof, and that ") \
    /* Streams. */ \
    X(STREAM_SYNCHRONIZE, "cudaStreamSynchronize") X(DEVICE_SYNCHRONIZE, "cudaDeviceSynchronize") \
    X(EVENT_RECORD, "cudaEventRecord") X(STREAM_WAIT_EVENT, "cudaStreamWaitEvent") \
    X(AWAIT_UPLOAD,         "call $1() after the copy, or make it with cudaMemcpyAsync in $2") \
    /* Devices, which $1 and $2 number. */ \
    X(ON_DEVICE,            "after cudaSetDevice($1)") \
    X(COPY_TO_DEVICE,       "cudaMemcpyPeer") \
    X(ENABLE_PEER,          "call cudaDeviceEnablePeerAccess($2, 0) while device $1 is current")
// clang-format on

#define X(key, in_c) TERM_##key,
typedef enum { TERMS(X) TERM_COUNT } Term;
#undef X

const char *dialect_term(Dialect dialect, Term term);
const char *dialect_fill(Dialect dialect, Term term, const char *first, const char *second);
// What the user knows a CUDA function as, such as "mem_alloc" for cuMemAlloc. NULL stays NULL.
const char *dialect_call(Dialect dialect, const char *function);

// By the name of a front end's package; DIALECT_C for any other.
Dialect dialect_named(const char *package);
bool dialect_has_python_kernels(Dialect dialect);
