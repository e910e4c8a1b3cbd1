// Links modules by name.
#include "ptx/program.h"

typedef HASH_MAP(char *, PtxSymbol) SymbolMap;

struct PtxNames {
    SymbolMap *own;    // one map for each module
    SymbolMap visible; // definitions that other modules may use
};

static PtxLinkage linkage_of(PtxSymbol symbol)
{
    if (symbol.variable)
        return symbol.variable->linkage;
    return symbol.function && symbol.function->has_body ? symbol.function->linkage : PTX_EXTERN;
}

// The lookups of stb_ds that are safe beside each other need a map that exists.
static PtxSymbol look_up(SymbolMap names, const char *name)
{
    ptrdiff_t index = -1;
    if (names)
        stbds_hmget_key_ts(names, sizeof *names, (void *)name, sizeof names->key, &index,
                           STBDS_HM_STRING);
    return index < 0 ? (PtxSymbol){0} : names[index].value;
}

static void declare(struct PtxNames *names, SymbolMap *own, const char *name, PtxSymbol symbol)
{
    if (linkage_of(look_up(*own, name)) == PTX_EXTERN)
        shput(*own, name, symbol);

    PtxLinkage linkage = linkage_of(symbol), rival = linkage_of(look_up(names->visible, name));
    if ((linkage == PTX_VISIBLE && rival != PTX_VISIBLE) ||
        (linkage == PTX_WEAK && rival == PTX_EXTERN))
        shput(names->visible, name, symbol);
}

PtxProgram *ptx_link(PtxModule *const *modules, size_t count)
{
    PtxProgram *program = NEW_WITH(PtxProgram, .names = NEW(struct PtxNames));
    for (size_t i = 0; i < count; i++) {
        SymbolMap own = NULL;
        FOR_EACH (variable, modules[i]->variables)
            declare(program->names, &own, (*variable)->name, (PtxSymbol){.variable = *variable});
        FOR_EACH (function, modules[i]->functions)
            declare(program->names, &own, (*function)->name, (PtxSymbol){.function = *function});
        arrput(program->modules, modules[i]);
        arrput(program->names->own, own);
    }
    return program;
}

PtxSymbol ptx_resolve(const PtxProgram *program, const PtxModule *from, const char *name)
{
    PtxSymbol visible = look_up(program->names->visible, name), declared = {0};
    for (ptrdiff_t i = 0; i < arrlen(program->modules); i++) {
        if (from && program->modules[i] != from)
            continue;
        PtxSymbol own = look_up(program->names->own[i], name);
        if (linkage_of(own) == PTX_INTERNAL)
            return own;
        if (from)
            declared = own;
    }
    return linkage_of(visible) == PTX_EXTERN ? declared : visible;
}

static void note_pointer(const PtxFunction ***found, PtxSymbol symbol)
{
    FOR_EACH (known, *found)
        if (*known == symbol.function)
            return;
    if (symbol.function && symbol.function->has_body && !symbol.function->is_kernel)
        arrput(*found, symbol.function);
}

static void note_pointers_in(const PtxFunction ***found, const PtxProgram *program,
                             const PtxFunction *function)
{
    FOR_EACH (instruction, function->instructions)
        if (instruction->opcode->operation == PTX_mov && instruction->operand_count == 2 &&
            instruction->operands[1].kind == PTX_SYMBOL)
            note_pointer(found,
                         ptx_resolve(program, function->module, instruction->operands[1].name));
}

const PtxFunction **ptx_functions_pointed_to(const PtxProgram *program)
{
    const PtxFunction **found = NULL;
    FOR_EACH (module, program->modules) {
        FOR_EACH (variable, (*module)->variables)
            FOR_EACH (relocation, (*variable)->relocations)
                note_pointer(&found, ptx_resolve(program, *module, relocation->symbol));
        FOR_EACH (function, (*module)->functions)
            note_pointers_in(&found, program, *function);
    }
    return found;
}
