// A kernel on its way from the IR to operations. The passes, in order:
//
//   lower      each instruction to operations on 32-bit words          lower*.c
//   optimize   fold constants and copies, which -G code is full of     optimize.c, unroll.c
//              then shorten what is left                               redundancy.c, fuse.c, ...
//   allocate   slots to the registers                                  allocate.c
//
// Until slots are allocated, a Slot is a tag and an index.
#pragma once

#include "cpu/exec/kernel.h"

typedef enum { TAG_MAILBOX, TAG_REGISTER, TAG_INPUT, TAG_STACK } SlotTag;
enum { TAG_SHIFT = 30 };

static inline Slot slot_new(SlotTag tag, uint32_t index)
{
    return (Slot)tag << TAG_SHIFT | index;
}

static inline SlotTag slot_tag(Slot slot)
{
    return slot >> TAG_SHIFT;
}

static inline uint32_t slot_index(Slot slot)
{
    return slot % (1U << TAG_SHIFT);
}

static inline bool is_register(Slot slot)
{
    return slot_tag(slot) == TAG_REGISTER;
}

static inline bool is_stack_load(const Op *op)
{
    return op->kind == OP_MOVE && op->mode == MOVE_LOADS;
}

// `names` has, for each register, what to read in its place, or 0.
static inline void op_rename_inputs(Op *op, const Slot *names)
{
    for (int i = 0; i < op->inputs; i++)
        if (is_register(op->in[i]))
            op->in[i] = names[slot_index(op->in[i])] ?: op->in[i];
}

// Every register is set on every path to a use. A register with a single definition therefore
// holds one value, as in SSA form, which is all that the later passes need to know.
typedef struct {
    Op *ops; // stb_ds array
    uint32_t registers, labels;
    uint32_t mailbox_slots;
} Code;

typedef struct {
    Kernel *kernel;
    const Ir *ir;
    Code code; // its first labels are the IR's positions
    uint32_t stack_words;
    Taken watched; // the ways in which a value that has wrapped is of interest
    HASH_MAP(uint64_t, Slot) input_slots;
} Decoder;

Slot decoder_input(Decoder *decoder, Input input);
Slot decoder_constant(Decoder *decoder, Word value);
bool decoder_is_constant(const Decoder *decoder, Slot slot, Word *value);
bool decoder_holds(const Decoder *decoder, Slot slot, Word value);

// The results of a computation on constants. False for any other, and for one on the values of
// variables if a check may have something to say about it.
bool decoder_evaluate(Decoder *decoder, const Op *op, bool is_on_variables,
                      Slot results[MAX_OUTPUTS]);

Op op_move(Slot to, Slot from, const Site *site);
Op op_jump(uint32_t label, const Site *site);
Op op_label(uint32_t label);
// Whether it is arithmetic on integers that passes marks on and reports nothing, so that it may
// run at another place.
bool op_is_index_arithmetic(const Op *op);

// Ends the process: the kernel is beyond a limit of the engine.
_Noreturn void decoder_refuse(const Decoder *decoder, const char *reason);

void lower(Decoder *decoder);
void optimize(Decoder *decoder);
// Unrolls those of the innermost loops that it is worth it for. False if there are none.
bool unroll_loops(Decoder *decoder);
void shrink_stack(Decoder *decoder);
// These leave dead code behind.
void hoist_invariants(Code *code);
void reuse_results(Code *code);
void fuse_operations(Decoder *decoder);
// After this, registers that had a single definition may have several.
void coalesce_copies(Code *code);
void allocate(Decoder *decoder);

// --- dead_code.c

// For each register, whether any effect depends on it. To free().
bool *find_used(const Code *code);
void drop_unused(Code *code, const bool *is_used);
// Both of those.
void drop_dead_code(Code *code);
// Drops what sets a register that is set again before any branch or use. A variable that starts as
// uninitialized and is assigned at once then never makes its warp track poison.
void drop_overwritten(Code *code);
// Drops jumps, and branches on a constant, that lead where the code goes anyway, as a test for null
// does.
void drop_idle_branches(Code *code);
