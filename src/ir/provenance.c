// Finds which argument or variable each value derives from. It passes that from value to value,
// with no regard to order, until nothing changes.
#include "ir/passes.h"

typedef struct {
    Ir *ir;
    uint64_t *clobbered_from;  // for each stack variable: where indexed stores may begin
    bool are_frames_clobbered; // by a store that may have gone to any of them
    bool has_changed;
} Tracer;

static const Provenance INDEX = {.is_indexed = true};

static uint32_t finer(uint32_t a, uint32_t b)
{
    return a && b ? MIN(a, b) : a | b;
}

static Provenance join(Provenance a, Provenance b)
{
    bool are_both = a.variable && b.variable;
    return (Provenance){
        .roots = a.roots | b.roots,
        .variable = a.variable ?: b.variable,
        .offset = are_both && a.offset != b.offset ? MAX(MIN(a.offset, b.offset), 0)
                  : a.variable                     ? a.offset
                                                   : b.offset,
        .stride = finer(a.stride, b.stride),
        .is_ambiguous = a.is_ambiguous || b.is_ambiguous || (are_both && a.variable != b.variable),
        .is_indexed = a.is_indexed || b.is_indexed || (are_both && a.offset != b.offset),
        .is_foreign = a.is_foreign || b.is_foreign,
        .is_distance = a.is_distance || b.is_distance,
    };
}

static void widen(Tracer *tracer, uint32_t value, Provenance added)
{
    Provenance before = tracer->ir->provenances[value],
               after = tracer->ir->provenances[value] = join(before, added);
    tracer->has_changed |=
        before.roots != after.roots || before.variable != after.variable ||
        before.offset != after.offset || before.stride != after.stride ||
        before.is_ambiguous != after.is_ambiguous || before.is_indexed != after.is_indexed ||
        before.is_foreign != after.is_foreign || before.is_distance != after.is_distance;
}

Provenance ir_provenance(const Ir *ir, const PtxOperand *operand)
{
    Provenance provenance = {0};
    if (operand->kind == PTX_REGISTER)
        return ir->provenances[operand->index];
    for (uint32_t i = 0; ptx_has_items(operand) && i < operand->count; i++)
        provenance = join(provenance, ir_provenance(ir, &operand->items[i]));
    if (operand->kind == PTX_VARIABLE) {
        provenance.variable = operand->variable;
        provenance.roots =
            operand->variable->space < PTX_SPACE_SHARED ? ROOT_VARIABLE : ROOT_PRIVATE;
    }
    if (provenance.variable && !provenance.is_indexed)
        provenance.offset += operand->integer;
    if (operand->kind == PTX_SYMBOL) {
        provenance.is_indexed = true;
        provenance.is_foreign =
            starts_with(operand->name, "%envreg") || starts_with(operand->name, "%reserved");
    }
    return provenance;
}

// --- Through memory. Only whole 8-byte cells are followed.

static const PtxVariable *fixed_variable(Provenance place)
{
    return place.is_indexed ? NULL : provenance_variable(place);
}

// A store whose cell is not known may replace a pointer, whole or byte by byte.
static void clobber(Tracer *tracer, const Instruction *store, Provenance place)
{
    uint32_t bytes = element_bytes(store);
    bool is_pointer = bytes >= 8 && ir_provenance(tracer->ir, ir_operand(store, 1)).roots;
    PtxSpace space = store->opcode->space;
    if (space == PTX_SPACE_GLOBAL || space == PTX_SPACE_SHARED ||
        opcode_type(store->opcode) == TYPE_f32)
        return;
    if (place.roots & ROOT_UNKNOWN || (place.is_ambiguous && place.roots & ROOT_PRIVATE)) {
        tracer->has_changed |= !tracer->are_frames_clobbered && (is_pointer || bytes == 1);
        tracer->are_frames_clobbered |= is_pointer || bytes == 1;
    } else if (as_stack_variable(place.variable)) {
        uint64_t *from = &tracer->clobbered_from[place.variable->number];
        uint64_t first =
            is_pointer ? 0 : (uint64_t)MAX(place.offset, 0); // an index may be negative
        tracer->has_changed |= first < *from;
        *from = MIN(*from, first);
    }
}

static void follow_store(Tracer *tracer, const Instruction *store)
{
    Provenance place = ir_provenance(tracer->ir, ir_operand(store, 0));
    if (!as_stack_variable(fixed_variable(place))) {
        clobber(tracer, store, place);
        return;
    }
    uint64_t offset = (uint64_t)place.offset, bytes = element_bytes(store);
    FOR_ITEMS (item, ir_operand(store, 1)) {
        Provenance stored = ir_provenance(tracer->ir, item);
        stored.roots |= bytes == 8 ? 0 : ROOT_UNKNOWN;
        if (cell_at(place.variable, offset) != NO_VALUE)
            widen(tracer, cell_at(place.variable, offset / 8 * 8), stored);
        offset += bytes;
    }
}

static Provenance provenance_of_load(const Tracer *tracer, const Instruction *load,
                                     uint32_t element)
{
    const Provenance unknown = {ROOT_UNKNOWN, .is_indexed = true};
    Provenance place = ir_provenance(tracer->ir, ir_operand(load, 1));
    const PtxVariable *variable = fixed_variable(place);
    uint64_t offset = (uint64_t)place.offset + 8ULL * element;
    if (element_bytes(load) < 8)
        return INDEX;
    if (!place.roots && !place.is_indexed && ir_operand(load, 1)->items->kind == PTX_REGISTER)
        return (Provenance){0}; // nothing is known of the address yet
    if (variable && variable->space == PTX_SPACE_PARAM &&
        (variable->offset + offset) / 8 < ROOT_ARGUMENTS)
        return (Provenance){1ULL << (variable->offset + offset) / 8, .is_indexed = true};
    if (cell_at(variable, offset) == NO_VALUE)
        return unknown;
    Provenance stored = tracer->ir->provenances[cell_at(variable, offset)];
    bool is_clobbered = (tracer->are_frames_clobbered && variable->space == PTX_SPACE_LOCAL) ||
                        tracer->clobbered_from[variable->number] < offset + 8;
    return is_clobbered ? join(stored, unknown) : stored;
}

// --- Through arithmetic

// A constant that could be an address in no variable.
static bool looks_like_address(const PtxOperand *operand)
{
    return operand->kind == PTX_INTEGER && operand->integer >> 40 > 0 && !(operand->integer >> 48);
}

// A multiple of an argument is an index. That of a variable's address may be the address, aligned,
// and that of the distance between two arguments may lead from one to the other.
static Provenance provenance_of_product(const Ir *ir, const Instruction *instruction)
{
    Provenance product = INDEX;
    for (uint32_t i = 1; i < 3; i++) {
        Provenance factor = ir_provenance(ir, ir_operand(instruction, i));
        product.variable = product.variable ?: factor.variable;
        product.roots |= factor.is_distance ? factor.roots
                         : factor.variable  ? factor.roots & ~ARGUMENT_ROOTS
                                            : 0;
        product.is_distance |= factor.is_distance;
    }
    product.is_ambiguous = product.variable;
    Constant factor = constant_of(ir, ir_operand(instruction, 2));
    if (factor.is_known && !opcode_has(instruction->opcode, MOD_hi))
        product.stride = instruction->opcode->operation == PTX_shl          ? 1U << factor.bits % 32
                         : OPCODE_IS(instruction->opcode, PTX_mul, PTX_mad) ? (uint32_t)factor.bits
                                                                            : 0;
    return product;
}

static Provenance provenance_of_sum(const Ir *ir, const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;
    const PtxOperand *addend = ir_operand(instruction, 2);
    Provenance left = ir_provenance(ir, ir_operand(instruction, 1)),
               right = ir_provenance(ir, addend), sum = join(left, right);
    // Compilers use `or` to add to an aligned frame.
    bool adds_constant = OPCODE_IS(opcode, PTX_add, PTX_or) && addend->kind == PTX_INTEGER;
    if (adds_constant && sum.variable && !sum.is_indexed)
        sum.offset += addend->integer;
    sum.is_indexed |= !adds_constant && opcode->operation != PTX_selp;
    sum.is_distance |= opcode->operation == PTX_sub && left.roots & ARGUMENT_ROOTS &&
                       right.roots & ARGUMENT_ROOTS && !(left.roots & right.roots);
    sum.stride = opcode->operation == PTX_add ? sum.stride : 0;
    if (OPCODE_IS(opcode, PTX_add, PTX_selp) &&
        (looks_like_address(addend) || looks_like_address(ir_operand(instruction, 1))))
        sum.roots |= ROOT_UNKNOWN;
    return sum;
}

// Another thread's pointer, or one that is put together from pieces, may be anybody's.
static Provenance provenance_of_other(const Ir *ir, const Instruction *instruction)
{
    Provenance result = {ROOT_UNKNOWN, .is_indexed = true};
    for (uint32_t i = 1; i < instruction->operand_count; i++) {
        Provenance source = ir_provenance(ir, &instruction->operands[i]);
        result.variable = result.variable ?: source.variable;
        result.is_foreign |= source.is_foreign;
    }
    result.is_ambiguous = result.variable;
    return result;
}

static Provenance provenance_of_result(const Tracer *tracer, const Instruction *instruction,
                                       uint32_t element)
{
    const Opcode *opcode = instruction->opcode;
    const PtxOperand *source = ir_operand(instruction, 1);
    Provenance first = ir_provenance(tracer->ir, source);
    if (OPCODE_IS(opcode, PTX_ld, PTX_ldu, PTX_atom) && source->kind == PTX_ADDRESS)
        return provenance_of_load(tracer, instruction, element);
    if (TYPES[opcode_type(opcode)].type.class == 'f' && opcode->operation != PTX_mov)
        return INDEX;
    switch (opcode->operation) {
    case PTX_mov:
        if (source->kind == PTX_VECTOR && source->count == 2 &&
            constant_of(tracer->ir, &source->items[1]).is_known)
            return ir_provenance(tracer->ir, source->items); // extended, as by cvt
        if (ptx_has_items(source) || ptx_has_items(instruction->operands))
            return provenance_of_other(tracer->ir, instruction);
        first.roots |= looks_like_address(source) ? ROOT_UNKNOWN : 0;
        return first;
    case PTX_cvt:
    case PTX_mapa:
        return first;
    case PTX_cvta:
        return provenance_in(first, opcode->space);
    case PTX_mad:
        return join(provenance_of_product(tracer->ir, instruction),
                    ir_provenance(tracer->ir, ir_operand(instruction, 3)));
    case PTX_mul:
    case PTX_div:
    case PTX_shl:
    case PTX_shr:
        return provenance_of_product(tracer->ir, instruction);
    default:
        break;
    }
    if (OPCODE_IS(opcode, PTX_add, PTX_sub, PTX_and, PTX_or, PTX_xor, PTX_min, PTX_max, PTX_selp,
                  PTX_bfi))
        return provenance_of_sum(tracer->ir, instruction);
    if (OPCODE_IS(opcode, PTX_rem, PTX_neg, PTX_not, PTX_abs, PTX_popc, PTX_clz, PTX_bfe, PTX_setp,
                  PTX_unset))
        return INDEX;
    return provenance_of_other(tracer->ir, instruction);
}

static void follow(Tracer *tracer, const Instruction *instruction)
{
    if (instruction->opcode->operation == PTX_st)
        follow_store(tracer, instruction);
    if (!ir_result(instruction) || instruction->opcode->operation == PTX_frame)
        return;
    uint32_t element = 0;
    FOR_ITEMS (item, ir_result(instruction)) {
        Provenance result = provenance_of_result(tracer, instruction, element++);
        // Only a shared address fits in a narrow register.
        if (item->kind == PTX_REGISTER && tracer->ir->registers[item->index].bytes < 8) {
            result.is_ambiguous |= result.variable && result.roots & ROOT_UNKNOWN;
            result.roots &= result.variable ? ROOT_VARIABLE | ROOT_PRIVATE : 0;
        }
        if (item->kind == PTX_REGISTER)
            widen(tracer, item->index, result);
        else if (ir_stack_variable(item)) // what a callee is given, or gives
            tracer->clobbered_from[item->variable->number] = 0;
    }
}

// A register that is set twice may step through a loop.
static void index_variables(Ir *ir)
{
    bool *is_set = NEW_ARRAY(bool, arrlen(ir->registers));
    FOR_EACH (instruction, ir->code) {
        const PtxOperand *result = ir_result(instruction);
        if (result && result->kind == PTX_REGISTER) {
            ir->provenances[result->index].is_indexed = is_set[result->index];
            is_set[result->index] = true;
        }
    }
    free(is_set);
}

void find_provenances(Analyzer *analyzer)
{
    Ir *ir = analyzer->ir;
    Tracer tracer = {ir, NEW_ARRAY(uint64_t, arrlen(ir->stack_variables)), .has_changed = true};
    memset(tracer.clobbered_from, 0xff, arrlenu(ir->stack_variables) * sizeof(uint64_t));
    ir->provenances = NEW_ARRAY(Provenance, analyzer->values);
    index_variables(ir);
    while (tracer.has_changed) {
        tracer.has_changed = false;
        FOR_EACH (instruction, ir->code)
            follow(&tracer, instruction);
    }
    free(tracer.clobbered_from);
}
