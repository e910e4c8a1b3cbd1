// The services for PyTorch's hooks; python/warpcheck_hooks/pytorch/services.py has the other end.
#include "cuda/script.h"
#include "runtime/engine.h"
#include "runtime/memory.h"
#include "runtime/tensors/cache.h"
#include "runtime/tensors/operator.h"
#include "runtime/tensors/unwritten.h"

// The bits that begin() returns.
enum { READS_UNWRITTEN = 1, IS_CAPTURED = 2 };

// The stack of the operator that this thread runs, or has just run.
static _Thread_local HostCall operator_call;

static Call enter(void)
{
    Call outer = call_current;
    call_current = (Call){.name = operator_call.name, .stack = operator_call.stack};
    call_lock();
    return outer;
}

static void leave(Call outer)
{
    call_unlock();
    call_current = outer;
}

// `name` lives for ever. No end() follows if the stream is being captured into a graph.
static int begin(const char *name, CUstream handle, const View *views, size_t bytes,
                 bool is_backward)
{
    operator_call = (HostCall){host_stack_capture(), name};
    Call outer = enter();
    Stream *stream = engine->find_stream(handle);
    int facts = IS_CAPTURED;
    if (stream) {
        host_stack_pin(operator_call.stack);
        facts = operator_begin(stream, (Views){views, bytes}, is_backward) ? READS_UNWRITTEN : 0;
    }
    leave(outer);
    return facts;
}

static void end(const View *views, size_t bytes)
{
    Call outer = enter();
    operator_end((Views){views, bytes});
    leave(outer);
    host_stack_pin(NULL);
}

static bool find_unwritten(const View *view, uint8_t *mask, UnwrittenSource *source)
{
    Call outer = enter();
    bool has_any = unwritten_find(view, mask, source);
    leave(outer);
    return has_any;
}

static void set_unwritten(const View *view, const uint8_t *mask, const UnwrittenSource *source,
                          bool computes)
{
    call_lock();
    unwritten_set(view, mask, source, computes);
    call_unlock();
}

// The operator's result, a Python number, depends on that source.
static void report_unwritten(const UnwrittenSource *source)
{
    origin_reaches_host(source->computed, 1, &operator_call);
}

static void record_stream(uint64_t address, CUstream handle)
{
    Call outer = enter();
    if (memory_at(address))
        cache_record_stream(memory_at(address), engine->find_stream(handle));
    leave(outer);
}

// A pool like PyTorch's has made the allocation, and will hand it out again in that stream.
static void pool_for_stream(uint64_t address, CUstream handle)
{
    Call outer = enter();
    if (memory_at(address))
        cache_adopt(memory_at(address), engine->find_stream(handle));
    leave(outer);
}

static void excuse_all(void)
{
    call_lock();
    memory_excuse_all(EXEMPT_UNSEEN_WRITES);
    call_unlock();
}

// --- On the CPU, operators work on the engine's own bytes

static Allocation **borrowers; // stb_ds array

static uint8_t *bytes_at(uint64_t address)
{
    const Allocation *allocation = memory_at(address);
    return allocation ? allocation->data + state_offset(allocation, address) : NULL;
}

// Has a new allocation use the bytes of an operator's result, until next_returned() names it.
static void lend(uint64_t address, uint8_t *bytes)
{
    call_lock();
    allocation_borrow_data(memory_at(address), bytes);
    arrput(borrowers, memory_at(address));
    call_unlock();
}

// The bytes that a freed allocation had borrowed, by its address; 0 if there are no more.
static uint64_t next_returned(void)
{
    uint64_t address = 0;
    call_lock();
    for (ptrdiff_t i = arrlen(borrowers) - 1; i >= 0 && !address; i--)
        if (borrowers[i]->freed) {
            address = borrowers[i]->address;
            arrdelswap(borrowers, i);
        }
    call_unlock();
    return address;
}

const ScriptService script_tensor_services[] = {
    {"warpcheck.operator_begin", begin},
    {"warpcheck.operator_end", end},
    {"warpcheck.has_streams", stream_are_several},
    {"warpcheck.find_unwritten", find_unwritten},
    {"warpcheck.set_unwritten", set_unwritten},
    {"warpcheck.report_unwritten", report_unwritten},
    {"warpcheck.record_stream", record_stream},
    {"warpcheck.pool_for_stream", pool_for_stream},
    {"warpcheck.excuse_all", excuse_all},
    {"warpcheck.describe_tensors", launching_describe_tensors},
    {"warpcheck.bytes_at", bytes_at},
    {"warpcheck.lend", lend},
    {"warpcheck.next_returned", next_returned},
    {NULL, NULL},
};
