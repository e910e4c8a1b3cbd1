// What names stand for: the addresses of variables and functions, and special registers.
#include "cpu/lower/lower.h"

#include "cpu/exec/timer.h"

static PtxSymbol resolve(Lowering *lowering, const char *name)
{
    return ptx_resolve(lowering->decoder->kernel->program, lowering->function->module, name);
}

const PtxVariable *variable_named(Lowering *lowering, const PtxOperand *operand)
{
    if (operand->kind == PTX_VARIABLE)
        return operand->variable;
    return operand->kind == PTX_SYMBOL ? resolve(lowering, operand->name).variable : NULL;
}

// `identity` is the same for names of the same array.
static Value shared_address(Lowering *lowering, const void *identity, SharedVariable variable)
{
    Decoder *decoder = lowering->decoder;
    if (hmgeti(decoder->shared_arrays, identity) < 0) {
        hmput(decoder->shared_arrays, identity, (uint32_t)arrlen(decoder->kernel->shared));
        arrput(decoder->kernel->shared, variable);
    }
    uint32_t array = hmget(decoder->shared_arrays, identity);
    return pair_value(decoder_input(decoder, (Input){INPUT_SHARED, array}),
                      decoder_constant(decoder, 0));
}

static Value variable_address(Lowering *lowering, const PtxVariable *variable)
{
    if (hmgeti(lowering->frames, variable) >= 0)
        return pair_value(constant(lowering, OFFSET_BIAS).word[0],
                          slot_new(TAG_REGISTER, hmget(lowering->frames, variable).first));
    if (variable->space == PTX_SPACE_PARAM && hmgeti(lowering->variables, variable) < 0)
        return constant64(lowering, join_words(OFFSET_BIAS + variable->offset, HIGH_ARGUMENTS));
    if (variable->space == PTX_SPACE_SHARED) {
        // Every extern array starts where the launch's dynamic shared memory does.
        bool is_dynamic = variable->size == 0 || variable->linkage == PTX_EXTERN;
        uint32_t size = is_dynamic ? 0 : (uint32_t)MIN(variable->size, UINT32_MAX);
        return shared_address(
            lowering, is_dynamic ? NULL : variable,
            (SharedVariable){variable->name, size, is_dynamic, .declared = variable});
    }
    if (!variable->address)
        lower_unsupported(lowering);
    return constant64(lowering, variable->address);
}

static Value special_register(Lowering *lowering, const char *name)
{
#define X(special, text) text,
    static const char *const names[] = {SPECIAL_REGISTERS(X)};
#undef X
    for (Special special = 0; special < SPECIAL_COUNT; special++)
        if (strcmp(name, names[special]) == 0)
            return word_value(decoder_input(lowering->decoder, (Input){INPUT_SPECIAL, special}));

    if (starts_with(name, "%clock") || starts_with(name, "%globaltimer")) {
        Value time = add_outputs(lowering, emit(lowering, OP_EFFECT, run_clock), 2);
        return ends_with(name, "_hi") ? word_value(time.word[1]) : time;
    }
    if (strcmp(name, "%reserved_smem_offset_1") == 0)
        return shared_address(lowering, names,
                              (SharedVariable){"", DEVICE_SHARED_RESERVED, .is_reserved = true});
    if (starts_with(name, "%envreg"))
        return constant(lowering, 0);
    lower_unsupported(lowering);
}

Value read_symbol(Lowering *lowering, const PtxOperand *operand)
{
    const PtxVariable *variable = variable_named(lowering, operand);
    if (variable && variable->space == PTX_SPACE_REG)
        lower_unsupported(lowering);
    if (variable) {
        Value address = variable_address(lowering, variable);
        Value offset = constant64(lowering, (uint64_t)operand->integer);
        return operand->integer ? COMPUTE(lowering, "add.u64", address, offset) : address;
    }
    const PtxFunction *function = resolve(lowering, operand->name).function;
    return function ? constant64(lowering, function->address)
                    : special_register(lowering, operand->name);
}
