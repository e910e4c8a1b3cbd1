// Folds constants and copies, turns accesses at known stack and argument addresses into moves, and
// drops what is unused. It never drops or merges an access that a check might judge.
#include "cpu/isa/compute.h"
#include "cpu/lower/census.h"
#include "cpu/lower/frames.h"
#include "cpu/memory/local.h"

typedef struct {
    uint8_t definitions;   // 0, 1, or 2 for more
    bool may_be_unset;     // as in RegisterCensus
    bool is_from_stack;    // it is a copy or a constant only because a load was folded
    Slot same_as;          // if it is a copy; else 0
    uint32_t set_by;       // if it is set once: the operation in the new code, plus one
    FrameNumber points_to; // if it is set once, and is the high word of an address
} RegisterFacts;

// The code is folded again after each level of loops is unrolled.
typedef struct {
    bool is_later; // so any constant may be a variable's value
    bool is_last;  // until then, frames keep their accesses, and so can be followed anew
} Round;

typedef struct {
    Decoder *decoder;
    Round round;
    Frames *frames;
    Op *ops;                  // the new code
    RegisterFacts *registers; // stb_ds array
    bool is_from_stack;       // some input of the operation at hand is
} Folder;

// --- Registers

static bool may_be_unset(const RegisterFacts *registers, Slot slot)
{
    return is_register(slot) ? registers[slot_index(slot)].may_be_unset
                             : slot_tag(slot) != TAG_INPUT;
}

// An stb_ds array.
static RegisterFacts *describe_registers(const Code *code)
{
    Census census = census_take(code);
    RegisterFacts *registers = NULL;
    for (const RegisterCensus *own = census.registers; own < census.registers + code->registers;
         own++)
        arrput(registers, ((RegisterFacts){(uint8_t)MIN(own->definitions, 2), own->may_be_unset,
                                           .same_as = 0}));
    census_free(&census);
    return registers;
}

static Slot new_register(Folder *folder)
{
    arrput(folder->registers, (RegisterFacts){.definitions = 1});
    return slot_new(TAG_REGISTER, folder->decoder->code.registers++);
}

static bool never_changes(const Folder *folder, Slot slot)
{
    return slot_tag(slot) == TAG_INPUT ||
           (is_register(slot) && folder->registers[slot_index(slot)].definitions == 1);
}

static FrameNumber frame_pointed_to(const Folder *folder, Slot slot)
{
    if (is_register(slot))
        return folder->registers[slot_index(slot)].points_to;
    const Kernel *kernel = folder->decoder->kernel;
    Word high = 0;
    const LocalFrame *frame =
        decoder_is_constant(folder->decoder, slot, &high) ? local_frame_near(kernel, high) : NULL;
    return frame ? (FrameNumber)(frame - kernel->frames) + 1 : 0;
}

// --- Folding

static void look_through_copies(Folder *folder, Op *op)
{
    for (int i = 0; i < op->inputs; i++) {
        const RegisterFacts *facts =
            is_register(op->in[i]) ? &folder->registers[slot_index(op->in[i])] : NULL;
        if (facts && facts->same_as) {
            op->in[i] = facts->same_as;
            folder->is_from_stack |= facts->is_from_stack;
        }
    }
}

// Indexing keeps an address in its frame. Any other use of an address exposes the frame.
static void follow_addresses(Folder *folder, Op *op)
{
    bool is_indexing =
        op->kind == OP_COMPUTE && op->outputs == 2 && never_changes(folder, op->out[1]) &&
        (op->computation->operation == PTX_add || op->computation->operation == PTX_mad);
    bool is_test = op->kind == OP_COMPUTE && op->computation->operation == PTX_setp;
    for (int i = 0; i < op->inputs && !is_test; i++) {
        FrameNumber frame = frame_pointed_to(folder, op->in[i]);
        FrameNumber *result =
            is_indexing ? &folder->registers[slot_index(op->out[1])].points_to : NULL;
        op->indexes_frame |= i == 1 && frame && op_accesses_memory(op);
        if (i == 1 && op_accesses_memory(op))
            frames_access_anywhere(folder->frames, frame, op->kind != OP_LOAD);
        else if (result && !*result &&
                 (i == op->inputs - 1 || (i == 1 && op->computation->operation == PTX_add)))
            *result = frame;
        else
            frames_expose(folder->frames, frame);
    }
}

static void emit(Folder *folder, Op op)
{
    arrput(folder->ops, op);
    for (int i = 0; i < op.outputs; i++)
        if (never_changes(folder, op.out[i]))
            folder->registers[slot_index(op.out[i])].set_by = (uint32_t)arrlen(folder->ops);
}

static void keep(Folder *folder, Op op)
{
    look_through_copies(folder, &op);
    bool gives_origin = is_stack_load(&op) && may_be_unset(folder->registers, op.in[0]);
    if (op.kind == OP_MOVE && never_changes(folder, op.out[0]) && never_changes(folder, op.in[0]) &&
        !gives_origin) {
        RegisterFacts *copy = &folder->registers[slot_index(op.out[0])];
        copy->same_as = op.in[0];
        copy->is_from_stack = folder->is_from_stack;
        return;
    }
    follow_addresses(folder, &op);
    emit(folder, op);
}

static bool fold_computation(Folder *folder, const Op *op)
{
    Slot results[MAX_OUTPUTS];
    if (!decoder_evaluate(folder->decoder, op, folder->is_from_stack || folder->round.is_later,
                          results))
        return false;
    for (int i = 0; i < op->outputs; i++)
        keep(folder, op_move(op->out[i], results[i], op->site));
    if (op->computation->operation != PTX_add && op->computation->operation != PTX_setp)
        for (int i = 0; i < op->inputs;
             i++) // an address may be taken apart, and joined again later
            frames_expose(folder->frames, frame_pointed_to(folder, op->in[i]));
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

// --- The stack and the arguments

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

static void open_frame(Folder *folder, const Op *op, FrameNumber number)
{
    if (!frames_open(folder->frames, number)) {
        emit(folder, *op);
        return;
    }
    const LocalFrame *frame = &folder->decoder->kernel->frames[number - 1];
    for (uint32_t word = 0; word < local_frame_words(frame); word++) {
        arrput(folder->registers, ((RegisterFacts){.definitions = 2, .may_be_unset = true}));
        Op unset = op_move(frames_slot(folder->frames, number, word),
                           decoder_constant(folder->decoder, 0), op->site);
        if (!op->mode) {
            unset.kind = OP_UNSET;
            unset.run = run_unset;
        }
        emit(folder, unset);
    }
}

// The part of an access that lies in one word of a frame, or with no frame, of the arguments.
typedef struct {
    const Op *op;
    uint32_t index; // among the access's words
    FrameNumber frame;
    uint32_t word, byte;
} Piece;

static uint32_t nibbles_of(Piece piece)
{
    return (1U << 4 * MIN(piece.op->access.size, 4)) - 1;
}

static Stored stored_from(Folder *folder, Slot value, const Site *site)
{
    Stored stored = {value, frame_pointed_to(folder, value)};
    if (may_be_unset(folder->registers, value)) {
        stored.slot = 0;
    } else if (!never_changes(folder, value)) {
        stored.slot = new_register(folder);
        emit(folder, op_move(stored.slot, value, site));
    }
    return stored;
}

static void store_piece(Folder *folder, Piece piece)
{
    const Op *op = piece.op;
    Slot place = frames_slot(folder->frames, piece.frame, piece.word),
         value = op->in[2 + piece.index];
    if (op->access.size < 4) {
        uint32_t nibbles = nibbles_of(piece), shift = 4 * piece.byte;
        keep_permutation(folder, place, place, value,
                         (0x3210 & ~(nibbles << shift)) | (0x7654 & nibbles) << shift, op->site);
        frames_store(folder->frames, piece.frame, piece.word, (Stored){0});
        return;
    }
    Stored stored = stored_from(folder, value, op->site);
    emit(folder, op_move(place, value, op->site));
    frames_store(folder->frames, piece.frame, piece.word, stored);
}

static void load_piece(Folder *folder, Piece piece)
{
    const Op *op = piece.op;
    bool is_narrow = op->access.size < 4;
    Slot whole = is_narrow ? new_register(folder) : op->out[piece.index];
    Slot known = piece.frame ? frames_load(folder->frames, piece.frame, piece.word, whole)
                             : decoder_input(folder->decoder, (Input){INPUT_ARGUMENT, piece.word});
    Op move =
        op_move(whole, known ?: frames_slot(folder->frames, piece.frame, piece.word), op->site);
    if (!known) {
        move.mode = MOVE_LOADS;
        move.label = piece.frame - 1;
        move.offset = 4LL * piece.word;
    }
    folder->is_from_stack = piece.frame;
    keep(folder, move);
    uint32_t nibbles = nibbles_of(piece);
    if (is_narrow)
        keep_permutation(folder, op->out[0], whole, decoder_constant(folder->decoder, 0),
                         (0x4444 & ~nibbles) | (0x3210 >> 4 * piece.byte & nibbles), op->site);
}

// False for a load whose value is known.
static bool keep_stack_access(Folder *folder, const Op *op, FrameNumber frame, uint32_t first)
{
    bool is_known = op->kind == OP_LOAD;
    for (uint32_t i = 0; i < (op->access.size + 3U) / 4; i++) {
        if (op->kind == OP_LOAD)
            is_known &= frames_load(folder->frames, frame, first + i, op->out[i]) != 0;
        else
            frames_store(folder->frames, frame, first + i,
                         op->access.size < 4 ? (Stored){0}
                                             : stored_from(folder, op->in[2 + i], op->site));
    }
    if (!is_known)
        emit(folder, *op);
    return !is_known;
}

static bool fold_access(Folder *folder, const Op *op)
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

    FrameNumber number = frame ? (FrameNumber)(frame - kernel->frames) + 1 : 0;
    if (number && !folder->round.is_last && !is_register(frames_slot(folder->frames, number, 0)) &&
        keep_stack_access(folder, op, number, (uint32_t)offset / 4))
        return true;
    for (uint32_t i = 0; i < (size + 3) / 4; i++)
        (op->kind == OP_STORE ? store_piece : load_piece)(
            folder, (Piece){op, i, number, (uint32_t)offset / 4 + i, offset % 4});
    return true;
}

static void fold_operation(Folder *folder, Op op)
{
    folder->is_from_stack = op.indexes_frame = false;
    look_through_copies(folder, &op);
    bool is_transfer = (op.kind == OP_LOAD || op.kind == OP_STORE);
    if (op.run == run_open_frame && frame_pointed_to(folder, op.in[0]))
        open_frame(folder, &op, frame_pointed_to(folder, op.in[0]));
    else if (op.kind == OP_BRANCH && op.inputs)
        fold_negations(folder, op);
    else if (op.run == run_name_frame)
        emit(folder, op);
    else if (!(op.kind == OP_COMPUTE && fold_computation(folder, &op)) &&
             !(is_transfer && fold_access(folder, &op)))
        keep(folder, op);
}

// --- Passes

// Sets `ops` to the new code. False if the pass must be made again.
static bool try_pass(Decoder *decoder, Round round, Frames *frames, const RegisterFacts *registers,
                     Op **ops)
{
    Folder folder = {decoder, round, .frames = frames};
    FOR_EACH (facts, registers)
        arrput(folder.registers, *facts);
    decoder->code.registers = (uint32_t)arrlen(registers);
    frames_begin_pass(frames);
    FOR_EACH (op, decoder->code.ops) {
        frames_reach(frames, op);
        fold_operation(&folder, *op);
    }
    Code folded = {folder.ops, .registers = decoder->code.registers};
    drop_overwritten(&folded);
    bool *is_used = find_used(&folded), holds = frames_end_pass(frames, is_used);
    drop_unused(&folded, is_used);
    free(is_used);
    arrfree(folder.registers);
    *ops = folded.ops;
    return holds;
}

static void fold(Decoder *decoder, Round round)
{
    RegisterFacts *registers = describe_registers(&decoder->code);
    Frames *frames = frames_new(decoder);
    Op *ops = NULL;
    while (!try_pass(decoder, round, frames, registers, &ops))
        arrfree(ops);
    frames_free(frames);
    arrfree(registers);
    arrfree(decoder->code.ops);
    decoder->code.ops = ops;
    drop_idle_branches(&decoder->code);
}

void optimize(Decoder *decoder)
{
    enum { DEEPEST_UNROLLING = 5 };
    bool may_unroll = decoder->kernel->function->module->debug;
    int rounds = 0;
    for (; may_unroll && rounds < DEEPEST_UNROLLING; rounds++) {
        fold(decoder, (Round){rounds > 0, false});
        may_unroll = unroll_loops(decoder);
    }
    fold(decoder, (Round){rounds > 0, true});
    // A callee's registers and frames are its own, and a product in flight may still write to one.
    if (decoder->kernel->callees || decoder->kernel->traits.has_async_units)
        return;
    shrink_stack(decoder);
    hoist_invariants(&decoder->code);
    reuse_results(&decoder->code);
    drop_dead_code(&decoder->code);
    fuse_operations(decoder);
    drop_dead_code(&decoder->code);
    coalesce_copies(&decoder->code);
}
