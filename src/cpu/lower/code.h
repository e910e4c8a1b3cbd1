// A kernel on its way from PTX to operations. The passes, in order:
//
//   lower      each function's instructions to operations on words     lower*.c
//   arrange    its blocks so that loops are in one piece               arrange.c
//   inline     every call that can be, giving one array for a kernel   inline.c
//   optimize   fold constants and copies, which -G code is full of     optimize.c
//   trace      what each address, flag and loop depends on             trace*.c
//   allocate   slots to the registers                                  allocate.c
//   intervals  which loads no store to shared memory runs beside       intervals.c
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

// From lowering on, every register is set on every path to a use. One that is set in only one
// place therefore holds one value, which is all that the later passes need to know.
typedef struct {
    Op *ops; // stb_ds array
    uint32_t registers, labels;
} Code;

// Consecutive registers.
typedef struct {
    uint32_t first, count;
} RegisterRange;

// The data of an OP_CALL.
typedef struct {
    const PtxFunction *callee; // NULL if the operation's inputs hold its address
    RegisterRange arguments, results;
} Call;

// One function, lowered. It returns by a jump to RETURN_LABEL.
enum { RETURN_LABEL = 0 };
typedef struct {
    const PtxFunction *function;
    Code code;
    RegisterRange parameters, results;
} Routine;

typedef struct {
    Kernel *kernel;
    Code code;
    uint32_t entry_label, stack_words;
    struct {
        uint64_t key;
        Slot value;
    } * input_slots;
    struct {
        const void *key;
        uint32_t value;
    } * shared_arrays;
    struct {
        const PtxFunction *key;
        Routine *value;
    } * routines;
    struct {
        LocalFrame key;
        uint32_t value;
    } * frame_numbers;
} Decoder;

Slot decoder_input(Decoder *decoder, Input input);
Slot decoder_constant(Decoder *decoder, Word value);
bool decoder_is_constant(const Decoder *decoder, Slot slot, Word *value);

Op op_move(Slot to, Slot from, const Site *site);
Op op_jump(uint32_t label, const Site *site);
Op op_label(uint32_t label);

// Ends the process: the kernel is beyond a limit of the engine.
_Noreturn void decoder_refuse(const Decoder *decoder, const char *reason);
// Adds registers to a routine's code or the kernel's.
RegisterRange decoder_registers(const Decoder *decoder, Code *code, uint32_t count);

Routine *lower(Decoder *decoder, const PtxFunction *function);
void arrange(Code *code);
void inline_calls(Decoder *decoder);
void optimize(Decoder *decoder);
// Returns, for each register, whether it may affect a loop's end or its effects. To free().
bool *trace(Decoder *decoder);
void allocate(Decoder *decoder, const bool *steers);
void mark_undisturbed_loads(Kernel *kernel);
