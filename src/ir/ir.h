// The IR: a kernel and all that it calls, as one array of typed PTX instructions with what static
// analysis knows about each. Both engines start from it. passes.h lists how it is made.
//
// It differs from PTX in these ways:
// - A branch names a position. Every branch goes forward, except those that repeat a loop, and each
//   loop is in one piece. No call, barrier or exit has a guard.
// - A name in a module has become a variable, or a function's address.
// - Most calls are inlined, so each instruction's site is a whole call stack. A function that is
//   not inlined is a callee. The callees stand before the kernel's own code.
// - A call has the operands (results), (arguments), and for an indirect one the pointer.
// - It has five instructions of its own:
//       frame variable      the life of a local frame begins
//       unset register      some path may read the register before it is set
//       math d, x, y, r     d is r, which a math function has made of x and y; its site names that
//       enter (parameters)  the start of a callee
//       leave (results)     its end
#pragma once

#include "ir/access.h"
#include "ir/cfg.h"
#include "model/subscript.h"

#include <obstack.h>

typedef enum {
    LOOP_ORDINARY,
    LOOP_POLLING, // it may be waiting for another thread
    LOOP_ENDLESS, // no path leads out
} LoopKind;

typedef struct {
    BarrierSet bit;
    uint32_t guarded; // how many instructions the innermost branch or loop around it holds
    bool may_diverge; // some threads of a block may be at another barrier meanwhile
} BarrierFacts;

// How a 32-bit integer is taken. A sum or product has all the ways in which its result may be.
typedef enum {
    TAKEN_AS_NUMBER = 1,   // signed, and widened or made a float
    TAKEN_AS_OFFSET = 2,   // widened, to go into an address
    TAKEN_AS_DIVIDEND = 4, // with the first: it is the quotient that is converted
} Taken;

typedef struct {
    const Opcode *opcode;
    PtxOperand *guard; // or NULL
    PtxOperand *operands;
    uint32_t operand_count;
    // The opcode's, except that a transfer to or from a fixed place in a stack variable or the
    // kernel's arguments only computes. Nothing about it can race or stray.
    InstructionEffect effect;
    const Site *site;
    uint32_t target; // of a branch
    bool is_target;
    bool diverges;               // a branch that the threads of a block may take differently
    uint8_t takes, may_be_taken; // sets of Taken: of its operands, and of a result that may wrap
    union {
        MemoryAccess access; // also of a fence
        BarrierFacts barrier;
        LoopKind loop;    // of a branch that goes back
        bool leaves_loop; // of one that goes forward
        const Subscript *subscript;
        struct {
            const PtxFunction *callee; // of `enter`, `leave` and a direct call
            const PrintfCall *print;   // of a call of printf
        };
    };
} Instruction;

// A local frame, or an argument or result that is too complex for a register. Every variable in
// the IR whose space is PTX_SPACE_LOCAL or PTX_SPACE_PASSED is one of these.
typedef struct {
    PtxVariable variable;       // has its function's name; `number` is its place in the IR's list
    const PtxFunction *callee;  // whose stack level it is on; NULL for the kernel's
    uint32_t depth, ordinal;    // frames that agree in both are never alive together
    uint32_t first_cell, cells; // the passes follow so many of its words
    bool may_be_outlived;       // by a pointer to it, since the user's function returns
} StackVariable;

// A number or an address that is the same in every thread and launch.
typedef struct {
    bool is_known;
    const PtxVariable *variable; // or NULL
    uint64_t bits;               // the number, or the offset from the variable
} Constant;

typedef struct {
    const PtxProgram *program;
    const PtxFunction *kernel;
    KernelTraits traits;
    uint32_t start;       // of the kernel's own code
    uint64_t level_bytes; // of the frames in the largest callee; traits.local_bytes is the kernel's
    // stb_ds arrays:
    Instruction *code;
    PtxType *registers;
    StackVariable **stack_variables;
    const PtxVariable **globals; // the .global and .const variables that it names
    const PtxVariable **shared;  // all dynamic arrays are one, which comes last
    const PtxFunction **callees;
    const PtxFunction **externals; // functions that it calls, and that have no body

    uint32_t *shared_alignments; // that each array is sure to have on a GPU
    uint32_t *shared_offsets;    // where a GPU would put each, to 16 bytes
    Constant *constants;         // of each register; unknown unless it is set in one place
    Provenance *provenances;     // of each register
    struct obstack operands;
} Ir;

Ir *ir_build(const PtxProgram *program, const PtxFunction *kernel);
// The arrays in its traits, and what those point to, are the caller's to keep.
void ir_free(Ir *ir);

// --- Reading it

// The operand at `index`, or a sink if the instruction has too few.
const PtxOperand *ir_operand(const Instruction *instruction, uint32_t index);
// The operand that it sets, or NULL.
const PtxOperand *ir_result(const Instruction *instruction);
// Its first operand in brackets, or NULL.
const PtxOperand *ir_address(const Instruction *instruction);
// The operand that gives a barrier's number of threads; NULL if it is for the whole block.
const PtxOperand *ir_barrier_count(const Instruction *barrier);
// The stack variable that an operand names or addresses by name, or NULL.
StackVariable *ir_stack_variable(const PtxOperand *operand);
// The same, only if it is an argument or result of a call.
const PtxVariable *ir_passed_variable(const PtxOperand *operand);
// The size of an item in a call's lists, which is a register or a passed variable.
uint32_t ir_passed_bytes(const Ir *ir, const PtxOperand *item);
Provenance ir_provenance(const Ir *ir, const PtxOperand *operand);
// The position in `shared` of the array that an address surely lies in, or -1.
int ir_shared_array(const Ir *ir, Provenance provenance);
// The read of global memory that a cp.async makes. Its own `access` is the write.
MemoryAccess ir_copy_source(const Ir *ir, const Instruction *copy);
// Whether the innermost loop around an instruction may be waiting for another thread.
bool ir_is_in_polling_loop(const Ir *ir, const Instruction *instruction);
// The functions that the driver provides.
typedef enum {
    EXTERNAL_NONE,
    EXTERNAL_PRINTF,
    EXTERNAL_MALLOC,
    EXTERNAL_ALIGNED_MALLOC,
    EXTERNAL_FREE,
    EXTERNAL_ASSERTION,
} External;
External external_named(const PtxFunction *function); // which may be NULL
// The least stack that a call takes on a GPU.
uint32_t ir_call_bytes(const PtxFunction *callee);
// Of each register, for an stb_ds array of instructions. To free().
Lifetime *ir_lifetimes(const Instruction *code, uint32_t registers);

static inline StackVariable *as_stack_variable(const PtxVariable *variable)
{
    return variable && (variable->space == PTX_SPACE_LOCAL || variable->space == PTX_SPACE_PASSED)
               ? (StackVariable *)variable
               : NULL;
}

// A call of a callee, as opposed to one of the driver's functions.
static inline bool ir_calls_callee(const Instruction *instruction)
{
    return instruction->effect == EFFECT_CALL &&
           (!instruction->callee || instruction->callee->has_body);
}

static inline bool ir_accesses_memory(const Instruction *instruction)
{
    return instruction->effect >= EFFECT_LOAD && instruction->effect <= EFFECT_ATOMIC;
}

static inline bool ir_is_dynamic_shared(const PtxVariable *variable)
{
    return variable->space == PTX_SPACE_SHARED &&
           (!variable->size || variable->linkage == PTX_EXTERN);
}

// Points `item` at each item of a vector, pair, list or address, or else at the operand itself.
#define FOR_ITEMS(item, operand)                                                          \
    for (const PtxOperand *                                                               \
             item##_whole = (operand),                                                    \
            *item = ptx_has_items(item##_whole) ? item##_whole->items : item##_whole,     \
            *item##_end = item + (ptx_has_items(item##_whole) ? item##_whole->count : 1); \
         item != item##_end; item++)

// Points `item` at each register that an instruction sets.
#define FOR_RESULTS(item, instruction)                                          \
    FOR_ITEMS (item, ir_result(instruction) ?: &(PtxOperand){.kind = PTX_SINK}) \
        if (item->kind == PTX_REGISTER)

// --- Changing it

PtxOperand ir_new_register(Ir *ir, PtxType type);
PtxOperand *ir_copy_operands(Ir *ir, const PtxOperand *operands, uint32_t count);
Instruction ir_instruction(Ir *ir, const Opcode *opcode, const Site *site,
                           const PtxOperand *operands, uint32_t count);
#define IR_INSTRUCTION(ir, opcode, site, ...)                     \
    ir_instruction(ir, opcode, site, (PtxOperand[]){__VA_ARGS__}, \
                   COUNT_OF(((PtxOperand[]){__VA_ARGS__})))
// A branch that is taken where the guard of `guarded` is false.
Instruction ir_jump_unless(Ir *ir, const Instruction *guarded, uint32_t target);
// Takes new code, whose branches still name old positions. `moved` gives the new one for each.
void ir_replace_code(Ir *ir, Instruction *code, const uint32_t *moved);

static inline PtxOperand ir_integer(int64_t value)
{
    return (PtxOperand){PTX_INTEGER, .integer = value};
}

static inline Instruction jump_to(uint32_t target, PtxOperand *guard, const Site *site)
{
    return (Instruction){opcode_named("bra"), guard, .effect = EFFECT_BRANCH, .site = site,
                         .target = target};
}

// [base + offset]
static inline PtxOperand ir_place(Ir *ir, PtxOperand base, int64_t offset)
{
    return (PtxOperand){PTX_ADDRESS, .count = 1, .integer = offset,
                        .items = ir_copy_operands(ir, &base, 1)};
}
