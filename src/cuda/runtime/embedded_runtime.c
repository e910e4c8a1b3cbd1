// Reads the symbol table with libelf. This runs for every library of every process, so a library
// with no CUDA runtime costs only one search of its string table.
#include "cuda/runtime/embedded_runtime.h"

#include <gelf.h>

#define MARKER "__cudaRegisterFatBinary"

typedef struct {
    const Elf64_Sym *symbols;
    size_t count;
    const char *names; // the last byte is a zero
    size_t names_size;
} SymbolTable;

static SymbolTable read_table(const Elf_Data *symbols, const Elf_Data *names)
{
    if (!symbols || !symbols->d_buf || (uintptr_t)symbols->d_buf % _Alignof(Elf64_Sym) || !names ||
        !names->d_buf || !names->d_size || ((const char *)names->d_buf)[names->d_size - 1])
        return (SymbolTable){0};
    return (SymbolTable){symbols->d_buf, symbols->d_size / sizeof(Elf64_Sym), names->d_buf,
                         names->d_size};
}

// The full table, or else that of the exports, which is enough for a shared runtime.
static SymbolTable symbol_table(Elf *elf)
{
    SymbolTable table = {0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || (header.sh_type == SHT_DYNSYM && !table.count)))
            table = read_table(elf_rawdata(section, NULL),
                               elf_rawdata(elf_getscn(elf, header.sh_link), NULL));
    }
    return table;
}

// A function that is shorter than the jump can be patched if only padding follows it.
static bool has_room(SymbolTable table, const Elf64_Sym *function)
{
    if (function->st_size >= ROOM_FOR_JUMP)
        return true;
    bool padded = function->st_value % 16 == 0;
    for (size_t i = 0; padded && i < table.count; i++)
        padded = table.symbols[i].st_value - function->st_value - 1 >= ROOM_FOR_JUMP - 1;
    return padded;
}

static RuntimeFunction *candidates(SymbolTable table)
{
    RuntimeFunction *functions = NULL;
    if (!table.count || !memmem(table.names, table.names_size, MARKER, sizeof MARKER))
        return NULL;
    for (const Elf64_Sym *symbol = table.symbols; symbol < table.symbols + table.count; symbol++) {
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
            symbol->st_name >= table.names_size)
            continue;
        const char *name = table.names + symbol->st_name;
        if ((starts_with(name, "cuda") || starts_with(name, "__cuda")) && has_room(table, symbol))
            arrput(functions, ((RuntimeFunction){name, symbol->st_value}));
    }
    return functions;
}

static bool is_code_of(const Elf64_Phdr *segment, const RuntimeFunction *function)
{
    return segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
           segment->p_memsz >= ROOM_FOR_JUMP &&
           function->address - segment->p_vaddr <= segment->p_memsz - ROOM_FOR_JUMP;
}

RuntimeFunction *embedded_runtime_find(Elf *elf, const Elf64_Phdr *segments, size_t segment_count)
{
    RuntimeFunction *all = candidates(symbol_table(elf)), *functions = NULL;
    const RuntimeFunction *marker = embedded_runtime_function(all, MARKER);
    for (size_t i = 0; marker && !functions && i < segment_count; i++)
        FOR_EACH (function, all)
            if (is_code_of(&segments[i], marker) && is_code_of(&segments[i], function))
                arrput(functions, *function);
    arrfree(all);
    return functions;
}

const RuntimeFunction *embedded_runtime_function(const RuntimeFunction *functions, const char *name)
{
    FOR_EACH (function, functions)
        if (strcmp(function->name, name) == 0)
            return function;
    return NULL;
}
