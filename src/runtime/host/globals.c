// Finds a global or static variable in its object's symbol table.
#include "runtime/host/variables.h"
#include "runtime/process/objects.h"

#include <gelf.h>

// Of aliases, the one that reaches furthest.
static Allocation search_symbols(LoadedObject object, uint64_t address)
{
    Allocation best = {.kind = MEMORY_HOST_VARIABLE};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(object.elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
            continue;
        Elf_Data *table = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
            uint64_t start = object.base + symbol.st_value;
            if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || address - start >= symbol.st_size ||
                start + symbol.st_size <= best.address + best.size)
                continue;
            best.address = start;
            best.size = symbol.st_size;
            best.name = elf_strptr(object.elf, header.sh_link, symbol.st_name);
        }
    }
    return best;
}

bool variable_find_global(uint64_t address, Allocation *variable)
{
    static struct {
        Elf *elf;
        Allocation variable;
    } * known;
    LoadedObject object = object_open((void *)address);
    if (!object.elf)
        return false;
    FOR_EACH (each, known)
        if (each->elf == object.elf && address - each->variable.address < each->variable.size) {
            *variable = each->variable;
            return true;
        }
    *variable = search_symbols(object, address);
    if (variable->size)
        arrput(known, ((typeof(*known)){object.elf, *variable}));
    return variable->size;
}
