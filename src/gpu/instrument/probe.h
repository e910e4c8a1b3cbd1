// An asynchronous copy or a matrix instruction has an access pattern of its own. Probes describe
// that pattern as ordinary loads and stores, which are checked but never executed:
//
//     probe_load   _, [address], allowed, [the instruction's own address]
//     probe_store  [address], value, allowed, [the instruction's own address]
//
// A probe that fails clears the predicate `allowed`, which guards the instruction itself.
//
// A bulk copy or a warpgroup product is checked as a whole. Its two probes, whose accesses are
// `is_async`, have no code: they give each operand a site.
#pragma once

#include "ir/ir.h"

void probes_add(Ir *ir);

static inline bool is_probe(const Instruction *instruction)
{
    return OPCODE_IS(instruction->opcode, PTX_probe_load, PTX_probe_store);
}

static inline const PtxOperand *probed_address(const Instruction *probe)
{
    return &probe->operands[3];
}

// The instruction that a probe stands for; any other stands for itself.
static inline const Instruction *probed_instruction(const Instruction *instruction)
{
    if (!is_probe(instruction))
        return instruction;
    while (is_probe(instruction) ||
           !(ir_accesses_memory(instruction) || instruction->opcode->proxy))
        instruction++;
    return instruction;
}

static inline bool is_cp_async_probe(const Instruction *instruction)
{
    return instruction->opcode->operation == PTX_probe_store &&
           instruction[1].opcode->operation == PTX_cp_async;
}
