// The names and types of kernels' parameters, as the compiler saw them after macros and templates.
#include "ptx/dwarf.h"

enum { LONGEST_TYPE = 32 };

static char class_of(const DwarfEntry *type)
{
    static const char classes[] = {
        [DW_ATE_float] = 'f',    [DW_ATE_signed] = 's',        [DW_ATE_signed_char] = 's',
        [DW_ATE_unsigned] = 'u', [DW_ATE_unsigned_char] = 'u', [DW_ATE_boolean] = 'p',
    };
    if (type->tag == DW_TAG_enumeration_type)
        return 's';
    return type->encoding < COUNT_OF(classes) && classes[type->encoding] ? classes[type->encoding]
                                                                         : 'b';
}

static const PtxDeclaration *declaration_of(Parser *parser, const DwarfEntry *entries,
                                            const DwarfEntry *parameter)
{
    const char *name = parameter->name ?: "";
    PtxDeclaration declared = {
        .name = parser_intern(parser, name, strlen(name)),
        .site = {dwarf_file(parser, parameter->file), .line = (uint32_t)parameter->line},
        .class = 'b',
    };
    const DwarfEntry *type = parameter;
    for (int step = 0; step < LONGEST_TYPE && (type = dwarf_at(entries, type->type)); step++) {
        if (type->tag == DW_TAG_pointer_type || type->tag == DW_TAG_reference_type) {
            declared.pointers++;
            arrfree(declared.type_names);
            continue;
        }
        if (type->name)
            arrput(declared.type_names, parser_intern(parser, type->name, strlen(type->name)));
        declared.class = class_of(type);
        declared.size = type->size;
    }
    return must_copy(&declared, sizeof declared);
}

void dwarf_apply_parameters(Parser *parser, const DwarfEntry *entries)
{
    ptrdiff_t function = NO_ENTRY, index = 0;
    FOR_EACH (entry, entries) {
        if (entry->tag != DW_TAG_formal_parameter)
            continue;
        index = entry->parent == function ? index + 1 : 0;
        function = entry->parent;
        const PtxFunction *kernel = dwarf_label(parser, entries[function].low).function;
        if (kernel && kernel->is_kernel && index < arrlen(kernel->parameters))
            kernel->parameters[index]->declared = declaration_of(parser, entries, entry);
    }
}
