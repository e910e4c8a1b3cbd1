// Runs the passes of code.h over a kernel, and notes what the engine and the host need to know.
#include "cpu/async/operation.h"
#include "cpu/isa/collective.h"
#include "cpu/lower/code.h"
#include "finding/channel.h"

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

bool decoder_holds(const Decoder *decoder, Slot slot, Word value)
{
    Word held = 0;
    return decoder_is_constant(decoder, slot, &held) && held == value;
}

static bool may_be_judged(const Op *op, const Word *values)
{
    enum { SMALL = 1 << 15 };
    bool is_large = false;
    for (int i = 0; i < op->inputs; i++)
        is_large |= values[i] >= (op->computation->operation == PTX_shl && i ? 15 : SMALL);
    return op->computation->result.is_float || op->computation->narrows_to ||
           (op->run != op->computation->run && is_large);
}

bool decoder_evaluate(Decoder *decoder, const Op *op, bool is_on_variables,
                      Slot results[MAX_OUTPUTS])
{
    static Warp *scratch;
    Word values[MAX_INPUTS];
    for (int i = 0; i < op->inputs; i++)
        if (!decoder_is_constant(decoder, op->in[i], &values[i]))
            return false;
    if (is_on_variables && may_be_judged(op, values))
        return false;
    scratch = scratch ? scratch : warp_new_scratch();
    for (int i = 0; i < op->inputs; i++)
        scratch->slots[i] = words_of(values[i]);
    warp_evaluate(scratch, op);
    for (int i = 0; i < op->outputs; i++)
        results[i] = decoder_constant(decoder, scratch->slots[MAX_INPUTS + i].lane[0]);
    return true;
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

bool op_is_index_arithmetic(const Op *op)
{
    if (op->kind != OP_COMPUTE || op->run != op->computation->run || op->takes & TAKEN_AS_NUMBER)
        return false;
    const Computation *row = op->computation;
    return !row->result.is_float && !row->operands->is_float &&
           OPCODE_IS(&(Opcode){.operation = row->operation}, PTX_add, PTX_sub, PTX_mul, PTX_mad,
                     PTX_div, PTX_rem, PTX_shl, PTX_shr, PTX_cvt);
}

void decoder_refuse(const Decoder *decoder, const char *reason)
{
    Finding *finding = finding_new_refusal(WAY_OUT_GPU, decoder->kernel->function->site);
    channel_refuse(finding, "this kernel is too large for the CPU engine: %s", reason);
}

// --- Finishing

static bool has_constant(Decoder *decoder, Word value)
{
    uint64_t key = join_words(value, INPUT_CONSTANT);
    return hmgeti(decoder->input_slots, key) >= 0;
}

// Before dead code goes, since an operation writes all its results there, used or not.
static void size_mailbox(Code *code, const KernelTraits *traits)
{
    code->mailbox_slots = traits->has_async_units ? (uint32_t)PIECE_END : COLLECTIVE_SLOTS;
    FOR_EACH (op, code->ops)
        for (int i = 0; i < op->inputs + op->outputs; i++) {
            Slot slot = i < op->inputs ? op->in[i] : op->out[i - op->inputs];
            if (slot_tag(slot) == TAG_MAILBOX)
                code->mailbox_slots = MAX(code->mailbox_slots, slot_index(slot) + 1);
        }
}

static void note_synchronization(Decoder *decoder)
{
    Kernel *kernel = decoder->kernel;
    kernel->has_weak_order = kernel->traits.has_async_units || kernel->traits.reaches_peers;
    FOR_EACH (op, decoder->code.ops) {
        bool is_access = op_accesses_memory(op);
        kernel->has_weak_order |= (is_access && op->access.is_mbarrier) ||
                                  op->run == run_cluster_arrive || op->run == run_cluster_wait;
        bool fences =
            (is_access || op->kind == OP_FENCE) && (op->access.acquires || op->access.releases);
        kernel->has_clocks |= fences || (op->kind == OP_BARRIER && op->inputs == 2);
        kernel->has_narrow_scopes |= (is_access || fences) && op->access.scope < SCOPE_DEVICE &&
                                     (fences || op->access.strength != STRENGTH_PLAIN);
        kernel->observes |= is_access && op->access.observes;
        bool may_read_flag = op->kind == OP_LOAD ? op->access.strength != STRENGTH_PLAIN
                                                 : is_access && op->access.observes;
        kernel->reads_flags |=
            may_read_flag && !op->access.is_mbarrier && !site_is_under_algorithm(op->site);
        kernel->has_block_atomics |=
            is_access && !op->access.is_mbarrier &&
            atomicity_of(op->access.strength, op->access.scope) >= ATOMIC_IN_BLOCK;

        Word mask = 0;
        if (op->kind == OP_COLLECTIVE && op->data == &COLLECTIVE_SYNC) {
            kernel->has_warp_syncs = true;
            kernel->has_partial_order |=
                !decoder_is_constant(decoder, op->in[0], &mask) || mask != ALL_LANES;
        }
    }
    kernel->has_clocks |= kernel->has_weak_order;
    kernel->has_partial_order |= kernel->has_clocks;
}

// A loop that tests only mbarriers waits for its own cluster, and needs no other block to start.
static bool waits_only_at_mbarriers(const Kernel *kernel)
{
    bool has_any = false;
    FOR_EACH (op, kernel->ops) {
        if (!op_accesses_memory(op) || !op->access.observes)
            continue;
        if (!op->access.is_mbarrier)
            return false;
        has_any = true;
    }
    return has_any;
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
            kernel->polls |= op->target <= op && op->loop == LOOP_POLLING;
        }
    kernel->polls &= !waits_only_at_mbarriers(kernel);
    kernel->entry = kernel->ops + positions[decoder->ir->start];
    FOR_EACH (callee, kernel->callees)
        callee->entry = kernel->ops + positions[callee->label];
    free(positions);
}

static void number_accesses(Decoder *decoder)
{
    Kernel *kernel = decoder->kernel;
    FOR_EACH (op, kernel->ops) {
        if (!op_accesses_memory(op))
            continue;
        op->number = (uint32_t)arrlen(kernel->accesses);
        op->is_undisturbed = op->kind == OP_LOAD && op->access.strength < STRENGTH_ATOMIC &&
                             !kernel->traits.has_async_units && !kernel->traits.reaches_peers &&
                             (kernel->function->module->is_tiled ||
                              (!op->access.may_race_in_shared && !kernel->has_clocks));
        if (op->is_driven || !op_is_device_atomic(op))
            kernel->contested |= op->access.roots | (op->is_driven ? ROOT_UNKNOWN : 0);
        arrput(kernel->accesses, op);
    }
    if (arrlen(kernel->accesses) > STAMP_INSTRUCTIONS)
        decoder_refuse(decoder, "it has more than 262144 loads and stores");
}

// An offset can wrap and stay in its array only if that has 2^32 elements.
static Taken ways_to_watch(void)
{
    return TAKEN_AS_NUMBER | (allocation_largest_size() > UINT32_MAX ? TAKEN_AS_OFFSET : 0);
}

Kernel *kernel_new(const PtxProgram *program, const PtxFunction *function,
                   const Amendments *amendments)
{
    static uint32_t frames;
    Ir *ir = ir_build_amended(program, function, amendments);
    Kernel *kernel = NEW(Kernel);
    *kernel = (Kernel){function, ir->traits, .first_frame = frames, .history = NEW(KernelHistory)};
    Decoder decoder = {.kernel = kernel, .ir = ir, .watched = ways_to_watch()};
    exempt(EXEMPT_TILED_KERNEL, function->module->is_tiled);
    lower(&decoder);
    frames += (uint32_t)arrlen(kernel->frames);
    kernel->has_minus_infinity =
        has_constant(&decoder, 0xff800000) || has_constant(&decoder, 0xfff00000);
    size_mailbox(&decoder.code, &kernel->traits);
    optimize(&decoder);
    note_synchronization(&decoder);
    allocate(&decoder);
    resolve_labels(&decoder);
    number_accesses(&decoder);
    // Shared arrays lie as far apart as fits below 2^31, where sign extension does no harm.
    kernel->shared_shift = (uint32_t)__builtin_clz((uint32_t)arrlen(kernel->shared) + 1) - 1;
    kernel->shared_shift -= kernel->traits.reaches_peers ? __builtin_ctz(RANKS) : 0;

    hmfree(decoder.input_slots);
    arrfree(decoder.code.ops);
    ir_free(ir);
    return kernel;
}

void kernel_free(Kernel *kernel)
{
    arrfree(kernel->ops);
    arrfree(kernel->accesses);
    arrfree(kernel->inputs);
    arrfree(kernel->shared);
    arrfree(kernel->frames);
    arrfree(kernel->callees);
    arrfree(kernel->traits.writes);
    arrfree(kernel->traits.constants);
    arrfree(kernel->traits.prints);
    free(kernel->history);
    free(kernel);
}

const Kernel *kernel_get(const PtxProgram *program, const PtxFunction *function)
{
    typedef struct {
        const PtxProgram *program;
        const PtxFunction *function;
        uint64_t watched;
    } Key;
    static struct {
        Key key;
        const Kernel *value;
    } * decoded;

    Key key = {program, function, ways_to_watch()};
    if (hmgeti(decoded, key) < 0) {
        const Kernel *kernel = kernel_new(program, function, &(Amendments){0});
        hmput(decoded, key, kernel);
    }
    return hmget(decoded, key);
}
