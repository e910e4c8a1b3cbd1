// Instructions on texture and surface objects; see cpu/isa/texture.h for the shape that they take.
#include "cpu/lower/lower.h"

#include "cpu/isa/texture.h"
#include "cpu/memory/access.h"

#define TYPE_F32 ((PtxType){'f', 4})

// --- Operands

static void pass(Lowering *lowering, TextureUse *use, uint32_t place, Value value)
{
    emit_to_mailbox(lowering, place, value);
    use->operands |= ((1U << value.count) - 1) << place;
}

// A vector may have more items than are needed, and one item may stand without braces.
static void pass_items(Lowering *lowering, TextureUse *use, uint32_t place,
                       const PtxOperand *vector, uint32_t first, uint32_t count, PtxType type)
{
    bool is_vector = vector->kind == PTX_VECTOR;
    if (first + count > (is_vector ? vector->count : 1))
        lower_unsupported(lowering);
    for (uint32_t i = 0; i < count; i++)
        pass(lowering, use, place + i,
             read_operand(lowering, is_vector ? &vector->items[first + i] : vector, type));
}

// [object] or [object, coordinates]. A separate sampler, or a reference by name, is refused.
static void pass_place(Lowering *lowering, TextureUse *use, uint32_t index, PtxType type)
{
    const PtxOperand *place = operand_at(lowering, index);
    Geometry geometry = use->geometry;
    if (place->kind != PTX_ADDRESS || place->count != 1 + (geometry.axes > 0) ||
        place->items->kind != PTX_REGISTER)
        lower_unsupported_part(lowering, "a texture reference or a separate sampler");
    pass(lowering, use, TEXTURE_HANDLE, read_operand(lowering, place->items, TYPE_B64));
    if (!geometry.axes)
        return;
    pass_items(lowering, use, TEXTURE_LAYER, place->items + 1, 0, geometry.is_layered, TYPE_B32);
    pass_items(lowering, use, TEXTURE_AT, place->items + 1, geometry.is_layered, geometry.axes,
               type);
}

static Geometry take_geometry(Lowering *lowering)
{
    static const Geometry geometries[] = {
        {1, false, false}, {2, false, false}, {3, false, false}, {1, true, false},
        {2, true, false},  {3, false, true},  {3, true, true},
    };
    int index =
        TAKE_ONE_OF(lowering, MOD_1d, MOD_2d, MOD_3d, MOD_a1d, MOD_a2d, MOD_cube, MOD_acube);
    if (index < 0)
        lower_unsupported(lowering);
    return geometries[index];
}

static Op *emit_use(Lowering *lowering, Handler *run, TextureUse use)
{
    Op *op = emit(lowering, OP_EFFECT, run);
    op->data = memcpy(NEW(TextureUse), &use, sizeof use);
    return op;
}

static Op *emit_texel_access(Lowering *lowering, OpKind kind, MemoryAccess access)
{
    Op *op = emit(lowering, kind, run_access);
    add_inputs(op, pair_value(mailbox(TEXTURE_ADDRESS), mailbox(TEXTURE_ADDRESS + 1)));
    op->access = access;
    op->is_driven = true;
    return op;
}

// --- Textures

static void write_texel(Lowering *lowering, PtxType type, uint32_t each)
{
    const PtxOperand *result = operand_at(lowering, 0);
    if (result->kind == PTX_PAIR) { // d|p: p says the texel is resident, which it always is
        write_operand(lowering, result->items + 1, constant(lowering, 1), TYPE_B32);
        result = result->items;
    }
    if (result->kind != PTX_VECTOR || result->count * each != 4)
        lower_unsupported(lowering);
    for (uint32_t i = 0; i < result->count; i++) {
        Value value = word_value(mailbox(TEXTURE_TEXEL + each * i));
        if (each == 2)
            value =
                with_field(lowering, value, word_value(mailbox(TEXTURE_TEXEL + 2 * i + 1)), 16, 16);
        write_operand(lowering, &result->items[i], value, type);
    }
}

void lower_fetch(Lowering *lowering)
{
    enum { BASE, LEVEL, GRADIENTS };
    TextureUse use = {.gathers = lowering->opcode.operation == PTX_tld4};
    use.channel = use.gathers ? (uint32_t)TAKE_ONE_OF(lowering, MOD_r, MOD_g, MOD_b, MOD_a) : 0;
    int mipmap = TAKE_ONE_OF(lowering, MOD_base, MOD_level, MOD_grad);
    use.geometry = take_geometry(lowering);
    uint32_t each = take_vector(lowering) == 2 ? 2 : 1, next = 2, axes = use.geometry.axes;
    PtxType coordinate = take_type(lowering), result = take_type(lowering);
    use.is_whole = coordinate.class != 'f';
    use.gives_halves = result.bytes == 2 * each;

    pass_place(lowering, &use, 1, coordinate);
    if (mipmap == LEVEL)
        pass(lowering, &use, TEXTURE_LEVEL, read_at(lowering, next++, coordinate));
    use.has_gradients = mipmap == GRADIENTS;
    for (uint32_t k = 0; use.has_gradients && k < 2; k++)
        pass_items(lowering, &use, TEXTURE_LEVEL + 3 * k, operand_at(lowering, next++), 0, axes,
                   TYPE_F32);
    uint32_t count = lowering->instruction->operand_count;
    if (next < count && operand_at(lowering, next)->kind == PTX_VECTOR)
        pass_items(lowering, &use, TEXTURE_OFFSETS, operand_at(lowering, next++), 0, axes,
                   TYPE_B32);
    if (next < count)
        lower_unsupported_part(lowering, "depth comparison");

    emit_use(lowering, run_fetch, use);
    for (uint32_t size = 1; size < 1U << TEXEL_SIZES; size *= 2) {
        Op *load = emit_texel_access(lowering, OP_LOAD, access_of(lowering, size));
        for (uint32_t word = 0; 4 * word < size; word++)
            load->out[load->outputs++] = mailbox(TEXTURE_TEXEL + word);
    }
    write_texel(lowering, result, each);
}

void lower_texture_query(Lowering *lowering)
{
    TextureUse use = {.is_surface = lowering->opcode.operation == PTX_suq};
    int query = TAKE_ONE_OF(lowering, TEXTURE_QUERIES);
    if (query < 0)
        lower_unsupported(lowering);
    use.query = query;
    pass_place(lowering, &use, 1, TYPE_B32);
    if (take(lowering, MOD_level))
        pass(lowering, &use, TEXTURE_LEVEL, read_at(lowering, 2, TYPE_B32));
    PtxType type = take_type(lowering);
    write_at(lowering, 0, add_outputs(lowering, emit_use(lowering, run_texture_query, use), 1),
             type);
}

// --- Surfaces

static TextureUse take_surface(Lowering *lowering)
{
    TextureUse use = {.is_surface = true, .geometry = take_geometry(lowering)};
    int boundary = TAKE_ONE_OF(lowering, MOD_trap, MOD_clamp, MOD_zero);
    use.boundary = boundary < 0 ? BOUNDARY_TRAP : (Boundary)boundary;
    take_order_and_scope(lowering); // .cv and .wt
    take(lowering, MOD_b);
    return use;
}

// `place` is the operand that names the surface and the coordinates.
static Op *emit_surface_access(Lowering *lowering, TextureUse use, uint32_t place, OpKind kind,
                               MemoryAccess access)
{
    pass_place(lowering, &use, place, TYPE_B32);
    emit_use(lowering, run_surface_access, use);
    return emit_texel_access(lowering, kind, access);
}

void lower_surface_load(Lowering *lowering)
{
    TextureUse use = take_surface(lowering);
    Transfer load = take_transfer(lowering);
    Op *op = emit_surface_access(lowering, use, 1, OP_LOAD, load.access);
    write_loaded(lowering, load, add_outputs(lowering, op, (load.access.size + 3) / 4));
}

void lower_surface_store(Lowering *lowering)
{
    TextureUse use = take_surface(lowering);
    Transfer store = take_transfer(lowering);
    Value value = read_stored(lowering, store);
    add_inputs(emit_surface_access(lowering, use, 0, OP_STORE, store.access), value);
}

void lower_surface_reduce(Lowering *lowering)
{
    TextureUse use = take_surface(lowering);
    use.counts_texels = take(lowering, MOD_p);
    // Only a minimum or maximum of plain bits needs the surface's format, and it is refused.
    if (opcode_has(&lowering->opcode, MOD_add) && lowering->opcode.types[0] == TYPE_b32)
        lowering->opcode.types[0] = TYPE_u32;
    PtxType type;
    AtomicFunction *update = take_update(lowering, &type);
    Value value = read_at(lowering, 1, type);
    Op *op = emit_surface_access(lowering, use, 0, OP_ATOMIC, access_of(lowering, type.bytes));
    op->update = update;
    add_inputs(op, value);
    add_outputs(lowering, op, value.count);
}
