// An opcode such as "ld.acquire.gpu.global.v2.f32", decoded by the table in opcodes.def. Only this
// module reads an opcode's text. What it does not know stays in the text, so a GPU can still run
// it.
#pragma once

#include "base/base.h"
#include "finding/strength.h"

typedef enum {
    PTX_SPACE_GENERIC,
    PTX_SPACE_GLOBAL,
    PTX_SPACE_CONST,
    PTX_SPACE_SHARED,
    PTX_SPACE_LOCAL,
    PTX_SPACE_PARAM,
    PTX_SPACE_REG,
    PTX_SPACE_OPAQUE, // texture, sampler and surface references
    PTX_SPACE_PASSED, // in the IR: the argument or result of a call, as opposed to a kernel's
} PtxSpace;

typedef struct {
    char class;    // 'b', 'u', 's', 'f', or 'p' for a predicate; 0 if it is no type
    uint8_t bytes; // of the whole, for a packed type such as f16x2
} PtxType;

typedef enum {
    PTX_unknown,
#define COMPOUND(name, spelling, effect) PTX_##name,
#define INSTRUCTION(name, effect) PTX_##name,
#include "ptx/opcodes.def"
    OPERATION_COUNT
} PtxOperation;

typedef enum {
    MOD_unknown,
    MOD_cache_policy, // .L2::cache_hint, which adds an operand
    MOD_remote,       // .shared::cluster, which may name another block's memory
#define MODIFIER(name) MOD_##name,
#define SPELLED(name, spelling) MOD_##name,
#include "ptx/opcodes.def"
    MODIFIER_COUNT
} Modifier;

typedef enum {
    TYPE_none,
#define PAIR(name, class, bits, element) TYPE_##name,
#include "ptx/opcodes.def"
    TYPE_COUNT
} TypeName;

// What an instruction does besides setting its result.
typedef enum {
    EFFECT_UNKNOWN,
    EFFECT_COMPUTE, // nothing: the result depends on the operands alone
    EFFECT_DECLARE, // it begins the life of a frame or a register, or describes a subscript
    EFFECT_LOAD,
    EFFECT_STORE,
    EFFECT_ATOMIC,
    EFFECT_BRANCH,
    EFFECT_CALL,
    EFFECT_STOP, // the thread does not go on to the next instruction
    EFFECT_SLEEP,
    EFFECT_BARRIER,
    EFFECT_WARP_SYNC,
    EFFECT_FENCE,
    EFFECT_COLLECTIVE, // the lanes of a warp exchange values
    EFFECT_OTHER,
} InstructionEffect;

typedef enum {
    SEMANTICS_WEAK, // or whatever the instruction has by default
    SEMANTICS_VOLATILE,
    SEMANTICS_RELAXED,
    SEMANTICS_ACQUIRE,
    SEMANTICS_RELEASE,
    SEMANTICS_ACQ_REL,
    SEMANTICS_SC,
} MemoryOrder;

// The path by which an instruction reaches memory, or that a proxy fence orders.
typedef enum { PROXY_GENERIC, PROXY_ASYNC, PROXY_TEXTURE, PROXY_OTHER } Proxy;

typedef struct {
    uint32_t m, n, k;
} Shape;

enum { MOST_TYPES = 4 };

typedef struct {
    const char *text;
    PtxOperation operation;
    InstructionEffect effect;
    uint64_t modifiers[(MODIFIER_COUNT + 63) / 64]; // a bit for each that has no field below
    TypeName types[MOST_TYPES];                     // as written, up to the first TYPE_none
    uint32_t vector;                                // 2 for .v2, and so on; else 0
    PtxSpace space, source_space;                   // a copy names both
    MemoryOrder order;
    Scope scope; // counts only if `has_scope`
    bool has_scope;
    Proxy proxy;
    Shape shape;             // of a matrix
    bool is_column_major[2]; // for each of its .row and .col
} Opcode;

// `text` must outlive the result.
Opcode opcode_parse(const char *text);
// Each returns one lasting object for equal opcodes. No two calls may run at once.
const Opcode *opcode_named(const char *literal);
// Spells an opcode from its operation, modifiers, space, vector and types.
const Opcode *opcode_make(Opcode fields);
// Equal for opcodes that differ in no more than their spelling and cache hints.
uint64_t opcode_key(const Opcode *opcode);

const char *opcode_operation_name(PtxOperation operation); // "add"

// The first of an opcode's words that stands for something which `left` has, or NULL. It ends at
// a dot.
const char *opcode_word_among(const Opcode *opcode, const Opcode *left);

// What CUDA's programmers call the feature that needs this instruction, if the CPU engine lacks
// that feature as a whole; else NULL.
const char *opcode_feature(const Opcode *opcode);
// Whether it uses memory in a way that the GPU engine does not check.
bool opcode_is_unchecked(const Opcode *opcode);

static inline bool opcode_has(const Opcode *opcode, Modifier modifier)
{
    return opcode->modifiers[modifier / 64] >> modifier % 64 & 1;
}

static inline Opcode opcode_with(Opcode opcode, Modifier modifier, bool has)
{
    opcode.modifiers[modifier / 64] &= ~(1ULL << modifier % 64);
    opcode.modifiers[modifier / 64] |= (uint64_t)has << modifier % 64;
    return opcode;
}

// Whether its operation is one of those listed, as in OPCODE_IS(opcode, PTX_ld, PTX_st).
#define OPCODE_IS(opcode, ...) \
    opcode_is(opcode, (const PtxOperation[]){__VA_ARGS__, OPERATION_COUNT})

static inline bool opcode_is(const Opcode *opcode, const PtxOperation *list)
{
    while (*list != OPERATION_COUNT && *list != opcode->operation)
        list++;
    return *list != OPERATION_COUNT;
}

static inline uint32_t opcode_type_count(const Opcode *opcode)
{
    uint32_t count = 0;
    while (count < MOST_TYPES && opcode->types[count])
        count++;
    return count;
}

// Its last type: that of a transfer's elements, or of the operands of a conversion or comparison.
static inline TypeName opcode_type(const Opcode *opcode)
{
    return opcode->types[MAX(opcode_type_count(opcode), 1) - 1];
}

typedef struct {
    const char *name;
    PtxType type; // no bytes if it is narrower than one
    uint32_t bits;
    TypeName element; // of a packed type; else the type itself
} TypeRow;

extern const TypeRow TYPES[TYPE_COUNT];

// The type that a word such as "f32" names.
PtxType ptx_type(const char *name, size_t length);
