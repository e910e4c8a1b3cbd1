// Line information: .file, .loc, and the names of inlined functions in the .debug_str section.
#include "ptx/parser.h"

// A path with C's escapes, as nvcc writes bytes outside ASCII.
static const char *path(Parser *parser)
{
    Token string = lexer_expect_kind(&parser->lexer, TOKEN_STRING);
    char *text = must_allocate(string.length), *out = text;
    for (const char *at = string.text + 1; at < string.text + string.length - 1;) {
        bool is_escaped = *at == '\\';
        at += is_escaped;
        int code = 0, digits = 0;
        for (; is_escaped && digits < 3 && *at >= '0' && *at <= '7'; digits++)
            code = code * 8 + *at++ - '0';
        *out++ = (char)(digits ? code : *at++);
    }
    return text;
}

void parse_file(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    uint32_t number = lexer_expect_uint32(lexer);
    const char *name = path(parser);
    if (lexer->token.kind == TOKEN_STRING) { // the first string was the directory
        const char *rest = path(parser);
        name = *rest == '/' ? rest : must_format("%s/%s", name, rest);
    }
    while (lexer_accept(lexer, ",")) // time stamp and size
        lexer_expect_kind(lexer, TOKEN_INTEGER);
    hmput(parser->files, number, name);
}

static void debug_strings(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    while (lexer->token.kind != TOKEN_END && !token_is(lexer->token, "}")) {
        Token token = lexer_next(lexer);
        if (token.kind == TOKEN_INTEGER) {
            arrput(parser->debug_strings, (char)token.bits);
        } else if (token.kind == TOKEN_WORD) {
            const char *label = parser_intern(parser, token.text, token.length);
            hmput(parser->debug_labels, label, arrlenu(parser->debug_strings));
        }
    }
}

void parse_section(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    Token name = lexer_next(lexer);
    lexer_expect(lexer, "{");
    if (token_is(name, ".debug_str")) {
        debug_strings(parser);
    } else if (token_is(name, ".debug_abbrev")) {
        parse_debug_data(parser, &parser->debug_abbreviations);
    } else if (token_is(name, ".debug_info")) {
        parse_debug_data(parser, &parser->debug_entries);
    } else if (!token_is(lexer->token, "}")) {
        // The other sections are long, and hold no braces.
        const char *end = memchr(lexer->at, '}', lexer->end - lexer->at);
        lexer->at = end ? end : lexer->end;
        lexer_next(lexer);
    }
    lexer_expect(lexer, "}");
}

static PendingSite position(Parser *parser, const PtxFunction *function, uint64_t *key)
{
    Lexer *lexer = &parser->lexer;
    PendingSite pending = {.site = NEW(Site)};
    pending.file = lexer_expect_uint32(lexer);
    pending.site->line = lexer_expect_uint32(lexer);
    pending.site->column = lexer_expect_uint32(lexer);
    pending.site->function = function->name;
    *key = hash_mix(hash_mix(hash_mix(function->address, pending.file), pending.site->line),
                    pending.site->column);
    return pending;
}

// inlined_at repeats the position of an earlier .loc, which may itself have been inlined. Where
// two lines call one function, that is ambiguous, and the line that was named last is the likelier.
static InlinedSite inlined_at(Parser *parser, const PtxFunction *function)
{
    uint64_t key = 0;
    PendingSite caller = position(parser, function, &key);
    InlinedSite earlier = hmget(parser->latest_sites, hash_mix(key, parser->latest_root));
    earlier = earlier.site ? earlier : hmget(parser->latest_sites, key);
    if (earlier.site) {
        free(caller.site);
        return parser_caller(earlier);
    }
    arrput(parser->pending_sites, caller);
    return (InlinedSite){caller.site, 0, key};
}

const Site *parse_loc(Parser *parser, const PtxFunction *function)
{
    Lexer *lexer = &parser->lexer;
    if (lexer->token.kind != TOKEN_INTEGER)
        return NULL; // blanked, in the copy that a cubin holds
    uint64_t key = 0;
    PendingSite pending = position(parser, function, &key);
    InlinedSite latest = {pending.site, 0, key};
    while (lexer_accept(lexer, ",")) {
        if (lexer_accept(lexer, "inlined_at")) {
            InlinedSite caller = inlined_at(parser, function);
            pending.site->caller = caller.site;
            latest.callers = caller.callers + 1;
            latest.root = caller.root;
            parser->has_inlined_at = true;
            continue;
        }
        lexer_expect(lexer, "function_name");
        Token label = lexer_next(lexer);
        pending.function_label = parser_intern(parser, label.text, label.length);
        if (lexer_accept(lexer, "+"))
            pending.function_offset = lexer_expect_kind(lexer, TOKEN_INTEGER).bits;
    }
    arrput(parser->pending_sites, pending);
    hmput(parser->latest_sites, key, latest);
    if (latest.callers)
        hmput(parser->latest_sites, hash_mix(key, latest.root), latest);
    else if (pending.site->line)
        parser->latest_root = key;
    return pending.site;
}

const Site *parse_borrow_site(Parser *parser, const Site *site)
{
    for (ptrdiff_t i = arrlen(parser->pending_sites) - 1;
         site->line && !site->is_borrowed && i >= 0; i--) {
        PendingSite copy = parser->pending_sites[i];
        if (copy.site != site)
            continue;
        copy.site = must_copy(site, sizeof *site);
        copy.site->is_borrowed = true;
        arrput(parser->pending_sites, copy);
        return copy.site;
    }
    return site;
}

void parse_resolve_sites(Parser *parser)
{
    size_t length = arrlenu(parser->debug_strings);
    arrput(parser->debug_strings, '\0');
    const char *strings = must_copy(parser->debug_strings, length + 1);
    FOR_EACH (pending, parser->pending_sites) {
        pending->site->file = hmget(parser->files, pending->file);
        if (!pending->function_label)
            continue;
        size_t offset = hmget(parser->debug_labels, pending->function_label);
        pending->site->function = strings + MIN(offset + pending->function_offset, length);
    }
}
