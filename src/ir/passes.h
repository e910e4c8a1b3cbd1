// The passes that make the IR, in the order in which ir_build() runs them.
#pragma once

#include "ir/amend.h"

// --- Making the code

// A function made ready for inlining. Its registers and positions are its own.
typedef struct {
    const PtxFunction *function;
    Instruction *code;             // stb_ds array
    uint32_t registers;            // any beyond the function's are predicates
    uint32_t *unset;               // stb_ds array: registers that a path reads before it sets them
    const PtxVariable **addressed; // stb_ds array: parameters whose address it takes
} Routine;

Routine routine_make(Ir *ir, const PtxFunction *function); // routine.c
// Where the members of a vector are stored one by one from `position` on, makes one store of them
// and returns how many they were; else 0.
uint32_t join_stores(Ir *ir, const PtxFunction *function, uint32_t position,
                     PtxInstruction *joined); // aggregate.c
// Returns the instructions in the order that ir.h describes, without those that cannot be reached.
Instruction *arrange(const Instruction *code); // arrange.c

void inline_calls(Ir *ir); // inline.c
// math.c has these two. Each appends a `math` instruction if one is due: after a call that has been
// inlined, or after an instruction that ends a function which the compiler has inlined.
void mark_math_call(Ir *ir, const Instruction *call, const PtxFunction *function);
void mark_inlined_math(Ir *ir);
// Returns the number of values: see below.
uint32_t settle_passed_variables(Ir *ir); // passing.c

void amend(Ir *ir, const Amendments *amendments); // amend/; only to try a repair

// --- Analyzing it
//
// The analyses follow values. A value is a register, or a cell: a 32-bit word of a stack variable.
// Unoptimized code passes pointers, memory orders and loaded flags through such words.

#define NO_VALUE UINT32_MAX

// The branches around an instruction; NO_POSITION where there is none.
typedef struct {
    uint32_t guard;  // the innermost conditional branch that jumps over it
    uint32_t repeat; // the branch that ends the innermost loop around it
    bool in_loop;    // or in a callee, which may be called from one
} Nest;

// What becomes of a value. The low bits are a BarrierSet: the barriers that it leads to or past.
typedef enum {
    USE_ANY = 1 << 8,
    USE_DECIDES = 1 << 9,    // a branch
    USE_ENDS_LOOP = 1 << 10, // it decides whether a loop goes on
    USE_STORED = 1 << 11,
    USE_BROADCAST = 1 << 12, // a loop stores it to shared memory
    USE_GUESS = 1 << 13,     // unchanged, it is what a compare-and-swap expects
    USE_SHUFFLED = 1 << 14,
    USE_ROUNDED = 1 << 15,   // its low bits are looked at, or dropped
    USE_ADDRESSES = 1 << 16, // memory
    VALUE_VARIES = 1 << 17,  // not a use: it may differ between the threads of a block
} Use;

// An instruction sets `value` from `source`, which is NO_VALUE if it comes from elsewhere.
typedef struct {
    uint32_t value, source, position;
    uint32_t next; // for the same value; 0 ends the list
    bool is_copy;
} Dependence;

typedef struct {
    Ir *ir;
    uint32_t values;
    Nest *nests;                // of each instruction
    uint32_t *uses;             // of each value
    uint32_t *first_dependence; // of each value
    Dependence *dependences;    // stb_ds array
} Analyzer;

void fold_constants(Analyzer *analyzer);         // fold.c
void find_provenances(Analyzer *analyzer);       // provenance.c
void describe_accesses(Analyzer *analyzer);      // access.c
void find_loops(Analyzer *analyzer);             // loops.c
void find_uses(Analyzer *analyzer);              // uses.c
void classify_flags(Analyzer *analyzer);         // flags.c
void classify_loops(Analyzer *analyzer);         // loops.c
void classify_touches(Analyzer *analyzer);       // touches.c
void find_intervals(Analyzer *analyzer);         // intervals.c
void find_shared_alignments(Analyzer *analyzer); // shared_layout.c
void find_wrapping(Analyzer *analyzer);          // wrapping.c
void describe_subscripts(Analyzer *analyzer);    // indices/subscripts.c
void find_traits(Analyzer *analyzer);            // traits.c

// --- What the passes ask each other

Cfg cfg_of(const Instruction *code);
// evaluate.c has these three.
Constant constant_of(const Ir *ir, const PtxOperand *operand);
Constant constant_as(Constant constant, TypeName type);
Constant evaluate(const Ir *ir, const Instruction *instruction);
// The uses of all the values in an operand, which may be NULL.
uint32_t uses_of(const Analyzer *analyzer, const PtxOperand *operand);
// The value that a register is a copy of, through any number of moves.
uint32_t original_of(const Analyzer *analyzer, uint32_t value);
// Whether the loop around a load ends by comparing its value with the loop's own counter.
bool bounds_counter(const Analyzer *analyzer, uint32_t load); // counters.c

#define FOR_DEPENDENCES(dependence, analyzer, value)                        \
    for (const Dependence *dependence =                                     \
             (analyzer)->dependences + (analyzer)->first_dependence[value]; \
         dependence != (analyzer)->dependences;                             \
         dependence = (analyzer)->dependences + dependence->next)

// The cell that holds a byte of a variable, or NO_VALUE.
static inline uint32_t cell_at(const PtxVariable *variable, uint64_t offset)
{
    return as_stack_variable(variable) && offset < 4ULL * as_stack_variable(variable)->cells
               ? as_stack_variable(variable)->first_cell + (uint32_t)offset / 4
               : NO_VALUE;
}

// A load or store at a fixed place in a stack variable or in the kernel's arguments.
static inline bool is_fixed_transfer(const Instruction *instruction)
{
    return instruction->effect == EFFECT_COMPUTE && instruction->opcode->effect != EFFECT_COMPUTE;
}

static inline uint32_t element_bytes(const Instruction *instruction)
{
    return TYPES[opcode_type(instruction->opcode)].type.bytes;
}

static inline uint32_t transfer_bytes(const Instruction *instruction)
{
    return element_bytes(instruction) * MAX(instruction->opcode->vector, 1);
}

static inline bool falls_through(const Instruction *instruction)
{
    return instruction->guard ||
           (instruction->effect != EFFECT_BRANCH && instruction->effect != EFFECT_STOP);
}

static inline bool goes_back(const Ir *ir, uint32_t position)
{
    return ir->code[position].effect == EFFECT_BRANCH && ir->code[position].target <= position;
}
