// The parameters of an inlined call become registers where they are plain numbers, and else local
// variables, which the assembler makes registers of.
#include "gpu/instrument/flatten.h"

// The address in a load or store of what an inlined call passes; else NULL.
static PtxOperand *passed_address(const PtxInstruction *instruction)
{
    if (!opcode_is(instruction->opcode, "ld st") || !opcode_has(instruction->opcode, "param") ||
        instruction->operand_count != 2)
        return NULL;
    PtxOperand *address = &instruction->operands[opcode_is(instruction->opcode, "ld")];
    bool is_passed = address->kind == PTX_ADDRESS && address->items->kind == PTX_VARIABLE &&
                     address->items->variable->space == PTX_SPACE_LOCAL;
    return is_passed ? address : NULL;
}

static bool moves_whole(const PtxFunction *flat, const PtxInstruction *instruction,
                        const PtxOperand *address)
{
    const PtxOperand *value = &instruction->operands[address == instruction->operands];
    uint64_t size = address->items->variable->size;
    return (size == 4 || size == 8) && opcode_elements(instruction->opcode) == 1 &&
           !address->integer && opcode_element_bytes(instruction->opcode) == size &&
           (value->kind == PTX_REGISTER ? flat->registers[value->index].bytes == size
                                        : value->kind == PTX_INTEGER);
}

void flatten_settle_parameters(PtxFunction *flat)
{
    struct {
        const PtxVariable *key;
        uint32_t value; // its register, or UINT32_MAX if it stays in memory
    } *places = NULL;
    FOR_EACH (instruction, flat->instructions) {
        const PtxOperand *address = passed_address(instruction);
        if (address && !moves_whole(flat, instruction, address))
            hmput(places, address->items->variable, UINT32_MAX);
        for (uint32_t i = 0; i < instruction->operand_count; i++)
            if (instruction->operands[i].kind == PTX_VARIABLE)
                hmput(places, instruction->operands[i].variable, UINT32_MAX);
    }
    FOR_EACH (instruction, flat->instructions) {
        PtxOperand *address = passed_address(instruction);
        if (!address)
            continue;
        PtxVariable *variable = (PtxVariable *)address->items->variable;
        if (hmgeti(places, variable) < 0) {
            hmput(places, variable, (uint32_t)arrlen(flat->registers));
            arrput(flat->registers, ((PtxType){'b', (uint8_t)variable->size}));
        }
        if (hmget(places, variable) == UINT32_MAX) {
            const char *space = strstr(instruction->opcode, ".param");
            instruction->opcode =
                must_format("%.2s.local%s", instruction->opcode, strchr(space + 1, '.') ?: "");
        } else {
            instruction->opcode = variable->size == 8 ? "mov.b64" : "mov.b32";
            *address = (PtxOperand){.kind = PTX_REGISTER, .index = hmget(places, variable)};
        }
    }
    for (ptrdiff_t i = 0; i < hmlen(places); i++)
        if (places[i].value != UINT32_MAX)
            ((PtxVariable *)places[i].key)->space = PTX_SPACE_REG;
    hmfree(places);
}
