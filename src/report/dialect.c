// A glossary for each front end. At each word of a text, the first entry that fits is taken, so a
// longer phrase stands before any that it begins with.
#include "report/dialect.h"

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
    {"if (i < n), where n is the number of elements", "`if i < array.size:`"},
    {"if (x < width && y < height)", "`if x < array.shape[0] and y < array.shape[1]:`"},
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
    {"third in the launch: <<<blocks, threads, ", "in the launch: shared="},
    {"the third value between <<< and >>>", "shared="},
    {"the second value between <<< and >>>", "block="},
    {"cudaMemset", "memset_d8"}, {"cudaMemcpy", "memcpy_htod"}, {"cuMemAlloc", "mem_alloc"},
    {"cudaMalloc", "mem_alloc"},
    {"cudaStreamSynchronize", "stream.synchronize()"}, {"cudaDeviceSynchronize", "Context.synchronize()"},
    {"cudaEventRecord", "event.record(stream)"}, {"cudaStreamWaitEvent", "stream.wait_for_event(event)"},
    {0},
};

static const Entry cupy[] = {
    {"third in the launch: <<<blocks, threads, ", "in the launch: shared_mem="},
    {"the third value between <<< and >>>", "shared_mem="},
    {"the second value between <<< and >>>", "the launch's second argument"},
    {"with cudaMemset for 0", "as with cp.zeros"},
    {"with cudaMemcpy, cudaMemset or a kernel", "with cp.zeros, cp.asarray or a kernel"},
    {"cudaMemset", "fill(0)"}, {"cudaMalloc does", "cp.empty does"},
    {"cudaStreamSynchronize", "stream.synchronize()"}, {"cudaDeviceSynchronize", "cp.cuda.Device().synchronize()"},
    {"cudaEventRecord", "stream.record()"}, {"cudaStreamWaitEvent", "stream.wait_event(event)"},
    {0},
};

static const Entry any_script[] = {
    {"(n + threads - 1) / threads", "(n + threads - 1) // threads"},
    {"(n + 255) / 256", "(n + 255) // 256"},
    {"n / threads", "n // threads"},
    {" A launch returns nothing, so only cudaGetLastError() tells.", ""},
    {" Check that the copy's size is in bytes, with sizeof, and that", " Check that"},
    {"<<<1, 1>>>", "one block of one thread"}, {"<<<", "("}, {")>>>", ")"}, {">>>", ")"},
    {"cuMemcpyDtoHAsync", "the copy"}, {"cuMemcpyDtoH", "the copy"}, {"cuMemcpyHtoDAsync", "the copy"},
    {"cuMemcpyHtoD", "the copy"}, {"cuMemcpyDtoDAsync", "the copy"}, {"cuMemcpyDtoD", "the copy"},
    {"cudaMemcpyAsync", "the copy"},
    {0},
};
// clang-format on

static bool is_word_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static const Entry *look_up(const Entry *glossary, const char *text, const char *at)
{
    if (at > text && is_word_byte(at[-1]) && is_word_byte(*at))
        return NULL;
    for (; glossary && glossary->in_c; glossary++) {
        const char *end = at + strlen(glossary->in_c);
        if (starts_with(at, glossary->in_c) && !(is_word_byte(end[-1]) && is_word_byte(*end)))
            return glossary;
    }
    return NULL;
}

static void translate(const Entry *glossary, const char **text)
{
    if (!*text)
        return;
    char *result = NULL;
    for (const char *at = *text; *at;) {
        const Entry *entry = look_up(glossary, *text, at) ?: look_up(any_script, *text, at);
        for (const char *word = entry ? entry->in_python : ""; *word; word++)
            arrput(result, *word);
        if (!entry)
            arrput(result, *at);
        at += entry ? strlen(entry->in_c) : 1;
    }
    arrput(result, '\0');
    *text = result;
}

void dialect_translate(const Incident *incident, ReportFinding *finding)
{
    static const Entry *const glossaries[] = {
        [FRONT_END_NUMBA] = numba, [FRONT_END_PYCUDA] = pycuda, [FRONT_END_CUPY] = cupy};
    const Entry *glossary = glossaries[notes_front_end(incident->record)];
    bool is_script = glossary;
    FOR_EACH (spot, incident->spots)
        is_script |= spot->on_host && point_is_python(spot->at);
    if (!is_script || finding->kind == KIND_NOTICE)
        return;

    translate(glossary, &finding->message);
    translate(glossary, &finding->why);
    translate(glossary, &finding->fix);
    FOR_EACH (note, finding->notes)
        translate(glossary, note);
    FOR_EACH (location, finding->locations)
        translate(glossary, &location->label);
}
