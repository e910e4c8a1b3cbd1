// Emits the checks of a warpgroup product: of its operands in shared memory, whose probes are the
// two steps before it, and of the uses of its accumulators.
//
// The compiler copies accumulators between registers and the stack while a product is in flight. So
// each place that a watched accumulator can reach has a register, %product, which says what product
// its value comes from. Of many accumulators, the first and the last are watched.
#include "gpu/instrument/rewriter.h"
#include "ir/async.h"

enum { MOST_WATCHED = 8, MOST_PLACES = 8 };

// Registers, or cells of stack variables.
typedef struct {
    uint64_t keys[MOST_PLACES];
    uint32_t count;
} Places;

// --- Following the accumulators

static bool moves(const Instruction *instruction)
{
    return instruction->opcode->operation == PTX_mov ||
           (instruction->effect == EFFECT_COMPUTE &&
            OPCODE_IS(instruction->opcode, PTX_ld, PTX_st));
}

static Places places_of(const Instruction *move, uint32_t index)
{
    const PtxOperand *operand = &move->operands[index];
    Places places = {0};
    if (operand->kind == PTX_ADDRESS) {
        uint64_t cell =
            (operand->items->variable->number + 1ULL) << 32 | (uint32_t)operand->integer;
        for (; places.count < MAX(move->opcode->vector, 1); places.count++)
            places.keys[places.count] =
                cell + places.count * TYPES[opcode_type(move->opcode)].type.bytes;
        return places;
    }
    FOR_ITEMS (item, operand)
        places.keys[places.count++] = item->kind == PTX_REGISTER ? item->index : UINT64_MAX;
    return places;
}

// The number of a place's %product, or -1.
static ptrdiff_t watcher(Rewriter *rewriter, uint64_t key)
{
    return hmgeti(rewriter->watched, key);
}

// That of the place from which a move takes its result at `index`.
static ptrdiff_t watcher_of_source(Rewriter *rewriter, const Instruction *move, uint32_t index)
{
    Places from = places_of(move, 1);
    return watcher(rewriter, from.keys[from.count == places_of(move, 0).count ? index : 0]);
}

void rewrite_plan_results(Rewriter *rewriter)
{
    const Instruction *code = rewriter->kernel->ir->code;
    HASH_MAP(uint64_t, bool) accumulators = NULL;
    FOR_EACH (product, code) {
        if (!ir_is_warpgroup_product(product))
            continue;
        const PtxOperand *all = product->operands;
        FOR_ITEMS (item, all) {
            hmput(accumulators, item->index, true);
            if (all->count <= MOST_WATCHED || item == all->items || item + 1 == item_end)
                hmput(rewriter->watched, item->index, true);
        }
    }
    for (ptrdiff_t before = 0; before < hmlen(rewriter->watched);) {
        before = hmlen(rewriter->watched);
        FOR_EACH (move, code) {
            Places to = moves(move) ? places_of(move, 0) : (Places){0};
            for (uint32_t i = 0; i < to.count; i++)
                if (to.keys[i] != UINT64_MAX && hmgeti(accumulators, to.keys[i]) < 0 &&
                    watcher_of_source(rewriter, move, i) >= 0)
                    hmput(rewriter->watched, to.keys[i], true);
        }
    }
    hmfree(accumulators);
    for (ptrdiff_t i = 0; i < hmlen(rewriter->watched); i++)
        EMIT(rewriter, ".reg .b64 %%product%td;\nmov.b64 %%product%td, 0;\n", i, i);
}

static void emit_origin(Rewriter *rewriter, const Instruction *setter, ptrdiff_t to, ptrdiff_t from)
{
    if (to < 0)
        return;
    if (setter->guard)
        EMIT(rewriter, "@%s%%r%u ", setter->guard->negated ? "!" : "", setter->guard->index);
    if (from < 0)
        EMIT(rewriter, "mov.b64 %%product%td, 0;\n", to);
    else
        EMIT(rewriter, "mov.b64 %%product%td, %%product%td;\n", to, from);
}

// A store to the stack, or a choice between values, may be the compiler's own.
static bool uses_values(const Step *step)
{
    if (step->instruction->effect == EFFECT_STORE)
        return step->space == PTX_SPACE_GLOBAL || step->space == PTX_SPACE_SHARED;
    return !step->instruction->guard && !OPCODE_IS(step->instruction->opcode, PTX_selp, PTX_call);
}

void rewrite_result_uses(Rewriter *rewriter, const Step *step)
{
    const Instruction *instruction = step->instruction;
    if (!rewriter->watched || ir_is_warpgroup_product(instruction))
        return;
    if (moves(instruction)) {
        Places to = places_of(instruction, 0);
        for (uint32_t i = 0; i < to.count; i++)
            emit_origin(rewriter, instruction, watcher(rewriter, to.keys[i]),
                        watcher_of_source(rewriter, instruction, i));
        return;
    }
    for (uint32_t i = 1; i < instruction->operand_count && !instruction->guard && uses_values(step);
         i++)
        FOR_ITEMS (item, &instruction->operands[i])
            if (item->kind == PTX_REGISTER && watcher(rewriter, item->index) >= 0)
                CALL(rewriter, "%self", "use_result", ACTOR " 64 %%product%td 32 %u",
                     watcher(rewriter, item->index), position_of(rewriter, step));
    FOR_RESULTS (item, instruction)
        emit_origin(rewriter, instruction, watcher(rewriter, item->index), -1);
}

// --- The product

// A descriptor has only the low bits of an address.
static void emit_operand(Rewriter *rewriter, const Step *probe, const PtxOperand *descriptor,
                         uint32_t shape)
{
    const Ir *ir = rewriter->kernel->ir;
    char name[16];
    snprintf(name, sizeof name, "%%r%u", descriptor->index);
    EMIT(rewriter, "cvt.u32.u64 %%low, %s;\nmul.lo.u32 %%low, %%low, %d;\n", name, CHUNK_BYTES);
    for (int i = 0; i < arrlen(ir->shared); i++) {
        EMIT(rewriter,
             "mov.u32 %%high, %s;\nxor.b32 %%low, %%low, %%high;\nand.b32 %%low, %%low, %d;\n"
             "xor.b32 %%low, %%low, %%high;\n",
             print_name(&rewriter->printer, ir->shared[i]), DESCRIPTOR_ADDRESSES - 1);
        rewrite_array_choice(rewriter, i, i == 0);
    }
    CALL(rewriter, name, "operand", ACTOR " 64 %s 32 %u 32 %%low " ARRAY " 32 %u", name, shape,
         rewrite_description(rewriter, probe, false));
}

static uint32_t shape_of(MatrixTile tile)
{
    return tile.rows / 8 | (tile.is_transposed ? SHAPE_TRANSPOSED : 0) |
           (tile.depth > 2 * CHUNK_BYTES ? SHAPE_DEEP : 0);
}

void rewrite_product(Rewriter *rewriter, const Step *step)
{
    WarpgroupProduct product = ir_warpgroup_product(step->instruction);
    if (product.a->kind == PTX_REGISTER)
        emit_operand(rewriter, step - 2, product.a, shape_of(product.tiles[0]) | SHAPE_BY_WARPS);
    emit_operand(rewriter, step - 1, product.b, shape_of(product.tiles[1]));
    CALL(rewriter, "%wide", "product", ACTOR " 32 %u",
         rewriter->site_of[position_of(rewriter, step)]);
    FOR_RESULTS (item, step->instruction)
        if (watcher(rewriter, item->index) >= 0)
            EMIT(rewriter, "mov.b64 %%product%td, %%wide;\n", watcher(rewriter, item->index));
    print_instruction(&rewriter->printer, step->instruction);
}
