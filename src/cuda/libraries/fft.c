// cuFFT: plans of one to three dimensions, and their transforms.
#include "cuda/libraries/elements.h"
#include "cuda/libraries/stand_in.h"

enum { MOST_AXES = 3, INVERSE = 1, FORWARD = -1 };
enum { R2C = 0x2a, C2R = 0x2c, C2C = 0x29, DOUBLE = 0x40 };

// How one side of a transform lies in memory, in elements. Axes count from the outermost.
typedef struct {
    cudaDataType type;
    bool is_given; // else it is packed
    int64_t extents[MOST_AXES], stride, distance;
} Layout;

// It always has three axes, of which the first may have one element.
typedef struct {
    int64_t lengths[MOST_AXES], batch;
    Layout in, out;
} Plan;

typedef struct {
    Routine routine;
    Plan plan;
    bool is_inverse;
} Transform;

// --- Planning

static bool has_long_sizes(const Arguments *arguments)
{
    return ends_with(arguments->entry->name, "64") || argument_exists(arguments, "inputtype");
}

static int64_t size_of(const Arguments *arguments, const char *name)
{
    return has_long_sizes(arguments) ? (int64_t)argument_word(arguments, name)
                                     : argument_int(arguments, name);
}

// Fills the last `rank` axes from an array.
static void read_axes(const Arguments *arguments, const char *name, int rank, int64_t *axes)
{
    const void *given = ARGUMENT_POINTER(const void, arguments, name);
    for (int axis = 0; axis < MOST_AXES; axis++) {
        int index = axis - (MOST_AXES - rank);
        axes[axis] = index < 0 || !given         ? 1
                     : has_long_sizes(arguments) ? ((const int64_t *)given)[index]
                                                 : ((const int *)given)[index];
    }
}

static void read_types(const Arguments *arguments, Plan *plan)
{
    int type = argument_int(arguments, "type"), kind = type & ~DOUBLE;
    cudaDataType complex_type = type & DOUBLE ? CUDA_C_64F : CUDA_C_32F, none = CUDA_R_4I;
    plan->in.type = kind == R2C                  ? type_real_part(complex_type)
                    : kind == C2R || kind == C2C ? complex_type
                                                 : none;
    plan->out.type = kind == C2R ? type_real_part(complex_type) : complex_type;
    if (argument_exists(arguments, "inputtype")) {
        plan->in.type = argument_int(arguments, "inputtype");
        plan->out.type = argument_int(arguments, "outputtype");
    }
}

// The rank is 0 if it is not valid.
static int read_plan(const Arguments *arguments, Plan *plan)
{
    static const char *const names[] = {"nx", "ny", "nz"};
    read_types(arguments, plan);
    plan->batch = argument_exists(arguments, "batch") ? size_of(arguments, "batch") : 1;
    int rank = argument_int(arguments, "rank");
    if (argument_exists(arguments, "nx")) {
        rank = 1 + argument_exists(arguments, "ny") + argument_exists(arguments, "nz");
        for (int axis = 0; axis < MOST_AXES; axis++)
            plan->lengths[axis] = axis < MOST_AXES - rank
                                      ? 1
                                      : argument_int(arguments, names[axis - MOST_AXES + rank]);
        return rank;
    }
    if (rank < 1 || rank > MOST_AXES || !argument_word(arguments, "n"))
        return 0;
    read_axes(arguments, "n", rank, plan->lengths);
    read_axes(arguments, "inembed", rank, plan->in.extents);
    read_axes(arguments, "onembed", rank, plan->out.extents);
    plan->in.is_given = plan->out.is_given =
        argument_word(arguments, "inembed") && argument_word(arguments, "onembed");
    plan->in.stride = size_of(arguments, "istride");
    plan->in.distance = size_of(arguments, "idist");
    plan->out.stride = size_of(arguments, "ostride");
    plan->out.distance = size_of(arguments, "odist");
    return rank;
}

static uint32_t answer_size(Arguments *arguments)
{
    if (stand_in_has_gpu())
        return stand_in_forward(arguments);
    if (argument_word(arguments, "workSize"))
        *ARGUMENT_POINTER(size_t, arguments, "workSize") = 0;
    return 0;
}

static uint32_t make_plan(Arguments *arguments)
{
    static const LibraryStatus bad_size = {8, "CUFFT_INVALID_SIZE"};
    Plan plan = {0};
    if (!read_plan(arguments, &plan) || plan.batch < 1 ||
        MIN(plan.lengths[0], MIN(plan.lengths[1], plan.lengths[2])) < 1)
        return stand_in_refuse(
            arguments, bad_size,
            "a plan has 1 to 3 dimensions, and its sizes and its batch are at least 1");
    if (plan.in.is_given &&
        (MIN(plan.in.stride, plan.out.stride) < 1 || MIN(plan.in.distance, plan.out.distance) < 0))
        return stand_in_refuse(arguments, arguments->entry->library->bad_value,
                               "a stride is less than 1, or a distance is negative");
    if (routine_type_bytes(plan.in.type) < sizeof(float) ||
        routine_type_bytes(plan.out.type) < sizeof(float))
        return stand_in_lacks(arguments, "with this data type");

    bool creates = argument_exists(arguments, "result");
    uint32_t status = creates ? library_handle_create(arguments) : library_handle_accept(arguments);
    if (status)
        return status;
    if (!stand_in_has_gpu())
        answer_size(arguments);
    LibraryHandle *handle =
        creates
            ? library_handle_numbered(arguments, *ARGUMENT_POINTER(uint32_t, arguments, "result"))
            : library_handle(arguments);
    if (handle) {
        handle->device = device_current();
        handle->made_by = call_site();
        free(handle->plan);
        handle->plan = must_copy(&plan, sizeof plan);
    }
    return 0;
}

// --- Transforming

static int64_t half_of(int64_t length)
{
    return length / 2 + 1;
}

static bool is_real(const Plan *plan)
{
    return !type_is_complex(plan->in.type) || !type_is_complex(plan->out.type);
}

// The complex side of a real transform has half of each row. In place, the real rows are as long.
static void add_side(Transform *transform, const char *name, uint64_t address, Layout layout,
                     OperandUse use, bool is_in_place)
{
    const Plan *plan = &transform->plan;
    const int64_t *lengths = plan->lengths;
    bool is_half = is_real(plan) && type_is_complex(layout.type),
         is_padded = is_in_place && !type_is_complex(layout.type);
    int64_t row = is_half ? half_of(lengths[2]) : lengths[2];
    if (!layout.is_given) {
        layout = (Layout){layout.type,
                          .extents = {lengths[0], lengths[1], is_padded ? 2 * half_of(row) : row},
                          .stride = 1};
        layout.distance = lengths[0] * lengths[1] * layout.extents[2];
    }
    uint64_t pitch = layout.extents[2] * layout.stride;
    stand_in_add(
        &transform->routine,
        (RoutineOperand){name, .address = address, layout.type, use, 1, row, layout.stride,
                         .planes = {{lengths[1], pitch}, {lengths[0], pitch * layout.extents[1]}},
                         .stride = layout.distance});
}

// Between an operand and packed rows of `length` numbers.
static void move(const RoutineOperand *operand, void *data, Number *rows, uint64_t length)
{
    for (uint64_t outer = 0; outer < operand->planes[1].count; outer++)
        for (uint64_t inner = 0; inner < operand->planes[0].count; inner++, rows += length)
            for (uint64_t i = 0; i < operand->columns; i++) {
                uint64_t index = outer * operand->planes[1].stride +
                                 inner * operand->planes[0].stride + i * operand->leading;
                if (operand->use == USE_READS)
                    rows[i] = element_get(operand->type, data, index);
                else
                    element_set(operand->type, data, index, rows[i]);
            }
}

// Only once the other axes are transformed is each row of a real result's spectrum symmetric.
static void compute(const Routine *routine, void *const *data)
{
    const Transform *transform = (const Transform *)routine;
    const Numerics *numerics = numerics_load();
    const int64_t *lengths = transform->plan.lengths;
    uint64_t length = lengths[2], rows = lengths[0] * lengths[1];
    Number *numbers = NEW_ARRAY(Number, rows * length);
    move(&routine->operands[0], data[0], numbers, length);
    numerics->transform(numbers, 1, lengths[0], lengths[1] * length, transform->is_inverse);
    numerics->transform(numbers, lengths[0], lengths[1], length, transform->is_inverse);
    for (Number *row = numbers; row < numbers + rows * length; row += length)
        for (uint64_t i = routine->operands[0].columns; i < length; i++)
            row[i] = conj(row[length - i]);
    numerics->transform(numbers, rows, length, 1, transform->is_inverse);
    move(&routine->operands[1], data[1], numbers, length);
    free(numbers);
}

// The letters of a call such as cufftExecR2C must be those of its plan.
static bool suits(const Plan *plan, const char *call)
{
    const char *letters = strchr(call, '2');
    return !letters ||
           (plan->in.type == type_lettered((char)(letters[-1] == 'R' ? 'S' : letters[-1])) &&
            plan->out.type == type_lettered((char)(letters[1] == 'R' ? 'S' : letters[1])));
}

static uint32_t execute(Arguments *arguments)
{
    const LibraryHandle *handle = library_handle(arguments);
    if (!handle || !handle->plan)
        return library_handle_refuse(arguments);
    const Plan *plan = handle->plan;
    int direction = argument_int(arguments, "direction");
    if (!suits(plan, arguments->entry->name))
        return stand_in_refuse(arguments, arguments->entry->library->bad_value,
                               "its plan is for another type of transform");
    if (!is_real(plan) && direction != FORWARD && direction != INVERSE)
        return stand_in_refuse(arguments, arguments->entry->library->bad_value,
                               "its direction is neither CUFFT_FORWARD nor CUFFT_INVERSE");
    uint64_t in = argument_word(arguments, "idata"), out = argument_word(arguments, "odata");
    if ((in | out) %
        MAX(MAX(routine_type_bytes(plan->in.type), routine_type_bytes(plan->out.type)), 1))
        return stand_in_refuse(
            arguments, arguments->entry->library->bad_value,
            "its input and its output must each be aligned as a complex number is");

    Transform *transform = stand_in_new_routine(arguments, sizeof *transform);
    transform->routine.compute = compute;
    transform->routine.batch = plan->batch;
    transform->plan = *plan;
    transform->is_inverse = is_real(plan) ? type_is_complex(plan->in.type) : direction == INVERSE;
    add_side(transform, "idata", in, plan->in, USE_READS, in == out);
    add_side(transform, "odata", out, plan->out, USE_WRITES, in == out);
    transform->routine.operands[0].is_in_place = in == out;
    return stand_in_submit(arguments, &transform->routine, handle->stream);
}

#define MANY "rank n inembed istride idist onembed ostride odist type batch"
#define TYPED_MANY "rank n inembed istride idist inputtype onembed ostride odist outputtype batch"

const LibraryCall FFT_CALLS[] = {
    {"Create", .parameters = "result", library_handle_create},
    {"Destroy", .parameters = "handle", library_handle_destroy},
    {"SetStream", .parameters = "handle stream", library_handle_set_stream},
    {"SetAutoAllocation SetWorkArea XtSetWorkAreaPolicy", .parameters = "handle",
     library_handle_accept},
    {"Plan1d", .parameters = "result nx type batch", make_plan},
    {"Plan2d", .parameters = "result nx ny type", make_plan},
    {"Plan3d", .parameters = "result nx ny nz type", make_plan},
    {"PlanMany", .parameters = "result " MANY, make_plan},
    {"MakePlan1d", .parameters = "handle nx type batch workSize", make_plan},
    {"MakePlan2d", .parameters = "handle nx ny type workSize", make_plan},
    {"MakePlan3d", .parameters = "handle nx ny nz type workSize", make_plan},
    {"MakePlanMany MakePlanMany64", .parameters = "handle " MANY " workSize", make_plan},
    {"XtMakePlanMany", .parameters = "handle " TYPED_MANY " workSize", make_plan},
    {"GetSize", .parameters = "handle workSize", answer_size},
    {"Estimate1d Estimate2d", .parameters = "_ _ _ workSize", answer_size},
    {"Estimate3d GetSize1d GetSize2d", .parameters = "_ _ _ _ workSize", answer_size},
    {"GetSize3d", .parameters = "_ _ _ _ _ workSize", answer_size},
    {"EstimateMany", .parameters = MANY " workSize", answer_size},
    {"GetSizeMany GetSizeMany64", .parameters = "handle " MANY " workSize", answer_size},
    {"XtGetSizeMany", .parameters = "handle " TYPED_MANY " workSize", answer_size},
    {"ExecC2C ExecZ2Z XtExec", .parameters = "handle idata odata direction", execute},
    {"ExecR2C ExecD2Z ExecC2R ExecZ2D", .parameters = "handle idata odata", execute},
    {0},
};
