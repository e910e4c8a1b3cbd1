// From a library's symbol to its stand-in, and the way back to the real function.
#include "cuda/libraries/stand_in.h"

#include "cuda/libraries/binding.h"
#include "cuda/names.h"
#include "finding/refusal.h"
#include "runtime/memory.h"
#include "runtime/process/objects.h"

#include <fnmatch.h>

#define STATUSES(PREFIX, bad_value, failure)                                            \
    {1, PREFIX "_STATUS_NOT_INITIALIZED"}, {bad_value, PREFIX "_STATUS_INVALID_VALUE"}, \
    {                                                                                   \
        failure, PREFIX "_STATUS_EXECUTION_FAILED"                                      \
    }

// clang-format off
static const CudaLibrary libraries[] = {
    {"cuBLASLt", "libcublasLt[.-]*", "cublasLt", {BLAS_LT_CALLS}, STATUSES("CUBLAS", 7, 13)},
    {"cuBLAS", "libcublas[.-]*", "cublas", {BLAS_CALLS, BLAS_CHORES, BLAS_SOLVER_CALLS}, STATUSES("CUBLAS", 7, 13)},
    {"cuSOLVER", "libcusolver[.-]*", "cusolver", {SOLVER_CALLS}, STATUSES("CUSOLVER", 3, 6)},
    {"cuFFT", "libcufft[.-]*", "cufft", {FFT_CALLS},
     {1, "CUFFT_INVALID_PLAN"}, {4, "CUFFT_INVALID_VALUE"}, {6, "CUFFT_EXEC_FAILED"}},
    {"cuRAND", "libcurand[.-]*", "curand", {RAND_CALLS},
     {101, "CURAND_STATUS_NOT_INITIALIZED"}, {105, "CURAND_STATUS_LENGTH_NOT_MULTIPLE"}, {201, "CURAND_STATUS_LAUNCH_FAILURE"}},
    // Only their handles can be made.
    {"cuSPARSE", "libcusparse[.-]*", "cusparse", {HANDLE_CALLS}, STATUSES("CUSPARSE", 3, 6)},
    {"cuTENSOR", "libcutensor[.-]*", "cutensor", {HANDLE_CALLS}, STATUSES("CUTENSOR", 7, 13)},
    {"cuDNN", "libcudnn[.-]*", "cudnn", {HANDLE_CALLS}, STATUSES("CUDNN", 2000, 5000)},
    {"NCCL", "libnccl[.-]*", "nccl", {NCCL_CALLS},
     {4, "ncclInvalidArgument"}, {4, "ncclInvalidArgument"}, {1, "ncclUnhandledCudaError"}},
};
// clang-format on

// Calls that need no device, which the real library can answer. All of cuRAND's other calls do.
#define NEEDS_NO_DEVICE                                                                    \
    "@(*Get@(Version*|CudartVersion|Property|Error*|LastError*|Status*)|*Desc*|*Layout*|*" \
    "Preference*|*Logger*|"                                                                \
    "cusparse@(Create|Destroy|SetMat|GetMat)?*|curand*)"

static _Thread_local uint32_t calls_in_library;

// --- Entries

const CudaLibrary *stand_in_library(const char *file)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (fnmatch(libraries[i].file, file, 0) == 0)
            return &libraries[i];
    return NULL;
}

// `name` has `length` letters.
static bool serves(const LibraryCall *call, const char *name, size_t length, char *type)
{
    for (const char *form = call->names; *form; form += strspn(form, " ")) {
        size_t same = 0;
        while (same < length &&
               (form[same] == name[same] || (form[same] == '?' && strchr(call->types, name[same]))))
            same++;
        size_t size = strcspn(form, " ");
        const char *wildcard = memchr(form, '?', size);
        if (same == length && size == length) {
            *type = (char)(wildcard ? name[wildcard - form] : call->types ? *call->types : '\0');
            return true;
        }
        form += size;
    }
    return false;
}

const LibraryEntry *stand_in_entry(const CudaLibrary *library, const char *name, void (*real)(void))
{
    if (!starts_with(name, library->prefix))
        return NULL;
    LibraryEntry entry = {library, .has_wide_sizes = ends_with(name, "_64"), .real = real};
    const char *rest = name + strlen(library->prefix);
    size_t length = strlen(rest) - (entry.has_wide_sizes ? strlen("_64") : 0);
    for (size_t i = 0; i < COUNT_OF(library->calls) && library->calls[i]; i++)
        for (const LibraryCall *call = library->calls[i]; call->names && !entry.call; call++)
            entry.call = serves(call, rest, length, &entry.type) ? call : NULL;
    if (stand_in_has_gpu() &&
        (!entry.call || library->calls[0] == HANDLE_CALLS || library->calls[0] == NCCL_CALLS))
        return NULL;
    const char *version = strstr(name, "_v2");
    entry.name = version
                     ? must_format("%.*s%s", (int)(version - name), name, version + strlen("_v2"))
                     : must_format("%s", name);
    return must_copy(&entry, sizeof entry);
}

// --- Calls

static uint64_t call_real(const Arguments *arguments)
{
    typedef uint64_t Any(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, StackWords,
                         double, double);
    const uint64_t *r = arguments->words;
    StackWords stack;
    memcpy(&stack, r + REGISTER_WORDS, sizeof stack);
    return ((Any *)arguments->entry->real)(r[0], r[1], r[2], r[3], r[4], r[5], stack,
                                           arguments->floats[0], arguments->floats[1]);
}

uint32_t stand_in_forward_openly(Arguments *arguments)
{
    call_unlock();
    uint32_t status = (uint32_t)call_real(arguments);
    call_lock();
    return status;
}

uint32_t stand_in_forward(Arguments *arguments)
{
    calls_in_library++;
    uint32_t status = stand_in_forward_openly(arguments);
    calls_in_library--;
    return status;
}

bool binding_is_in_library(void)
{
    return calls_in_library > 0;
}

// One library's calls of another are on its own memory, or have been described with its own call.
static bool is_for_real_library(const LibraryEntry *entry, const void *caller)
{
    if (!stand_in_has_gpu())
        return !entry->call && fnmatch(NEEDS_NO_DEVICE, entry->name, FNM_EXTMATCH) == 0;
    return binding_is_in_library() ||
           names_is_closed_library(basename(object_holding(caller) ?: ""));
}

typedef struct {
    Arguments *arguments;
    uint32_t status;
} Invocation;

static void invoke(void *argument)
{
    Invocation *call = argument;
    const LibraryEntry *entry = call->arguments->entry;
    if (!entry->call)
        channel_refuse(finding_new_refusal(WAY_OUT_GPU, NULL),
                       "the program calls %s of %s, which warpcheck does not support on the CPU",
                       call_current.name, entry->library->title);
    if (!engine->start || !engine->start())
        call->status = entry->call->run(call->arguments);
}

// This reads past the arguments, in the caller's stack.
__attribute__((no_sanitize("address", "undefined"))) uint64_t
stand_in_enter(uint64_t r0, uint64_t r1, uint64_t r2, uint64_t r3, uint64_t r4, uint64_t r5,
               StackWords stack, double f0, double f1, UNUSED double f2, UNUSED double f3,
               UNUSED double f4, UNUSED double f5, UNUSED double f6, double entry)
{
    Arguments arguments = {.words = {r0, r1, r2, r3, r4, r5}, {f0, f1}};
    memcpy((void *)&arguments.entry, &entry, sizeof entry);
    for (int i = 0; i < STACK_WORDS; i++)
        arguments.words[REGISTER_WORDS + i] = ((const volatile uint64_t *)stack.words)[i];
    if (is_for_real_library(arguments.entry, __builtin_return_address(0)))
        return call_real(&arguments);

    Call outer = call_current;
    call_current =
        (Call){arguments.entry->name, API_RUNTIME, .caller = __builtin_return_address(0)};
    channel_connect();
    if (host_stack_has_script()) // first: another thread may hold Python's GIL, and wait for the
                                 // lock
        call_site();
    call_lock();
    Invocation call = {&arguments, arguments.entry->library->failure.number};
    if (!refusal_attempt(invoke, &call))
        memory_excuse_all(EXEMPT_REFUSED_CALL);
    call_unlock();
    call_current = outer;
    return call.status;
}

// --- Arguments

int argument_position(const Arguments *arguments, const char *name)
{
    int position = 0;
    for (const char *rest = arguments->entry->call->parameters; *rest; position++) {
        const char *letter = name;
        for (; *letter && *letter == *rest; letter++)
            rest++;
        if (!*letter && (!*rest || *rest == ' '))
            return position;
        while (*rest && *rest++ != ' ') {
        }
    }
    return -1;
}

uint64_t argument_word(const Arguments *arguments, const char *name)
{
    int position = argument_position(arguments, name);
    return position < 0 ? 0 : arguments->words[position];
}

int64_t argument_size(const Arguments *arguments, const char *name)
{
    uint64_t word = argument_word(arguments, name);
    return arguments->entry->has_wide_sizes ? (int64_t)word : (int32_t)word;
}

// --- Answers

void stand_in_report(const char *status, const char *reason)
{
    memory_excuse_all(EXEMPT_REFUSED_CALL);
    Finding *finding = call_refusal(CAUSE_ROUTINE_REFUSED, CUDA_ERROR_INVALID_VALUE);
    if (!finding)
        return;
    finding->detail = finding_text(finding, reason);
    finding->facts.refused.error = finding_text(finding, status);
    call_send_refusal(finding);
}

// A GPU's library has the last word on what it refuses.
uint32_t stand_in_refuse(Arguments *arguments, LibraryStatus status, const char *reason)
{
    uint32_t result = stand_in_has_gpu() ? stand_in_forward_openly(arguments) : status.number;
    if (result)
        stand_in_report(result == status.number ? status.name : NULL, reason);
    return result;
}

uint32_t stand_in_lacks(Arguments *arguments, const char *how)
{
    if (!stand_in_has_gpu())
        call_unsupported(how);
    return stand_in_forward_openly(arguments);
}

void *stand_in_new_routine(const Arguments *arguments, size_t size)
{
    Routine *routine = must_allocate(size);
    routine->references = 1;
    routine->library = arguments->entry->library->title;
    routine->batch = 1;
    return routine;
}

RoutineOperand *stand_in_add(Routine *routine, RoutineOperand operand)
{
    operand.above = operand.below = ALL_DIAGONALS;
    const Allocation *allocation = allocation_at(operand.address);
    if (operand.is_on_host && operand.use == USE_READS && operand.address &&
        (!allocation || allocation->host_visible))
        memcpy(operand.host_value, (void *)operand.address,
               routine_reach(&operand) * routine_type_bytes(operand.type));
    routine->operands[routine->count] = operand;
    return &routine->operands[routine->count++];
}

static _Thread_local struct {
    Arguments *arguments;
    uint32_t status;
} submitted;

static bool perform(void)
{
    submitted.status = stand_in_forward(submitted.arguments);
    return submitted.status == 0;
}

uint32_t stand_in_submit(Arguments *arguments, Routine *routine, CUstream stream)
{
    library_handle_check_device(arguments, stream);
    submitted = (typeof(submitted)){arguments, 0};
    Status status = engine->routine(routine, stream, perform);
    routine_release(routine);
    return status ? arguments->entry->library->failure.number : submitted.status;
}
