// A table for each dialect holds the terms in which it differs from its parent.
#include "report/dialect.h"

#include "finding/name.h"
#include "report/phrase.h"
#include "report/source/source.h"

#define X(key, in_c) (in_c),
static const char *const cuda_c[TERM_COUNT] = {TERMS(X)};
#undef X

// Front ends spell most atomics alike, after a prefix of their own.
#define ATOMICS(prefix, exchange, conjunction, disjunction)                     \
    [TERM_ATOMIC_ADD] = (prefix "add"), [TERM_ATOMIC_CAS] = (prefix "cas"),     \
    [TERM_ATOMIC_MAX] = (prefix "max"), [TERM_ATOMIC_MIN] = (prefix "min"),     \
    [TERM_ATOMIC_XOR] = (prefix "xor"), [TERM_ATOMIC_EXCH] = (prefix exchange), \
    [TERM_ATOMIC_AND] = (prefix conjunction), [TERM_ATOMIC_OR] = (prefix disjunction)

static const char *const kokkos[TERM_COUNT] = {
    [TERM_BLOCK_BARRIER] = "the team's team_barrier()",
    [TERM_DEVICE_FENCE] = "Kokkos::memory_fence()",
    [TERM_ATOMIC_ADD] = "Kokkos::atomic_add",
    [TERM_ATOMIC_CAS] = "Kokkos::atomic_compare_exchange",
    [TERM_ATOMIC_EXCH] = "Kokkos::atomic_exchange",
    [TERM_ATOMIC_MAX] = "Kokkos::atomic_max",
    [TERM_ATOMIC_MIN] = "Kokkos::atomic_min",
    [TERM_ATOMIC_AND] = "Kokkos::atomic_and",
    [TERM_ATOMIC_OR] = "Kokkos::atomic_or",
    [TERM_ATOMIC_XOR] = "Kokkos::atomic_xor",
    [TERM_DEVICE_SYNCHRONIZE] = "Kokkos::fence",
};

static const char *const script[TERM_COUNT] = {
    [TERM_DIVIDED_BY] = "//",
    [TERM_LAUNCH] = "($1, $2)",
    [TERM_LAUNCH_FOR_N] = "((n + $1) // $2, $2)",
    [TERM_LAUNCH_ONE_THREAD] = "one block of one thread",
    [TERM_LAUNCH_WITH_SHARED] = "third in the launch: (blocks, threads, count * $1)",
    [TERM_BLOCK_SIZE_SETTING] = "the launch's second argument",
    [TERM_SHARED_SIZE_SETTING] = "the launch's size of shared memory",
    [TERM_AS_SHARED_SIZE] = "in the launch",
    [TERM_SILENT_LAUNCH_REMARK] = "",
    [TERM_FAIL_AFTER_ASSERT] = "fail",
    [TERM_MEMCPY] = "a copy",
    [TERM_DEALLOCATOR] = "freeing",
    [TERM_HOST_MEMORY] = "the memory of a NumPy array",
    [TERM_UPLOAD] = "a copy",
    [TERM_SIZEOF_MISSING] = "the size of an element is left out",
    [TERM_FILL_WITHOUT_SIZEOF] = "a fill or copy whose size counts elements",
    [TERM_COPY_HAS_SIZEOF] = "",
    [TERM_AWAIT_UPLOAD] = "call $1 after the copy, or make an asynchronous copy in $2",
    [TERM_ON_DEVICE] = "while device $1 is current",
    [TERM_COPY_TO_DEVICE] = "a peer copy",
    [TERM_ENABLE_PEER] = "enable peer access to device $2 while device $1 is current",
};

static const char *const numba[TERM_COUNT] = {
    [TERM_BLOCK_BARRIER] = "cuda.syncthreads()",
    [TERM_WARP_BARRIER] = "cuda.syncwarp()",
    [TERM_GRID_BARRIER] = "cuda.cg.this_grid().sync()",
    [TERM_BLOCK_FENCE] = "cuda.threadfence_block()",
    [TERM_DEVICE_FENCE] = "cuda.threadfence()",
    [TERM_SHUFFLE_DOWN] = "cuda.shfl_down_sync()",
    [TERM_BALLOT] = "cuda.ballot_sync",
    ATOMICS("cuda.atomic.", "exch", "and_", "or_"),
    [TERM_GLOBAL_INDEX] = "cuda.grid(1)",
    [TERM_INDEX_IN_BLOCK] = "cuda.threadIdx.x, and not cuda.grid()",
    [TERM_ANY_INDEX] = "cuda.grid(), cuda.threadIdx or cuda.blockIdx",
    [TERM_UNSIGNED_REMARK] = "",
    [TERM_MODULO_REMARK] = "",
    [TERM_OR_ACQUIRE] = "",
    [TERM_OR_VOLATILE] = "",
    [TERM_DYNAMIC_SHARED_ARRAY] = "a shared array of size 0",
    [TERM_LOCAL_ARRAY] = "an array from cuda.local.array",
    [TERM_INITIALIZE_LOCAL] = "set its elements before they are read",
    [TERM_LAUNCH] = "[$1, $2]",
    [TERM_LAUNCH_FOR_N] = "[(n + $1) // $2, $2]",
    [TERM_LAUNCH_ONE_THREAD] = "[1, 1]",
    [TERM_LAUNCH_WITH_SHARED] = "fourth in the launch: [blocks, threads, stream, count * $1]",
    [TERM_BLOCK_SIZE_SETTING] = "the second value between the brackets",
    [TERM_SHARED_SIZE_SETTING] = "the fourth value between the brackets",
    [TERM_RAISE_SHARED_LIMIT] =
        "raise the limit of $1 with cuFuncSetAttribute (MAX_DYNAMIC_SHARED_SIZE_BYTES, $2)",
    [TERM_COOPERATIVE_LAUNCH] = "cuda.cg.this_grid().sync()",
    [TERM_RESIDENT_BLOCKS] = "max_cooperative_grid_blocks()",
    [TERM_MEM_ALLOC_MANAGED] = "cuda.managed_array",
    [TERM_MEMSET] = "cuda.to_device",
    [TERM_UNCLEARED_ALLOCATOR] = "cuda.device_array",
    [TERM_WITH_ZEROS] = "as with cuda.to_device(np.zeros(...))",
    [TERM_UPLOAD] = "cuda.to_device",
    [TERM_STREAM_SYNCHRONIZE] = "stream.synchronize()",
    [TERM_DEVICE_SYNCHRONIZE] = "cuda.synchronize()",
    [TERM_EVENT_RECORD] = "event.record(stream)",
    [TERM_STREAM_WAIT_EVENT] = "event.wait(stream)",
    [TERM_ON_DEVICE] = "under `with cuda.gpus[$1]`",
    [TERM_COPY_TO_DEVICE] = "copy_to_device",
};

static const char *const pycuda[TERM_COUNT] = {
    [TERM_LAUNCH_FOR_N] = "block=($2, 1, 1), grid=((n + $1) // $2, 1)",
    [TERM_LAUNCH_ONE_THREAD] = "with block=(1, 1, 1)",
    [TERM_LAUNCH_WITH_SHARED] = "in the launch: shared=count * $1",
    [TERM_BLOCK_SIZE_SETTING] = "block=",
    [TERM_SHARED_SIZE_SETTING] = "shared=",
    [TERM_RAISE_SHARED_LIMIT] =
        "call $1.set_attribute(function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, $2)",
    [TERM_MALLOC] = "mem_alloc",
    [TERM_MALLOC_MANAGED] = "managed_empty",
    [TERM_MALLOC_PITCH] = "mem_alloc_pitch",
    [TERM_MEM_ALLOC] = "mem_alloc",
    [TERM_MEM_ALLOC_MANAGED] = "managed_empty",
    [TERM_MEMCPY] = "memcpy_htod",
    [TERM_MEMCPY_TO_SYMBOL] = "get_global and memcpy_htod",
    [TERM_MEMSET] = "memset_d8",
    [TERM_UNCLEARED_ALLOCATOR] = "mem_alloc, like gpuarray.empty,",
    [TERM_WITH_ZEROS] = "with gpuarray.zeros or memset_d8 for 0",
    [TERM_UPLOAD] = "memcpy_htod",
    [TERM_FILL_WITHOUT_SIZEOF] = "a memset_d8 that is given a count of elements",
    [TERM_STREAM_SYNCHRONIZE] = "stream.synchronize()",
    [TERM_DEVICE_SYNCHRONIZE] = "Context.synchronize()",
    [TERM_EVENT_RECORD] = "event.record(stream)",
    [TERM_STREAM_WAIT_EVENT] = "stream.wait_for_event(event)",
};

static const char *const cupy[TERM_COUNT] = {
    [TERM_LAUNCH_FOR_N] = "kernel(((n + $1) // $2,), ($2,), arguments)",
    [TERM_LAUNCH_WITH_SHARED] = "in the launch: shared_mem=count * $1",
    [TERM_SHARED_SIZE_SETTING] = "shared_mem=",
    [TERM_RAISE_SHARED_LIMIT] = "set the kernel's max_dynamic_shared_size_bytes to $2",
    [TERM_MAKE_COOPERATIVE] = "make it with enable_cooperative_groups=True",
    [TERM_ON_DEVICE] = "under `with cp.cuda.Device($1)`",
    [TERM_COPY_TO_DEVICE] = "cp.asarray",
    [TERM_ENABLE_PEER] = "call cp.cuda.runtime.deviceEnablePeerAccess($2) on device $1",
    [TERM_MALLOC] = "cp.empty",
    [TERM_MEMCPY_TO_SYMBOL] = "get_global and a copy",
    [TERM_MEMSET] = "fill(0)",
    [TERM_BYTE_ALLOCATOR] = "cp.cuda.alloc",
    [TERM_WITH_ZEROS] = "as with cp.zeros",
    [TERM_UPLOAD] = "cp.asarray",
    [TERM_STREAM_SYNCHRONIZE] = "stream.synchronize()",
    [TERM_DEVICE_SYNCHRONIZE] = "cp.cuda.Device().synchronize()",
    [TERM_EVENT_RECORD] = "stream.record()",
    [TERM_STREAM_WAIT_EVENT] = "stream.wait_event(event)",
};

static const char *const cupy_jit[TERM_COUNT] = {
    [TERM_BLOCK_BARRIER] = "jit.syncthreads()",
    [TERM_WARP_BARRIER] = "jit.syncwarp()",
    ATOMICS("jit.atomic_", "exch", "and", "or"),
    [TERM_GLOBAL_INDEX] = "jit.grid(1)",
};

// What a script does with tensors, whatever language its kernels are in.
#define TENSOR_TERMS                                                                         \
    [TERM_ON_DEVICE] = "under `with torch.cuda.device($1)`", [TERM_COPY_TO_DEVICE] = "to()", \
    [TERM_MALLOC] = "torch.empty", [TERM_UNCLEARED_ALLOCATOR] = "torch.empty",               \
    [TERM_WITH_ZEROS] = "as with torch.zeros", [TERM_UPLOAD] = "copy_()",                    \
    [TERM_HOST_MEMORY] = "the memory of a tensor on the CPU", [TERM_COPY_HAS_SIZEOF] = "",   \
    [TERM_STREAM_SYNCHRONIZE] = "stream.synchronize()",                                      \
    [TERM_DEVICE_SYNCHRONIZE] = "torch.cuda.synchronize()",                                  \
    [TERM_EVENT_RECORD] = "stream.record_event()",                                           \
    [TERM_STREAM_WAIT_EVENT] = "stream.wait_event(event)"

static const char *const torch[TERM_COUNT] = {TENSOR_TERMS};

static const char *const triton[TERM_COUNT] = {
    [TERM_BLOCK_BARRIER] = "tl.debug_barrier()",
    ATOMICS("tl.atomic_", "xchg", "and", "or"),
    [TERM_GLOBAL_INDEX] = "tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)",
    [TERM_MASK] = "a mask= that compares its offsets with the number of elements",
    TENSOR_TERMS,
};

static const struct {
    const char *const *terms;
    const char *package; // as the hooks name it, and as a script imports it
    Dialect parent;
    bool has_python_kernels;
} dialects[DIALECT_COUNT] = {
    [DIALECT_C] = {cuda_c},
    [DIALECT_KOKKOS] = {kokkos, NULL, DIALECT_C},
    [DIALECT_SCRIPT] = {script, NULL, DIALECT_C},
    [DIALECT_NUMBA] = {numba, "numba", DIALECT_SCRIPT, true},
    [DIALECT_PYCUDA] = {pycuda, "pycuda", DIALECT_SCRIPT, false},
    [DIALECT_CUPY] = {cupy, "cupy", DIALECT_SCRIPT, false},
    [DIALECT_CUPY_JIT] = {cupy_jit, "cupyx.jit", DIALECT_CUPY, true},
    [DIALECT_TORCH] = {torch, "torch", DIALECT_C, false},
    [DIALECT_TRITON] = {triton, "triton", DIALECT_SCRIPT, true},
};

// The calls that front ends make on a script's behalf.
static const struct {
    const char *functions, *described;
} hidden_calls[] = {
    {"cuMemsetD8 cuMemsetD16 cuMemsetD32 cudaMemsetAsync", "the fill"},
    {"cuMemcpyDtoH cuMemcpyHtoD cuMemcpyDtoD", "the copy"},
    {"cuMemcpyDtoHAsync cuMemcpyHtoDAsync cuMemcpyDtoDAsync cudaMemcpyAsync", "the copy"},
    {"cuMemFree", "freeing"},
};

const char *dialect_term(Dialect dialect, Term term)
{
    return dialects[dialect].terms[term] ?: dialect_term(dialects[dialect].parent, term);
}

const char *dialect_fill(Dialect dialect, Term term, const char *first, const char *second)
{
    const char *text = "", *rest = dialect_term(dialect, term);
    for (const char *slot; (slot = strchr(rest, '$')); rest = slot + 2)
        text = phrase("%s%.*s%s", text, (int)(slot - rest), rest, slot[1] == '1' ? first : second);
    return phrase("%s%s", text, rest);
}

const char *dialect_call(Dialect dialect, const char *function)
{
    if (!function || dialect < DIALECT_SCRIPT)
        return function;
    for (size_t i = 0; i < COUNT_OF(hidden_calls); i++)
        if (word_is_any(function, hidden_calls[i].functions))
            return hidden_calls[i].described;
    Term term = name_index(function, cuda_c, TERM_COUNT);
    return term < TERM_COUNT ? dialect_term(dialect, term) : function;
}

Dialect dialect_named(const char *package)
{
    for (Dialect dialect = DIALECT_SCRIPT + 1; package && dialect < DIALECT_COUNT; dialect++)
        if (strcmp(package, dialects[dialect].package) == 0)
            return dialect;
    return DIALECT_C;
}

bool dialect_has_python_kernels(Dialect dialect)
{
    return dialects[dialect].has_python_kernels;
}
