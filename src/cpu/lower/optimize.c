// Folds constants and copies, turns accesses at known stack and argument addresses into moves, and
// drops what is unused. It never drops or merges an access that a check might judge.
#include "cpu/exec/warp.h"
#include "cpu/isa/compute.h"
#include "cpu/lower/code.h"
#include "cpu/memory/local.h"

typedef struct {
    uint32_t definitions;
    Slot same_as;    // if it is a copy; else 0
    uint32_t set_by; // if it is set once: the operation in the new code, plus one
} RegisterFacts;

typedef struct {
    Decoder *decoder;
    Op *ops;                  // the new code
    RegisterFacts *registers; // stb_ds array
} Folder;

static uint32_t *count_mentions(const Code *code, bool as_output)
{
    uint32_t *counts = NEW_ARRAY(uint32_t, code->registers);
    FOR_EACH (op, code->ops)
        for (int i = 0; i < (as_output ? op->outputs : op->inputs); i++) {
            Slot slot = as_output ? op->out[i] : op->in[i];
            if (is_register(slot))
                counts[slot_index(slot)]++;
        }
    return counts;
}

// --- Folding

static bool never_changes(const Folder *folder, Slot slot)
{
    return slot_tag(slot) == TAG_INPUT ||
           (is_register(slot) && folder->registers[slot_index(slot)].definitions == 1);
}

static void look_through_copies(const Folder *folder, Op *op)
{
    for (int i = 0; i < op->inputs; i++)
        if (is_register(op->in[i]) && folder->registers[slot_index(op->in[i])].same_as)
            op->in[i] = folder->registers[slot_index(op->in[i])].same_as;
}

static void keep(Folder *folder, Op op)
{
    look_through_copies(folder, &op);
    if (op.kind == OP_MOVE && never_changes(folder, op.out[0]) && never_changes(folder, op.in[0])) {
        folder->registers[slot_index(op.out[0])].same_as = op.in[0];
        return;
    }
    arrput(folder->ops, op);
    for (int i = 0; i < op.outputs; i++)
        if (never_changes(folder, op.out[i]))
            folder->registers[slot_index(op.out[i])].set_by = (uint32_t)arrlen(folder->ops);
}

static bool fold_computation(Folder *folder, const Op *op)
{
    static Warp *scratch;
    Word values[MAX_INPUTS];
    for (int i = 0; i < op->inputs; i++)
        if (!decoder_is_constant(folder->decoder, op->in[i], &values[i]))
            return false;
    scratch = scratch ? scratch : warp_new_scratch();
    for (int i = 0; i < op->inputs; i++)
        scratch->slots[i] = words_of(values[i]);
    warp_evaluate(scratch, op);
    for (int i = 0; i < op->outputs; i++) {
        Slot result = decoder_constant(folder->decoder, scratch->slots[MAX_INPUTS + i].lane[0]);
        keep(folder, op_move(op->out[i], result, op->site));
    }
    return true;
}

// A branch on a negated predicate becomes the opposite branch on the predicate itself.
static void fold_negations(Folder *folder, Op op)
{
    const Computation *negation = computation_of(opcode_named("not.pred"));
    while (is_register(op.in[0]) && folder->registers[slot_index(op.in[0])].set_by) {
        const Op *setter = &folder->ops[folder->registers[slot_index(op.in[0])].set_by - 1];
        if (setter->kind != OP_COMPUTE || setter->computation != negation ||
            !never_changes(folder, setter->in[0]))
            break;
        op.in[0] = setter->in[0];
        op.mode = !op.mode;
    }
    keep(folder, op);
}

static Slot new_register(Folder *folder)
{
    arrput(folder->registers, (RegisterFacts){.definitions = 1});
    return slot_new(TAG_REGISTER, folder->decoder->code.registers++);
}

// to = the bytes of `low` and `high` that `selector` picks.
static void keep_permutation(Folder *folder, Slot to, Slot low, Slot high, Word selector,
                             const Site *site)
{
    const Computation *permute = computation_of(opcode_named("prmt.b32"));
    keep(folder, (Op){permute->run,
                      {to},
                      {low, high, decoder_constant(folder->decoder, selector)},
                      .outputs = 1,
                      .inputs = 3,
                      .kind = OP_COMPUTE,
                      .computation = permute,
                      .site = site});
}

// `word` is a slot of the stack or of the arguments, and `byte` where the access starts in it.
static void access_word(Folder *folder, const Op *op, uint32_t index, Slot word, uint32_t byte)
{
    uint32_t size = op->access.size, nibbles = (1U << 4 * MIN(size, 4)) - 1;
    if (op->kind == OP_STORE && size < 4) {
        Word selector = (0x3210 & ~(nibbles << 4 * byte)) | (0x7654 & nibbles) << 4 * byte;
        keep_permutation(folder, word, word, op->in[2], selector, op->site);
    } else if (op->kind == OP_STORE) {
        keep(folder, op_move(word, op->in[2 + index], op->site));
    } else {
        Slot whole = size < 4 ? new_register(folder) : op->out[index];
        Op move = op_move(whole, word, op->site);
        move.mode = slot_tag(word) == TAG_STACK ? MOVE_LOADS : 0;
        move.label = op->label;
        keep(folder, move);
        if (size < 4)
            keep_permutation(folder, op->out[0], whole, decoder_constant(folder->decoder, 0),
                             (0x4444 & ~nibbles) | (0x3210 >> 4 * byte & nibbles), op->site);
    }
}

static bool fold_access(Folder *folder, Op *op)
{
    Decoder *decoder = folder->decoder;
    Word low = 0, high = 0;
    if (!decoder_is_constant(decoder, op->in[0], &low) ||
        !decoder_is_constant(decoder, op->in[1], &high) || op->access.space == PTX_SPACE_GLOBAL)
        return false;
    const Kernel *kernel = decoder->kernel;
    const LocalFrame *frame = local_frame_named(kernel, high);
    bool is_argument = high == HIGH_ARGUMENTS && op->kind == OP_LOAD;
    uint64_t offset = (uint64_t)low + op->offset - OFFSET_BIAS, size = op->access.size;
    uint64_t limit = frame ? frame->size : is_argument ? kernel->function->parameter_bytes : 0;
    if (offset >= limit || offset + size > limit || offset % (frame ? size : MIN(size, 4)))
        return false;
    if (frame && (offset < frame->lead || local_has_returned(frame, op)))
        return false;

    op->label = frame ? (uint32_t)(frame - kernel->frames) : 0;
    for (uint32_t i = 0; i < (size + 3) / 4; i++) {
        uint32_t word = (uint32_t)offset / 4 + i;
        Slot slot = frame ? slot_new(TAG_STACK, frame->first_word + word)
                          : decoder_input(decoder, (Input){INPUT_ARGUMENT, word});
        access_word(folder, op, i, slot, offset % 4);
    }
    return true;
}

static void fold(Decoder *decoder)
{
    Code *code = &decoder->code;
    Folder folder = {.decoder = decoder};
    uint32_t *definitions = count_mentions(code, true);
    for (uint32_t i = 0; i < code->registers; i++)
        arrput(folder.registers, (RegisterFacts){.definitions = definitions[i]});
    free(definitions);

    FOR_EACH (op, code->ops) {
        look_through_copies(&folder, op);
        bool is_transfer = op->kind == OP_LOAD || op->kind == OP_STORE;
        if (op->kind == OP_BRANCH && op->inputs)
            fold_negations(&folder, *op);
        else if (!(op->kind == OP_COMPUTE && fold_computation(&folder, op)) &&
                 !(is_transfer && fold_access(&folder, op)))
            keep(&folder, *op);
    }

    arrfree(code->ops);
    code->ops = folder.ops;
    arrfree(folder.registers);
}

// --- Dead code elimination

static bool is_unused(const Op *op, const uint32_t *uses)
{
    for (int i = 0; i < op->outputs; i++)
        if (!is_register(op->out[i]) || uses[slot_index(op->out[i])])
            return false;
    return true;
}

// From the last operation back, so that a whole unused chain goes at once.
static void drop_unused(Code *code)
{
    uint32_t *uses = count_mentions(code, false);
    size_t first_kept = arrlenu(code->ops);
    for (size_t i = first_kept; i-- > 0;) {
        const Op *op = &code->ops[i];
        if (op->kind > OP_UNSET || !is_unused(op, uses)) {
            code->ops[--first_kept] = *op;
            continue;
        }
        for (int k = 0; k < op->inputs; k++)
            if (is_register(op->in[k]))
                uses[slot_index(op->in[k])]--;
    }
    arrdeln(code->ops, 0, first_kept);
    free(uses);
}

void optimize(Decoder *decoder)
{
    fold(decoder);
    drop_unused(&decoder->code);
}
