// PTX text as a tree. The parser knows PTX's grammar, and leaves opcodes to opcode.h: any operands
// may follow one. Modules are never freed, because findings point into them long after a program
// has unloaded them.
#pragma once

#include "finding/site.h"
#include "ptx/opcode.h"

typedef enum { PTX_INTERNAL, PTX_VISIBLE, PTX_WEAK, PTX_EXTERN } PtxLinkage;

// Part of an initializer that is the address of a variable or function, known only after loading.
typedef struct {
    uint64_t offset; // in the variable
    uint8_t size;    // bytes to fill
    uint8_t shift;   // bits to drop first: an address may be spelled out byte by byte
    const char *symbol;
    int64_t addend;
} PtxRelocation;

// A kernel's parameter as the source declares it. The type is what is left under any pointers.
typedef struct {
    const char *name;
    Site site;
    const char **type_names; // stb_ds array: its typedefs, and then its own name
    char class;              // as in PtxType; 'b' for void or a struct
    uint32_t pointers;
    uint64_t size;
} PtxDeclaration;

typedef struct PtxModule PtxModule;

typedef struct {
    const char *name;
    const PtxModule *module;
    PtxSpace space;
    PtxLinkage linkage;
    PtxType type;
    uint8_t vector; // elements of a .v2 or .v4, else 1
    bool managed;
    uint32_t align;
    uint64_t size;                  // in bytes; 0 for an array declared with []
    uint64_t offset;                // of a kernel's parameter, in the packed arguments
    uint8_t *initial;               // stb_ds array of its first bytes; the rest are zero
    PtxRelocation *relocations;     // stb_ds array
    uint64_t address;               // of a .global or .const variable, set by whoever loads it
    uint32_t number;                // rises in the order of the declarations
    const PtxDeclaration *declared; // of a kernel's parameter in a -G build; else NULL

    // Of a local variable that depot.c has taken out of its function's frame:
    bool is_from_depot;
    uint8_t lead;            // bytes that `size` counts before it, so that it is aligned as there
    const char *source_name; // in a -G build
} PtxVariable;

typedef enum {
    PTX_REGISTER, // `index` into the function's registers
    PTX_INTEGER,  // `integer`
    PTX_FLOAT32,  // `integer` holds the bits
    PTX_FLOAT64,  // likewise
    PTX_VARIABLE, // `variable` of this function, plus `integer`
    PTX_LABEL,    // `index` into the function's labels
    PTX_SYMBOL,   // `name` in the module, or of a special register, plus `integer`
    PTX_SINK,     // _
    PTX_ADDRESS,  // [items[0] + integer], and any further items of a texture access
    PTX_VECTOR,   // {items}
    PTX_LIST,     // (items)
    PTX_PAIR,     // items[0]|items[1]
} PtxOperandKind;

typedef struct PtxOperand {
    PtxOperandKind kind;
    bool negated;   // !p
    uint16_t count; // of items
    int64_t integer;
    const char *selector; // what follows a register, as "b0" in %r1.b0; else NULL
    union {
        uint32_t index;
        const char *name;
        const PtxVariable *variable;
        struct PtxOperand *items;
    };
} PtxOperand;

static inline bool ptx_has_items(const PtxOperand *operand)
{
    return operand->kind >= PTX_ADDRESS;
}

typedef struct {
    const Opcode *opcode;
    PtxOperand *guard; // or NULL
    PtxOperand *operands;
    uint32_t operand_count;
    const Site *site;
} PtxInstruction;

typedef struct {
    uint32_t position; // the instruction that follows it
    uint32_t *targets; // of a .branchtargets: stb_ds array of labels
} PtxLabel;

typedef struct {
    const char *name;
    const PtxModule *module;
    uint64_t address; // what a pointer to it holds; unique within the process
    PtxLinkage linkage;
    bool is_kernel, has_body;
    const Site *site;         // where its definition begins
    uint32_t max_threads;     // from .maxntid or .reqntid; 0 if there is no limit
    uint32_t cluster[3];      // from .reqnctapercluster; zeros if the launch decides
    uint32_t max_cluster;     // from .maxclusterrank; 0 if there is no limit
    bool needs_cluster;       // .explicitcluster
    bool counts_clusters;     // .blocksareclusters: a launch gives its grid in clusters
    uint64_t parameter_bytes; // of a kernel's packed arguments
    // stb_ds arrays:
    PtxVariable **parameters, **results;
    PtxVariable **variables; // declared in its body
    PtxType *registers;      // those that it uses
    PtxLabel *labels;
    PtxInstruction *instructions;
} PtxFunction;

struct PtxModule {
    uint32_t version;          // 87 for 8.7
    uint32_t target;           // 80 for sm_80
    const char *target_suffix; // "a" for sm_90a
    bool debug;                // built with -G
    bool is_tiled;           // its compiler, such as Triton, has arranged the threads of each block
    PtxVariable **variables; // stb_ds array
    PtxFunction **functions; // stb_ds array
    const Opcode **opcodes;  // stb_ds array: each that it uses, once
};

// Returns NULL and a message to free() if the text is not PTX.
PtxModule *ptx_parse(const char *text, size_t length, char **error);

// The position of the kernel's parameter that holds a byte of the arguments, or -1.
int32_t ptx_parameter_at(const PtxFunction *kernel, uint64_t offset);
