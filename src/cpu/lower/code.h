// A kernel on its way from the IR to operations. The passes, in order:
//
//   lower      each instruction to operations on 32-bit words          lower*.c
//   optimize   fold constants and copies, which -G code is full of     optimize.c, unroll.c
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

// The results of a computation on constants. False for any other, and for one on the values of
// variables if a check may have something to say about it.
bool decoder_evaluate(Decoder *decoder, const Op *op, bool is_on_variables,
                      Slot results[MAX_OUTPUTS]);

Op op_move(Slot to, Slot from, const Site *site);
Op op_jump(uint32_t label, const Site *site);
Op op_label(uint32_t label);

// Ends the process: the kernel is beyond a limit of the engine.
_Noreturn void decoder_refuse(const Decoder *decoder, const char *reason);

void lower(Decoder *decoder);
void optimize(Decoder *decoder);
// Unrolls those of the innermost loops that it is worth it for. False if there are none.
bool unroll_loops(Decoder *decoder);
void allocate(Decoder *decoder);
