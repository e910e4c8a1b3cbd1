// What addresses and values are computed from, and so whether a load and a store can be made one
// step without changing what one thread computes.
#include "ir/passes.h"
#include "ir/special.h"

// --- Addresses

// The last instruction before a position that sets a register, or NO_POSITION.
static uint32_t setter_of(const Ir *ir, uint32_t index, uint32_t before)
{
    while (before-- > 0)
        FOR_RESULTS (result, &ir->code[before])
            if (result->index == index)
                return before;
    return NO_POSITION;
}

// An operand as it is when an instruction reads it.
typedef struct {
    const PtxOperand *operand;
    uint32_t position;
} Reading;

// Unoptimized code computes each mention of an element anew, and may load its index again.
static bool are_same(const Ir *ir, Reading a, Reading b, int *budget)
{
    const PtxOperand *x = a.operand, *y = b.operand;
    if (x->kind != y->kind || --*budget < 0)
        return false;
    if (ptx_has_items(x)) {
        bool same = x->count == y->count && x->integer == y->integer;
        for (uint32_t i = 0; same && i < x->count; i++)
            same = are_same(ir, (Reading){x->items + i, a.position},
                            (Reading){y->items + i, b.position}, budget);
        return same;
    }
    if (x->kind != PTX_REGISTER)
        return x->kind == PTX_SYMBOL     ? strcmp(x->name, y->name) == 0
               : x->kind == PTX_VARIABLE ? x->variable == y->variable && x->integer == y->integer
                                         : x->kind == PTX_INTEGER && x->integer == y->integer;
    uint32_t first = setter_of(ir, x->index, a.position),
             second = setter_of(ir, y->index, b.position);
    if (first == second || first == NO_POSITION || second == NO_POSITION)
        return first == second && x->index == y->index;
    const Instruction *one = &ir->code[first], *other = &ir->code[second];
    bool same = strcmp(one->opcode->text, other->opcode->text) == 0 && !one->guard &&
                !other->guard && one->operand_count == other->operand_count &&
                (one->effect == EFFECT_COMPUTE || one->effect == EFFECT_LOAD);
    for (uint32_t i = 1; same && i < one->operand_count; i++)
        same = are_same(ir, (Reading){one->operands + i, first},
                        (Reading){other->operands + i, second}, budget);
    return same;
}

bool ir_same_address(const Ir *ir, uint32_t first, uint32_t second)
{
    Reading a = {ir_address(&ir->code[first]), first}, b = {ir_address(&ir->code[second]), second};
    int budget = 256;
    return a.operand && b.operand && are_same(ir, a, b, &budget);
}

static bool sets_any(const Instruction *instruction, const bool *registers)
{
    FOR_RESULTS (result, instruction)
        if (registers[result->index])
            return true;
    return false;
}

bool ir_ignores_block(const Ir *ir, uint32_t access)
{
    bool *feeds = NEW_ARRAY(bool, arrlen(ir->registers));
    bool has_thread = false, has_other = false;
    const PtxOperand *address = ir_address(&ir->code[access]);
    if (address && address->items->kind == PTX_REGISTER)
        feeds[address->items->index] = true;
    for (const Instruction *setter = ir->code + access; setter-- > ir->code;) {
        if (!sets_any(setter, feeds))
            continue;
        has_other |= ir_has_effect(setter) || setter < ir->code + ir->start;
        for (uint32_t i = 1; i < setter->operand_count; i++)
            FOR_ITEMS (item, &setter->operands[i]) {
                Special special =
                    item->kind == PTX_SYMBOL ? special_named(item->name) : SPECIAL_COUNT;
                has_thread |= special <= SPECIAL_TID_Z;
                has_other |= (special > SPECIAL_TID_Z && special <= SPECIAL_PROCESSOR) ||
                             (is_fixed_transfer(setter) && ir_stack_variable(item));
                if (item->kind == PTX_REGISTER)
                    feeds[item->index] = true;
            }
    }
    for (uint32_t later = access + 1; later < arrlen(ir->code); later++)
        has_other |= sets_any(&ir->code[later], feeds); // a loop moves it on
    free(feeds);
    return has_thread && !has_other;
}

// --- Updates

// How a register's value depends on what the load gave.
typedef struct {
    bool depends, is_unchanged, is_float;
    bool is_set;      // since the load
    int equality;     // of a predicate: 1 if it says that the value equals another, -1 if differs
    bool is_unsigned; // the operation that it last went through
    UpdateKind kind;
} Derivation;

static UpdateKind update_kind(const Opcode *opcode, uint32_t operand)
{
    switch (opcode->operation) {
    case PTX_add:
        return UPDATE_ADD;
    case PTX_sub:
        return operand == 1 ? UPDATE_ADD : UPDATE_OTHER;
    case PTX_fma:
    case PTX_mad:
        return operand == 3 ? UPDATE_ADD : UPDATE_OTHER;
    case PTX_and:
        return UPDATE_AND;
    case PTX_or:
        return UPDATE_OR;
    case PTX_xor:
        return UPDATE_XOR;
    case PTX_min:
        return UPDATE_MIN;
    case PTX_max:
        return UPDATE_MAX;
    default:
        return UPDATE_OTHER;
    }
}

static int equality_after(const Opcode *opcode, Derivation from)
{
    if (opcode->operation == PTX_setp && from.is_unchanged &&
        TYPES[opcode_type(opcode)].type.class != 'f')
        return opcode_has(opcode, MOD_eq) - opcode_has(opcode, MOD_ne);
    return opcode->operation == PTX_not ? -from.equality : 0;
}

static Derivation derive(const Derivation *registers, const Instruction *instruction)
{
    Derivation result = {0};
    const Opcode *opcode = instruction->opcode;
    for (uint32_t i = ir_result(instruction) != NULL; i < instruction->operand_count; i++)
        FOR_ITEMS (item, &instruction->operands[i]) {
            if (item->kind != PTX_REGISTER || !registers[item->index].depends)
                continue;
            Derivation from = registers[item->index];
            UpdateKind kind = result.depends ? UPDATE_OTHER : update_kind(opcode, i);
            bool keeps_kind = from.is_unchanged || from.kind == kind;
            result = from;
            if (opcode->operation != PTX_mov) {
                result.is_unchanged = false;
                result.equality = equality_after(opcode, from);
                result.is_float |= TYPES[opcode_type(opcode)].type.class == 'f';
                result.kind = keeps_kind ? kind : UPDATE_OTHER;
            }
        }
    if (OPCODE_IS(opcode, PTX_setp, PTX_min, PTX_max))
        result.is_unsigned = TYPES[opcode_type(opcode)].type.class == 'u';
    if (instruction->guard && registers[instruction->guard->index].depends)
        result = registers[instruction->guard->index];
    return result;
}

// Unoptimized code chooses between two values by setting one register on two paths.
static void set_results(Derivation *registers, const Instruction *instruction, Derivation result)
{
    FOR_RESULTS (item, instruction) {
        Derivation *known = &registers[item->index];
        bool is_mixed = known->is_set && known->depends != result.depends;
        *known = result.depends ? result : *known;
        known->is_set = true;
        if (is_mixed && known->kind == UPDATE_ADD)
            known->kind = UPDATE_OTHER;
    }
}

// Whether an instruction with an effect is part of an update like `write`, as in an unrolled loop,
// and not another use of the value on the same line: out[count++], or if (count++ == 0).
static bool is_like_update(const Derivation *registers, const Instruction *instruction,
                           const Instruction *write, UpdateKind kind)
{
    const PtxOperand *place = ir_address(instruction);
    if (site_key(instruction->site) != site_key(write->site))
        return false;
    if (!place)
        return kind != UPDATE_ADD;
    return instruction->access.roots & write->access.roots &&
           !(place->items->kind == PTX_REGISTER && registers[place->items->index].depends);
}

static bool is_single_value(const Ir *ir, const Instruction *transfer, uint32_t value)
{
    const PtxOperand *operand = ir_operand(transfer, value);
    uint32_t size = transfer->access.size;
    return !transfer->opcode->vector && transfer->operand_count == 2 && ir_address(transfer) &&
           ir_address(transfer)->count == 1 && transfer->access.strength < STRENGTH_ATOMIC &&
           size <= 8 &&
           (operand->kind != PTX_REGISTER || ir->registers[operand->index].bytes >= size);
}

// Whether the code after a load, up to the store, can run again when a compare-and-swap fails.
static bool can_repeat(const Ir *ir, uint32_t load, uint32_t store)
{
    for (uint32_t at = 0; at < arrlen(ir->code); at++) {
        const Instruction *instruction = &ir->code[at];
        bool is_inside = at > load && at < store;
        if (instruction->effect == EFFECT_BRANCH
                ? !is_inside && instruction->target > load && instruction->target <= store
                : is_inside && ir_has_effect(instruction) && instruction->effect != EFFECT_LOAD)
            return false;
    }
    return true;
}

// In if (v > best) { best = v; where = i; }, the two stores belong together.
static bool guards_only(const Ir *ir, uint32_t branch, uint32_t store)
{
    for (uint32_t at = branch + 1; at < ir->code[branch].target; at++)
        if (at != store &&
            (ir->code[at].effect == EFFECT_STORE || ir->code[at].effect == EFFECT_ATOMIC))
            return false;
    return true;
}

static bool may_be_one_step(const Ir *ir, uint32_t load, uint32_t store)
{
    const Instruction *read = &ir->code[load], *write = &ir->code[store];
    return read->opcode->operation == PTX_ld && write->opcode->operation == PTX_st &&
           !read->guard && !write->guard && load >= ir->start && is_single_value(ir, read, 0) &&
           is_single_value(ir, write, 1) && read->access.size == write->access.size &&
           read->operands->kind == PTX_REGISTER && read->access.roots & write->access.roots;
}

// Of its results. Otherwise a branch or a loop decides what they hold.
static bool is_only_setter(const Ir *ir, uint32_t position)
{
    FOR_RESULTS (result, &ir->code[position])
        if (setter_of(ir, result->index, (uint32_t)arrlen(ir->code)) != position ||
            setter_of(ir, result->index, position) != NO_POSITION)
            return false;
    return true;
}

static bool is_same_for_launch(const char *symbol)
{
    Special special = special_named(symbol);
    return special > SPECIAL_PROCESSOR && special < SPECIAL_COUNT;
}

// Whether every thread of the grid computes the same new value from the same old one.
static bool is_alike_in_all_threads(const Ir *ir, uint32_t load, uint32_t store)
{
    bool *feeds = NEW_ARRAY(bool, arrlen(ir->registers)), is_alike = true;
    for (uint32_t at = store + 1; at-- > 0;) {
        const Instruction *each = &ir->code[at];
        bool is_test = at > load && each->effect == EFFECT_BRANCH;
        if (at == load || (at != store && !is_test && !sets_any(each, feeds)))
            continue;
        is_alike &=
            at == store || is_test ||
            (!ir_has_effect(each) && at >= ir->start && (at > load || is_only_setter(ir, at)));
        if (each->guard)
            feeds[each->guard->index] = true;
        for (uint32_t i = 1; i < each->operand_count; i++)
            FOR_ITEMS (item, &each->operands[i]) {
                is_alike &= !ir_stack_variable(item) &&
                            (item->kind != PTX_SYMBOL || is_same_for_launch(item->name));
                if (item->kind == PTX_REGISTER)
                    feeds[item->index] = true;
            }
    }
    free(feeds);
    return is_alike;
}

bool ir_find_update(const Ir *ir, uint32_t load, uint32_t store, CodeChange *change)
{
    const Instruction *read = &ir->code[load], *write = &ir->code[store];
    if (!may_be_one_step(ir, load, store) || write->access.size < 2)
        return false;

    Derivation *registers = NEW_ARRAY(Derivation, arrlen(ir->registers)), stored = {0};
    registers[read->operands->index] = (Derivation){true, .is_unchanged = true};
    for (uint32_t at = load + 1; at < arrlen(ir->code); at++) {
        const Instruction *instruction = &ir->code[at];
        Derivation result = derive(registers, instruction);
        bool goes_to_stack =
            at > store && is_fixed_transfer(instruction) && !ir_result(instruction);
        if (at == store && result.depends && write->operands[1].kind == PTX_REGISTER)
            stored = registers[write->operands[1].index];
        else if (at < store && instruction->effect == EFFECT_BRANCH && result.depends)
            stored = guards_only(ir, at, store) ? result : (Derivation){0};
        else if (goes_to_stack || (ir_has_effect(instruction) &&
                                   !is_like_update(registers, instruction, write, stored.kind)))
            change->update.is_used |= result.depends;
        set_results(registers, instruction, result);
    }
    free(registers);
    change->update.bytes = write->access.size;
    change->update.kind = stored.kind;
    change->update.is_float = stored.is_float;
    change->update.is_unsigned = stored.is_unsigned;
    change->update.is_volatile = write->access.strength != STRENGTH_PLAIN;
    change->update.can_repeat = can_repeat(ir, load, store);
    change->update.is_alike = is_alike_in_all_threads(ir, load, store);
    return stored.depends && !stored.is_unchanged &&
           (stored.kind == UPDATE_ADD || change->update.can_repeat);
}

// --- Exchanges

// Whether a store's value comes from its own array, as in a swap of two elements.
static bool stores_from_own_array(const Ir *ir, uint32_t store)
{
    const Instruction *write = &ir->code[store];
    Derivation *registers = NEW_ARRAY(Derivation, arrlen(ir->registers));
    for (const Instruction *each = ir->code + ir->start; each < write; each++) {
        bool is_own = each->effect == EFFECT_LOAD && each->access.roots & write->access.roots;
        set_results(registers, each,
                    is_own ? (Derivation){.depends = true} : derive(registers, each));
    }
    const PtxOperand *value = &write->operands[1];
    bool does = value->kind == PTX_REGISTER && registers[value->index].depends;
    free(registers);
    return does;
}

bool ir_find_exchange(const Ir *ir, uint32_t load, uint32_t store, CodeChange *change)
{
    if (!may_be_one_step(ir, load, store) || !ir_same_address(ir, load, store) ||
        stores_from_own_array(ir, store))
        return false;
    Derivation *registers = NEW_ARRAY(Derivation, arrlen(ir->registers));
    registers[ir->code[load].operands->index] = (Derivation){true, .is_unchanged = true};
    uint32_t tests = 0, others = 0; // branches between the two
    bool is_used = false;
    for (uint32_t at = load + 1; at < arrlen(ir->code); at++) {
        const Instruction *each = &ir->code[at];
        Derivation result = derive(registers, each);
        bool is_test = at < store && each->effect == EFFECT_BRANCH && each->guard &&
                       each->target > store && result.equality == (each->guard->negated ? 1 : -1);
        tests += is_test;
        others += at < store && !is_test && ir_has_effect(each) && each->effect != EFFECT_LOAD &&
                  each->effect != EFFECT_STORE;
        is_used |= is_test ? !guards_only(ir, at, store) : ir_has_effect(each) && result.depends;
        set_results(registers, each, result);
    }
    free(registers);
    change->update.kind = tests ? UPDATE_CLAIM : UPDATE_EXCHANGE;
    change->update.bytes = ir->code[store].access.size;
    change->update.is_volatile = ir->code[store].access.strength != STRENGTH_PLAIN;
    change->update.is_used = is_used;
    change->update.can_repeat = can_repeat(ir, load, store);
    return !others && (tests ? tests == 1 && change->update.can_repeat
                             : is_used && ir_is_closed(ir, load, store + 1));
}
