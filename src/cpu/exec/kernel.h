// A kernel, lowered from its IR to one array of operations.
#pragma once

#include "cpu/exec/op.h"
#include "ir/amend.h"
#include "ir/special.h"

// A slot that is filled before a block starts, and never changes.
typedef struct {
    enum { INPUT_CONSTANT, INPUT_ARGUMENT, INPUT_SPECIAL, INPUT_SHARED } kind;
    uint32_t value; // the constant, the word of the arguments, the Special, or the shared array
} Input;

typedef struct {
    const char *name;
    uint32_t size;
    bool is_dynamic;
    bool is_reserved;   // for cooperative groups, which expect it to be zero
    uint32_t alignment; // guaranteed on a GPU, capped at that of the widest access
    uint32_t offset; // where a GPU would put it, if swizzles or descriptors depend on that; else 0
} SharedVariable;

typedef struct {
    const char *function;
    const char *variable; // as in MemoryFacts
    uint32_t first_word;  // within its level of the stack
    uint32_t size;        // in bytes
    uint32_t lead;        // as in PtxVariable
    bool is_one_variable, may_be_outlived;
    uint16_t unused; // so that equal frames have equal bytes
} LocalFrame;

static inline uint32_t local_frame_words(const LocalFrame *frame)
{
    return (frame->size + 3) / 4;
}

// A function that is not inlined; see ir/inline.c.
typedef struct {
    const PtxFunction *function;
    uint32_t label;
    const Op *entry;
    Slot first_register;
    uint32_t registers;
    uint32_t stack_bytes; // the least that a call takes on a GPU
} Callee;

enum { HAND_OVER_SLOTS = 1 << 12 };

typedef struct {
    uint64_t key;   // of its finding
    uint32_t value; // the number of launches in which the race could have recurred
} OpenRace;

typedef struct KernelHistory {
    atomic_bool hand_overs[HAND_OVER_SLOTS]; // by a hash of the two accesses; see reorder.h
    OpenRace *open_races;                    // stb_ds hash map of races that are not yet errors
    bool has_sought_sums;
} KernelHistory;

typedef struct {
    const PtxFunction *function;
    KernelTraits traits;

    // stb_ds arrays:
    Op *ops; // callees come first, so that the lowest operation is always the one to run
    const Op **accesses;
    Input *inputs;
    SharedVariable *shared;
    LocalFrame *frames;
    Callee *callees;
    const Op *entry;

    // A warp's slots are the mailbox, the inputs, the registers that cannot affect whether a loop
    // ends, the other registers, the kernel's stack, and a level of stack for each nested call.
    Slot first_input, first_counter, first_register, first_stack, first_level;
    uint32_t level_frames, level_slots, max_depth;
    uint32_t first_frame; // kernels number their frames in turn, so that none takes another's

    struct KernelHistory *history; // of its launches so far

    uint32_t shared_shift; // array i lies in the middle of the addresses (i + 1) << shared_shift
    bool has_clocks, has_partial_order, has_block_atomics, has_weak_order, has_warp_syncs, polls;
    Roots
        contested; // all that its accesses may reach, but for those that never race with each other
    bool has_narrow_scopes;  // some fence, atomic or mbarrier is for less than the device
    bool has_minus_infinity; // among its constants
    bool observes;           // it uses the value of some atomic or volatile read
    bool reads_flags;        // it reads an atomic or volatile flag, other than CUB's or an mbarrier
} Kernel;

// Lowers on first use.
const Kernel *kernel_get(const PtxProgram *program, const PtxFunction *function);
// A changed kernel, for a trial of a repair.
Kernel *kernel_new(const PtxProgram *program, const PtxFunction *function,
                   const Amendments *amendments);
void kernel_free(Kernel *kernel);

static inline Word kernel_shared_address(const Kernel *kernel, uint32_t array)
{
    return ((2 * array + 3) << (kernel->shared_shift - 1)) + kernel->shared[array].offset;
}

static inline Slot kernel_level(const Kernel *kernel, uint32_t depth)
{
    return depth ? kernel->first_level + (depth - 1) * kernel->level_slots : kernel->first_stack;
}

static inline uint32_t kernel_slot_count(const Kernel *kernel)
{
    return kernel->first_level + kernel->max_depth * kernel->level_slots;
}
