// Runs the passes of code.h over a kernel, and notes what the engine and the host need to know.
#include "cpu/check/taint.h"
#include "cpu/isa/builtin.h"
#include "cpu/isa/collective.h"
#include "cpu/lower/code.h"
#include "finding/channel.h"

enum { MOST_SHARED_ARRAYS = 4000, MOST_REGISTERS = 1 << 24 };

// --- What the passes share

Slot decoder_input(Decoder *decoder, Input input)
{
    uint64_t key = join_words(input.value, input.kind);
    if (hmgeti(decoder->input_slots, key) < 0) {
        hmput(decoder->input_slots, key,
              slot_new(TAG_INPUT, (uint32_t)arrlen(decoder->kernel->inputs)));
        arrput(decoder->kernel->inputs, input);
    }
    return hmget(decoder->input_slots, key);
}

Slot decoder_constant(Decoder *decoder, Word value)
{
    return decoder_input(decoder, (Input){INPUT_CONSTANT, value});
}

bool decoder_is_constant(const Decoder *decoder, Slot slot, Word *value)
{
    if (slot_tag(slot) != TAG_INPUT)
        return false;
    *value = decoder->kernel->inputs[slot_index(slot)].value;
    return decoder->kernel->inputs[slot_index(slot)].kind == INPUT_CONSTANT;
}

Op op_move(Slot to, Slot from, const Site *site)
{
    return (Op){run_move, {to}, {from}, .outputs = 1, .inputs = 1, .kind = OP_MOVE, .site = site};
}

Op op_jump(uint32_t label, const Site *site)
{
    return (Op){.kind = OP_BRANCH, .label = label, .site = site};
}

Op op_label(uint32_t label)
{
    return (Op){.kind = OP_LABEL, .label = label};
}

void decoder_refuse(const Decoder *decoder, const char *reason)
{
    Finding *finding = finding_new(CAUSE_UNSUPPORTED);
    finding_add_site(finding, ROLE_KERNEL, decoder->kernel->function->site);
    channel_refuse(finding, "this kernel is too large for the CPU engine: %s", reason);
}

RegisterRange decoder_registers(const Decoder *decoder, Code *code, uint32_t count)
{
    if ((uint64_t)code->registers + count > MOST_REGISTERS)
        decoder_refuse(decoder, "it has more than 16 million registers");
    code->registers += count;
    return (RegisterRange){code->registers - count, count};
}

// --- Finishing

static void note_synchronisation(Decoder *decoder)
{
    Kernel *kernel = decoder->kernel;
    FOR_EACH (op, decoder->code.ops) {
        bool is_access = op_accesses_memory(op);
        bool fences =
            (is_access || op->kind == OP_FENCE) && (op->access.acquires || op->access.releases);
        kernel->has_clocks |= fences || (op->kind == OP_BARRIER && op->inputs == 2);
        kernel->observes |= is_access && op->access.observes;
        bool may_read_flag = op->kind == OP_LOAD ? op->access.strength != STRENGTH_PLAIN
                                                 : is_access && op->access.observes;
        kernel->reads_flags |=
            may_read_flag && !op->access.is_mbarrier && !taint_is_library(op->site);
        kernel->has_block_atomics |= is_access && op->access.strength == STRENGTH_BLOCK_ATOMIC;

        Word mask = 0;
        if (op->kind == OP_COLLECTIVE && op->data == &COLLECTIVE_SYNC) {
            kernel->has_warp_syncs = true;
            kernel->has_partial_order |=
                !decoder_is_constant(decoder, op->in[0], &mask) || mask != ALL_LANES;
        }
    }
    kernel->has_partial_order |= kernel->has_clocks;
}

// Registers that a call saves do not show in PTX, so only the way back is counted for them.
static uint32_t stack_bytes_of(const PtxFunction *function)
{
    enum { SMALLEST_FRAME = 16 };
    uint64_t bytes = SMALLEST_FRAME;
    FOR_EACH (variable, function->variables)
        bytes += (*variable)->space == PTX_SPACE_LOCAL ? (*variable)->size : 0;
    return (uint32_t)bytes;
}

// Drops the labels, and points each branch at its operation.
static void resolve_labels(Decoder *decoder)
{
    Kernel *kernel = decoder->kernel;
    uint32_t *positions = NEW_ARRAY(uint32_t, decoder->code.labels);
    FOR_EACH (op, decoder->code.ops) {
        if (op->kind == OP_LABEL)
            positions[op->label] = (uint32_t)arrlen(kernel->ops);
        else
            arrput(kernel->ops, *op);
    }
    FOR_EACH (op, kernel->ops)
        if (op->kind == OP_BRANCH) {
            op->target = kernel->ops + positions[op->label];
            op->run = op->target <= op ? run_loop : op->inputs ? run_branch : run_jump;
        }
    kernel->entry = kernel->ops + positions[decoder->entry_label];
    FOR_EACH (callee, kernel->callees) {
        callee->entry = kernel->ops + positions[callee->label];
        callee->stack_bytes = stack_bytes_of(callee->function);
    }
    free(positions);
}

static void note_roots(Kernel *kernel, const Op *op)
{
    bool writes = op->kind != OP_LOAD;
    kernel->written |= writes ? op->access.roots : 0;
    if (op->access.roots % ROOT_VARIABLE == 0 && op->access.stride)
        arrput(kernel->traits.other_accesses,
               ((ParameterAccess){NO_PARAMETER, op->access.stride, op->site, writes}));
    for (uint32_t root = 0; root < ROOT_ARGUMENTS; root++)
        if (op->access.roots >> root & 1)
            arrput(kernel->traits.accesses,
                   ((ParameterAccess){ptx_parameter_at(kernel->function, 8ULL * root),
                                      op->access.stride, op->site, writes}));
}

static void number_accesses(Decoder *decoder)
{
    Kernel *kernel = decoder->kernel;
    FOR_EACH (op, kernel->ops) {
        if (op->run == run_printf)
            arrput(kernel->prints, op);
        if (!op_accesses_memory(op))
            continue;
        op->access.number = (uint32_t)arrlen(kernel->accesses);
        arrput(kernel->accesses, op);
        note_roots(kernel, op);
    }
    if (arrlen(kernel->accesses) > STAMP_INSTRUCTIONS)
        decoder_refuse(decoder, "it has more than 262144 loads and stores");
}

// Threads that draw tickets from an atomic, or print, each do something of their own. So do those
// that only count themselves with one, as opposed to adding up an array.
static bool threads_are_alike(const Kernel *kernel)
{
    FOR_EACH (input, kernel->inputs)
        if (input->kind == INPUT_SPECIAL && input->value <= SPECIAL_PROCESSOR)
            return false;
    bool has_atomics = false, reads_array = false;
    FOR_EACH (op, kernel->ops) {
        if ((op->kind == OP_ATOMIC && op->access.observes) || op->kind == OP_COLLECTIVE ||
            op->run == run_printf || op->run == run_malloc || op->run == run_refusal)
            return false;
        has_atomics |= op->kind == OP_ATOMIC;
        reads_array |= op->kind == OP_LOAD && op->access.stride && op->access.roots != ROOT_PRIVATE;
    }
    return kernel->written & ~ROOT_PRIVATE && (!has_atomics || reads_array);
}

static void lay_out_shared(Decoder *decoder)
{
    Kernel *kernel = decoder->kernel;
    if (arrlen(kernel->shared) > MOST_SHARED_ARRAYS)
        decoder_refuse(decoder, "it has more than 4000 shared variables");
    // As far apart as fits below 2^31, where sign extension does no harm.
    kernel->shared_shift = (uint32_t)__builtin_clz((uint32_t)arrlen(kernel->shared) + 1) - 1;
    FOR_EACH (variable, kernel->shared)
        kernel->traits.static_shared += variable->is_reserved ? 0 : variable->size;
}

static Kernel *decode(const PtxProgram *program, const PtxFunction *function)
{
    Kernel *kernel = NEW(Kernel);
    *kernel = (Kernel){.program = program, .function = function, .history = NEW(KernelHistory)};
    Decoder decoder = {.kernel = kernel};
    inline_calls(&decoder);
    optimize(&decoder);
    bool *steers = trace(&decoder);
    note_synchronisation(&decoder);
    allocate(&decoder, steers);
    resolve_labels(&decoder);
    number_accesses(&decoder);
    mark_undisturbed_loads(kernel);
    lay_out_shared(&decoder);
    kernel->threads_are_alike = threads_are_alike(kernel);
    kernel->traits.local_bytes = 4ULL * decoder.stack_words;

    free(steers);
    for (ptrdiff_t i = 0; i < hmlen(decoder.routines); i++) {
        arrfree(decoder.routines[i].value->code.ops);
        free(decoder.routines[i].value);
    }
    hmfree(decoder.routines);
    hmfree(decoder.frame_numbers);
    hmfree(decoder.input_slots);
    hmfree(decoder.shared_arrays);
    arrfree(decoder.code.ops);
    return kernel;
}

const Kernel *kernel_get(const PtxProgram *program, const PtxFunction *function)
{
    typedef struct {
        const PtxProgram *program;
        const PtxFunction *function;
    } Key;
    static struct {
        Key key;
        const Kernel *value;
    } * decoded;

    Key key = {program, function};
    if (hmgeti(decoded, key) < 0) {
        const Kernel *kernel = decode(program, function);
        hmput(decoded, key, kernel);
    }
    return hmget(decoded, key);
}
