// On the CPU each shared variable lies far from the others, and is fully aligned. On a GPU they are
// packed, so one that is declared with little alignment has more only by the luck of its
// neighbours' sizes.
//
// ptxas packs them in the order of their declarations, and under -G by falling alignment and then
// rising size. A -G build stands for the user's own build too, so it must suit both.
#include "ir/passes.h"
#include "model/device_model.h"

enum { WIDEST_ALIGNMENT = 16 };

typedef struct {
    const PtxVariable *variable;
    uint32_t *alignment;
} Packed;

static int by_declaration(const void *a, const void *b)
{
    const PtxVariable *left = ((const Packed *)a)->variable, *right = ((const Packed *)b)->variable;
    return (left->number > right->number) - (left->number < right->number);
}

static int as_for_debugging(const void *a, const void *b)
{
    const PtxVariable *left = ((const Packed *)a)->variable, *right = ((const Packed *)b)->variable;
    return (left->align < right->align) - (left->align > right->align)
               ?: (left->size > right->size) - (left->size < right->size) ?: by_declaration(a, b);
}

static void pack(Packed *arrays, int (*order)(const void *, const void *))
{
    uint64_t offset = 0;
    qsort(arrays, arrlenu(arrays), sizeof *arrays, order);
    FOR_EACH (array, arrays) {
        offset = ROUND_UP(offset, MAX(array->variable->align, 1));
        *array->alignment = 1U << __builtin_ctzll(offset | *array->alignment);
        offset += array->variable->size;
    }
}

// Code that looks at the low bits of an address aligns it by itself.
static void trust_rounded_addresses(const Analyzer *analyzer)
{
    Ir *ir = analyzer->ir;
    FOR_EACH (instruction, ir->code) {
        const PtxOperand *source = ir_operand(instruction, 1);
        int array =
            source->kind == PTX_VARIABLE ? ir_shared_array(ir, ir_provenance(ir, source)) : -1;
        if (array >= 0 && uses_of(analyzer, ir_result(instruction)) & USE_ROUNDED)
            ir->shared_alignments[array] = WIDEST_ALIGNMENT;
    }
}

// The dynamic array comes last, aligned for every declaration of one in its module.
static void find_offsets(Ir *ir, const Packed *by_number)
{
    uint64_t offset = DEVICE_SHARED_RESERVED, alignment = WIDEST_ALIGNMENT;
    ir->shared_offsets = NEW_ARRAY(uint32_t, arrlen(ir->shared));
    FOR_EACH (array, by_number) {
        offset = ROUND_UP(offset, MAX(array->variable->align, WIDEST_ALIGNMENT));
        ir->shared_offsets[array->alignment - ir->shared_alignments] = (uint32_t)offset;
        offset += array->variable->size;
    }
    if (arrlen(ir->shared) == arrlen(by_number))
        return;
    FOR_EACH (variable, arrlast(ir->shared)->module->variables)
        if (ir_is_dynamic_shared(*variable))
            alignment = MAX(alignment, (*variable)->align);
    ir->shared_offsets[arrlen(by_number)] = (uint32_t)ROUND_UP(offset, alignment);
}

void find_shared_alignments(Analyzer *analyzer)
{
    Ir *ir = analyzer->ir;
    Packed *packed = NULL;
    ir->shared_alignments = NEW_ARRAY(uint32_t, arrlen(ir->shared));
    for (ptrdiff_t i = 0; i < arrlen(ir->shared); i++) {
        ir->shared_alignments[i] = WIDEST_ALIGNMENT;
        if (!ir_is_dynamic_shared(ir->shared[i]))
            arrput(packed, ((Packed){ir->shared[i], &ir->shared_alignments[i]}));
    }
    if (arrlen(packed) > 1)
        pack(packed, by_declaration);
    find_offsets(ir, packed);
    if (arrlen(packed) > 1) {
        if (ir->kernel->module->debug)
            pack(packed, as_for_debugging);
        trust_rounded_addresses(analyzer);
    }
    arrfree(packed);
}
