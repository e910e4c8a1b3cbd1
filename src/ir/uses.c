// Finds what becomes of each value. Each use is marked where it happens, and is then passed back to
// the values that it depends on, with no regard to order.
#include "ir/async.h"
#include "ir/passes.h"
#include "ir/special.h"

typedef struct {
    Analyzer *analyzer;
    const Ir *ir;
    uint32_t passed;   // one more value, for all that goes to and from callees
    uint32_t *pending; // stb_ds array of values with uses to pass on
} Marker;

uint32_t uses_of(const Analyzer *analyzer, const PtxOperand *operand)
{
    if (!operand)
        return 0;
    uint32_t uses = operand->kind == PTX_REGISTER ? analyzer->uses[operand->index] : 0;
    for (uint32_t i = 0; ptx_has_items(operand) && i < operand->count; i++)
        uses |= uses_of(analyzer, &operand->items[i]);
    if (operand->kind == PTX_SYMBOL && special_named(operand->name) <= SPECIAL_LANES_GE)
        uses |= VALUE_VARIES;
    return uses;
}

static bool is_set_in_one_place(const Analyzer *analyzer, uint32_t value)
{
    FOR_DEPENDENCES (dependence, analyzer, value)
        if (dependence->position !=
            analyzer->dependences[analyzer->first_dependence[value]].position)
            return false;
    return true;
}

uint32_t original_of(const Analyzer *analyzer, uint32_t value)
{
    for (uint32_t steps = 0; steps < analyzer->values; steps++) {
        const Dependence *only = &analyzer->dependences[analyzer->first_dependence[value]];
        if (!only->is_copy || only->next || only->source == NO_VALUE)
            break;
        value = only->source;
    }
    return value;
}

// --- Dependences

static void depend(Marker *marker, const Instruction *instruction, uint32_t value, uint32_t source,
                   bool is_copy)
{
    Analyzer *analyzer = marker->analyzer;
    if (value == NO_VALUE)
        return;
    arrput(analyzer->dependences,
           ((Dependence){value, source, (uint32_t)(instruction - marker->ir->code),
                         analyzer->first_dependence[value], is_copy}));
    analyzer->first_dependence[value] = (uint32_t)arrlen(analyzer->dependences) - 1;
}

static uint32_t value_of(const PtxOperand *operand)
{
    return operand->kind == PTX_REGISTER ? operand->index : NO_VALUE;
}

static void depend_on_cells(Marker *marker, const Instruction *transfer)
{
    bool loads = transfer->opcode->effect == EFFECT_LOAD;
    const PtxOperand *address = ir_address(transfer), *held = ir_operand(transfer, !loads);
    uint64_t offset = (uint64_t)address->integer,
             bytes = transfer_bytes(transfer) / MAX(held->count, 1);
    FOR_ITEMS (item, held)
        for (uint64_t end = offset + bytes; offset < end; offset += MIN(bytes, 4)) {
            uint32_t cell = cell_at(address->items->variable, offset);
            depend(marker, transfer, loads ? value_of(item) : cell, loads ? cell : value_of(item),
                   true);
        }
}

// An index may choose any word of a small frame, as when memcmp is a loop over bytes.
static void depend_on_frame(Marker *marker, const Instruction *transfer)
{
    enum { MOST_INDEXED_CELLS = 64 };
    bool loads = transfer->effect == EFFECT_LOAD;
    const StackVariable *frame = as_stack_variable(
        provenance_variable(ir_provenance(marker->ir, ir_operand(transfer, loads))));
    const PtxOperand *held = ir_operand(transfer, !loads);
    for (uint32_t i = 0; frame && frame->cells <= MOST_INDEXED_CELLS && i < frame->cells; i++)
        depend(marker, transfer, loads ? value_of(held) : frame->first_cell + i,
               loads ? frame->first_cell + i : value_of(held), false);
}

static void depend_on_list(Marker *marker, const Instruction *instruction, const PtxOperand *list,
                           bool is_set)
{
    FOR_ITEMS (item, list)
        for (uint64_t offset = 0;; offset += 4) {
            uint32_t value = item->kind == PTX_VARIABLE ? cell_at(item->variable, offset)
                             : offset                   ? NO_VALUE
                                                        : value_of(item);
            if (value == NO_VALUE)
                break;
            depend(marker, instruction, is_set ? value : marker->passed,
                   is_set ? marker->passed : value, true);
        }
}

static bool copies(const Opcode *opcode)
{
    return OPCODE_IS(opcode, PTX_mov, PTX_shfl) ||
           (opcode->operation == PTX_cvt && TYPES[opcode->types[0]].type.class != 'f' &&
            TYPES[opcode->types[1]].type.class != 'f');
}

static void depend_on_operands(Marker *marker, const Instruction *instruction, uint32_t value)
{
    InstructionEffect effect = instruction->effect;
    bool computes = effect == EFFECT_COMPUTE || effect == EFFECT_COLLECTIVE ||
                    effect == EFFECT_BARRIER || effect == EFFECT_UNKNOWN;
    computes &= instruction->opcode->operation != PTX_elect; // its result follows the lane
    ptrdiff_t before = arrlen(marker->analyzer->dependences);
    for (uint32_t i = 1; computes && i < instruction->operand_count; i++)
        FOR_ITEMS (item, &instruction->operands[i])
            if (item->kind == PTX_REGISTER)
                depend(marker, instruction, value, item->index,
                       i == 1 && copies(instruction->opcode));
    if (arrlen(marker->analyzer->dependences) == before)
        depend(marker, instruction, value, NO_VALUE, false);
}

static void find_dependences(Marker *marker, const Instruction *instruction)
{
    const PtxOperand *result = ir_result(instruction);
    if (OPCODE_IS(instruction->opcode, PTX_ld, PTX_st) && !is_fixed_transfer(instruction))
        depend_on_frame(marker, instruction);
    if (is_fixed_transfer(instruction)) {
        depend_on_cells(marker, instruction);
    } else if (instruction->effect == EFFECT_CALL ||
               OPCODE_IS(instruction->opcode, PTX_enter, PTX_leave)) {
        for (uint32_t i = 0; i < MIN(instruction->operand_count, 2); i++)
            depend_on_list(marker, instruction, &instruction->operands[i], result && i == 0);
    } else if (result) {
        FOR_ITEMS (item, result)
            depend_on_operands(marker, instruction, value_of(item));
    }
}

// --- Where uses happen

static void mark_value(Marker *marker, uint32_t value, uint32_t uses)
{
    if (value != NO_VALUE && uses & ~marker->analyzer->uses[value]) {
        marker->analyzer->uses[value] |= uses;
        arrput(marker->pending, value);
    }
}

static void mark(Marker *marker, const PtxOperand *operand, uint32_t uses)
{
    for (uint32_t i = 0; operand && ptx_has_items(operand) && i < operand->count; i++)
        mark(marker, &operand->items[i], uses);
    if (operand)
        mark_value(marker, value_of(operand), uses);
}

static void mark_operands(Marker *marker, const Instruction *instruction, bool in_loop)
{
    const Opcode *opcode = instruction->opcode;
    const StackVariable *stored = ir_stack_variable(ir_operand(instruction, 0));
    bool counts = instruction->effect != EFFECT_COMPUTE ||
                  (stored && stored->variable.space == PTX_SPACE_LOCAL);
    uint32_t uses = (counts ? USE_ANY : 0) |
                    (instruction->effect == EFFECT_COLLECTIVE ? USE_SHUFFLED : 0) |
                    (OPCODE_IS(opcode, PTX_and, PTX_rem, PTX_div, PTX_shr) ? USE_ROUNDED : 0);
    for (uint32_t i = ir_result(instruction) && !ir_is_warpgroup_product(instruction);
         uses && i < instruction->operand_count; i++)
        mark(marker, &instruction->operands[i], uses);
    mark(marker, instruction->guard, USE_ANY | USE_DECIDES);
    mark(marker, ir_address(instruction), USE_ADDRESSES);
    if (instruction->effect == EFFECT_STORE && ir_operand(instruction, 1)->kind != PTX_ADDRESS)
        mark(marker, ir_operand(instruction, 1),
             USE_STORED |
                 (in_loop && instruction->access.roots == ROOT_PRIVATE ? USE_BROADCAST : 0));
    if (instruction->effect == EFFECT_ATOMIC && opcode_has(opcode, MOD_cas))
        mark(marker, ir_operand(instruction, 2), USE_GUESS);
}

static bool ends_loop(const Ir *ir, uint32_t position)
{
    return goes_back(ir, position) ||
           (ir->code[position].effect == EFFECT_BRANCH && ir->code[position].leaves_loop);
}

// A branch that leaves or repeats a loop, and those in the loop that lead to it.
static void mark_loop_conditions(Marker *marker, uint32_t branch)
{
    const Nest *nests = marker->analyzer->nests;
    for (; branch != NO_POSITION && nests[branch].in_loop; branch = nests[branch].guard)
        mark(marker, marker->ir->code[branch].guard, USE_ENDS_LOOP);
}

// Marks the branches with the last word on whether a barrier is reached: the condition that it
// stands under, and unless that lies inside its loop, the ways out of the loop. Returns how many
// instructions the innermost of them holds.
static uint32_t mark_barrier_conditions(Marker *marker, uint32_t barrier, BarrierSet bit)
{
    const Instruction *code = marker->ir->code;
    Nest nest = marker->analyzer->nests[barrier];
    if (nest.guard != NO_POSITION)
        mark(marker, code[nest.guard].guard, bit);
    uint32_t top = nest.repeat == NO_POSITION ? NO_POSITION : code[nest.repeat].target;
    if (top != NO_POSITION &&
        (nest.guard == NO_POSITION || nest.guard < top || code[nest.guard].leaves_loop)) {
        for (uint32_t i = top; i <= nest.repeat; i++)
            if (i == nest.repeat || (ends_loop(marker->ir, i) && !goes_back(marker->ir, i)))
                mark(marker, code[i].guard, bit);
        return nest.repeat - top;
    }
    return nest.guard == NO_POSITION ? UINT32_MAX : code[nest.guard].target - nest.guard;
}

// --- Passing them on

// A value that a loop sets in several places also depends on the branches that choose among those,
// as the result of `a && b` does in an unoptimized build.
static void mark_choice(Marker *marker, uint32_t position)
{
    const Nest *nests = marker->analyzer->nests;
    const Instruction *code = marker->ir->code;
    uint32_t chooser = code[position].guard ? position : nests[position].guard;
    if (chooser != NO_POSITION && nests[chooser].in_loop)
        mark(marker, code[chooser].guard, USE_ENDS_LOOP);
}

static void pass_back(Marker *marker)
{
    const Analyzer *analyzer = marker->analyzer;
    while (arrlen(marker->pending)) {
        uint32_t value = arrpop(marker->pending), uses = analyzer->uses[value];
        bool is_chosen = uses & USE_ENDS_LOOP && !is_set_in_one_place(analyzer, value);
        FOR_DEPENDENCES (dependence, analyzer, value) {
            mark_value(marker, dependence->source, dependence->is_copy ? uses : uses & ~USE_GUESS);
            if (is_chosen)
                mark_choice(marker, dependence->position);
        }
    }
}

static bool varies_by_itself(const Analyzer *analyzer, const Instruction *instruction)
{
    return ir_accesses_memory(instruction) ||
           OPCODE_IS(instruction->opcode, PTX_enter, PTX_elect) ||
           (ir_operand(instruction, 1)->kind == PTX_SYMBOL &&
            uses_of(analyzer, ir_operand(instruction, 1)) & VALUE_VARIES);
}

static void find_varying_values(Analyzer *analyzer)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (ptrdiff_t i = 1; i < arrlen(analyzer->dependences); i++) {
            const Dependence *dependence = &analyzer->dependences[i];
            const Instruction *setter = &analyzer->ir->code[dependence->position];
            bool varies = dependence->source == NO_VALUE
                              ? varies_by_itself(analyzer, setter)
                              : analyzer->uses[dependence->source] & VALUE_VARIES;
            varies |= is_fixed_transfer(setter) && setter->opcode->space == PTX_SPACE_LOCAL &&
                      ir_address(setter)->items->variable->space == PTX_SPACE_LOCAL;
            has_changed |= varies && !(analyzer->uses[dependence->value] & VALUE_VARIES);
            analyzer->uses[dependence->value] |= varies ? VALUE_VARIES : 0;
        }
    }
}

void find_uses(Analyzer *analyzer)
{
    Ir *ir = analyzer->ir;
    Marker marker = {analyzer, ir, .passed = analyzer->values};
    analyzer->uses = NEW_ARRAY(uint32_t, analyzer->values + 1);
    analyzer->first_dependence = NEW_ARRAY(uint32_t, analyzer->values + 1);
    arrput(analyzer->dependences, (Dependence){0});
    mark_value(&marker, marker.passed, USE_ANY);
    for (uint32_t i = 0, barriers = 0; i < arrlen(ir->code); i++) {
        Instruction *instruction = &ir->code[i];
        find_dependences(&marker, instruction);
        mark_operands(&marker, instruction, analyzer->nests[i].in_loop);
        if (ends_loop(ir, i))
            mark_loop_conditions(&marker, i);
        if (instruction->effect == EFFECT_BARRIER) {
            instruction->barrier.bit = 1U << barriers++ % (8 * sizeof(BarrierSet));
            instruction->barrier.guarded =
                mark_barrier_conditions(&marker, i, instruction->barrier.bit);
        }
    }
    pass_back(&marker);
    arrfree(marker.pending);
    find_varying_values(analyzer);
}
