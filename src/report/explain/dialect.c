// A glossary for each front end. At each word of a text, the first entry that fits is taken, so a
// longer phrase stands before any that it begins with. A $ stands for any one word, and in
// the wording for the last of those.
#include "report/explain/dialect.h"

#include "report/notes.h"
#include "report/phrase.h"

#include <ctype.h>

typedef struct {
    const char *in_c, *in_python;
} Entry;

// clang-format off
static const Entry numba[] = {
    {"__syncthreads()", "cuda.syncthreads()"},
    {"__syncwarp()", "cuda.syncwarp()"},
    {"__threadfence_block()", "cuda.threadfence_block()"},
    {"__threadfence()", "cuda.threadfence()"},
    {"__shfl_down_sync()", "cuda.shfl_down_sync()"},
    {"__ballot_sync", "cuda.ballot_sync"},
    {"a cooperative launch, with grid.sync()", "cuda.cg.this_grid().sync()"},
    {"a cooperative launch with grid.sync()", "cuda.cg.this_grid().sync()"},
    {"grid.sync()", "cuda.cg.this_grid().sync()"},
    {"blockIdx.x * blockDim.x + threadIdx.x", "cuda.grid(1)"},
    {"threadIdx or blockIdx", "cuda.grid(), cuda.threadIdx or cuda.blockIdx"},
    {"threadIdx.x, with no blockIdx", "cuda.threadIdx.x, and not cuda.grid()"},
    {"atomicAdd", "cuda.atomic.add"}, {"atomicCAS", "cuda.atomic.cas"}, {"atomicExch", "cuda.atomic.exch"},
    {"atomicMax", "cuda.atomic.max"}, {"atomicOr", "cuda.atomic.or_"},
    {"(size_t)row", "int64(row)"},
    {" threadIdx and blockIdx are unsigned.", ""},
    {"call cudaFuncSetAttribute($, cudaFuncAttributeMaxDynamicSharedMemorySize, ",
     "raise the limit of $ with cuFuncSetAttribute (MAX_DYNAMIC_SHARED_SIZE_BYTES, "},
    {"cuMemAllocManaged", "cuda.managed_array"},
    {"if (i > 0)", "`if i > 0:`"},
    {" In C, % keeps the sign: wrap round with (i - 1 + n) % n.", ""},
    {", or load the flag with cuda::memory_order_acquire", ""},
    {" with an atomic or as volatile", " with an atomic"},
    {"an extern __shared__ array", "a shared array of size 0"},
    {"third in the launch: <<<blocks, threads, ", "fourth in the launch: [blocks, threads, stream, "},
    {"the third value between <<< and >>>", "the fourth value between the brackets"},
    {"between <<< and >>>", "between the brackets"},
    {"<<<", "["}, {">>>", "]"},
    {"give it a value where it is declared: = {} sets every element to 0", "set its elements before they are read"},
    {"a local array or struct", "an array from cuda.local.array"},
    {"with cudaMemset for 0", "as with cuda.to_device(np.zeros(...))"},
    {"with cudaMemset or another kernel", "with cuda.to_device or another kernel"},
    {"with cudaMemcpy, cudaMemset or a kernel", "with cuda.to_device or a kernel"},
    {"with cudaMemset first", "first"},
    {"cuMemAlloc does", "cuda.device_array does"},
    {"cudaStreamSynchronize", "stream.synchronize()"}, {"cudaDeviceSynchronize", "cuda.synchronize()"},
    {"cudaEventRecord", "event.record(stream)"}, {"cudaStreamWaitEvent", "event.wait(stream)"},
    {"cudaOccupancyMaxActiveBlocksPerMultiprocessor times the number of multiprocessors",
     "max_cooperative_grid_blocks()"},
    {0},
};

static const Entry pycuda[] = {
    {"third in the launch: <<<blocks, threads, count * $>>>", "in the launch: shared=count * $"},
    {"<<<(n + 255) / 256, 256>>>", "block=(256, 1, 1), grid=((n + 255) // 256, 1)"},
    {"<<<1, 1>>>", "with block=(1, 1, 1)"},
    {"call cudaFuncSetAttribute($, cudaFuncAttributeMaxDynamicSharedMemorySize, ",
     "call $.set_attribute(function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, "},
    {"with cudaMemset for 0", "with gpuarray.zeros or memset_d8 for 0"},
    {"cuMemAlloc does", "mem_alloc, like gpuarray.empty, does"},
    {"cudaMallocManaged", "managed_empty"}, {"cuMemAllocManaged", "managed_empty"},
    {"cudaMallocPitch", "mem_alloc_pitch"}, {"cudaMemcpyToSymbol", "get_global and memcpy_htod"},
    {"the third value between <<< and >>>", "shared="},
    {"the second value between <<< and >>>", "block="},
    {"a cudaMemset or cudaMemcpy whose size lacks sizeof", "a memset_d8 that is given a count of elements"},
    {"cudaMemset", "memset_d8"}, {"cudaMemcpy", "memcpy_htod"}, {"cuMemAlloc", "mem_alloc"},
    {"cudaMalloc", "mem_alloc"},
    {"cudaStreamSynchronize", "stream.synchronize()"}, {"cudaDeviceSynchronize", "Context.synchronize()"},
    {"cudaEventRecord", "event.record(stream)"}, {"cudaStreamWaitEvent", "stream.wait_for_event(event)"},
    {0},
};

static const Entry cupy[] = {
    {"third in the launch: <<<blocks, threads, count * $>>>", "in the launch: shared_mem=count * $"},
    {"<<<(n + 255) / 256, 256>>>", "kernel(((n + 255) // 256,), (256,), arguments)"},
    {"call cudaFuncSetAttribute($, cudaFuncAttributeMaxDynamicSharedMemorySize, $)",
     "set the kernel's max_dynamic_shared_size_bytes to $"},
    {"launch it with cudaLaunchCooperativeKernel", "make it with enable_cooperative_groups=True"},
    {"cudaMalloc counts", "cp.cuda.alloc counts"},
    {"cudaMemcpyToSymbol", "get_global and a copy"},
    {"the third value between <<< and >>>", "shared_mem="},
    {"the second value between <<< and >>>", "the launch's second argument"},
    {"with cudaMemset for 0", "as with cp.zeros"},
    {"with cudaMemcpy, cudaMemset or a kernel", "with cp.zeros, cp.asarray or a kernel"},
    {"cudaMemset", "fill(0)"}, {"cudaMalloc does", "cp.empty does"}, {"cudaMalloc", "cp.empty"},
    {"cudaStreamSynchronize", "stream.synchronize()"}, {"cudaDeviceSynchronize", "cp.cuda.Device().synchronize()"},
    {"cudaEventRecord", "stream.record()"}, {"cudaStreamWaitEvent", "stream.wait_event(event)"},
    {0},
};

static const Entry cupy_jit[] = {
    {"__syncthreads()", "jit.syncthreads()"}, {"__syncwarp()", "jit.syncwarp()"},
    {"blockIdx.x * blockDim.x + threadIdx.x", "jit.grid(1)"},
    {"cuda.atomic.or_", "jit.atomic_or"}, {"cuda.atomic.and_", "jit.atomic_and"}, {"cuda.atomic.$", "jit.atomic_$"},
    {"atomicAdd", "jit.atomic_add"}, {"atomicCAS", "jit.atomic_cas"}, {"atomicExch", "jit.atomic_exch"},
    {"atomicMax", "jit.atomic_max"}, {"atomicOr", "jit.atomic_or"},
    {"if (i > 0)", "`if i > 0:`"},
    {0},
};

static const Entry triton[] = {
    {"cuda.atomic.or_", "tl.atomic_or"}, {"cuda.atomic.and_", "tl.atomic_and"}, {"cuda.atomic.$", "tl.atomic_$"},
    {"atomicAdd", "tl.atomic_add"}, {"atomicCAS", "tl.atomic_cas"}, {"atomicExch", "tl.atomic_xchg"},
    {"atomicMax", "tl.atomic_max"}, {"atomicOr", "tl.atomic_or"},
    {"__syncthreads()", "tl.debug_barrier()"},
    {"if (i < n), where n is the number of elements", "mask=offsets < n, where n is the number of elements"},
    {"blockIdx.x * blockDim.x + threadIdx.x", "tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)"},
    {"with cudaMemset for 0", "as with torch.zeros"}, {"cudaMalloc", "torch.empty"},
    {0},
};

static const Entry any_script[] = {
    {"(n + threads - 1) / threads", "(n + threads - 1) // threads"},
    {"(n + 255) / 256", "(n + 255) // 256"},
    {"n / threads", "n // threads"},
    {" A launch returns nothing, so only cudaGetLastError() tells.", ""},
    {" Check that the copy's size is in bytes, with sizeof, and that", " Check that"},
    {": sizeof is missing", ": the size of an element is left out"},
    {"a cudaMemset or cudaMemcpy whose size lacks sizeof", "a fill or copy whose size counts elements"},
    {"memory from malloc, new, std::vector or the host's stack", "the memory of a NumPy array"},
    {"return cudaErrorAssert", "fail"},
    {"<<<1, 1>>>", "one block of one thread"}, {"<<<", "("}, {">>>", ")"},
    {"cuMemsetD8", "the fill"}, {"cuMemsetD16", "the fill"}, {"cuMemsetD32", "the fill"},
    {"cudaMemsetAsync", "the fill"}, {"cuMemFree", "freeing"}, {"cudaFree does", "freeing does"},
    {"cuMemcpyDtoHAsync", "the copy"}, {"cuMemcpyDtoH", "the copy"}, {"cuMemcpyHtoDAsync", "the copy"},
    {"cuMemcpyHtoD", "the copy"}, {"cuMemcpyDtoDAsync", "the copy"}, {"cuMemcpyDtoD", "the copy"},
    {"cudaMemcpyAsync", "the copy"}, {"cudaMemcpy", "a copy"},
    {0},
};
// clang-format on

static bool is_word_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

// The end of the phrase if `at` begins with it, else NULL. `word` gets what its $ stood for.
static const char *match(const char *pattern, const char *at, const char **word)
{
    for (; *pattern; pattern++) {
        const char *start = at;
        if (*pattern != '$' && *pattern != *at++)
            return NULL;
        while (*pattern == '$' && is_word_byte(*at))
            at++;
        if (*pattern == '$')
            *word = phrase("%.*s", (int)(at - start), start);
    }
    return is_word_byte(at[-1]) && is_word_byte(*at) ? NULL : at;
}

// The wording of the first phrase that fits at `*cursor`, which moves past it; NULL if none does.
static const char *look_up(const Entry *const *glossaries, const char **cursor)
{
    for (; *glossaries; glossaries++)
        for (const Entry *entry = *glossaries; entry->in_c; entry++) {
            const char *word = "", *end = match(entry->in_c, *cursor, &word);
            if (!end)
                continue;
            *cursor = end;
            const char *text = entry->in_python, *slot = strchr(text, '$');
            return slot ? phrase("%.*s%s%s", (int)(slot - text), text, word, slot + 1) : text;
        }
    return NULL;
}

static void translate(const Entry *const *glossaries, const char **text)
{
    if (!*text)
        return;
    char *result = NULL;
    for (const char *at = *text; *at;) {
        bool is_within_word = at > *text && is_word_byte(at[-1]) && is_word_byte(*at);
        const char *wording = is_within_word ? NULL : look_up(glossaries, &at);
        if (!wording)
            arrput(result, *at++);
        for (; wording && *wording; wording++)
            arrput(result, *wording);
    }
    arrput(result, '\0');
    *text = result;
}

// The bounds check for a Python kernel's access, with its own indices where they can be read.
static const char *python_guard(const Incident *incident)
{
    Array array = array_at(incident, incident->subject);
    const char *name = array.is_named ? array.name : "array", *guard = NULL;
    Span indices = array_mention(&array, incident->subject).subscripts;
    const Token *comma = span_is_empty(indices) ? NULL : indices.begin;
    for (uint32_t axis = 0; axis < MAX(array.rank, 1); axis++) {
        const char *index = phrase("%c", 'i' + axis);
        if (comma && token_is_any(comma, "[ ,")) {
            const Token *first = comma + 1;
            comma = token_expression_end(first);
            index = span_text(span_part(indices, first, comma)) ?: index;
        }
        const char *test = array.rank ? phrase("%s < %s.shape[%u]", index, name, axis)
                                      : phrase("%s < %s.size", index, name);
        guard = guard ? phrase("%s and %s", guard, test) : test;
    }
    return phrase("`if %s:`", guard);
}

void dialect_translate(const Incident *incident, ReportFinding *finding)
{
    FrontEnd front_end = notes_front_end(incident);
    bool is_script = front_end != FRONT_END_NONE;
    FOR_EACH (spot, incident->spots)
        is_script |= spot->on_host && point_is_python(spot->at);
    if (!is_script || finding->kind == KIND_NOTICE)
        return;

    bool in_python = notes_kernel_is_python(incident);
    const char *guard = in_python ? python_guard(incident) : NULL;
    const Entry guards[] = {{"if (i < n), where n is the number of elements", guard},
                            {"if (x < width && y < height)", guard},
                            {0}};
    const Entry *const by_front_end[][4] = {
        [FRONT_END_NONE] = {any_script},           [FRONT_END_NUMBA] = {guards, numba, any_script},
        [FRONT_END_PYCUDA] = {pycuda, any_script}, [FRONT_END_CUPY] = {cupy, any_script},
        [FRONT_END_TRITON] = {triton, any_script},
    };
    const Entry *const for_jit[] = {guards, cupy_jit, cupy, any_script, NULL};
    const Entry *const *glossaries =
        in_python && front_end == FRONT_END_CUPY ? for_jit : by_front_end[front_end];
    translate(glossaries, &finding->message);
    translate(glossaries, &finding->why);
    translate(glossaries, &finding->fix);
    FOR_EACH (note, finding->notes)
        translate(glossaries, note);
    FOR_EACH (location, finding->locations)
        translate(glossaries, &location->label);
}
