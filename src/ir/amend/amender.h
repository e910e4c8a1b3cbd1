// A kernel's code while changes are being written into it.
#pragma once

#include "ir/passes.h"

// An application of a change, while it is being made.
typedef struct {
    const Amendment *amendment;
    Application application;
    uint32_t start;            // of the code that it has inserted, in the new code
    uint32_t end;              // of that code
    PtxOperand address, value; // that a load had, or that a store will have
    PtxOperand is_due;         // whether a store, or the rest of an `if`, has been put off
} Work;

typedef struct {
    Ir *ir;
    const Amendments *amendments;
    const Site *site; // for what is emitted
    Work *works;      // stb_ds array, in the order of their insertions
    Instruction *code;
    uint32_t *homes;    // the new position of each old instruction
    uint32_t *places;   // that of what runs next when a branch arrives at its old position
    uint32_t *branches; // stb_ds array of old positions
} Amender;

static const PtxType PREDICATE = {'p', 1}, WORD = {'b', 4}, ADDRESS = {'b', 8};

#define EMIT(amender, opcode, ...) \
    emit(amender, IR_INSTRUCTION((amender)->ir, opcode, (amender)->site, __VA_ARGS__))

static inline Instruction *emit(Amender *amender, Instruction instruction)
{
    arrput(amender->code, instruction);
    return &arrlast(amender->code);
}

static inline uint32_t next_position(const Amender *amender)
{
    return (uint32_t)arrlen(amender->code);
}

static inline void emit_bare(Amender *amender, const char *opcode)
{
    emit(amender, ir_instruction(amender->ir, opcode_named(opcode), amender->site, NULL, 0));
}

static inline void emit_branch(Amender *amender, PtxOperand condition, uint32_t target)
{
    emit(amender, jump_to(target, ir_copy_operands(amender->ir, &condition, 1), amender->site));
}

static inline PtxOperand compute(Amender *amender, const char *opcode, PtxType type, PtxOperand a,
                                 PtxOperand b)
{
    PtxOperand result = ir_new_register(amender->ir, type);
    EMIT(amender, opcode_named(opcode), result, a, b);
    return result;
}

// An atomic on the word that `access` addresses.
void emit_word_atomic(Amender *amender, const Instruction *access, Modifier operation,
                      PtxOperand result, PtxOperand value);

// signals.c has the rest.
void emit_arrival_that_waits(Amender *amender, Instruction arrival);
void emit_unlock(Amender *amender, const Work *work);
// What a statement's core needs at another place.
void emit_preparations(Amender *amender, const Application *application);
// A statement once more, or the signal or the wait that is its counterpart.
void emit_copy(Amender *amender, const Work *work);
