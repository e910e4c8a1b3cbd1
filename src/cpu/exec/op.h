// The operations that the engine executes, each for a whole warp.
//
// Everything is made of 32-bit words. A slot holds one word for each lane: a register, half of a
// 64-bit one, a predicate (0 or 1), a constant, or a word of the threads' stacks. The bits above an
// 8- or 16-bit value mean nothing.
#pragma once

#include "ir/ir.h"
#include "model/race/order.h"

typedef uint32_t Slot;

typedef struct Warp Warp;
typedef struct Op Op;

// Executes an operation for the warp's active lanes, and returns their next operation.
typedef const Op *Handler(Warp *warp, const Op *op);

enum { MAX_INPUTS = 6, MAX_OUTPUTS = 4 };

// The first slots of a warp. Calls and warp-wide operations pass their operands through them.
static inline Slot mailbox(uint32_t index)
{
    return index;
}

typedef enum {
    OP_COMPUTE, // a function of its inputs alone
    OP_MOVE,
    OP_UNSET, // marks its output as an uninitialized variable
    OP_LOAD,  // the inputs of these three are an address, then any values
    OP_STORE,
    OP_ATOMIC,
    OP_BRANCH,
    OP_BARRIER,
    OP_FENCE,
    OP_COLLECTIVE, // among the lanes of a mask
    OP_EFFECT,     // any other operation with a side effect
    OP_STOP,       // does not fall through to the next operation
    OP_LABEL,      // only while lowering
} OpKind;

// The mode of a move that was a load from the stack. Its label is the frame, and its offset is in
// that.
enum { MOVE_LOADS = 1 };

// How uninitialized input bits spread to the result.
typedef enum {
    FLOW_BITS,    // to the bits that they can change, still as a copy
    FLOW_MERGE,   // likewise, unless it sets bits in a value that nothing cleared
    FLOW_MIX,     // to the same bits, no longer as a copy
    FLOW_SELECT,  // from the chosen operand, but an uninitialized condition poisons everything
    FLOW_SUM,     // to every higher bit
    FLOW_PRODUCT, // likewise, unless the other factor is zero
    FLOW_ALL,
} Flow;

// A row of the tables in *.def.
typedef struct {
    const char *forms; // the opcodes that it serves, separated by spaces
    Handler *run;
    Flow flow;
    OperandType result, operands[4];
    PtxOperation operation;
    TypeName narrows_to; // the format of its result, if that is a float of under 32 bits
} Computation;

// The new value of a cell, from its old one and the operands.
typedef uint64_t AtomicFunction(uint64_t old, uint64_t b, uint64_t c);

struct Op {
    Handler *run;
    Slot out[MAX_OUTPUTS], in[MAX_INPUTS]; // once allocated, the unused ones are 0
    uint8_t outputs, inputs;
    uint8_t kind;
    uint8_t mode; // selects a variant of the handler
    uint32_t label;
    union {
        int64_t offset; // added to an address
        const Op *target;
        const Computation *computation;
        const void *data;
    };
    // Of an access:
    AtomicFunction *update;
    uint32_t number;     // among the kernel's accesses, for stamps
    bool is_undisturbed; // a shared load with no store to its array between the same barriers
    uint8_t takes;       // how a computation takes an int, as Taken in ir/ir.h
    uint8_t sum_format;  // the TypeName of an atomic's floating-point sum; else TYPE_none
    bool indexes_frame;  // a local array, at a place that is known only when it runs
    bool is_driven;      // run by a texture or asynchronous operation, which chooses the lanes
    union {              // as in its Instruction
        MemoryAccess access;
        BarrierFacts barrier;
        LoopKind loop;
        bool leaves_loop;
    };
    const Site *site;
};

static inline bool op_sets(const Op *op, Slot slot)
{
    for (int i = 0; i < op->outputs; i++)
        if (op->out[i] == slot)
            return true;
    return false;
}

static inline bool op_accesses_memory(const Op *op)
{
    return op->kind == OP_LOAD || op->kind == OP_STORE || op->kind == OP_ATOMIC;
}

// No two such accesses conflict; see conflict_between().
static inline bool op_is_device_atomic(const Op *op)
{
    return op->access.strength >= STRENGTH_ATOMIC && op->access.scope >= SCOPE_DEVICE;
}

static inline bool op_is_passive_wait(const Op *op)
{
    return op_accesses_memory(op) && access_is_passive_wait(&op->access, op->kind == OP_LOAD);
}

// --- Addresses
//
// The high word of a generic address tells its space. Global and constant addresses are those of
// allocation.h, and a function's is in its PtxFunction.

enum {
    SPACE_SHIFT = 28,
    SPACE_GLOBAL = 0,
    SPACE_FOREIGN = 1,   // another thread's local memory; see cpu/check/local_pointers.h
    SPACE_SHARED = 2,    // the low word is the shared address
    SPACE_ARGUMENTS = 3, // the low word is the offset, plus OFFSET_BIAS
    SPACE_LOCAL = 4,     // and up; likewise, and the high word names the frame and the call depth
    // A margin, so that a stray index can carry into the high word and still name the same frame.
    HIGH_SLACK = 8,
    HIGH_SHARED = SPACE_SHARED << SPACE_SHIFT | HIGH_SLACK,
    HIGH_ARGUMENTS = SPACE_ARGUMENTS << SPACE_SHIFT | HIGH_SLACK,
    HIGH_LOCAL = SPACE_LOCAL << SPACE_SHIFT | HIGH_SLACK,
    FRAME_SHIFT = 4,
    MAX_FRAMES = 1 << 16,
    DEPTH_SHIFT = 20,
    MAX_DEPTH = 1 << 10,
};
// In a kernel that reaches its peers, the top of a shared address is its block's rank.
enum { RANK_SHIFT = 26, RANKS = 32 };
#define OFFSET_BIAS 0x80000000U

static inline uint32_t space_of(Word high)
{
    return high >> 30 == 1 ? SPACE_LOCAL : high >> SPACE_SHIFT;
}

static inline uint32_t frame_of(Word high)
{
    return (high >> FRAME_SHIFT) % MAX_FRAMES;
}

static inline uint32_t depth_of(Word high)
{
    return (high >> DEPTH_SHIFT) % MAX_DEPTH;
}

static inline Word word_of(uint64_t value, bool is_high)
{
    return (Word)(is_high ? value >> 32 : value);
}

static inline uint64_t join_words(Word low, Word high)
{
    return (uint64_t)high << 32 | low;
}
