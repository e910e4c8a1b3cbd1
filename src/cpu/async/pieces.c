// Pieces gather in a batch for each size, which is run when every lane has one.
#include "cpu/async/pieces.h"

#include "cpu/isa/compute.h"
#include "cpu/isa/scalar.h"

// --- Reductions

static const Modifier modes[] = {REDUCTION_MODES};
static AtomicFunction *reductions[1 + COUNT_OF(modes) * TENSOR_TYPE_COUNT];

void reduction_prepare(uint32_t mode)
{
    static const TypeName types[TENSOR_TYPE_COUNT] = {
        [TENSOR_U32] = TYPE_u32,     [TENSOR_S32] = TYPE_s32,     [TENSOR_U64] = TYPE_u64,
        [TENSOR_S64] = TYPE_s64,     [TENSOR_F16] = TYPE_f16,     [TENSOR_F32] = TYPE_f32,
        [TENSOR_F32_FTZ] = TYPE_f32, [TENSOR_F64] = TYPE_f64,     [TENSOR_BF16] = TYPE_bf16,
        [TENSOR_TF32] = TYPE_f32,    [TENSOR_TF32_FTZ] = TYPE_f32};
    for (TensorType type = 0; type < TENSOR_TYPE_COUNT; type++) {
        Opcode atomic = opcode_with((Opcode){.types = {types[type]}}, modes[mode], true);
        uint32_t bits = TYPES[types[type]].bits;
        if (modes[mode] == MOD_and || modes[mode] == MOD_or || modes[mode] == MOD_xor)
            atomic.types[0] = bits == 32 ? TYPE_b32 : bits == 64 ? TYPE_b64 : TYPE_none;
        bool keeps_subnormals = bits == 16 || type == TENSOR_F32 || type == TENSOR_TF32;
        reductions[1 + mode * TENSOR_TYPE_COUNT + type] =
            atomic_function_of(opcode_with(atomic, MOD_noftz, keeps_subnormals));
    }
}

Word reduction_of(uint32_t mode, TensorType type)
{
    Word number = 1 + mode * TENSOR_TYPE_COUNT + type;
    return reductions[number] ? number : 0;
}

uint64_t reduce_piece(uint64_t old, uint64_t reduction, uint64_t operand)
{
    return reductions[reduction](old, operand, 0);
}

// --- Batches

static void set_addresses(Warp *warp, uint32_t slot, const uint64_t *addresses, LaneMask lanes)
{
    FOR_LANES_IN (lane, lanes)
        mailbox_set_wide(warp, slot, lane, addresses[lane]);
}

static void load_batch(Mover *mover, const Op *load, const Batch *batch, LaneMask lanes)
{
    Warp *warp = mover->warp;
    set_addresses(warp, PIECE_SOURCE, batch->sources, lanes);
    async_drive(warp, &mover->operation, load, lanes & ~batch->fills);
    for (int word = 0; word < load->outputs; word++) {
        Words *bytes = &warp->slots[load->out[word]];
        FOR_LANES_IN (lane, mover->rounds_to_tf32 ? lanes : 0)
            bytes->lane[lane] = narrow(BIT_CAST(f32, bytes->lane[lane]), FORMAT_tf32, false) << 13;
        FOR_LANES_IN (lane, batch->fills) {
            bytes->lane[lane] = mover->fill[word];
            taint_set(warp, load->out[word], lane, mover->fill_poison[word]);
        }
    }
}

// Notes the bytes that a store is about to overwrite.
static void hold_back(Mover *mover, const Batch *batch, uint32_t size)
{
    for (uint32_t i = 0; i < batch->count; i++) {
        Word address = (Word)batch->targets[i];
        const Block *owner = shared_owner(mover->warp->block, address);
        const SharedArray *array = owner ? shared_array_near(owner, address) : NULL;
        if (!array || (uint64_t)(address - array->address) + size > array->window.size)
            continue;
        LatePiece piece = {array->window.data + (address - array->address), (uint8_t)size,
                           .phase = mover->delayer->phase};
        memcpy(piece.bytes, piece.place, size);
        arrput(mover->delayer->late, piece);
    }
}

static void swap_bytes(LatePiece *piece)
{
    LatePiece old = *piece;
    memcpy(piece->bytes, piece->place, piece->size);
    memcpy(piece->place, old.bytes, piece->size);
}

static void run_batch(Mover *mover, uint32_t grain)
{
    Warp *warp = mover->warp;
    Batch *batch = &mover->batches[grain];
    const Op *load = mover->ops + 2 * (size_t)grain, *store = load + 1;
    LaneMask lanes = (LaneMask)low_bits(batch->count);
    load_batch(mover, load, batch, lanes);
    set_addresses(warp, PIECE_TARGET, batch->targets, lanes);
    if (store->kind == OP_ATOMIC) { // the mailbox has only the slots that some operation names
        warp->slots[mailbox(PIECE_REDUCTION)] = words_of(mover->reduction);
        if (mailbox(PIECE_REDUCTION + 1) < warp->block->kernel->first_input)
            warp->slots[mailbox(PIECE_REDUCTION + 1)] = words_of(0);
    }

    ptrdiff_t held = mover->delayer ? arrlen(mover->delayer->late) : 0;
    if (mover->delayer)
        hold_back(mover, batch, 1U << grain);
    async_drive(warp, &mover->operation, store, lanes);
    for (; mover->delayer && held < arrlen(mover->delayer->late); held++)
        swap_bytes(&mover->delayer->late[held]);
    for (uint32_t slot = PIECE_BYTES; slot < PIECE_END; slot++)
        taint_clear(warp, mailbox(slot), lanes);
    batch->count = batch->fills = 0;
}

static void add_pieces(Mover *mover, uint64_t source, uint64_t target, uint64_t bytes, bool fills)
{
    for (uint64_t done = 0; done < bytes && run_goes_on(mover->warp->block->run);) {
        uint64_t starts = (fills ? 0 : source + done) | (target + done) | mover->largest;
        uint32_t grain = MIN(__builtin_ctzll(starts), 63 - __builtin_clzll(bytes - done));
        Batch *batch = &mover->batches[grain];
        batch->sources[batch->count] = source + done;
        batch->targets[batch->count] = target + done;
        batch->fills |= (LaneMask)fills << batch->count;
        if (++batch->count == WARP_SIZE)
            run_batch(mover, grain);
        done += 1U << grain;
    }
}

void pieces_copy(Mover *mover, uint64_t source, uint64_t target, uint64_t bytes)
{
    add_pieces(mover, source, target, bytes, false);
}

void pieces_fill(Mover *mover, uint64_t target, uint64_t bytes)
{
    add_pieces(mover, 0, target, bytes, true);
}

void pieces_finish(Mover *mover)
{
    for (uint32_t grain = 0; grain < PIECE_SIZES; grain++)
        if (mover->batches[grain].count)
            run_batch(mover, grain);
}
