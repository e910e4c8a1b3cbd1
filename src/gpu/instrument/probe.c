// The lanes of a warp share the probes of a matrix between them. As on the CPU, the instruction
// orders those lanes, and a copy writes at the moment that it starts.
#include "gpu/instrument/probe.h"

#include "base/base.h"

enum { LANES = 32, WIDEST = 16, ROWS_IN_MATRIX = 8 };

typedef struct {
    PtxFunction *flat;
    PtxInstruction instruction; // that is being spelled out
    PtxOperand allowed;
} Prober;

static const PtxOperand SINK = {.kind = PTX_SINK}, LANE = {PTX_SYMBOL, .name = "%laneid"},
                        ALL_LANES = {PTX_INTEGER, .integer = UINT32_MAX};
static const PtxType WORD = {'b', 4}, WIDE = {'b', 8}, PREDICATE = {'p', 1};

// --- Writing instructions

static PtxOperand number(int64_t value)
{
    return (PtxOperand){PTX_INTEGER, .integer = value};
}

static PtxOperand negation(PtxOperand predicate)
{
    predicate.negated = !predicate.negated;
    return predicate;
}

static PtxOperand *copy_of(const PtxOperand *operands, size_t count)
{
    return memcpy(NEW_ARRAY(PtxOperand, count), operands, count * sizeof *operands);
}

static PtxInstruction *add(Prober *prober, const char *opcode, const PtxOperand *operands,
                           uint32_t count)
{
    arrput(prober->flat->instructions, ((PtxInstruction){opcode, NULL, copy_of(operands, count),
                                                         count, prober->instruction.site}));
    return &arrlast(prober->flat->instructions);
}

static PtxOperand new_register(Prober *prober, PtxType type)
{
    arrput(prober->flat->registers, type);
    return (PtxOperand){PTX_REGISTER, .index = (uint32_t)arrlen(prober->flat->registers) - 1};
}

#define ADD(prober, opcode, ...) \
    add(prober, opcode, (PtxOperand[]){__VA_ARGS__}, COUNT_OF(((PtxOperand[]){__VA_ARGS__})))
#define COMPUTE(prober, type, opcode, ...) \
    ADD(prober, opcode, new_register(prober, type), __VA_ARGS__)->operands[0]

static PtxType type_of(const Prober *prober, PtxOperand operand)
{
    return operand.kind == PTX_REGISTER ? prober->flat->registers[operand.index] : WIDE;
}

static PtxOperand address_in(Prober *prober, PtxOperand place)
{
    bool is_wide = type_of(prober, *place.items).bytes == WIDE.bytes;
    PtxOperand base = COMPUTE(prober, WIDE, is_wide ? "mov.u64" : "cvt.u64.u32", *place.items);
    return COMPUTE(prober, WIDE, "add.s64", base, number(place.integer));
}

static PtxOperand place_at(PtxOperand address)
{
    return (PtxOperand){PTX_ADDRESS, .count = 1, .items = copy_of(&address, 1)};
}

// `value` is a word that is equal for equal stores, or else SINK for a load.
static PtxInstruction *probe(Prober *prober, const char *space, PtxOperand address, uint32_t bytes,
                             PtxOperand value)
{
    bool loads = value.kind == PTX_SINK;
    const char *opcode = must_format("%s.probe%s.b%u", loads ? "ld" : "st", space, 8 * bytes);
    PtxOperand place = place_at(address);
    return ADD(prober, opcode, loads ? value : place, loads ? place : value, prober->allowed);
}

static void guard_with(PtxInstruction *instruction, PtxOperand predicate)
{
    instruction->guard = copy_of(&predicate, 1);
}

// --- cp.async

// Bytes beyond those wanted become zeros, and their source is not touched. It must be aligned as
// for the whole, though. Returns `value`, or 0 if the copy is all zeros.
static PtxOperand probe_part(Prober *prober, PtxOperand source, uint32_t bytes, PtxOperand wanted,
                             PtxOperand value)
{
    PtxOperand last = COMPUTE(prober, WORD, "sub.u32", wanted, number(1)),
               excess = COMPUTE(prober, WORD, "and.b32", value, number(bytes - 1)),
               reads = COMPUTE(prober, PREDICATE, "setp.ne.u32", wanted, number(0)),
               is_aligned = COMPUTE(prober, PREDICATE, "setp.eq.u32", excess, number(0)),
               is_part = COMPUTE(prober, PREDICATE, "setp.lt.and.u32", last, number(bytes - 1),
                                 is_aligned),
               is_whole = COMPUTE(prober, PREDICATE, "xor.pred", reads, is_part),
               end = COMPUTE(prober, WIDE, "mad.wide.u32", last, number(1), source);
    guard_with(probe(prober, ".global", source, bytes, SINK), is_whole);
    guard_with(probe(prober, ".global", end, 1, SINK), is_part);
    return COMPUTE(prober, WORD, "selp.b32", value, number(0), reads);
}

static void probe_copy(Prober *prober)
{
    const PtxOperand *operands = prober->instruction.operands;
    uint32_t bytes = (uint32_t)operands[2].integer,
             count = prober->instruction.operand_count -
                     (strstr(prober->instruction.opcode, "cache_hint") != NULL);
    PtxOperand source = address_in(prober, operands[1]),
               value = COMPUTE(prober, WORD, "cvt.u32.u64", source),
               wanted = count > 3 ? operands[3] : operands[2];
    if (wanted.kind == PTX_INTEGER && wanted.integer == bytes) {
        probe(prober, ".global", source, bytes, SINK);
    } else {
        if (type_of(prober, wanted).class == 'p')
            wanted = COMPUTE(prober, WORD, "selp.b32", number(0), number(bytes), wanted);
        value = probe_part(prober, source, bytes, wanted, value);
    }
    probe(prober, ".shared", address_in(prober, operands[0]), bytes, value);
}

// --- Matrices

typedef struct {
    const char *space;
    PtxOperand address;
    PtxOperand value; // as for probe()
} Tile;

// Each lane names a row, or only so many as there are.
static void probe_rows(Prober *prober, Tile tile)
{
    const char *opcode = prober->instruction.opcode;
    uint32_t rows = ROWS_IN_MATRIX * (opcode_has(opcode, "x4") ? 4 : 1U + opcode_has(opcode, "x2"));
    PtxOperand lane = COMPUTE(prober, WORD, "mov.u32", LANE),
               has_row = COMPUTE(prober, PREDICATE, "setp.lt.u32", lane, number(rows));
    PtxInstruction *row = probe(prober, tile.space, tile.address, WIDEST, tile.value);
    if (rows < LANES)
        guard_with(row, has_row);
}

// A line is a row or a column, whichever lies side by side in memory.
typedef struct {
    uint32_t lines, line_length, element_bits;
} Layout;

static Layout layout_of(const char *opcode)
{
    uint32_t sizes[3] = {0};
    char *rest = strstr(opcode, ".m") + 1;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        sizes[i] = (uint32_t)strtoul(rest + 1, &rest, 10);
    uint32_t rows = sizes[opcode_has(opcode, "b") ? 2 : 0],
             columns = sizes[opcode_has(opcode, "a") ? 2 : 1],
             bits = 8 * opcode_element_bytes(opcode)
                        ?: opcode_has(opcode, "b1") ? 1
                                                    : 4;
    return opcode_has(opcode, "col") ? (Layout){columns, rows, bits}
                                     : (Layout){rows, columns, bits};
}

// The pieces are as wide as PTX wants the lines to be aligned.
static void probe_fragment(Prober *prober, Tile tile)
{
    const PtxInstruction *instruction = &prober->instruction;
    Layout layout = layout_of(instruction->opcode);
    uint32_t bits = layout.element_bits, line_bytes = layout.line_length * bits / 8,
             piece = MIN(layout.lines * line_bytes / LANES, WIDEST), in_line = line_bytes / piece;
    PtxOperand elements =
        instruction->operand_count > 2 ? instruction->operands[2] : number(layout.line_length);
    PtxOperand stride = bits < 8 ? COMPUTE(prober, WORD, "div.s32", elements, number(8 / bits))
                                 : COMPUTE(prober, WORD, "mul.lo.s32", elements, number(bits / 8));
    PtxOperand lane = COMPUTE(prober, WORD, "mov.u32", LANE),
               own_line = COMPUTE(prober, WORD, "div.u32", lane, number(in_line)),
               along = COMPUTE(prober, WORD, "rem.u32", lane, number(in_line)),
               start = COMPUTE(prober, WIDE, "mad.wide.u32", along, number(piece), tile.address);
    for (uint32_t first = 0; first < layout.lines; first += LANES / in_line) {
        PtxOperand line = COMPUTE(prober, WORD, "add.u32", own_line, number(first));
        probe(prober, tile.space, COMPUTE(prober, WIDE, "mad.wide.s32", line, stride, start), piece,
              tile.value);
    }
}

static PtxOperand hash_of(Prober *prober, const PtxOperand *values, uint32_t count)
{
    PtxOperand hash = number(0);
    for (const PtxOperand *value = values; value < values + count; value++) {
        PtxOperand word = *value;
        if (word.kind != PTX_REGISTER)
            continue;
        if (type_of(prober, word).bytes == WIDE.bytes)
            word = COMPUTE(prober, WORD, "cvt.u32.u64",
                           COMPUTE(prober, WIDE, "shr.u64", word, number(32)));
        hash = COMPUTE(prober, WORD, "mad.lo.u32", hash, number(31), word);
    }
    return hash;
}

// The warp makes the access as one, or drops it as one. A dropped load gives zeros.
static void probe_matrix(Prober *prober)
{
    const char *opcode = prober->instruction.opcode;
    PtxOperand *operands = prober->instruction.operands;
    bool loads = operands[1].kind == PTX_ADDRESS;
    PtxOperand *held = operands[!loads].count ? operands[!loads].items : &operands[!loads];
    uint32_t count = MAX(operands[!loads].count, 1);
    Tile tile = {opcode_has(opcode, "shared")   ? ".shared"
                 : opcode_has(opcode, "global") ? ".global"
                                                : "",
                 address_in(prober, operands[loads]), loads ? SINK : hash_of(prober, held, count)};
    operands[loads] = place_at(tile.address); // the zeros may go to its old register
    ADD(prober, "bar.warp.sync", ALL_LANES);
    (opcode_is(opcode, "wmma") ? probe_fragment : probe_rows)(prober, tile);
    ADD(prober, "bar.warp.sync", ALL_LANES);
    ADD(prober, "vote.sync.all.pred", prober->allowed, prober->allowed, ALL_LANES);
    for (uint32_t i = 0; loads && i < count; i++)
        if (held[i].kind == PTX_REGISTER)
            ADD(prober, type_of(prober, held[i]).bytes == 8 ? "mov.b64" : "mov.b32", held[i],
                number(0));
}

// --- The pass

typedef void Probing(Prober *prober);

static Probing *probing_for(const PtxInstruction *instruction)
{
    const char *opcode = instruction->opcode;
    if (starts_with(opcode, "cp.async.c") && instruction->operand_count >= 3)
        return probe_copy;
    bool is_matrix = starts_with(opcode, "wmma.load") || starts_with(opcode, "wmma.store") ||
                     (opcode_is(opcode, "ldmatrix stmatrix") && opcode_has(opcode, "m8n8"));
    return is_matrix ? probe_matrix : NULL;
}

static void spell_out(PtxFunction *flat, PtxInstruction instruction, Probing *probing)
{
    Prober prober = {flat, instruction, {0}};
    PtxOperand end = {PTX_LABEL, .index = (uint32_t)arrlen(flat->labels)};
    if (instruction.guard)
        guard_with(ADD(&prober, "bra", end), negation(*instruction.guard));
    prober.allowed = COMPUTE(&prober, PREDICATE, "mov.pred", number(-1));
    probing(&prober);
    guard_with(&instruction, prober.allowed);
    arrput(flat->instructions, instruction);
    arrput(flat->labels, ((PtxLabel){(uint32_t)arrlen(flat->instructions), NULL}));
}

void probes_add(PtxFunction *flat)
{
    PtxInstruction *originals = flat->instructions;
    ptrdiff_t labels = arrlen(flat->labels);
    uint32_t *positions = NEW_ARRAY(uint32_t, arrlen(originals) + 1);
    flat->instructions = NULL;
    FOR_EACH (instruction, originals) {
        Probing *probing = probing_for(instruction);
        if (probing)
            spell_out(flat, *instruction, probing);
        else
            arrput(flat->instructions, *instruction);
        positions[instruction - originals + 1] = (uint32_t)arrlen(flat->instructions);
    }
    for (ptrdiff_t i = 0; i < labels; i++)
        flat->labels[i].position = positions[flat->labels[i].position];
    free(positions);
    arrfree(originals);
}
