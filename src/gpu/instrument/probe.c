// The lanes of a warp share the probes of a matrix between them. As on the CPU, the instruction
// orders those lanes, and a copy writes at the moment that it starts.
#include "gpu/instrument/probe.h"

#include "ir/async.h"

enum { LANES = 32, WIDEST = 16, ROWS_IN_MATRIX = 8 };

typedef struct {
    Ir *ir;
    Instruction *code;       // stb_ds array: the new code
    Instruction instruction; // the one being expanded into probes
    PtxOperand allowed;
} Prober;

// The access that a probe represents.
typedef struct {
    MemoryAccess access;
    PtxOperand place; // the instruction's own operand
} Probed;

static const PtxOperand SINK = {.kind = PTX_SINK}, LANE = {PTX_SYMBOL, .name = "%laneid"},
                        ALL_LANES = {PTX_INTEGER, .integer = UINT32_MAX};
static const PtxType WORD = {'b', 4}, WIDE = {'b', 8}, PREDICATE = {'p', 1};

// --- Writing instructions

static Instruction *add(Prober *prober, Instruction instruction)
{
    arrput(prober->code, instruction);
    return &arrlast(prober->code);
}

#define ADD(prober, opcode, ...)                                                               \
    add(prober, IR_INSTRUCTION((prober)->ir, opcode_named(opcode), (prober)->instruction.site, \
                               __VA_ARGS__))
#define COMPUTE(prober, type, opcode, ...) \
    ADD(prober, opcode, ir_new_register((prober)->ir, type), __VA_ARGS__)->operands[0]

static PtxType type_of(const Prober *prober, PtxOperand operand)
{
    return operand.kind == PTX_REGISTER ? prober->ir->registers[operand.index] : WIDE;
}

static PtxOperand address_in(Prober *prober, PtxOperand place)
{
    bool is_wide = type_of(prober, *place.items).bytes == WIDE.bytes;
    PtxOperand base = COMPUTE(prober, WIDE, is_wide ? "mov.u64" : "cvt.u64.u32", *place.items);
    return COMPUTE(prober, WIDE, "add.s64", base, ir_integer(place.integer));
}

// `value` is a word that is equal for equal stores, or else SINK for a load.
static Instruction *probe(Prober *prober, Probed probed, PtxOperand address, uint32_t bytes,
                          PtxOperand value)
{
    bool loads = value.kind == PTX_SINK;
    PtxOperand place = ir_place(prober->ir, address, 0);
    Instruction *added =
        ADD(prober, loads ? "(probe load)" : "(probe store)", loads ? value : place,
            loads ? place : value, prober->allowed, probed.place);
    added->access = probed.access;
    added->access.size = (uint8_t)bytes;
    added->access.element.bytes = WORD.bytes;
    return added;
}

static void guard_with(Prober *prober, Instruction *instruction, PtxOperand predicate)
{
    instruction->guard = ir_copy_operands(prober->ir, &predicate, 1);
}

// --- cp.async

// Bytes beyond src-size become zeros, and their source is not read. The source must still be
// aligned for the full size. Returns `value`, or 0 if the copy is all zeros.
static PtxOperand probe_part(Prober *prober, Probed read, PtxOperand source, uint32_t bytes,
                             PtxOperand wanted, PtxOperand value)
{
    PtxOperand last = COMPUTE(prober, WORD, "sub.u32", wanted, ir_integer(1)),
               excess = COMPUTE(prober, WORD, "and.b32", value, ir_integer(bytes - 1)),
               reads = COMPUTE(prober, PREDICATE, "setp.ne.u32", wanted, ir_integer(0)),
               is_aligned = COMPUTE(prober, PREDICATE, "setp.eq.u32", excess, ir_integer(0)),
               is_part = COMPUTE(prober, PREDICATE, "setp.lt.and.u32", last, ir_integer(bytes - 1),
                                 is_aligned),
               is_whole = COMPUTE(prober, PREDICATE, "xor.pred", reads, is_part),
               end = COMPUTE(prober, WIDE, "mad.wide.u32", last, ir_integer(1), source);
    guard_with(prober, probe(prober, read, source, bytes, SINK), is_whole);
    guard_with(prober, probe(prober, read, end, 1, SINK), is_part);
    return COMPUTE(prober, WORD, "selp.b32", value, ir_integer(0), reads);
}

static void probe_copy(Prober *prober)
{
    const PtxOperand *operands = prober->instruction.operands;
    uint32_t bytes = (uint32_t)operands[2].integer,
             count = prober->instruction.operand_count -
                     opcode_has(prober->instruction.opcode, MOD_cache_policy);
    Probed read = {ir_copy_source(prober->ir, &prober->instruction), operands[1]};
    PtxOperand source = address_in(prober, operands[1]),
               value = COMPUTE(prober, WORD, "cvt.u32.u64", source),
               wanted = count > 3 ? operands[3] : operands[2];
    if (wanted.kind == PTX_INTEGER && wanted.integer == bytes) {
        probe(prober, read, source, bytes, SINK);
    } else {
        if (type_of(prober, wanted).class == 'p')
            wanted = COMPUTE(prober, WORD, "selp.b32", ir_integer(0), ir_integer(bytes), wanted);
        value = probe_part(prober, read, source, bytes, wanted, value);
    }
    probe(prober, (Probed){prober->instruction.access, operands[0]},
          address_in(prober, operands[0]), bytes, value);
}

// --- Matrices

typedef struct {
    Probed probed;
    PtxOperand address;
    PtxOperand value; // as for probe()
} Tile;

// Each lane supplies the address of one row. Lanes beyond the number of rows supply none.
static void probe_rows(Prober *prober, Tile tile)
{
    const Opcode *opcode = prober->instruction.opcode;
    uint32_t rows =
        ROWS_IN_MATRIX * (opcode_has(opcode, MOD_x4) ? 4 : 1U + opcode_has(opcode, MOD_x2));
    PtxOperand lane = COMPUTE(prober, WORD, "mov.u32", LANE),
               has_row = COMPUTE(prober, PREDICATE, "setp.lt.u32", lane, ir_integer(rows));
    Instruction *row = probe(prober, tile.probed, tile.address, WIDEST, tile.value);
    if (rows < LANES)
        guard_with(prober, row, has_row);
}

// A line is a row or a column, whichever is contiguous in memory.
typedef struct {
    uint32_t lines, line_length, element_bits;
} Layout;

static Layout layout_of(const Opcode *opcode)
{
    uint32_t rows = opcode_has(opcode, MOD_b) ? opcode->shape.k : opcode->shape.m,
             columns = opcode_has(opcode, MOD_a) ? opcode->shape.k : opcode->shape.n,
             bits = TYPES[opcode_type(opcode)].bits;
    return opcode->is_column_major[0] ? (Layout){columns, rows, bits}
                                      : (Layout){rows, columns, bits};
}

// Each probe is as wide as the alignment that PTX requires of a line.
static void probe_fragment(Prober *prober, Tile tile)
{
    const Instruction *instruction = &prober->instruction;
    Layout layout = layout_of(instruction->opcode);
    uint32_t bits = layout.element_bits, line_bytes = layout.line_length * bits / 8,
             piece = MIN(layout.lines * line_bytes / LANES, WIDEST), in_line = line_bytes / piece;
    PtxOperand elements =
        instruction->operand_count > 2 ? instruction->operands[2] : ir_integer(layout.line_length);
    PtxOperand stride = bits < 8
                            ? COMPUTE(prober, WORD, "div.s32", elements, ir_integer(8 / bits))
                            : COMPUTE(prober, WORD, "mul.lo.s32", elements, ir_integer(bits / 8));
    PtxOperand lane = COMPUTE(prober, WORD, "mov.u32", LANE),
               own_line = COMPUTE(prober, WORD, "div.u32", lane, ir_integer(in_line)),
               along = COMPUTE(prober, WORD, "rem.u32", lane, ir_integer(in_line)),
               start =
                   COMPUTE(prober, WIDE, "mad.wide.u32", along, ir_integer(piece), tile.address);
    for (uint32_t first = 0; first < layout.lines; first += LANES / in_line) {
        PtxOperand line = COMPUTE(prober, WORD, "add.u32", own_line, ir_integer(first));
        probe(prober, tile.probed, COMPUTE(prober, WIDE, "mad.wide.s32", line, stride, start),
              piece, tile.value);
    }
}

static PtxOperand hash_of(Prober *prober, const PtxOperand *values, uint32_t count)
{
    PtxOperand hash = ir_integer(0);
    for (const PtxOperand *value = values; value < values + count; value++) {
        PtxOperand word = *value;
        if (word.kind != PTX_REGISTER)
            continue;
        if (type_of(prober, word).bytes == WIDE.bytes)
            word = COMPUTE(prober, WORD, "cvt.u32.u64",
                           COMPUTE(prober, WIDE, "shr.u64", word, ir_integer(32)));
        hash = COMPUTE(prober, WORD, "mad.lo.u32", hash, ir_integer(31), word);
    }
    return hash;
}

// The whole warp makes the access, or the whole warp skips it. A skipped load gives zeros.
static void probe_matrix(Prober *prober)
{
    const Opcode *opcode = prober->instruction.opcode;
    PtxOperand *operands = prober->instruction.operands;
    bool loads = operands[1].kind == PTX_ADDRESS;
    PtxOperand *held = operands[!loads].count ? operands[!loads].items : &operands[!loads];
    uint32_t count = MAX(operands[!loads].count, 1);
    Tile tile = {{prober->instruction.access, operands[loads]},
                 address_in(prober, operands[loads]),
                 loads ? SINK : hash_of(prober, held, count)};
    operands[loads] = ir_place(prober->ir, tile.address, 0); // the zeros may go to its old register
    ADD(prober, "bar.warp.sync", ALL_LANES);
    (OPCODE_IS(opcode, PTX_wmma_load, PTX_wmma_store) ? probe_fragment : probe_rows)(prober, tile);
    ADD(prober, "bar.warp.sync", ALL_LANES);
    ADD(prober, "vote.sync.all.pred", prober->allowed, prober->allowed, ALL_LANES);
    for (uint32_t i = 0; loads && i < count; i++)
        if (held[i].kind == PTX_REGISTER)
            ADD(prober, type_of(prober, held[i]).bytes == 8 ? "mov.b64" : "mov.b32", held[i],
                ir_integer(0));
}

// Each lane stands for one word of the map.
static void probe_map_copy(Prober *prober)
{
    const PtxOperand *target = prober->instruction.operands;
    PtxOperand lane = COMPUTE(prober, WORD, "mov.u32", LANE),
               word = COMPUTE(prober, WIDE, "mad.wide.u32", lane, ir_integer(WORD.bytes),
                              address_in(prober, *target));
    probe(prober, (Probed){prober->instruction.access, *target}, word, WORD.bytes, ir_integer(0));
    ADD(prober, "vote.sync.all.pred", prober->allowed, prober->allowed, ALL_LANES);
}

// --- Operations that are checked as a whole

static void name_operand(Prober *prober, MemoryAccess access, PtxOperand place, bool writes)
{
    uint32_t bytes = access.size ?: CHUNK_BYTES;
    probe(prober, (Probed){access, place}, ir_integer(0), bytes, writes ? ir_integer(0) : SINK);
}

static void name_operands(Prober *prober, Instruction operation)
{
    prober->instruction = operation;
    prober->allowed = SINK;
    PtxOperand *operands = operation.operands;
    if (ir_is_warpgroup_product(&operation)) {
        MemoryAccess read = {ROOT_PRIVATE, .scope = SCOPE_DEVICE, .space = PTX_SPACE_SHARED,
                             .is_async = true};
        for (int i = 1; i <= 2; i++) // the checks may replace a descriptor, so it takes copies
            if (operands[i].kind != PTX_VECTOR)
                operands[i] = COMPUTE(prober, WIDE, "mov.b64", operands[i]);
        for (int i = 1; i <= 2; i++)
            name_operand(prober, read, ir_place(prober->ir, ir_integer(0), 0), false);
    } else {
        if (ir_is_bulk_copy(&operation))
            name_operand(prober, ir_bulk_source(prober->ir, &operation), operands[1], false);
        name_operand(prober, operation.access, operands[0], true);
    }
    add(prober, operation);
}

// --- The pass

typedef void Probing(Prober *prober);

static Probing *probing_for(const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;
    if (opcode->operation == PTX_cp_async && opcode->proxy == PROXY_GENERIC &&
        instruction->operand_count >= 3)
        return probe_copy;
    if (opcode->operation == PTX_tensormap_copy)
        return probe_map_copy;
    bool is_matrix = OPCODE_IS(opcode, PTX_wmma_load, PTX_wmma_store) ||
                     (OPCODE_IS(opcode, PTX_ldmatrix, PTX_stmatrix) && opcode->shape.m == 8 &&
                      opcode->shape.n == 8);
    return is_matrix && instruction->operand_count >= 2 ? probe_matrix : NULL;
}

static void spell_out(Prober *prober, uint32_t position, Probing *probing)
{
    prober->instruction = prober->ir->code[position];
    if (prober->instruction.guard) {
        add(prober, ir_jump_unless(prober->ir, &prober->instruction, position + 1));
    }
    prober->allowed = COMPUTE(prober, PREDICATE, "mov.pred", ir_integer(-1));
    probing(prober);
    guard_with(prober, add(prober, prober->instruction), prober->allowed);
}

void probes_add(Ir *ir)
{
    Prober prober = {.ir = ir};
    uint32_t *moved = NEW_ARRAY(uint32_t, arrlen(ir->code));
    for (uint32_t i = 0; i < arrlen(ir->code); i++) {
        moved[i] = (uint32_t)arrlen(prober.code);
        if (ir_is_warpgroup_product(&ir->code[i]) ||
            (ir_accesses_memory(&ir->code[i]) && ir->code[i].access.is_async))
            name_operands(&prober, ir->code[i]);
        else if (probing_for(&ir->code[i]))
            spell_out(&prober, i, probing_for(&ir->code[i]));
        else
            add(&prober, ir->code[i]);
    }
    ir_replace_code(ir, prober.code, moved);
    free(moved);
}
