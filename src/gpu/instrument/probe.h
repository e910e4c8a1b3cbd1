// An asynchronous copy or a matrix instruction has an access pattern of its own. Probes describe
// that pattern as ordinary loads and stores, which are checked but never executed:
//
//     probe_load   _, [address], allowed, [the instruction's own address]
//     probe_store  [address], value, allowed, [the instruction's own address]
//
// A probe that fails clears the predicate `allowed`, which guards the instruction itself.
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
