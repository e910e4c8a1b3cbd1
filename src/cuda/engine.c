// The build names each library's engine. A constructor could not choose it, because other
// libraries' constructors make CUDA calls, and may run first.
#include "runtime/engine.h"

#include "cuda/gate.h"
#include "runtime/host/heap.h"
#include "runtime/host/stack.h"
#include "runtime/process/tools.h"

const Engine *const engine = &LIBRARY_ENGINE;

static void prepare(void)
{
    tools_refuse_rivals();
    heap_start();
}

uint64_t gate_pass(uint32_t number, const GateFrame *frame)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    uint64_t result = engine->dispatch(number, frame);
    stack_refill();
    return result;
}
