// What was inlined where. The .loc lines of a -G build do not say, so without this a finding inside
// a __forceinline__ function would have no way back to the user's line.
#include "ptx/dwarf.h"

enum { LONGEST_CHAIN = 8 };

// Takes the name and the file from the entries that describe the function.
static void complete(Parser *parser, const DwarfEntry *entries, DwarfEntry *inlining)
{
    const DwarfEntry *function = inlining;
    for (int step = 0; step < LONGEST_CHAIN && (function = dwarf_at(entries, function->origin));
         step++) {
        inlining->name = inlining->name ?: function->mangled ?: function->name;
        inlining->file = inlining->file ?: function->file;
    }
    const char *name = inlining->name ?: "";
    inlining->name = parser_intern(parser, name, strlen(name));
}

// An inlined subroutine's range may include its callers' code, which the file name reveals.
static bool is_callers_code(Parser *parser, const DwarfEntry *inlining, const Site *site)
{
    if (site->file == dwarf_file(parser, inlining->file))
        return false;
    for (const Site *call = inlining->call.site; call; call = call->caller)
        if (site->file == call->file)
            return true;
    return false;
}

static void apply(Parser *parser, DwarfEntry *inlining, const DwarfEntry *outer)
{
    CodeLabel low = dwarf_label(parser, inlining->low), high = dwarf_label(parser, inlining->high);
    if (!low.function || low.function != high.function)
        return;
    InlinedSite caller = outer ? outer->call : (InlinedSite){0};
    Site call = {dwarf_file(parser, inlining->call_file), outer ? outer->name : low.function->name,
                 (uint32_t)inlining->call_line, 0, .caller = caller.site};
    inlining->call = parser_caller(
        (InlinedSite){must_copy(&call, sizeof call), caller.site ? caller.callers + 1 : 0, 0});

    // Each .loc has a site of its own, and nested subroutines come later.
    const PtxInstruction *instructions = low.function->instructions;
    for (uint32_t i = low.position; i < high.position; i++) {
        Site *site = (Site *)instructions[i].site;
        bool begins_here = i == 0 || site != instructions[i - 1].site;
        if (begins_here && site != low.function->site && !is_callers_code(parser, inlining, site)) {
            site->function = inlining->name;
            site->caller = inlining->call.site;
        }
    }
}

void dwarf_apply_inlining(Parser *parser, DwarfEntry *entries)
{
    FOR_EACH (entry, entries) {
        if (entry->tag != DW_TAG_inlined_subroutine)
            continue;
        const DwarfEntry *outer = entry->parent == NO_ENTRY ? NULL : &entries[entry->parent];
        complete(parser, entries, entry);
        apply(parser, entry, outer && outer->tag == DW_TAG_inlined_subroutine ? outer : NULL);
    }
}
