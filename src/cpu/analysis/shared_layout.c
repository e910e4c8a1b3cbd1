// Here each shared variable lies far from the others, and is fully aligned. On a GPU they are
// packed, so one that is declared with little alignment has more only by the luck of its
// neighbours' sizes.
//
// ptxas packs them in the order of their declarations, and under -G by falling alignment and then
// rising size. A -G build stands for the user's own build too, so it must suit both.
#include "cpu/analysis/tracer.h"

enum { WIDEST_ACCESS = 4 * MAX_OUTPUTS };

static const PtxVariable *declared(const void *variable)
{
    return (*(SharedVariable *const *)variable)->declared;
}

static int by_declaration(const void *a, const void *b)
{
    return (declared(a)->number > declared(b)->number) -
           (declared(a)->number < declared(b)->number);
}

static int as_for_debugging(const void *a, const void *b)
{
    const PtxVariable *left = declared(a), *right = declared(b);
    return (left->align < right->align) - (left->align > right->align)
               ?: (left->size > right->size) - (left->size < right->size) ?: by_declaration(a, b);
}

static void pack(SharedVariable **variables, int (*order)(const void *, const void *))
{
    uint64_t offset = 0;
    qsort(variables, arrlenu(variables), sizeof(SharedVariable *), order);
    FOR_EACH (variable, variables) {
        offset = ROUND_UP(offset, MAX((*variable)->declared->align, 1));
        (*variable)->alignment = 1U << __builtin_ctzll(offset | (*variable)->alignment);
        offset += (*variable)->size;
    }
}

static bool can_round(const Op *op)
{
    const char *forms = op->kind == OP_COMPUTE ? op->computation->forms : "";
    return starts_with(forms, "and") || starts_with(forms, "rem") || starts_with(forms, "div") ||
           starts_with(forms, "shr");
}

CHOICE(rounded_values, can_round(op) ? 0 : MAX_INPUTS)

// Code that looks at the low bits of an address aligns it by itself.
static void trust_rounded_addresses(const Tracer *tracer)
{
    Kernel *kernel = tracer->decoder->kernel;
    bool *is_rounded = slice_from(tracer, rounded_values, computations);
    FOR_EACH (op, tracer->ops) {
        bool rounds = can_round(op) || (op->kind <= OP_MOVE && feeds(tracer, is_rounded, op));
        for (int i = 0; rounds && i < op->inputs; i++) {
            const Input *input =
                slot_tag(op->in[i]) == TAG_INPUT ? &kernel->inputs[slot_index(op->in[i])] : NULL;
            if (input && input->kind == INPUT_SHARED)
                kernel->shared[input->value].alignment = WIDEST_ACCESS;
        }
    }
    free(is_rounded);
}

void trace_shared_alignments(const Tracer *tracer)
{
    Kernel *kernel = tracer->decoder->kernel;
    SharedVariable **packed = NULL;
    FOR_EACH (variable, kernel->shared) {
        variable->alignment = WIDEST_ACCESS;
        if (variable->declared && !variable->is_dynamic)
            arrput(packed, variable);
    }
    if (arrlen(packed) > 1) {
        pack(packed, by_declaration);
        if (kernel->function->module->debug)
            pack(packed, as_for_debugging);
        trust_rounded_addresses(tracer);
    }
    arrfree(packed);
}
