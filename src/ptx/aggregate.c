// Under -G, nvcc stores a struct that a call returned one member at a time, last first, even a
// float4. The optimized build makes one vector store of it, which faults if it is misaligned, so
// the stores are joined again here. The vector load of the result shows the type's alignment.
#include "ptx/ptx.h"

enum { LOOK_BACK = 24, FIRST_TARGET_THAT_RAISES_ALIGNMENT = 100 };

static bool is_member_store(const PtxInstruction *store, const PtxOperand *member)
{
    return !store->guard && starts_with(store->opcode, "st.") && !strchr(store->opcode + 3, '.') &&
           store->operand_count == 2 && store->operands[0].kind == PTX_ADDRESS &&
           store->operands[1].kind == PTX_REGISTER && member->kind == PTX_REGISTER &&
           store->operands[1].index == member->index;
}

static bool are_stored_in_reverse(const PtxInstruction *stores, const PtxOperand *members)
{
    for (uint32_t i = 0; i < members->count; i++)
        if (!is_member_store(&stores[i], &members->items[members->count - 1 - i]))
            return false;
    return true;
}

uint32_t ptx_join_stores(const PtxFunction *function, uint32_t position, PtxInstruction *joined)
{
    const PtxInstruction *stores = &function->instructions[position];
    if (!function->module->debug ||
        function->module->target >= FIRST_TARGET_THAT_RAISES_ALIGNMENT ||
        !starts_with(stores->opcode, "st."))
        return 0;
    for (const PtxInstruction *load = stores - MIN(position, LOOK_BACK); load < stores; load++) {
        const PtxOperand *members = load->operands;
        if (!starts_with(load->opcode, "ld.param.v") || !load->operand_count ||
            members->kind != PTX_VECTOR || !members->count ||
            position + members->count > arrlen(function->instructions) ||
            !are_stored_in_reverse(stores, members))
            continue;
        *joined = stores[members->count - 1];
        PtxOperand operands[] = {joined->operands[0], *members};
        joined->operands = memcpy(must_allocate(sizeof operands), operands, sizeof operands);
        joined->opcode = must_format("st.v%u%s", members->count, joined->opcode + strlen("st"));
        return members->count;
    }
    return 0;
}
