// The assembler turns tests of many bits of one register into a single instruction that sets all
// the predicate registers. In a kernel with calls, as the checks' slow paths are, it then runs out
// of them, and can only compile with no optimization. So it is kept from seeing that these are
// tests.
#include "gpu/analysis/analysis.h"
#include "ir/passes.h"

enum { MOST_PLAIN_TESTS = 3 };

// The register of which the instruction takes one bit, or NULL.
static const PtxOperand *tested_by(const Ir *ir, const Instruction *instruction)
{
    if (instruction->opcode->operation != PTX_and || opcode_type(instruction->opcode) != TYPE_b32)
        return NULL;
    for (int side = 1; side <= 2; side++) {
        Constant mask = constant_of(ir, &instruction->operands[side]);
        const PtxOperand *other = &instruction->operands[3 - side];
        if (mask.is_known && __builtin_popcount((uint32_t)mask.bits) == 1 &&
            other->kind == PTX_REGISTER)
            return other;
    }
    return NULL;
}

void analyze_bit_tests(Analysis *analysis, const Ir *ir)
{
    uint32_t *tests = NEW_ARRAY(uint32_t, arrlen(ir->registers));
    for (uint32_t i = 0; i < analysis->count; i++) {
        const PtxOperand *tested = tested_by(ir, &ir->code[i]);
        analysis->steps[i].is_among_bit_tests = tested && ++tests[tested->index] > MOST_PLAIN_TESTS;
    }
    free(tests);
}
