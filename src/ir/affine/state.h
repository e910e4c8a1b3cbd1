// What the files of this folder share, as they follow all threads through a kernel at once.
#pragma once

#include "ir/affine/affine.h"

#define NO_SLOT UINT32_MAX
#define COUNTER_BOUNDS ((Bounds){0, INT32_MAX})

struct Slice {
    const Ir *ir;
    uint32_t *slots;     // of each register; NO_SLOT unless it is in the slice
    uint32_t slot_count; // the first `merged` are for registers that are set in several places
    uint32_t merged;
    uint32_t *loop_ends;   // at a loop's top, the position of its last instruction; else 0
    ByteRange *parameters; // stb_ds array: the bytes of the arguments that it reads
};

// What a register holds. A number's form is right modulo the register's width.
typedef struct {
    Linear form;                    // of a predicate: 0 or 1, if it is the same in all threads
    const Fact *if_true, *if_false; // what a predicate says
    Linear difference;              // of the operands, in a test for equality
    bool is_true_if_equal;
} Value;

// One way through the code, or several that have joined.
typedef struct {
    const Value **merged; // for each such slot; NULL if the way is never taken
    const Fact *facts;
    const Linear *nonzero; // what the latest branch found not to be 0, or NULL
} Path;

typedef struct {
    const Slice *slice;
    const LaunchShape *shape;
    Algebra *algebra;
    Linear threads[AXES], blocks[AXES], bases[ROOT_ARGUMENTS];
    const Value **values; // for each slot that is not merged
    Path path;
} Evaluator;

// Whether the slice follows the instruction's result back to its operands.
bool is_followed(const Instruction *instruction);
bool may_reach_global(const Instruction *instruction);

// --- values.c

void evaluator_init(Evaluator *evaluator);
const Value *value_new(Evaluator *evaluator, Value value);
// Any value that a register of so many bytes can hold.
const Value *value_any(Evaluator *evaluator, uint32_t bytes);
Value value_of(Evaluator *evaluator, const PtxOperand *operand);
// A value that may be either.
const Value *value_join(Evaluator *evaluator, const Value *a, const Value *b, uint32_t bytes);
// The value of one of the instruction's results.
const Value *value_computed(Evaluator *evaluator, const Instruction *instruction,
                            const PtxOperand *result);
// `start` plus any multiple of the steps' common divisor.
Linear stepped(Algebra *algebra, Linear start, const Linear *steps, size_t count);
