// Decodes each `subscript` instruction (model/subscript.h), and adds what analysis knows of it.
#include "ir/passes.h"
#include "ir/special.h"

#include <stdio.h>

// Whether some operand that the value is computed from tells threads or blocks apart. A load counts
// by its address, and the argument of a function that is not inlined always does.
static bool differs_between_threads(const Analyzer *analyzer, const PtxOperand *operand)
{
    bool *is_seen = NEW_ARRAY(bool, analyzer->values + 1), differs = false;
    uint32_t *pending = NULL;
    if (operand->kind == PTX_REGISTER)
        arrput(pending, operand->index);
    while (!differs && arrlen(pending)) {
        uint32_t value = arrpop(pending);
        if (value == NO_VALUE || is_seen[value])
            continue;
        is_seen[value] = true;
        FOR_DEPENDENCES (dependence, analyzer, value) {
            const Instruction *setter = &analyzer->ir->code[dependence->position];
            const PtxOperand *source = ir_operand(setter, 1), *address = ir_address(setter);
            differs |=
                setter->effect == EFFECT_ATOMIC || setter->opcode->operation == PTX_enter ||
                (source->kind == PTX_SYMBOL && special_named(source->name) <= SPECIAL_PROCESSOR);
            arrput(pending, dependence->source);
            if (address && address->items->kind == PTX_REGISTER)
                arrput(pending, address->items->index);
        }
    }
    arrfree(pending);
    free(is_seen);
    return differs;
}

// A member has $ in place of its dot, and $0 stands for an earlier subscript.
static const char *name_in(const PtxOperand *symbol)
{
    char *name = NULL;
    size_t length = 0;
    FILE *text = open_memstream(&name, &length);
    for (const char *at = symbol->name + strlen("%$"); *at; at++) {
        bool is_subscript = starts_with(at, "$0");
        if (is_subscript)
            fputs("[...]", text);
        else
            fputc(*at == '$' ? '.' : *at, text);
        at += is_subscript;
    }
    fclose(text);
    return name;
}

static bool is_well_formed(const Instruction *instruction)
{
    uint32_t values = instruction->operand_count - SUBSCRIPT_DATA;
    return values <= SUBSCRIPT_MAX_VALUES && values % VALUES_PER_AXIS == 1 && !instruction->guard &&
           instruction->operands->kind == PTX_SYMBOL &&
           starts_with(instruction->operands->name, "%$") &&
           (uint64_t)instruction->operands[1].integer <= ROLE_ATOMIC;
}

// The hooks name a shared or local array by the end of its symbol, since the compiler may rename
// it, split it or keep it in registers. Then its address stays unknown.
static void resolve_data(const Ir *ir, PtxOperand *data)
{
    if (data->kind != PTX_SYMBOL)
        return;
    const char *symbol = data->name + strspn(data->name, "%$");
    *data = ir_integer(0);
    FOR_EACH (array, ir->shared)
        if (ends_with((*array)->name, symbol))
            *data = (PtxOperand){PTX_VARIABLE, .variable = *array};
}

static const Subscript *describe(const Analyzer *analyzer, const Instruction *instruction)
{
    const Ir *ir = analyzer->ir;
    const PtxOperand *operands = instruction->operands, *data = &operands[SUBSCRIPT_DATA];
    resolve_data(ir, &instruction->operands[SUBSCRIPT_DATA]);
    Provenance provenance = ir_provenance(ir, data);
    int root = sole_argument(provenance.roots), shared = ir_shared_array(ir, provenance);
    Subscript *subscript = NEW_WITH(
        Subscript, name_in(operands), (Role)operands[1].integer, (uint32_t)operands[2].integer,
        (instruction->operand_count - SUBSCRIPT_DATA) / VALUES_PER_AXIS,
        .indexed = (uint8_t)operands[3].integer, .wrapping = (uint8_t)operands[4].integer,
        .is_derived = differs_between_threads(analyzer, data),
        .parameter = root < 0 ? NO_PARAMETER : ptx_parameter_at(ir->kernel, 8ULL * root),
        .shared = shared < 0 || provenance.is_indexed ? NULL : ir->shared[shared],
        .shared_offset = provenance.offset, .site = instruction->site);
    for (uint32_t axis = 0; axis < subscript->rank; axis++) {
        const PtxOperand *index = &data[1 + VALUES_PER_AXIS * axis];
        Constant given = constant_of(ir, index), extent = constant_of(ir, index + 1);
        if (!given.is_known || !extent.is_known || given.bits >= extent.bits)
            subscript->checked |= subscript->indexed & 1U << axis;
        if (subscript->wrapping >> axis & 1 && differs_between_threads(analyzer, index))
            subscript->varying |= 1U << axis;
    }
    return subscript;
}

void describe_subscripts(Analyzer *analyzer)
{
    FOR_EACH (instruction, analyzer->ir->code) {
        if (instruction->opcode->operation != PTX_subscript)
            continue;
        if (is_well_formed(instruction))
            instruction->subscript = describe(analyzer, instruction);
        else
            instruction->effect = EFFECT_UNKNOWN;
    }
}
