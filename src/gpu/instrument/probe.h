// An asynchronous copy or a matrix instruction touches memory in a way of its own. Probes spell
// that out as ordinary loads and stores, which are checked and never made:
//
//     ld.probe.shared.b128  _, [address], allowed
//     st.probe.shared.b128  [address], value, allowed
//
// One that fails clears the predicate `allowed`, which guards the instruction itself.
#pragma once

#include "gpu/instrument/opcode.h"
#include "ptx/ptx.h"

void probes_add(PtxFunction *flat);

static inline bool is_probe(const PtxInstruction *instruction)
{
    return opcode_has(instruction->opcode, "probe");
}
