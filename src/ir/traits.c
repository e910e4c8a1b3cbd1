// Sums up a kernel for the host: what it writes, what it prints, and whether its threads differ.
#include "ir/passes.h"
#include "ir/special.h"

// --- printf

// The type that the straight code before a call has last stored at a place in a frame.
static OperandType type_stored(const Ir *ir, const Instruction *call, Constant place)
{
    for (const Instruction *store = call; !store->is_target && store-- > ir->code;) {
        if (store->effect == EFFECT_CALL && store->print)
            break;
        if (!is_fixed_transfer(store) || store->opcode->operation != PTX_st)
            continue;
        PtxType type = TYPES[opcode_type(store->opcode)].type;
        uint64_t within = place.bits - (uint64_t)store->operands->integer;
        if (store->operands->items->variable == place.variable && within < transfer_bytes(store))
            return within % type.bytes ? (OperandType){0}
                                       : (OperandType){type.bytes, type.class == 'f'};
    }
    return (OperandType){0};
}

// The compiler packs the arguments into a buffer on the stack, each at a multiple of its size.
static const PrintfCall *describe_printf(const Ir *ir, const Instruction *call)
{
    PrintfCall *print = NEW(PrintfCall);
    print->site = call->site;
    const PtxOperand *arguments = &call->operands[1];
    if (arguments->count != 2)
        return print;
    Constant format = constant_of(ir, &arguments->items[0]),
             place = constant_of(ir, &arguments->items[1]);
    if (format.is_known && !format.bits && !as_stack_variable(format.variable))
        print->format = format.variable;
    bool is_frame = place.is_known && as_stack_variable(place.variable);
    print->is_exact = place.is_known && (!is_frame || ir->kernel->module->debug);
    while (is_frame && place.bits < place.variable->size) {
        OperandType type = type_stored(ir, call, place);
        if (!type.bytes && place.bits % 8) {
            place.bits += 4;
            type = type_stored(ir, call, place);
        }
        if (type.bytes < 4)
            break;
        arrput(print->types, type);
        place.bits += type.bytes;
    }
    return print;
}

// --- Threads

// Threads that draw tickets from an atomic, print or allocate each do something of their own.
static bool tells_threads_apart(const Analyzer *analyzer, const Instruction *instruction)
{
    InstructionEffect effect = instruction->effect;
    for (uint32_t i = 1; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_SYMBOL &&
            special_named(instruction->operands[i].name) <= SPECIAL_PROCESSOR &&
            (effect != EFFECT_COMPUTE || uses_of(analyzer, ir_result(instruction)) & USE_ANY))
            return true;
    if (effect == EFFECT_CALL && !ir_calls_callee(instruction))
        return external_named(instruction->callee) < EXTERNAL_FREE;
    return (effect == EFFECT_ATOMIC && instruction->access.observes) ||
           effect == EFFECT_COLLECTIVE || effect == EFFECT_WARP_SYNC || effect == EFFECT_UNKNOWN ||
           OPCODE_IS(instruction->opcode, PTX_wmma_load, PTX_wmma_store, PTX_ldmatrix,
                     PTX_stmatrix);
}

// Threads that only count themselves with an atomic are meant to be alike, as opposed to those that
// each add up a whole array.
static bool threads_are_alike(const Analyzer *analyzer)
{
    bool has_atomics = false, reads_array = false;
    FOR_EACH (instruction, analyzer->ir->code) {
        if (tells_threads_apart(analyzer, instruction))
            return false;
        has_atomics |= instruction->effect == EFFECT_ATOMIC;
        reads_array |= instruction->effect == EFFECT_LOAD && instruction->access.stride &&
                       instruction->access.roots != ROOT_PRIVATE;
    }
    return analyzer->ir->traits.writes && (!has_atomics || reads_array);
}

void find_traits(Analyzer *analyzer)
{
    Ir *ir = analyzer->ir;
    KernelTraits *traits = &ir->traits;
    FOR_EACH (array, ir->shared)
        traits->static_shared += ir_is_dynamic_shared(*array) ? 0 : MIN((*array)->size, UINT32_MAX);
    FOR_EACH (instruction, ir->code) {
        const MemoryAccess *access = &instruction->access;
        bool is_atomic = instruction->effect == EFFECT_ATOMIC;
        traits->threads_cooperate |=
            instruction->effect == EFFECT_BARRIER || instruction->effect == EFFECT_COLLECTIVE;
        if (instruction->effect == EFFECT_CALL &&
            external_named(instruction->callee) == EXTERNAL_PRINTF) {
            instruction->print = describe_printf(ir, instruction);
            arrput(traits->prints, instruction->print);
        }
        if (instruction->effect != EFFECT_STORE && !is_atomic)
            continue;
        traits->written |= access->roots;
        if (access->roots != ROOT_PRIVATE)
            arrput(traits->writes,
                   ((GlobalWrite){access->roots, access->stride, is_atomic, instruction->site}));
    }
    traits->threads_are_alike = !ir->kernel->module->is_tiled && threads_are_alike(analyzer);
    FOR_EACH (variable, ir->globals)
        if ((*variable)->space == PTX_SPACE_CONST)
            arrput(traits->constants, *variable);
}
