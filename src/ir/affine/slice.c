// Finds the registers that matter to addresses and branches, and where each loop ends.
#include "ir/affine/state.h"
#include "ir/passes.h"

bool is_followed(const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;
    for (uint32_t i = 0; i < opcode_type_count(opcode); i++) {
        const TypeRow *row = &TYPES[opcode->types[i]];
        if (row->type.class == 'f' || row->element != opcode->types[i] || row->bits > 64)
            return false;
    }
    if (opcode_has(opcode, MOD_sat) || opcode_has(opcode, MOD_relu) ||
        opcode_has(opcode, MOD_unknown))
        return false;
    return instruction->effect == EFFECT_COMPUTE || opcode->operation == PTX_shfl;
}

bool may_reach_global(const Instruction *instruction)
{
    PtxSpace space = instruction->access.space;
    return ir_accesses_memory(instruction) && instruction->access.roots != ROOT_PRIVATE &&
           (space == PTX_SPACE_GENERIC || space == PTX_SPACE_GLOBAL);
}

// --- Loops

// False if a branch leads into the middle of a loop.
static bool find_loop_ends(Slice *slice)
{
    const Ir *ir = slice->ir;
    uint32_t count = (uint32_t)arrlen(ir->code), *ends = slice->loop_ends;
    for (uint32_t position = 0; position < count; position++)
        if (goes_back(ir, position))
            ends[ir->code[position].target] = position;
    // An inner loop may end after the last branch that repeats the outer one.
    for (uint32_t top = count; top-- > 0;)
        for (uint32_t inner = top + 1; inner <= ends[top]; inner++)
            ends[top] = MAX(ends[top], ends[inner]);

    uint32_t *tops = NULL, *innermost = NEW_ARRAY(uint32_t, count + 1); // plus one
    for (uint32_t position = 0; position < count; position++) {
        while (arrlen(tops) && ends[arrlast(tops)] < position)
            arrpop(tops);
        innermost[position] = arrlen(tops) ? arrlast(tops) + 1 : 0;
        if (ends[position])
            arrput(tops, position);
    }
    bool is_reducible = true;
    for (uint32_t position = 0; position < count; position++)
        is_reducible &= ir->code[position].effect != EFFECT_BRANCH ||
                        innermost[ir->code[position].target] <= position + 1;
    arrfree(tops);
    free(innermost);
    return is_reducible;
}

// --- Registers

// True if that adds a register.
static bool add_registers(bool *matters, const PtxOperand *operand)
{
    bool has_grown = false;
    FOR_ITEMS (item, operand ?: &(PtxOperand){.kind = PTX_SINK}) {
        if (item->kind == PTX_REGISTER) {
            has_grown |= !matters[item->index];
            matters[item->index] = true;
        }
    }
    return has_grown;
}

static bool sets_any(const bool *matters, const Instruction *instruction)
{
    FOR_RESULTS (item, instruction)
        if (matters[item->index])
            return true;
    return false;
}

// Whether anything that matters lies between a branch and the place where its ways join again.
static bool steers_what_matters(const Ir *ir, const bool *matters, uint32_t branch)
{
    enum { LONGEST_DETOUR = 256 };
    uint32_t first = branch, end = branch + 1, low = branch, high = branch;
    while (low > first || high < end) {
        const Instruction *instruction = &ir->code[high < end ? high++ : --low];
        if (instruction->effect == EFFECT_STOP || may_reach_global(instruction) ||
            sets_any(matters, instruction) || high - low > LONGEST_DETOUR)
            return true;
        if (instruction->effect == EFFECT_BRANCH) {
            first = MIN(first, instruction->target);
            end = MAX(end, instruction->target);
        }
    }
    return false;
}

// A condition that is left out counts as unknown, which is always safe.
static bool add_operands(const Ir *ir, bool *matters, uint32_t position)
{
    const Instruction *instruction = &ir->code[position];
    bool is_needed = sets_any(matters, instruction), has_grown = false;
    if (is_needed || may_reach_global(instruction) ||
        (instruction->effect == EFFECT_BRANCH && steers_what_matters(ir, matters, position)))
        has_grown |= add_registers(matters, instruction->guard);
    if (may_reach_global(instruction))
        has_grown |= add_registers(matters, ir_address(instruction));
    for (uint32_t i = 1; is_needed && is_followed(instruction) && i < instruction->operand_count;
         i++)
        has_grown |= add_registers(matters, &instruction->operands[i]);
    return has_grown;
}

static void note_parameter(Slice *slice, const Instruction *load)
{
    const PtxOperand *address = ir_operand(load, 1);
    if (!is_fixed_transfer(load) || address->items->variable->space != PTX_SPACE_PARAM)
        return;
    uint64_t start = address->items->variable->offset + (uint64_t)address->integer;
    arrput(slice->parameters, ((ByteRange){start, start + transfer_bytes(load)}));
}

static void assign_slots(Slice *slice)
{
    const Ir *ir = slice->ir;
    size_t registers = arrlenu(ir->registers);
    bool *matters = NEW_ARRAY(bool, registers);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (ptrdiff_t i = arrlen(ir->code) - 1; i >= 0; i--)
            has_grown |= add_operands(ir, matters, (uint32_t)i);
    }
    uint32_t *settings = NEW_ARRAY(uint32_t, registers);
    FOR_EACH (instruction, ir->code) {
        FOR_RESULTS (item, instruction)
            settings[item->index] += instruction->guard ? 2 : 1;
        if (sets_any(matters, instruction) && is_followed(instruction))
            note_parameter(slice, instruction);
    }
    for (size_t i = 0; i < registers; i++)
        slice->slots[i] = matters[i] && settings[i] > 1 ? slice->merged++ : NO_SLOT;
    slice->slot_count = slice->merged;
    for (size_t i = 0; i < registers; i++)
        if (matters[i] && settings[i] <= 1)
            slice->slots[i] = slice->slot_count++;
    free(matters);
    free(settings);
}

Slice *slice_of(const Ir *ir)
{
    Slice slice = {ir, .loop_ends = NEW_ARRAY(uint32_t, arrlen(ir->code) + 1)};
    if (ir->callees || !find_loop_ends(&slice)) {
        free(slice.loop_ends);
        return NULL;
    }
    slice.slots = NEW_ARRAY(uint32_t, arrlen(ir->registers));
    assign_slots(&slice);
    return must_copy(&slice, sizeof slice);
}

uint64_t slice_key(const Slice *slice, const LaunchShape *shape)
{
    Dim3 grid = shape->launch->grid, block = shape->launch->block;
    uint32_t sizes[] = {grid.x, grid.y, grid.z, block.x, block.y, block.z};
    uint64_t key = 1;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        key = hash_mix(key, sizes[i]);
    FOR_EACH (range, slice->parameters) {
        for (uint64_t at = range->start; at < range->end; at++) {
            PointerArgument pointer =
                at / 8 < ROOT_ARGUMENTS ? shape->pointers[at / 8] : (PointerArgument){0};
            key = hash_mix(key, pointer.is_pointer ? (pointer.offset << 8 | pointer.array) + 256
                                                   : shape->launch->arguments[at]);
        }
    }
    return key;
}
