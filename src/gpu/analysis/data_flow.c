// Passes facts from register to register until nothing changes.
#include "gpu/analysis/analysis.h"

bool flow_has_result(const PtxInstruction *instruction)
{
    const char *opcode = instruction->opcode;
    if (opcode_is(opcode, "bar barrier"))
        return opcode_has(opcode, "red");
    return instruction->operand_count && instruction->operands->kind != PTX_ADDRESS &&
           !opcode_is(opcode, "bra brx call nanosleep");
}

static bool has_items(const PtxOperand *operand)
{
    return operand->kind >= PTX_ADDRESS;
}

// --- Addresses

static Provenance join(Provenance a, Provenance b)
{
    bool are_both = a.variable && b.variable;
    return (Provenance){
        .offset = are_both ? MAX(MIN(a.offset, b.offset), 0) : a.offset + b.offset,
        .parameters = a.parameters | b.parameters,
        .variable = a.variable ?: b.variable,
        .is_unknown =
            a.is_unknown || b.is_unknown || (a.variable && b.variable && a.variable != b.variable),
        .is_indexed = a.is_indexed || b.is_indexed || (are_both && a.offset != b.offset),
        .is_foreign = a.is_foreign || b.is_foreign,
        .is_distance = a.is_distance || b.is_distance,
    };
}

Provenance flow_provenance_of(const Provenance *provenances, const PtxOperand *operand)
{
    Provenance provenance = {0};
    for (uint32_t i = 0; has_items(operand) && i < operand->count; i++)
        provenance = join(provenance, flow_provenance_of(provenances, &operand->items[i]));
    if (operand->kind == PTX_REGISTER)
        return provenances[operand->index];
    if (operand->kind == PTX_VARIABLE)
        provenance.variable = operand->variable;
    if (provenance.variable && !provenance.is_indexed)
        provenance.offset += operand->integer;
    if (operand->kind == PTX_SYMBOL) {
        provenance.is_indexed = true;
        provenance.is_foreign =
            starts_with(operand->name, "%envreg") || starts_with(operand->name, "%reserved");
    }
    return provenance;
}

// Under -G, pointers pass through the frame. Each of its 8-byte cells is followed like a register.
typedef struct {
    const PtxVariable *frame;
    int64_t offset; // CLOBBERED for the record of where indexed stores may begin
} Cell;

enum { CLOBBERED = -1 };

typedef struct {
    Provenance *registers;
    struct {
        Cell key;
        Provenance value;
    } * cells;
    bool are_all_clobbered; // by a store that may have gone to any frame
} Provenances;

static bool is_in_frame(Provenance provenance)
{
    return provenance.variable && provenance.variable->space == PTX_SPACE_LOCAL &&
           !provenance.is_unknown && !provenance.parameters;
}

static bool widen(Provenance *known, Provenance added)
{
    Provenance before = *known, after = *known = join(before, added);
    return before.parameters != after.parameters || before.variable != after.variable ||
           before.offset != after.offset || before.is_unknown != after.is_unknown ||
           before.is_indexed != after.is_indexed || before.is_foreign != after.is_foreign ||
           before.is_distance != after.is_distance;
}

static bool widen_cell(Provenances *provenances, Cell cell, Provenance added)
{
    Provenance known = hmget(provenances->cells, cell);
    bool changed = widen(&known, added);
    hmput(provenances->cells, cell, known);
    return changed;
}

static bool may_be_pointer(Provenance provenance)
{
    return provenance.parameters || provenance.variable || provenance.is_unknown;
}

// A store whose cell is not known may replace a pointer, whole or piece by piece.
static bool clobber_cells(Provenances *provenances, const PtxInstruction *store, Provenance place)
{
    const char *opcode = store->opcode;
    uint32_t bytes = opcode_element_bytes(opcode);
    bool is_whole = bytes >= 8 &&
                    may_be_pointer(flow_provenance_of(provenances->registers, &store->operands[1]));
    if (opcode_has(opcode, "global") || opcode_has(opcode, "shared") ||
        opcode_has(opcode, "param") || opcode_has(opcode, "f32"))
        return false;
    if (place.is_unknown) {
        bool before = provenances->are_all_clobbered;
        provenances->are_all_clobbered |= is_whole || bytes == 1;
        return provenances->are_all_clobbered != before;
    }
    if (!place.variable || place.variable->space != PTX_SPACE_LOCAL)
        return false;
    place.offset = is_whole ? 0 : place.offset; // an index may be negative
    return widen_cell(provenances, (Cell){place.variable, CLOBBERED}, place);
}

static bool follow_store(Provenances *provenances, const PtxInstruction *store)
{
    Provenance place = flow_provenance_of(provenances->registers, store->operands);
    const PtxOperand *value = &store->operands[1];
    uint32_t bytes = opcode_element_bytes(store->opcode);
    bool changed = false;
    if (!is_in_frame(place) || place.is_indexed)
        return clobber_cells(provenances, store, place);
    for (uint32_t i = 0; i < opcode_elements(store->opcode); i++) {
        Provenance stored =
            flow_provenance_of(provenances->registers,
                               has_items(value) && i < value->count ? &value->items[i] : value);
        stored.is_unknown |= bytes != 8;
        changed |=
            widen_cell(provenances,
                       (Cell){place.variable, (place.offset + (int64_t)i * bytes) / 8 * 8}, stored);
    }
    return changed;
}

// Of element `index` of what is loaded.
static Provenance provenance_of_load(Provenances *provenances, const PtxInstruction *load,
                                     uint32_t index)
{
    const PtxOperand *address = &load->operands[1];
    bool is_wide = opcode_element_bytes(load->opcode) >= 8;
    Provenance provenance = {.is_unknown = is_wide, .is_indexed = true};
    Provenance place = flow_provenance_of(provenances->registers, address);
    if (!place.variable && !place.parameters && !place.is_unknown && !place.is_indexed)
        return (Provenance){0}; // nothing is known of the address yet
    if (is_wide && is_in_frame(place) && !place.is_indexed) {
        Cell cell = {place.variable, place.offset + 8LL * index},
             clobbered = {place.variable, CLOBBERED};
        Provenance from = hmget(provenances->cells, clobbered);
        Provenance stored = hmget(provenances->cells, cell);
        bool is_clobbered =
            provenances->are_all_clobbered || (from.variable && from.offset < cell.offset + 8);
        return is_clobbered ? join(stored, provenance) : stored;
    }
    if (!is_wide || address->kind != PTX_ADDRESS || address->items->kind != PTX_VARIABLE ||
        address->items->variable->space != PTX_SPACE_PARAM ||
        starts_with(address->items->variable->name, "passed_"))
        return provenance;
    uint64_t word = (address->items->variable->offset + address->integer) / 8 + index;
    return word < PARAMETER_ROOTS ? (Provenance){.parameters = 1ULL << word, .is_indexed = true}
                                  : provenance;
}

// A multiple of an argument is an index. That of a variable's address may be it, aligned, and that
// of the distance between two arguments may lead from one to the other.
static Provenance provenance_of_product(const Provenances *provenances,
                                        const PtxInstruction *instruction)
{
    Provenance provenance = {.is_indexed = true};
    for (uint32_t i = 1; i < MIN(instruction->operand_count, 3); i++) {
        Provenance factor = flow_provenance_of(provenances->registers, &instruction->operands[i]);
        provenance.variable = provenance.variable ?: factor.variable;
        provenance.parameters |= factor.is_distance ? factor.parameters : 0;
        provenance.is_distance |= factor.is_distance;
    }
    provenance.is_unknown = provenance.variable;
    return provenance;
}

static bool subtracts_arguments(const Provenances *provenances, const PtxInstruction *instruction)
{
    if (!opcode_is(instruction->opcode, "sub") || instruction->operand_count != 3)
        return false;
    uint64_t left =
                 flow_provenance_of(provenances->registers, &instruction->operands[1]).parameters,
             right =
                 flow_provenance_of(provenances->registers, &instruction->operands[2]).parameters;
    return left && right && !(left & right);
}

static Provenance provenance_of_result(Provenances *provenances, const PtxInstruction *instruction,
                                       uint32_t index)
{
    const char *opcode = instruction->opcode;
    if (opcode_is(opcode, "ld ldu atom") && instruction->operand_count > 1)
        return provenance_of_load(provenances, instruction, index);
    if (opcode_is(opcode, "rem neg not setp abs popc clz bfe") || opcode_has(opcode, "f32") ||
        opcode_has(opcode, "f64"))
        return (Provenance){.is_indexed = true};
    if (opcode_is(opcode, "mul shl div"))
        return provenance_of_product(provenances, instruction);

    bool is_product = opcode_is(opcode, "mad");
    Provenance provenance =
        is_product ? provenance_of_product(provenances, instruction)
                   : (Provenance){.is_distance = subtracts_arguments(provenances, instruction)};
    for (uint32_t i = is_product ? 3 : 1; i < instruction->operand_count; i++)
        provenance =
            join(provenance, flow_provenance_of(provenances->registers, &instruction->operands[i]));
    const PtxOperand *last = &instruction->operands[instruction->operand_count - 1];
    bool adds_constant =
        opcode_is(opcode, "add or") && last->kind == PTX_INTEGER; // to aligned frames
    if (adds_constant && provenance.variable && !provenance.is_indexed)
        provenance.offset += last->integer;
    provenance.is_indexed |= !adds_constant && opcode_is(opcode, "add sub and or xor min max");
    // Another thread's pointer, or one put together from pieces, may be anybody's.
    bool is_taken_apart = opcode_is(opcode, "mov") && has_items(instruction->operands);
    bool is_plain = opcode_is(opcode, "mov cvta cvt add sub mad selp and or xor min max") &&
                    !is_taken_apart &&
                    !(opcode_is(opcode, "mov") && has_items(&instruction->operands[1]));
    provenance.is_unknown |= !is_plain && (opcode_element_bytes(opcode) >= 8 ||
                                           provenance.variable || provenance.parameters);
    provenance.is_indexed |= !is_plain;
    return provenance;
}

// A register that is set twice may step through a loop.
static Provenance *first_provenances(const PtxFunction *function)
{
    Provenance *provenances = NEW_ARRAY(Provenance, arrlen(function->registers));
    bool *is_set = NEW_ARRAY(bool, arrlen(function->registers));
    FOR_EACH (instruction, function->instructions) {
        const PtxOperand *result = instruction->operands;
        if (flow_has_result(instruction) && result->kind == PTX_REGISTER) {
            provenances[result->index].is_indexed = is_set[result->index];
            is_set[result->index] = true;
        }
    }
    free(is_set);
    return provenances;
}

static bool follow_instruction(Provenances *provenances, const PtxInstruction *instruction)
{
    if (opcode_is(instruction->opcode, "st") && instruction->operand_count > 1)
        return follow_store(provenances, instruction);
    if (!flow_has_result(instruction))
        return false;
    const PtxOperand *result = instruction->operands;
    bool changed = false;
    for (uint32_t i = 0; i < (has_items(result) ? result->count : 1); i++) {
        const PtxOperand *item = has_items(result) ? &result->items[i] : result;
        if (item->kind == PTX_REGISTER)
            changed |= widen(&provenances->registers[item->index],
                             provenance_of_result(provenances, instruction, i));
    }
    return changed;
}

Provenance *flow_provenances(const PtxFunction *function)
{
    Provenances provenances = {.registers = first_provenances(function)};
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH (instruction, function->instructions)
            changed |= follow_instruction(&provenances, instruction);
    }
    hmfree(provenances.cells);
    return provenances.registers;
}

// --- Marks

uint8_t flow_marks_of(const uint8_t *marks, const PtxOperand *operand)
{
    uint8_t found = operand->kind == PTX_REGISTER ? marks[operand->index] : 0;
    for (uint32_t i = 0; has_items(operand) && i < operand->count; i++)
        found |= flow_marks_of(marks, &operand->items[i]);
    if (operand->kind == PTX_SYMBOL &&
        (starts_with(operand->name, "%tid") || starts_with(operand->name, "%lane") ||
         starts_with(operand->name, "%warpid")))
        found |= FLOW_VARIES;
    return found;
}

static bool mark(uint8_t *marks, const PtxOperand *operand, uint8_t added)
{
    bool changed = false;
    for (uint32_t i = 0; has_items(operand) && i < operand->count; i++)
        changed |= mark(marks, &operand->items[i], added);
    if (operand->kind != PTX_REGISTER)
        return changed;
    changed = added & ~marks[operand->index];
    marks[operand->index] |= added;
    return changed;
}

static bool pass_marks(uint8_t *marks, const PtxInstruction *instruction)
{
    const char *opcode = instruction->opcode;
    bool has_result = flow_has_result(instruction), is_access = opcode_is(opcode, "ld ldu atom");
    uint8_t of_result = has_result ? flow_marks_of(marks, instruction->operands) : 0;
    uint8_t backward = !has_result || is_access ? FLOW_IS_USED
                       : opcode_is(opcode, "mov")
                           ? of_result & ~FLOW_VARIES
                           : of_result & (FLOW_IS_USED | FLOW_DECIDES | FLOW_IS_SHUFFLED);
    backward |= opcode_is(opcode, "shfl vote redux match") ? FLOW_IS_SHUFFLED : 0;
    bool changed =
        instruction->guard && mark(marks, instruction->guard, FLOW_IS_USED | FLOW_DECIDES);
    uint8_t forward =
        opcode_is(opcode, "atom") || (is_access && !opcode_has(opcode, "param")) ? FLOW_VARIES : 0;
    for (uint32_t i = has_result; i < instruction->operand_count; i++) {
        bool is_guess = opcode_has(opcode, "cas") && i == 2;
        changed |=
            mark(marks, &instruction->operands[i], backward | (is_guess ? FLOW_IS_GUESS : 0));
        forward |= flow_marks_of(marks, &instruction->operands[i]) & FLOW_VARIES;
    }
    return (has_result && mark(marks, instruction->operands, forward)) || changed;
}

uint8_t *flow_marks(const PtxFunction *function)
{
    uint8_t *marks = must_allocate(arrlenu(function->registers));
    ptrdiff_t count = arrlen(function->instructions);
    for (bool changed = true; changed;) {
        changed = false;
        for (ptrdiff_t i = 0; i < 2 * count; i++) // forwards, then backwards
            changed |=
                pass_marks(marks, &function->instructions[i < count ? i : 2 * count - 1 - i]);
    }
    return marks;
}
