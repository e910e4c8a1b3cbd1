// The build names each library's engine. A constructor could not choose it, because other
// libraries' constructors make CUDA calls, and may run first.
#include "runtime/engine.h"

#include "cuda/gate.h"

const Engine *const engine = &LIBRARY_ENGINE;

uint64_t gate_pass(uint32_t number, const GateFrame *frame)
{
    return engine->dispatch(number, frame);
}
