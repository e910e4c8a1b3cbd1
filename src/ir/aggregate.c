// Under -G, nvcc stores a struct that a call returned one member at a time, last first, even a
// float4. The optimized build makes one vector store of it, which faults if it is misaligned, so
// the stores are joined again here. The vector load of the result shows the type's alignment.
#include "ir/passes.h"

enum { LOOK_BACK = 24, FIRST_TARGET_THAT_RAISES_ALIGNMENT = 100 };

static bool is_plain_store(const Opcode *opcode)
{
    return opcode->operation == PTX_st && !opcode->space && !opcode->order && !opcode->vector;
}

static bool is_member_store(const PtxInstruction *store, const PtxOperand *member)
{
    return !store->guard && is_plain_store(store->opcode) && store->operand_count == 2 &&
           store->operands[0].kind == PTX_ADDRESS && store->operands[1].kind == PTX_REGISTER &&
           member->kind == PTX_REGISTER && store->operands[1].index == member->index;
}

static bool are_stored_in_reverse(const PtxInstruction *stores, const PtxOperand *members)
{
    for (uint32_t i = 0; i < members->count; i++)
        if (!is_member_store(&stores[i], &members->items[members->count - 1 - i]))
            return false;
    return true;
}

uint32_t join_stores(Ir *ir, const PtxFunction *function, uint32_t position, PtxInstruction *joined)
{
    const PtxInstruction *stores = &function->instructions[position];
    if (!function->module->debug ||
        function->module->target >= FIRST_TARGET_THAT_RAISES_ALIGNMENT ||
        !is_plain_store(stores->opcode))
        return 0;
    for (const PtxInstruction *load = stores - MIN(position, LOOK_BACK); load < stores; load++) {
        const PtxOperand *members = load->operands;
        if (load->opcode->operation != PTX_ld || load->opcode->space != PTX_SPACE_PARAM ||
            !load->opcode->vector || !load->operand_count || members->kind != PTX_VECTOR ||
            !members->count || position + members->count > arrlen(function->instructions) ||
            !are_stored_in_reverse(stores, members))
            continue;
        *joined = stores[members->count - 1];
        joined->operands = ir_copy_operands(ir, (PtxOperand[]){joined->operands[0], *members}, 2);
        Opcode vector_store = *joined->opcode;
        vector_store.vector = members->count;
        joined->opcode = opcode_make(vector_store);
        return members->count;
    }
    return 0;
}
