// cuRAND's host interface. On the CPU, a generator for the device is one of the real library's
// generators for the host, which give the same numbers.
#include "cuda/libraries/stand_in.h"

#include "runtime/process/objects.h"

#include <dlfcn.h>

typedef struct {
    Routine routine;
    uint8_t numbers[]; // on the CPU, drawn when the call is made, so that later settings come later
} Draw;

static uint32_t create(Arguments *arguments)
{
    typedef uint32_t Create(uint64_t * generator, int type);
    uint64_t *result = ARGUMENT_POINTER(uint64_t, arguments, "result");
    void *library = dlopen(object_holding(arguments->entry->real), RTLD_LAZY | RTLD_NOLOAD);
    uint32_t status = stand_in_has_gpu() ? stand_in_forward(arguments)
                                         : ((Create *)dlsym(library, "curandCreateGeneratorHost"))(
                                               result, argument_int(arguments, "type"));
    if (!status)
        library_handle_add(arguments, *result);
    return status;
}

// Its numbers go to host memory, so the real library does all its work.
static uint32_t create_for_host(Arguments *arguments)
{
    uint32_t status = stand_in_forward(arguments);
    if (!status)
        library_handle_add(arguments, *ARGUMENT_POINTER(uint64_t, arguments, "result"))
            ->is_for_host = true;
    return status;
}

static uint32_t destroy(Arguments *arguments)
{
    if (!library_handle(arguments))
        return library_handle_refuse(arguments);
    uint32_t status = library_handle_destroy(arguments);
    return stand_in_has_gpu() ? status : stand_in_forward(arguments);
}

static uint32_t set_stream(Arguments *arguments)
{
    return library_handle(arguments) ? library_handle_set_stream(arguments)
                                     : stand_in_forward(arguments);
}

static void deliver(const Routine *routine, void *const *data)
{
    const RoutineOperand *output = routine->operands;
    if (data[0])
        memcpy(data[0], ((const Draw *)routine)->numbers,
               output->rows * routine_type_bytes(output->type));
}

static uint32_t generate(Arguments *arguments)
{
    LibraryHandle *handle = library_handle(arguments);
    if (!handle)
        return library_handle_refuse(arguments);
    cudaDataType type = arguments->entry->type == 'D' ? CUDA_R_64F : CUDA_R_32F;
    uint64_t count = argument_word(arguments, "n"), address = argument_word(arguments, "outputPtr");
    const Allocation *target = allocation_at(address);
    if (handle->is_for_host && target && !target->host_visible) {
        LibraryStatus failure = arguments->entry->library->failure;
        stand_in_report(NULL, "its generator is for the host, and outputPtr is device memory");
        return failure.number;
    }
    if (handle->is_for_host)
        return stand_in_forward_openly(arguments);
    bool draws = !stand_in_has_gpu() && target && count <= target->size / routine_type_bytes(type);
    Draw *draw = stand_in_new_routine(
        arguments, sizeof *draw + (draws ? count * routine_type_bytes(type) : 0));
    draw->routine.compute = deliver;
    stand_in_add(&draw->routine, (RoutineOperand){"outputPtr", .address = address, type, USE_WRITES,
                                                  count, 1, count});

    Arguments on_host = *arguments;
    on_host.words[argument_position(arguments, "outputPtr")] = (uintptr_t)draw->numbers;
    uint32_t status = draws ? stand_in_forward(&on_host) : 0;
    if (status)
        routine_release(&draw->routine);
    else
        status = stand_in_submit(arguments, &draw->routine, handle->stream);
    LibraryStatus odd = arguments->entry->library->bad_value;
    if (status == odd.number)
        stand_in_report(odd.name, "normal numbers come in pairs, and quasirandom ones in whole "
                                  "points, so n must be a multiple of their size");
    return status;
}

const LibraryCall RAND_CALLS[] = {
    {"CreateGenerator", .parameters = "result type", create},
    {"CreateGeneratorHost", .parameters = "result type", create_for_host},
    {"DestroyGenerator", .parameters = "handle", destroy},
    {"SetStream", .parameters = "handle stream", set_stream},
    {"Generate GenerateUniform GenerateNormal GenerateLogNormal GeneratePoisson "
     "GeneratePoissonMethod",
     "S", "handle outputPtr n", generate, NULL},
    {"GenerateLongLong GenerateUniformDouble GenerateNormalDouble GenerateLogNormalDouble", "D",
     "handle outputPtr n", generate, NULL},
    {0},
};
