// What the parts of lowering share. Each instruction is lowered by the function that the table in
// lower.c names for it. That function takes from the opcode the modifiers that it understands; if
// any are left, or it meets something else that it cannot do, the instruction becomes an operation
// that refuses to run.
#pragma once

#include "cpu/isa/collective.h"
#include "cpu/lower/code.h"

#include <setjmp.h>

// An operand, as the slots of its words.
typedef struct {
    uint32_t count;
    Slot word[4];
} Value;

typedef struct {
    Decoder *decoder;
    const Ir *ir;
    Code *code;
    uint32_t *first_word;     // of each IR register
    uint32_t *variable_words; // of each stack variable: its first word, or its frame's name
    bool *is_set;             // for the words of passed variables and the carry: by the code so far
    Slot carry;
    uint32_t declared; // the registers from here on are each set once, by one instruction
    HASH_MAP(const PtxFunction *, uint32_t) callee_numbers;
    HASH_MAP(LocalFrame, uint32_t) frame_numbers;
    bool publishes_pointers;

    const Instruction *instruction;
    Opcode opcode; // the modifiers and types not yet consumed
    jmp_buf unsupported;
    const char *refusal; // what was unsupported
    WayOut way_out;
} Lowering;

typedef void Lower(Lowering *lowering);

#define TYPE_B32 ((PtxType){'b', 4})
#define TYPE_B64 ((PtxType){'b', 8})
#define TYPE_PREDICATE ((PtxType){'p', 4})

// --- Refusals: each gives up the instruction

_Noreturn void lower_unsupported(Lowering *lowering);
_Noreturn void lower_unsupported_part(Lowering *lowering, const char *part); // "a 32-bit address"
_Noreturn void lower_unsupported_modifier(Lowering *lowering, Opcode left);
// For a reason that has nothing to do with its opcode.
_Noreturn void lower_refuse(Lowering *lowering, WayOut way_out, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void emit_refusal(Lowering *lowering); // in its place

// Under --coverage: lists every line of a program, and notes when the instruction's line runs.
void coverage_list_program(const PtxProgram *program);
void lower_coverage(Lowering *lowering);

// --- The opcode

bool take(Lowering *lowering, Modifier modifier);
// The position in the list of the modifier that it took, or -1.
#define TAKE_ONE_OF(lowering, ...) \
    take_one_of(lowering, (const Modifier[]){__VA_ARGS__, MODIFIER_COUNT})
int take_one_of(Lowering *lowering, const Modifier *modifiers);
// The last of the types that are left.
TypeName take_type_name(Lowering *lowering);
PtxType take_type(Lowering *lowering);
PtxSpace take_space(Lowering *lowering);
// The number of elements, which is 1 if it has no vector.
uint32_t take_vector(Lowering *lowering);
// Consumes the memory order and scope, which the IR has already put into the instruction's access.
void take_order_and_scope(Lowering *lowering);
// Marks the rest of the opcode as understood.
void take_rest(Lowering *lowering);

// --- Operands

const PtxOperand *operand_at(Lowering *lowering, uint32_t index);
Value read_operand(Lowering *lowering, const PtxOperand *operand, PtxType type);
Value read_at(Lowering *lowering, uint32_t index, PtxType type);
// Extends the value as `type` says, if the register is wider.
void write_operand(Lowering *lowering, const PtxOperand *operand, Value value, PtxType type);
void write_at(Lowering *lowering, uint32_t index, Value value, PtxType type);
// To a destination that is one word, or a pair of them such as d|p.
void write_one_or_two(Lowering *lowering, Value first, Value second);
// A vector's elements, of `bytes` each, packed into words, and back.
Value read_packed(Lowering *lowering, const PtxOperand *vector, PtxType element);
void write_packed(Lowering *lowering, const PtxOperand *vector, Value value, PtxType element);

// The address of a variable in its own space, or a special register's value.
Value read_symbol(Lowering *lowering, const PtxOperand *operand);

// --- Operations

Value word_value(Slot slot);
Value pair_value(Slot low, Slot high);
Value constant(Lowering *lowering, Word value);
Value constant64(Lowering *lowering, uint64_t value);
// Returns the index of the first of `count` consecutive registers.
uint32_t new_registers(Lowering *lowering, uint32_t count);
// The same, as a value of up to four words.
Value new_value(Lowering *lowering, uint32_t count);

// The result is valid until the next operation is emitted.
Op *emit(Lowering *lowering, OpKind kind, Handler *run);
void add_inputs(Op *op, Value value);
Value add_outputs(Lowering *lowering, Op *op, uint32_t count);
void emit_move(Lowering *lowering, Slot to, Slot from);
void emit_moves(Lowering *lowering, Value to, Value from);
void emit_to_mailbox(Lowering *lowering, uint32_t first, Value value);
void emit_branch(Lowering *lowering, Value predicate, bool on_false, uint32_t label);
void emit_collective(Lowering *lowering, const Collective *collective, uint32_t mode, Value mask);

// Emits a row of the tables, such as COMPUTE(lowering, "add.s32", a, b).
#define COMPUTE(lowering, literal, ...) \
    compute(lowering, opcode_named(literal), (Value[4]){__VA_ARGS__})
Value compute(Lowering *lowering, const Opcode *opcode, const Value operands[4]);
// An integer narrower than `bytes` (4 or 8), extended to that width.
Value extend(Lowering *lowering, Value value, PtxType type, uint32_t bytes);
// An integer clamped to the range of `bits` bits, as a 64-bit value.
Value clamp_integer(Lowering *lowering, Value value, PtxType from, bool to_signed, uint32_t bits);
// The bits from `first` on, shifted down. The bits above the wanted field are not cleared.
Value field_of(Lowering *lowering, Value word, uint32_t first);
Value with_field(Lowering *lowering, Value word, Value field, uint32_t first, uint32_t count);

// --- Memory

// What the IR knows of the instruction's access, for a part of it with this size.
MemoryAccess access_of(Lowering *lowering, uint32_t size);
const PtxOperand *address_at(Lowering *lowering, uint32_t index);
// The operand's address, converted to a generic address.
Value read_address(Lowering *lowering, const PtxOperand *base, PtxSpace space);
// The low word of `address` plus `offset`.
Value low_word_at(Lowering *lowering, Value address, int64_t offset);
// Returns the label that it branches to, for the caller to place.
uint32_t emit_branch_if_aligned(Lowering *lowering, Value address, int64_t offset, uint32_t bytes);
// The returned operation's only inputs so far are the address.
Op *emit_access_at(Lowering *lowering, OpKind kind, Value address, int64_t offset,
                   MemoryAccess access);
Op *emit_access(Lowering *lowering, OpKind kind, const PtxOperand *place, MemoryAccess access);
// A load that an asynchronous operation drives; see cpu/async/operation.h.
void emit_piece_load(Lowering *lowering, MemoryAccess access, uint32_t size);
// Consumes the whole opcode of an atomic, and sets `type`.
AtomicFunction *take_update(Lowering *lowering, PtxType *type);

// The value that a load or store moves.
typedef struct {
    PtxType element;
    bool is_vector;
    MemoryAccess access;
} Transfer;

Transfer take_transfer(Lowering *lowering);
Value read_stored(Lowering *lowering, Transfer store);
void write_loaded(Lowering *lowering, Transfer load, Value value);
// The words of a passed variable from `offset` on. Those that were never set read as zero.
Value passed_words(Lowering *lowering, const PtxVariable *variable, uint32_t offset, uint32_t size,
                   bool sets);

// lower_pointers.c. Each of the last three follows the instruction's own operation.
bool publishes_local_pointers(const Ir *ir);
void publish_pointers(Lowering *lowering, Value stored);
Value receive_pointers(Lowering *lowering, Value loaded);
Value receive_shuffled(Lowering *lowering);

// --- Instructions

// Has the instruction's computation, at or after the operation `first`, look for wrapped values.
void watch_wrapping(Lowering *lowering, size_t first);

Lower lower_computation, lower_move, lower_compare, lower_set, lower_select_by_sign, lower_convert;
Lower lower_load, lower_store, lower_atomic, lower_convert_address, lower_is_space;
Lower lower_logic, lower_wide_transfer, lower_vector_atomic, lower_subscript;
Lower lower_fetch, lower_texture_query;
Lower lower_surface_load, lower_surface_store, lower_surface_reduce;
Lower lower_branch, lower_call, lower_exit, lower_trap;
Lower lower_frame, lower_unset, lower_enter, lower_leave;
Lower lower_barrier, lower_warp_sync, lower_fence, lower_sleep;
Lower lower_shuffle, lower_vote, lower_match, lower_reduce, lower_elect, lower_active_mask;
Lower lower_mbarrier_init, lower_arrival, lower_arrival_of_copies, lower_mbarrier_test;
Lower lower_pending_count, lower_copy, lower_copy_group, lower_video, lower_packed_video;
Lower lower_product, lower_tile_access, lower_load_matrix, lower_store_matrix, lower_move_matrix;
Lower lower_transaction_count, lower_bulk_copy, lower_bulk_group, lower_bulk_fill,
    lower_async_store;
Lower lower_map_replace, lower_map_copy, lower_try_cancel, lower_query_cancel;
Lower lower_cluster_barrier, lower_map_to_rank, lower_rank_of_address, lower_dependency_control;
Lower lower_warpgroup_product, lower_product_group;

// Floats as lower_float.c handles them: 32 and 64 bits as they are, and narrower ones as doubles.
typedef struct {
    int rounding; // a Rounding
    bool flushes, saturates, is_relu, stays_finite;
    bool is_approximate; // such a function is not correctly rounded in a float
} FloatModifiers;

FloatModifiers take_float_modifiers(Lowering *lowering);
Value float_flush(Lowering *lowering, Value value, TypeName format);
TypeName float_working_format(TypeName format, FloatModifiers modifiers);
Value float_open(Lowering *lowering, Value bits, TypeName format, FloatModifiers modifiers);
Value float_close(Lowering *lowering, Value value, TypeName format, FloatModifiers modifiers);
Value compute_rounded(Lowering *lowering, Opcode opcode, const Value operands[4], int rounding);

static inline bool is_narrow_float(TypeName format)
{
    return format != TYPE_f32 && format != TYPE_f64;
}

static inline bool is_pair(TypeName type)
{
    return TYPES[type].element != type;
}
