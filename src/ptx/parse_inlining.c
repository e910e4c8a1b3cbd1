// What was inlined where, in a -G build. Its .loc lines do not say, so without this a finding
// inside a __forceinline__ function would have no way back to the user's line. The answer is in
// DWARF that PTX spells out as data directives, with labels for addresses, which no DWARF library
// reads.
#include "ptx/parser.h"

#include <dwarf.h>

enum { NO_PARENT = -1, LONGEST_CHAIN = 8 };

typedef struct {
    const uint8_t *at, *end;
} Reader;

typedef struct {
    uint64_t tag;
    bool has_children;
    Reader attributes;
} Abbreviation;

// The attributes of an entry that matter here.
typedef struct {
    const char *name;
    uint64_t origin; // the entry that says the rest
    uint64_t low, high, file, call_file, call_line;
    ptrdiff_t parent; // among the inlinings
    const Site *call;
} Entry;

typedef struct {
    Parser *parser;
    struct {
        uint64_t key;
        Abbreviation value;
    } * abbreviations;
    struct {
        uint64_t key; // offset
        Entry value;
    } * functions;
    Entry *inlinings; // outer ones first
} Dwarf;

// --- The sections as bytes

// A label of the code stands as its number, from 1. Any other name stands as 0.
static uint64_t datum(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    Token token = lexer_next(lexer);
    uint64_t value = token.kind == TOKEN_INTEGER ? token.bits : 0;
    if (token.kind == TOKEN_WORD) {
        const char *name = parser_intern(parser, token.text, token.length);
        value = (uint64_t)hmgeti(parser->code_labels, name) + 1;
    }
    while (lexer_accept(lexer, "+") || lexer_accept(lexer, "-"))
        value += lexer_next(lexer).bits;
    return value;
}

void parse_debug_data(Parser *parser, uint8_t **bytes)
{
    Lexer *lexer = &parser->lexer;
    while (lexer->token.kind != TOKEN_END && !token_is(lexer->token, "}")) {
        Token directive = lexer_next(lexer);
        if (directive.kind != TOKEN_DIRECTIVE)
            continue;
        size_t size =
            MIN(ptx_type(directive.text + 1, directive.length - 1).bytes, sizeof(uint64_t));
        if (!size)
            continue;
        do {
            uint64_t value = datum(parser);
            memcpy(arraddnptr(*bytes, size), &value, size);
        } while (lexer_accept(lexer, ","));
    }
}

// --- The bytes as entries. Reading past the end gives zeros.

static void skip(Reader *reader, uint64_t bytes)
{
    reader->at += MIN(bytes, (uint64_t)(reader->end - reader->at));
}

static uint64_t fixed(Reader *reader, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, reader->at, MIN(size, (size_t)(reader->end - reader->at)));
    skip(reader, size);
    return value;
}

static uint64_t variable_length(Reader *reader)
{
    uint64_t value = 0;
    for (uint64_t shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
        byte = fixed(reader, 1);
        value |= (byte & 0x7f) << shift % 64;
    }
    return value;
}

static void read_abbreviations(Dwarf *dwarf)
{
    const uint8_t *bytes = dwarf->parser->debug_abbreviations;
    Reader reader = {bytes, bytes + arrlen(bytes)};
    for (uint64_t code = 0; (code = variable_length(&reader));) {
        Abbreviation abbreviation = {.tag = variable_length(&reader)};
        abbreviation.has_children = fixed(&reader, 1);
        abbreviation.attributes = reader;
        hmput(dwarf->abbreviations, code, abbreviation);
        while (variable_length(&reader))
            variable_length(&reader);
        variable_length(&reader);
    }
}

static uint64_t read_value(Reader *reader, uint64_t form)
{
    static const uint8_t sizes[] = {
        [DW_FORM_addr] = 8,       [DW_FORM_data1] = 1,    [DW_FORM_data2] = 2,
        [DW_FORM_data4] = 4,      [DW_FORM_data8] = 8,    [DW_FORM_flag] = 1,
        [DW_FORM_ref4] = 4,       [DW_FORM_ref_addr] = 8, [DW_FORM_strp] = 4,
        [DW_FORM_block1] = 1,     [DW_FORM_block2] = 2,   [DW_FORM_block4] = 4,
        [DW_FORM_sec_offset] = 4,
    };
    switch (form) {
    case DW_FORM_flag_present:
        return 1;
    case DW_FORM_string:
        skip(reader, strnlen((const char *)reader->at, reader->end - reader->at) + 1);
        return 0;
    case DW_FORM_udata:
    case DW_FORM_sdata:
        return variable_length(reader);
    case DW_FORM_block:
    case DW_FORM_exprloc:
        skip(reader, variable_length(reader));
        return 0;
    case DW_FORM_block1:
    case DW_FORM_block2:
    case DW_FORM_block4:
        skip(reader, fixed(reader, sizes[form]));
        return 0;
    default:
        if (form < COUNT_OF(sizes) && sizes[form])
            return fixed(reader, sizes[form]);
        reader->at = reader->end; // nothing can be read past a value of unknown size
        return 0;
    }
}

static Entry read_entry(Reader *reader, Reader attributes, uint64_t unit)
{
    Entry entry = {0};
    for (uint64_t attribute = 0; (attribute = variable_length(&attributes));) {
        uint64_t form = variable_length(&attributes);
        const char *text = (const char *)reader->at;
        uint64_t value = read_value(reader, form);
        bool is_mangled = attribute == DW_AT_MIPS_linkage_name || attribute == DW_AT_linkage_name;
        if (form == DW_FORM_string && reader->at < reader->end &&
            (is_mangled || (attribute == DW_AT_name && !entry.name)))
            entry.name = text;
        if (attribute == DW_AT_abstract_origin || attribute == DW_AT_specification)
            entry.origin = form == DW_FORM_ref_addr ? value : unit + value;
        entry.low = attribute == DW_AT_low_pc ? value : entry.low;
        entry.high = attribute == DW_AT_high_pc ? value : entry.high;
        entry.file = attribute == DW_AT_decl_file ? value : entry.file;
        entry.call_file = attribute == DW_AT_call_file ? value : entry.call_file;
        entry.call_line = attribute == DW_AT_call_line ? value : entry.call_line;
    }
    return entry;
}

static void read_unit(Dwarf *dwarf, Reader reader, uint64_t unit)
{
    const uint8_t *section = dwarf->parser->debug_entries;
    ptrdiff_t *open = NULL, parent = NO_PARENT;
    while (reader.at < reader.end) {
        uint64_t offset = reader.at - section, code = variable_length(&reader);
        if (!code) {
            parent = arrlen(open) ? arrpop(open) : NO_PARENT;
            continue;
        }
        Abbreviation abbreviation = hmget(dwarf->abbreviations, code);
        if (!abbreviation.tag)
            break;
        Entry entry = read_entry(&reader, abbreviation.attributes, unit);
        entry.parent = parent;
        if (abbreviation.has_children)
            arrput(open, parent);
        if (abbreviation.tag == DW_TAG_subprogram)
            hmput(dwarf->functions, offset, entry);
        if (abbreviation.tag == DW_TAG_inlined_subroutine) {
            parent = abbreviation.has_children ? arrlen(dwarf->inlinings) : parent;
            arrput(dwarf->inlinings, entry);
        }
    }
    arrfree(open);
}

static void read_units(Dwarf *dwarf)
{
    enum { REST_OF_HEADER = 7 };
    const uint8_t *section = dwarf->parser->debug_entries;
    for (Reader all = {section, section + arrlen(section)}; all.at < all.end;) {
        uint64_t unit = all.at - section, length = fixed(&all, 4);
        Reader reader = all;
        skip(&all, length);
        reader.end = all.at;
        skip(&reader, REST_OF_HEADER);
        read_unit(dwarf, reader, unit);
    }
}

// --- The entries as sites

static void complete(Dwarf *dwarf, Entry *inlining)
{
    uint64_t origin = inlining->origin;
    for (int step = 0; step < LONGEST_CHAIN && hmgeti(dwarf->functions, origin) >= 0; step++) {
        Entry function = hmget(dwarf->functions, origin);
        inlining->name = inlining->name ?: function.name;
        inlining->file = inlining->file ?: function.file;
        origin = function.origin;
    }
    const char *name = inlining->name ?: "";
    inlining->name = parser_intern(dwarf->parser, name, strlen(name));
}

static const char *file_numbered(Dwarf *dwarf, uint64_t number)
{
    uint32_t key = (uint32_t)number;
    return hmget(dwarf->parser->files, key);
}

// An inlining's range may hold some of its callers' code, which its file gives away.
static bool is_callers_code(Dwarf *dwarf, const Entry *inlining, const Site *site)
{
    if (site->file == file_numbered(dwarf, inlining->file))
        return false;
    for (const Site *call = inlining->call; call; call = call->caller)
        if (site->file == call->file)
            return true;
    return false;
}

static void apply(Dwarf *dwarf, Entry *inlining)
{
    Parser *parser = dwarf->parser;
    uint64_t labels = (uint64_t)hmlen(parser->code_labels);
    if (inlining->low - 1 >= labels || inlining->high - 1 >= labels)
        return;
    CodeLabel low = parser->code_labels[inlining->low - 1].value;
    CodeLabel high = parser->code_labels[inlining->high - 1].value;
    const Entry *parent =
        inlining->parent == NO_PARENT ? NULL : &dwarf->inlinings[inlining->parent];
    Site call = {file_numbered(dwarf, inlining->call_file),
                 parent ? parent->name : low.function->name, (uint32_t)inlining->call_line, 0,
                 parent ? parent->call : NULL};
    inlining->call = parser_keep(&call, sizeof call);

    // Each .loc has a site of its own, and inner inlinings come later.
    for (uint32_t i = low.position; low.function == high.function && i < high.position; i++) {
        Site *site = (Site *)low.function->instructions[i].site;
        bool begins_here = i == 0 || site != low.function->instructions[i - 1].site;
        if (begins_here && site != low.function->site && !is_callers_code(dwarf, inlining, site)) {
            site->function = inlining->name;
            site->caller = inlining->call;
        }
    }
}

void parse_resolve_inlining(Parser *parser)
{
    if (!parser->debug_entries || !parser->debug_abbreviations || parser->has_inlined_at)
        return;
    Dwarf dwarf = {.parser = parser};
    read_abbreviations(&dwarf);
    read_units(&dwarf);
    FOR_EACH (inlining, dwarf.inlinings) {
        complete(&dwarf, inlining);
        apply(&dwarf, inlining);
    }
    hmfree(dwarf.abbreviations);
    hmfree(dwarf.functions);
    arrfree(dwarf.inlinings);
}
