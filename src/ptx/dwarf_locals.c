// The names and sizes of the variables that lie in functions' frames.
#include "ptx/dwarf.h"

enum { LONGEST_TYPE = 32 };

static uint64_t element_count(const DwarfEntry *entries, const DwarfEntry *array)
{
    uint64_t count = 1;
    for (const DwarfEntry *range = array + 1;
         range < entries + arrlen(entries) && range->tag == DW_TAG_subrange_type; range++)
        count *= range->count;
    return count;
}

static uint64_t size_of(const DwarfEntry *entries, const DwarfEntry *variable)
{
    uint64_t count = 1;
    const DwarfEntry *type = variable;
    for (int step = 0; step < LONGEST_TYPE && (type = dwarf_at(entries, type->type)); step++) {
        if (type->tag == DW_TAG_pointer_type || type->tag == DW_TAG_reference_type ||
            type->tag == DW_TAG_rvalue_reference_type)
            return count * sizeof(void *);
        if (type->size)
            return count * type->size;
        if (type->tag == DW_TAG_array_type)
            count *= element_count(entries, type);
    }
    return 0;
}

static const PtxFunction *function_of(const Parser *parser, const DwarfEntry *entries,
                                      const DwarfEntry *entry)
{
    while (entry->tag != DW_TAG_subprogram && entry->parent != NO_ENTRY)
        entry = &entries[entry->parent];
    return entry->tag == DW_TAG_subprogram ? dwarf_label(parser, entry->low).function : NULL;
}

void dwarf_find_locals(Parser *parser, const DwarfEntry *entries)
{
    FOR_EACH (entry, entries) {
        const PtxFunction *function =
            entry->is_in_depot ? function_of(parser, entries, entry) : NULL;
        const DwarfEntry *declared = dwarf_at(entries, entry->origin) ?: entry;
        if (!function || !declared->name)
            continue;
        DepotVariable *variables = hmget(parser->depot_variables, function);
        arrput(variables,
               ((DepotVariable){entry->depot_offset, size_of(entries, declared),
                                parser_intern(parser, declared->name, strlen(declared->name))}));
        hmput(parser->depot_variables, function, variables);
    }
}
