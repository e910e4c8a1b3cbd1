// What the parts of lowering share. Each instruction is lowered by the function that the table in
// lower.c names for it. That function takes from the opcode the modifiers that it understands; if
// any are left, or it meets something else that it cannot do, the instruction becomes an operation
// that refuses to run.
#pragma once

#include "cpu/lower/code.h"

#include <setjmp.h>

enum { LONGEST_OPCODE = 128 };

// An operand, as the slots of its words.
typedef struct {
    uint32_t count;
    Slot word[4];
} Value;

typedef struct {
    Decoder *decoder;
    const PtxFunction *function;
    Routine *routine;
    Code *code;
    uint32_t *first_word; // of each PTX register
    struct {
        const PtxVariable *key;
        RegisterRange value; // a parameter's words, or the one register that names a frame
    } * variables, *frames;
    Slot carry;
    uint32_t declared; // the registers from here on are each set once, by one instruction
    uint32_t exit_label;

    const PtxInstruction *instruction;
    char opcode[LONGEST_OPCODE]; // what has not been taken yet
    jmp_buf unsupported;
} Lowering;

typedef void Lower(Lowering *lowering);

#define TYPE_B32 ((PtxType){'b', 4})
#define TYPE_B64 ((PtxType){'b', 8})

_Noreturn void lower_unsupported(Lowering *lowering);

// --- The opcode

bool take(Lowering *lowering, const char *modifier);
// The position in a list such as "rn rz rm rp" of the modifier that it took, or -1.
int take_one_of(Lowering *lowering, const char *modifiers);
// The last modifier, which must be a type. `name`, if any, receives its spelling.
PtxType take_type(Lowering *lowering, char name[8]);
// Marks the rest of the opcode as understood.
void take_rest(Lowering *lowering);

// --- Operands

const PtxOperand *operand_at(Lowering *lowering, uint32_t index);
Value read_operand(Lowering *lowering, const PtxOperand *operand, PtxType type);
Value read_at(Lowering *lowering, uint32_t index, PtxType type);
// Extends the value as `type` says, if the register is wider.
void write_operand(Lowering *lowering, const PtxOperand *operand, Value value, PtxType type);
void write_at(Lowering *lowering, uint32_t index, Value value, PtxType type);
// A vector's elements, of `bytes` each, packed into words, and back.
Value read_packed(Lowering *lowering, const PtxOperand *vector, PtxType element);
void write_packed(Lowering *lowering, const PtxOperand *vector, Value value, PtxType element);

// The address of a variable, a function or a special register's value, in its own space.
Value read_symbol(Lowering *lowering, const PtxOperand *operand);
const PtxVariable *variable_named(Lowering *lowering, const PtxOperand *operand);

// --- Operations

Value word_value(Slot slot);
Value pair_value(Slot low, Slot high);
Value constant(Lowering *lowering, Word value);
Value constant64(Lowering *lowering, uint64_t value);
RegisterRange new_registers(Lowering *lowering, uint32_t count);

// The result is valid until the next operation is emitted.
Op *emit(Lowering *lowering, OpKind kind, Handler *run);
void add_inputs(Op *op, Value value);
Value add_outputs(Lowering *lowering, Op *op, uint32_t count);
void emit_move(Lowering *lowering, Slot to, Slot from);
void emit_branch(Lowering *lowering, Value predicate, bool on_false, uint32_t label);
void emit_refusal(Lowering *lowering, const char *message);

// Emits a row of the tables, such as COMPUTE(lowering, "add.s32", a, b).
#define COMPUTE(lowering, opcode, ...) compute(lowering, opcode, (Value[4]){__VA_ARGS__})
Value compute(Lowering *lowering, const char *opcode, const Value operands[4]);
// An integer narrower than `bytes` (4 or 8), extended to that width.
Value extend(Lowering *lowering, Value value, PtxType type, uint32_t bytes);
// The bits from `first` on, with those above `count` of no meaning.
Value field_of(Lowering *lowering, Value word, uint32_t first);
Value with_field(Lowering *lowering, Value word, Value field, uint32_t first, uint32_t count);

// --- Memory

PtxSpace take_space(Lowering *lowering);
const PtxOperand *address_at(Lowering *lowering, uint32_t index);
// As a generic one.
Value read_address(Lowering *lowering, const PtxOperand *base, PtxSpace space);
// The operation has the address as its inputs so far.
Op *emit_access_at(Lowering *lowering, OpKind kind, Value address, int64_t offset,
                   MemoryAccess access);
Op *emit_access(Lowering *lowering, OpKind kind, const PtxOperand *place, PtxSpace space,
                MemoryAccess access);

// --- Instructions

Lower lower_computation, lower_move, lower_compare, lower_set, lower_select_by_sign;
Lower lower_convert;
Lower lower_load, lower_store, lower_atomic, lower_convert_address, lower_is_space;
Lower lower_fetch, lower_texture_query;
Lower lower_surface_load, lower_surface_store, lower_surface_reduce;
Lower lower_branch, lower_branch_table, lower_call, lower_return, lower_exit, lower_trap;
Lower lower_barrier, lower_fence, lower_shuffle, lower_vote, lower_match, lower_reduce;
Lower lower_active_mask, lower_sleep, lower_memory_barrier;
Lower lower_copy, lower_arrival_of_copies, lower_video, lower_packed_video;
Lower lower_mma, lower_wmma, lower_load_matrix, lower_move_matrix;

// Floats as lower_float.c handles them: 32 and 64 bits as they are, and narrower ones as doubles.
typedef struct {
    int rounding; // a Rounding
    bool flushes, saturates, is_relu, stays_finite;
} FloatModifiers;

FloatModifiers take_float_modifiers(Lowering *lowering);
Value float_flush(Lowering *lowering, Value value, const char *format);
Value float_open(Lowering *lowering, Value bits, const char *format, FloatModifiers modifiers);
Value float_close(Lowering *lowering, Value value, const char *format, FloatModifiers modifiers);
Value compute_rounded(Lowering *lowering, const char *opcode, const Value operands[4],
                      int rounding);
// Strips "x2" from a type's name, and returns how many numbers it holds.
uint32_t split_packed_type(char name[8]);
bool is_narrow_float(const char *format);

// Copies a parameter whose address is taken into a frame.
void lower_spill(Lowering *lowering, const PtxVariable *parameter);
