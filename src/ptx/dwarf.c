// Assembles the debug sections' text into bytes, and decodes those into DWARF entries.
#include "ptx/dwarf.h"

#include "ptx/reader.h"

typedef struct {
    uint64_t tag;
    bool has_children;
    Reader attributes;
} Abbreviation;

typedef HASH_MAP(uint64_t, Abbreviation) Abbreviations;

// --- The sections as bytes

// A code label is assembled as its number, from 1, and any other symbol as 0.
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

// --- The bytes as entries

static void read_abbreviations(const Parser *parser, Abbreviations *abbreviations)
{
    const uint8_t *bytes = parser->debug_abbreviations;
    Reader reader = {bytes, bytes + arrlen(bytes)};
    for (uint64_t code = 0; (code = reader_unsigned(&reader));) {
        Abbreviation abbreviation = {.tag = reader_unsigned(&reader)};
        abbreviation.has_children = reader_fixed(&reader, 1);
        abbreviation.attributes = reader;
        hmput(*abbreviations, code, abbreviation);
        while (reader_unsigned(&reader))
            reader_unsigned(&reader);
        reader_unsigned(&reader);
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
        reader_take(reader, strnlen((const char *)reader->at, reader->end - reader->at) + 1);
        return 0;
    case DW_FORM_udata:
    case DW_FORM_sdata:
        return reader_unsigned(reader);
    case DW_FORM_block:
    case DW_FORM_exprloc:
        reader_take(reader, reader_unsigned(reader));
        return 0;
    case DW_FORM_block1:
    case DW_FORM_block2:
    case DW_FORM_block4:
        reader_take(reader, reader_fixed(reader, sizes[form]));
        return 0;
    default:
        if (form < COUNT_OF(sizes) && sizes[form])
            return reader_fixed(reader, sizes[form]);
        reader->at = reader->end; // nothing can be read past a value of unknown size
        return 0;
    }
}

static uint64_t *field_for(DwarfEntry *entry, uint64_t attribute)
{
    switch (attribute) {
    case DW_AT_abstract_origin:
    case DW_AT_specification:
        return &entry->origin;
    case DW_AT_type:
        return &entry->type;
    case DW_AT_low_pc:
        return &entry->low;
    case DW_AT_high_pc:
        return &entry->high;
    case DW_AT_decl_file:
        return &entry->file;
    case DW_AT_decl_line:
        return &entry->line;
    case DW_AT_call_file:
        return &entry->call_file;
    case DW_AT_call_line:
        return &entry->call_line;
    case DW_AT_byte_size:
        return &entry->size;
    case DW_AT_count:
        return &entry->count;
    case DW_AT_encoding:
        return &entry->encoding;
    default:
        return NULL;
    }
}

// A place in the frame is the frame's address plus a number.
static void read_location(DwarfEntry *entry, Reader expression)
{
    if (reader_fixed(&expression, 1) != DW_OP_addr)
        return;
    reader_take(&expression, sizeof(uint64_t));
    bool adds = reader_fixed(&expression, 1) == DW_OP_plus_uconst;
    entry->depot_offset = reader_unsigned(&expression);
    entry->is_in_depot = adds && expression.at == expression.end;
}

static void read_attributes(DwarfEntry *entry, Reader *reader, Reader attributes, uint64_t unit)
{
    for (uint64_t attribute = 0; (attribute = reader_unsigned(&attributes));) {
        uint64_t form = reader_unsigned(&attributes);
        const char *text = (const char *)reader->at;
        uint64_t value = read_value(reader, form), *field = field_for(entry, attribute);
        if (field)
            *field = form == DW_FORM_ref4 ? unit + value : value;
        if (attribute == DW_AT_upper_bound)
            entry->count = value + 1;
        if (attribute == DW_AT_location && form == DW_FORM_block1)
            read_location(entry, (Reader){(const uint8_t *)text + 1, reader->at});
        if (form != DW_FORM_string || reader->at == reader->end)
            continue;
        if (attribute == DW_AT_name)
            entry->name = text;
        if (attribute == DW_AT_MIPS_linkage_name || attribute == DW_AT_linkage_name)
            entry->mangled = text;
    }
}

// Most entries describe members or inlined functions' parameters, and are dropped.
static bool is_kept(const DwarfEntry *entry, const DwarfEntry *entries)
{
    if (entry->tag == DW_TAG_formal_parameter)
        return entry->parent != NO_ENTRY && entries[entry->parent].tag == DW_TAG_subprogram &&
               entries[entry->parent].low;
    return entry->tag != DW_TAG_member && entry->tag != DW_TAG_lexical_block;
}

static void read_unit(const uint8_t *section, Reader reader, uint64_t unit,
                      Abbreviations abbreviations, DwarfEntry **entries)
{
    ptrdiff_t *open = NULL, parent = NO_ENTRY;
    while (reader.at < reader.end) {
        uint64_t offset = reader.at - section, code = reader_unsigned(&reader);
        if (!code) {
            parent = arrlen(open) ? arrpop(open) : NO_ENTRY;
            continue;
        }
        Abbreviation abbreviation = hmget(abbreviations, code);
        if (!abbreviation.tag)
            break;
        DwarfEntry entry = {.offset = offset, .tag = abbreviation.tag, .parent = parent};
        read_attributes(&entry, &reader, abbreviation.attributes, unit);
        if (abbreviation.has_children)
            arrput(open, parent);
        if (is_kept(&entry, *entries)) {
            parent = abbreviation.has_children ? arrlen(*entries) : parent;
            arrput(*entries, entry);
        }
    }
    arrfree(open);
}

// An stb_ds array, in the order of the section, so each entry comes before those inside it.
static DwarfEntry *read_entries(const Parser *parser)
{
    enum { REST_OF_HEADER = 7 };
    const uint8_t *section = parser->debug_entries;
    Abbreviations abbreviations = NULL;
    DwarfEntry *entries = NULL;
    read_abbreviations(parser, &abbreviations);
    for (Reader all = {section, section + arrlen(section)}; abbreviations && all.at < all.end;) {
        uint64_t unit = all.at - section, length = reader_fixed(&all, 4);
        Reader reader = all;
        reader_take(&all, length);
        reader.end = all.at;
        reader_take(&reader, REST_OF_HEADER);
        read_unit(section, reader, unit, abbreviations, &entries);
    }
    hmfree(abbreviations);
    return entries;
}

static int compare_offset(const void *offset, const void *entry)
{
    uint64_t wanted = *(const uint64_t *)offset, found = ((const DwarfEntry *)entry)->offset;
    return (wanted > found) - (wanted < found);
}

const DwarfEntry *dwarf_at(const DwarfEntry *entries, uint64_t offset)
{
    return bsearch(&offset, entries, arrlenu(entries), sizeof *entries, compare_offset);
}

CodeLabel dwarf_label(const Parser *parser, uint64_t number)
{
    return number - 1 < hmlenu(parser->code_labels) ? parser->code_labels[number - 1].value
                                                    : (CodeLabel){0};
}

const char *dwarf_file(Parser *parser, uint64_t number)
{
    uint32_t key = (uint32_t)number;
    return hmget(parser->files, key);
}

void parse_resolve_dwarf(Parser *parser)
{
    if (!parser->debug_entries || !parser->debug_abbreviations)
        return;
    DwarfEntry *entries = read_entries(parser);
    if (!parser->has_inlined_at)
        dwarf_apply_inlining(parser, entries);
    dwarf_apply_parameters(parser, entries);
    dwarf_find_locals(parser, entries);
    arrfree(entries);
}
