// An argument or result of a call becomes a register if it is a plain number. Otherwise it stays a
// stack variable, whose words are numbered as cells.
#include "ir/passes.h"

// Words beyond these are not followed, which costs only precision.
enum { MOST_CELLS = 1 << 14, MOST_VALUES = 1 << 22 };

#define IN_MEMORY UINT32_MAX

static bool moves_whole(const Ir *ir, const Instruction *instruction, const PtxOperand *address)
{
    const PtxOperand *value = ir_operand(instruction, address == instruction->operands);
    uint64_t size = ir_stack_variable(address)->variable.size;
    return OPCODE_IS(instruction->opcode, PTX_ld, PTX_st) && address->kind == PTX_ADDRESS &&
           !address->integer && !instruction->opcode->vector &&
           element_bytes(instruction) == size &&
           (value->kind == PTX_REGISTER ? ir->registers[value->index].bytes == size
                                        : value->kind <= PTX_FLOAT64);
}

// For each stack variable, its register or IN_MEMORY. To free().
static uint32_t *choose_homes(Ir *ir)
{
    uint32_t *homes = NEW_ARRAY(uint32_t, arrlen(ir->stack_variables));
    FOR_EACH (instruction, ir->code)
        for (uint32_t i = 0; i < instruction->operand_count; i++) {
            const PtxVariable *passed = ir_passed_variable(&instruction->operands[i]);
            if (passed && !moves_whole(ir, instruction, &instruction->operands[i]))
                homes[passed->number] = IN_MEMORY;
        }
    FOR_EACH (each, ir->stack_variables) {
        const PtxVariable *variable = &(*each)->variable;
        bool is_number = variable->space == PTX_SPACE_PASSED && !homes[variable->number] &&
                         (variable->size == 4 || variable->size == 8);
        homes[variable->number] =
            is_number ? ir_new_register(ir, (PtxType){'b', (uint8_t)variable->size}).index
                      : IN_MEMORY;
    }
    return homes;
}

// True if the operand has become a register.
static bool settle(const uint32_t *homes, PtxOperand *operand)
{
    for (uint32_t i = 0; operand->kind == PTX_LIST && i < operand->count; i++)
        settle(homes, &operand->items[i]);
    const PtxVariable *passed = ir_passed_variable(operand);
    if (!passed || homes[passed->number] == IN_MEMORY)
        return false;
    *operand = (PtxOperand){PTX_REGISTER, .index = homes[passed->number]};
    return true;
}

uint32_t settle_passed_variables(Ir *ir)
{
    uint32_t *homes = choose_homes(ir);
    FOR_EACH (instruction, ir->code)
        for (uint32_t i = 0; i < instruction->operand_count; i++)
            if (settle(homes, &instruction->operands[i])) {
                instruction->opcode = opcode_make(
                    (Opcode){.operation = PTX_mov, .types = {opcode_type(instruction->opcode)}});
                instruction->effect = EFFECT_COMPUTE;
            }

    uint32_t values = (uint32_t)arrlen(ir->registers), kept = 0;
    FOR_EACH (each, ir->stack_variables) {
        StackVariable *variable = *each;
        if (homes[variable->variable.number] != IN_MEMORY)
            continue;
        variable->first_cell = values;
        variable->cells =
            values < MOST_VALUES ? MIN((variable->variable.size + 3) / 4, MOST_CELLS) : 0;
        values += variable->cells;
        variable->variable.number = kept;
        ir->stack_variables[kept++] = variable;
    }
    arrsetlen(ir->stack_variables, kept);
    free(homes);
    return values;
}
