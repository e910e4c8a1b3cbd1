// One pass over the code, which every branch but a loop's goes forward in. Where paths join, what
// was set since they parted is forgotten. A loop is followed for two iterations, and then once more
// with all that it sets unknown, which stands for the rest.
#include "ir/indices/walk.h"

#include "ir/passes.h"
#include "ir/special.h"

enum { KNOWN_ITERATIONS = 2 };

typedef struct {
    Ingredients ingredients;
    uint8_t settings; // of a register: 0, 1, or 2 for more
    uint8_t bytes;    // of a cell: how many were stored
} ValueFacts;

typedef struct {
    uint32_t awaited;   // some path jumps here: one more than the length of `changed` at that time
    uint32_t loop_end;  // of a loop's top: the position of its last branch back; else 0
    uint8_t iterations; // of a loop's top
    bool is_visited, follows_place;
} PositionFacts;

typedef struct {
    Ir ir; // a copy with its own constants
    const WalkPlan *plan;
    ThreadPlace place;
    ValueFacts *values;
    PositionFacts *positions;
    uint32_t *changed;      // stb_ds array: the values that were set, in order
    uint32_t unknown_until; // the end of the loop whose later iterations are being followed
    Walk walk;
} Walker;

// --- Values

#define NOTHING ((Ingredients){0})

static Ingredients mixed(Ingredients a, Ingredients b)
{
    return (Ingredients){a.places | b.places, a.arguments | b.arguments, a.offsets | b.offsets};
}

static void set(Walker *walker, uint32_t value, Constant constant, Ingredients ingredients)
{
    if (value == NO_VALUE)
        return;
    walker->ir.constants[value] = constant;
    // Another path's value may have had other ingredients.
    walker->values[value].ingredients = mixed(walker->values[value].ingredients, ingredients);
    if (walker->values[value].settings != 1)
        arrput(walker->changed, value);
}

static void forget_since(Walker *walker, size_t index)
{
    for (; index < arrlenu(walker->changed); index++)
        walker->ir.constants[walker->changed[index]].is_known = false;
}

static Ingredients ingredients_of(const Walker *walker, const PtxOperand *operand)
{
    Ingredients ingredients = NOTHING;
    FOR_ITEMS (item, operand)
        if (item->kind == PTX_REGISTER)
            ingredients = mixed(ingredients, walker->values[item->index].ingredients);
    return ingredients;
}

static void set_results(Walker *walker, const Instruction *instruction, Constant constant,
                        Ingredients ingredients)
{
    FOR_RESULTS (item, instruction)
        set(walker, item->index, item == ir_result(instruction) ? constant : (Constant){0},
            ingredients);
}

static void forget_frame(Walker *walker, const PtxVariable *variable, uint64_t start, uint64_t end)
{
    for (uint64_t at = start / 4 * 4; at < end && cell_at(variable, at) != NO_VALUE; at += 4)
        set(walker, cell_at(variable, at), (Constant){0}, NOTHING);
    uint32_t before = cell_at(variable, start / 4 * 4 - 4);
    if (before != NO_VALUE && walker->values[before].bytes > 4)
        set(walker, before, (Constant){0}, NOTHING);
}

// Forgets what the instruction sets, in registers and in the stack.
static void forget_effect(Walker *walker, const Instruction *instruction)
{
    set_results(walker, instruction, (Constant){0}, NOTHING);
    if (instruction->opcode->operation != PTX_st)
        return;
    const PtxOperand *address = instruction->operands;
    if (is_fixed_transfer(instruction))
        forget_frame(walker, address->items->variable, (uint64_t)address->integer,
                     (uint64_t)address->integer + transfer_bytes(instruction));
    else if (instruction->access.roots & ROOT_PRIVATE)
        forget_frame(walker, ir_provenance(&walker->ir, address).variable, 0, UINT64_MAX);
}

// --- Instructions that compute

static void load_fixed(Walker *walker, const Instruction *load)
{
    const PtxOperand *address = &load->operands[1];
    const PtxVariable *variable = address->items->variable;
    uint64_t offset = (uint64_t)address->integer, bytes = element_bytes(load);
    bool is_elementwise = MAX(load->operands->count, 1) == MAX(load->opcode->vector, 1);
    FOR_ITEMS (item, load->operands) {
        Constant held = {.is_known = variable->space == PTX_SPACE_PARAM && bytes <= 8};
        Ingredients ingredients = {.arguments =
                                       1U << MIN((variable->offset + offset) / 4, OTHER_WORDS)};
        uint32_t cell = cell_at(variable, offset);
        if (held.is_known) {
            memcpy(&held.bits, walker->plan->launch->arguments + variable->offset + offset, bytes);
        } else if (cell != NO_VALUE && offset % 4 == 0 && walker->values[cell].bytes >= bytes) {
            held = walker->ir.constants[cell];
            ingredients = walker->values[cell].ingredients;
        }
        held.is_known &= is_elementwise;
        if (item->kind == PTX_REGISTER)
            set(walker, item->index, constant_as(held, opcode_type(load->opcode)), ingredients);
        offset += bytes;
    }
}

// A value that all threads load from one address is as good as an argument.
static void load_common(Walker *walker, const Instruction *load)
{
    const PtxOperand *operand = ir_address(load);
    Constant address = constant_of(&walker->ir, operand);
    uint64_t at = address.bits + (address.variable ? address.variable->address : 0);
    bool is_common = address.is_known && !ingredients_of(walker, operand).places &&
                     load->access.roots != ROOT_PRIVATE && element_bytes(load) <= 8 &&
                     MAX(load->operands->count, 1) == MAX(load->opcode->vector, 1);
    FOR_ITEMS (item, load->operands) {
        Constant held = {0};
        held.is_known = is_common && walker->plan->recall(walker->plan->launch, at,
                                                          element_bytes(load), &held.bits);
        if (item->kind == PTX_REGISTER)
            set(walker, item->index, constant_as(held, opcode_type(load->opcode)),
                (Ingredients){.arguments = (ArgumentWords)held.is_known << OTHER_WORDS});
        at += element_bytes(load);
    }
}

static void store_fixed(Walker *walker, const Instruction *store)
{
    const PtxOperand *address = store->operands, *source = ir_operand(store, 1);
    uint64_t offset = (uint64_t)address->integer, bytes = element_bytes(store);
    forget_effect(walker, store);
    if (MAX(source->count, 1) != MAX(store->opcode->vector, 1))
        return;
    FOR_ITEMS (item, source) {
        uint32_t cell = offset % 4 ? NO_VALUE : cell_at(address->items->variable, offset);
        set(walker, cell, constant_of(&walker->ir, item), ingredients_of(walker, item));
        if (cell != NO_VALUE)
            walker->values[cell].bytes = (uint8_t)bytes;
        offset += bytes;
    }
}

static void read_special(Walker *walker, const Instruction *move, Special special)
{
    Constant constant = {.is_known = true};
    Ingredients ingredients = NOTHING;
    if (special <= SPECIAL_TID_Z) {
        constant.bits = walker->place.thread[special];
        ingredients.places = FROM_THREAD << special;
    } else if (special >= SPECIAL_BLOCK_X && special <= SPECIAL_BLOCK_Z) {
        constant.bits = walker->place.block[special - SPECIAL_BLOCK_X];
        ingredients.places = FROM_BLOCK << (special - SPECIAL_BLOCK_X);
    } else if (special >= SPECIAL_THREADS_X && special <= SPECIAL_THREADS_Z) {
        constant.bits = walker->plan->threads[special - SPECIAL_THREADS_X];
    } else if (special >= SPECIAL_BLOCKS_X && special <= SPECIAL_BLOCKS_Z) {
        constant.bits = walker->plan->blocks[special - SPECIAL_BLOCKS_X];
    } else {
        constant.is_known = false;
        ingredients.places = special <= SPECIAL_PROCESSOR ? FROM_THREAD : 0;
    }
    set_results(walker, move, constant, ingredients);
}

static ArgumentWords offsets_in(Ingredients place, Ingredients term)
{
    return place.places && !term.places ? term.arguments : 0;
}

static Ingredients combine_ingredients(const Walker *walker, const Instruction *instruction)
{
    Ingredients first = NOTHING, last = NOTHING;
    for (uint32_t i = 1; i < instruction->operand_count; i++) {
        first = mixed(first, last);
        last = ingredients_of(walker, &instruction->operands[i]);
    }
    if (OPCODE_IS(instruction->opcode, PTX_add, PTX_sub, PTX_mad))
        first.offsets |= offsets_in(first, last) | offsets_in(last, first);
    return mixed(first, last);
}

static void compute(Walker *walker, const Instruction *instruction)
{
    const PtxOperand *source = ir_operand(instruction, 1);
    if (is_fixed_transfer(instruction)) {
        (instruction->opcode->operation == PTX_ld ? load_fixed : store_fixed)(walker, instruction);
    } else if (source->kind == PTX_SYMBOL) {
        read_special(walker, instruction, special_named(source->name));
    } else {
        bool keeps_address = instruction->opcode->operation == PTX_cvta &&
                             instruction->opcode->space == PTX_SPACE_GLOBAL;
        set_results(walker, instruction,
                    keeps_address ? constant_of(&walker->ir, source)
                                  : evaluate(&walker->ir, instruction),
                    combine_ingredients(walker, instruction));
    }
}

// --- Control flow

static GuardOutcome test_guard(Walker *walker, uint32_t position)
{
    const PtxOperand *guard = walker->ir.code[position].guard;
    if (!guard)
        return GUARD_TRUE;
    Constant constant = constant_of(&walker->ir, guard);
    WalkedGuard walked = {!constant.is_known ? GUARD_UNKNOWN
                          : constant.bits    ? GUARD_TRUE
                                             : GUARD_FALSE,
                          ingredients_of(walker, guard)};
    PositionFacts *facts = &walker->positions[position];
    if (!facts->is_visited)
        walker->walk.guards[position] = walked;
    facts->is_visited = true;
    facts->follows_place |= walked.ingredients.places != 0;
    walker->walk.branches_on_place |= facts->follows_place;
    return walked.outcome;
}

bool walk_lists(const WalkPlan *plan, const Instruction *instruction)
{
    return ir_accesses_memory(instruction) && instruction->access.roots != ROOT_PRIVATE &&
           (instruction->effect == EFFECT_LOAD) == plan->lists_loads;
}

static void note_access(Walker *walker, uint32_t position)
{
    const PtxOperand *address = ir_address(&walker->ir.code[position]);
    if (!address)
        return;
    WalkedAccess walked = {position, constant_of(&walker->ir, address),
                           ingredients_of(walker, address).places, .roams = false};
    bool is_listed = false;
    FOR_EACH (earlier, walker->walk.accesses)
        is_listed |= earlier->position == position;
    if (!is_listed || position >= walker->unknown_until)
        arrput(walker->walk.accesses, walked);
}

static void forget_loop(Walker *walker, uint32_t top)
{
    uint32_t end = walker->positions[top].loop_end;
    for (uint32_t i = top; i < end; i++)
        forget_effect(walker, &walker->ir.code[i]);
    walker->unknown_until = MAX(walker->unknown_until, end);
}

// Whether to go round again, from the end of the loop.
static bool repeat_loop(Walker *walker, uint32_t top)
{
    PositionFacts *facts = &walker->positions[top];
    if (!facts->awaited)
        return false;
    if (facts->iterations == KNOWN_ITERATIONS) {
        facts->awaited = 0;
        return false;
    }
    facts->iterations++;
    return true;
}

// Returns whether the thread may go on to the next instruction.
static bool follow(Walker *walker, uint32_t position)
{
    const Instruction *instruction = &walker->ir.code[position];
    GuardOutcome guard = test_guard(walker, position);
    if (guard == GUARD_FALSE)
        return true;
    if (instruction->effect == EFFECT_BRANCH) {
        uint32_t *awaited = &walker->positions[instruction->target].awaited;
        *awaited = *awaited ?: (uint32_t)arrlen(walker->changed) + 1;
        return guard == GUARD_UNKNOWN;
    }
    if (walk_lists(walker->plan, instruction))
        note_access(walker, position);
    if (instruction->effect == EFFECT_COMPUTE && guard == GUARD_TRUE)
        compute(walker, instruction);
    else if (instruction->opcode->operation == PTX_ld && guard == GUARD_TRUE)
        load_common(walker, instruction);
    else
        forget_effect(walker, instruction);
    return instruction->effect != EFFECT_STOP;
}

static void follow_all(Walker *walker)
{
    const Ir *ir = &walker->ir;
    bool is_reached = true;
    for (uint32_t position = ir->start; position < arrlen(ir->code); position++) {
        PositionFacts *facts = &walker->positions[position];
        if (facts->awaited)
            forget_since(walker, facts->awaited - 1);
        is_reached |= facts->awaited != 0;
        facts->awaited = 0;
        if (facts->iterations == KNOWN_ITERATIONS)
            forget_loop(walker, position);
        is_reached = is_reached && follow(walker, position);

        uint32_t top = ir->code[position].target;
        if (!goes_back(ir, position) || walker->positions[top].loop_end != position)
            continue;
        // The way out of the loop's end is a jump to the next position, like any other.
        uint32_t *next = &facts[1].awaited;
        *next = *next ?: is_reached ? (uint32_t)arrlen(walker->changed) + 1 : 0;
        is_reached = false;
        if (repeat_loop(walker, top))
            position = top - 1;
    }
}

static bool is_in_loop_that_follows_place(const Walker *walker, uint32_t position)
{
    for (uint32_t top = walker->ir.start; top <= position; top++) {
        uint32_t end = walker->positions[top].loop_end;
        for (uint32_t i = top; end >= position && i <= end; i++)
            if (walker->positions[i].follows_place)
                return true;
    }
    return false;
}

// --- The walk

static void prepare(Walker *walker)
{
    const Ir *ir = &walker->ir;
    size_t values = arrlenu(ir->registers);
    FOR_EACH (variable, ir->stack_variables)
        values = MAX(values, (size_t)(*variable)->first_cell + (*variable)->cells);
    walker->ir.constants = NEW_ARRAY(Constant, values + 1);
    walker->values = NEW_ARRAY(ValueFacts, values + 1);
    walker->positions = NEW_ARRAY(PositionFacts, arrlen(ir->code) + 1);
    walker->walk.guards = NEW_ARRAY(WalkedGuard, arrlen(ir->code));
    for (uint32_t position = ir->start; position < arrlen(ir->code); position++) {
        FOR_RESULTS (item, &ir->code[position])
            walker->values[item->index].settings = MIN(walker->values[item->index].settings + 1, 2);
        if (goes_back(ir, position))
            walker->positions[ir->code[position].target].loop_end = position;
    }
}

Walk walk_thread(const WalkPlan *plan, ThreadPlace place)
{
    Walker walker = {*plan->ir, plan, place, .values = NULL};
    prepare(&walker);
    follow_all(&walker);
    FOR_EACH (access, walker.walk.accesses)
        access->roams = is_in_loop_that_follows_place(&walker, access->position);
    free(walker.ir.constants);
    free(walker.values);
    free(walker.positions);
    arrfree(walker.changed);
    return walker.walk;
}

void walk_free(Walk *walk)
{
    arrfree(walk->accesses);
    free(walk->guards);
}
