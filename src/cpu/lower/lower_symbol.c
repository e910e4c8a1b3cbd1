// What names stand for: the addresses of variables, and special registers.
#include "cpu/lower/lower.h"

#include "cpu/exec/timer.h"
#include "finding/name.h"

static Value shared_address(Lowering *lowering, ptrdiff_t array)
{
    return pair_value(decoder_input(lowering->decoder, (Input){INPUT_SHARED, (uint32_t)array}),
                      constant(lowering, 0).word[0]);
}

static Value variable_address(Lowering *lowering, const PtxVariable *variable)
{
    if (variable->space == PTX_SPACE_LOCAL)
        return pair_value(constant(lowering, OFFSET_BIAS).word[0],
                          slot_new(TAG_REGISTER, lowering->variable_words[variable->number]));
    if (variable->space == PTX_SPACE_PARAM)
        return constant64(lowering, join_words(OFFSET_BIAS + variable->offset, HIGH_ARGUMENTS));
    if (variable->space == PTX_SPACE_SHARED)
        return shared_address(lowering,
                              ir_shared_array(lowering->ir, (Provenance){.variable = variable}));
    if (!variable->address)
        lower_refuse(lowering, WAY_OUT_PTX, "the device variable `%s`, which comes without PTX",
                     name_plain(variable->name));
    return constant64(lowering, variable->address);
}

// The shared memory that is reserved for cooperative groups. It follows the kernel's own arrays.
static Value reserved_shared_memory(Lowering *lowering)
{
    Kernel *kernel = lowering->decoder->kernel;
    if (arrlen(kernel->shared) == arrlen(lowering->ir->shared))
        arrput(kernel->shared, ((SharedVariable){"", DEVICE_SHARED_RESERVED, .is_reserved = true,
                                                 .alignment = 4 * MAX_OUTPUTS}));
    return shared_address(lowering, arrlen(lowering->ir->shared));
}

static Value special_register(Lowering *lowering, const char *name)
{
    Special special = special_named(name);
    if (special != SPECIAL_COUNT)
        return word_value(decoder_input(lowering->decoder, (Input){INPUT_SPECIAL, special}));
    if (starts_with(name, "%clock") || starts_with(name, "%globaltimer")) {
        Op *op = emit(lowering, OP_EFFECT, run_clock);
        op->mode = timer_is_in_wait(op->site) ? CLOCK_IN_WAIT
                   : ir_is_in_polling_loop(lowering->ir, lowering->instruction)
                       ? CLOCK_IN_POLLING_LOOP
                       : 0;
        Value time = add_outputs(lowering, op, 2);
        return ends_with(name, "_hi") ? word_value(time.word[1]) : time;
    }
    if (strcmp(name, "%reserved_smem_offset_1") == 0)
        return reserved_shared_memory(lowering);
    if (starts_with(name, "%envreg"))
        return constant(lowering, 0);
    if (*name != '%')
        lower_refuse(lowering, WAY_OUT_PTX, "the address of `%s`, which comes without PTX",
                     name_plain(name));
    lower_refuse(lowering, WAY_OUT_GPU, "the special register `%s`", name);
}

Value read_symbol(Lowering *lowering, const PtxOperand *operand)
{
    if (operand->kind == PTX_SYMBOL)
        return special_register(lowering, operand->name);
    Value address = variable_address(lowering, operand->variable);
    Value offset = constant64(lowering, (uint64_t)operand->integer);
    return operand->integer ? COMPUTE(lowering, "add.u64", address, offset) : address;
}
