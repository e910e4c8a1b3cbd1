// What the parts of the parser share: the module level (parse.c), variables (parse_variable.c),
// function bodies (parse_body.c) and line information (parse_lines.c, dwarf.h). Functions
// are named after the rules of the grammar.
#pragma once

#include "ptx/lexer.h"
#include "ptx/ptx.h"

// A site whose file and function are named later in the text.
typedef struct {
    Site *site;
    uint32_t file;
    const char *function_label; // in .debug_str, for inlined code
    uint64_t function_offset;
} PendingSite;

typedef struct {
    const Site *site;
    uint32_t callers; // the depth of inlining
    uint64_t root;    // the key of its outermost caller's position, or of its own
} InlinedSite;

typedef struct {
    const PtxFunction *function;
    uint32_t position;
} CodeLabel;

// A variable of the source, in its function's frame.
typedef struct {
    uint64_t offset, size; // the size is 0 if it is unknown
    const char *name;
} DepotVariable;

typedef struct {
    Lexer lexer;
    PtxModule *module;
    HASH_MAP(char *, bool) strings;
    HASH_MAP(const char *, const Opcode *) opcodes; // by the interned text
    char *scratch;
    uint64_t initial_bytes; // of all variables so far

    HASH_MAP(uint32_t, const char *) files;
    HASH_MAP(uint64_t, InlinedSite) latest_sites; // by file, line and column; also by that and root
    uint64_t latest_root;
    PendingSite *pending_sites;
    char *debug_strings;
    HASH_MAP(const char *, size_t) debug_labels;

    // Of a -G build:
    HASH_MAP(const char *, CodeLabel) code_labels;
    uint8_t *debug_abbreviations, *debug_entries;
    bool has_inlined_at;
    HASH_MAP(const PtxFunction *, DepotVariable *) depot_variables; // stb_ds arrays
} Parser;

// One copy of each string, so that names compare as pointers.
const char *parser_intern(Parser *parser, const char *text, size_t length);
const char *parse_name(Parser *parser);

// The words before a variable's name: its space, alignment and type. False if none begins here.
bool parse_variable_head(Parser *parser, PtxVariable *head);
// The name, dimensions and initializer of one variable.
PtxVariable *parse_variable(Parser *parser, const PtxVariable *head);

void parse_body(Parser *parser, PtxFunction *function);

// Each is called after its directive has been consumed.
void parse_file(Parser *parser);
void parse_section(Parser *parser);
const Site *parse_loc(Parser *parser, const PtxFunction *function);
// A copy of an earlier result, for code that has no line of its own.
const Site *parse_borrow_site(Parser *parser, const Site *site);
void parse_resolve_sites(Parser *parser);

// The caller to record for code inlined at `call`. Past MOST_CALLERS the innermost calls are left
// out, since the outer ones lead to the user's line.
static inline InlinedSite parser_caller(InlinedSite call)
{
    return call.callers < MOST_CALLERS
               ? call
               : (InlinedSite){call.site->caller, call.callers - 1, call.root};
}

// Appends the data of a section, up to its closing brace.
void parse_debug_data(Parser *parser, uint8_t **bytes);
// Adds what DWARF says to the module, whose sites must have been resolved.
void parse_resolve_dwarf(Parser *parser);
// Makes each variable in a function's frame a PtxVariable of its own. It comes after DWARF.
void parse_split_depot(Parser *parser, PtxFunction *function);
