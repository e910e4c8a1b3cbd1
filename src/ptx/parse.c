// The top level of a module: its header, and the declarations of variables and functions.
#include "ptx/parser.h"

#include <stdatomic.h>

// Above every address of memory, so that a function pointer is never mistaken for data.
#define FIRST_FUNCTION_ADDRESS 0x1000000000000000U

const char *parser_intern(Parser *parser, const char *text, size_t length)
{
    arrsetlen(parser->scratch, length + 1);
    memcpy(parser->scratch, text, length);
    parser->scratch[length] = '\0';
    ptrdiff_t index = shgeti(parser->strings, parser->scratch);
    if (index < 0)
        index = shputi(parser->strings, parser->scratch, true);
    return parser->strings[index].key;
}

const char *parse_name(Parser *parser)
{
    Token name = lexer_expect_kind(&parser->lexer, TOKEN_WORD);
    return parser_intern(parser, name.text, name.length);
}

static PtxVariable **parameter_list(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    PtxVariable **parameters = NULL;
    if (!lexer_accept(lexer, "(") || lexer_accept(lexer, ")"))
        return NULL;
    do {
        PtxVariable head = {0};
        if (!parse_variable_head(parser, &head))
            lexer_fail(lexer, "expected a parameter");
        PtxVariable *parameter = parse_variable(parser, &head);
        arrput(parameters, parameter);
    } while (lexer_accept(lexer, ","));
    lexer_expect(lexer, ")");
    return parameters;
}

static void pack_parameters(Lexer *lexer, PtxFunction *kernel)
{
    FOR_EACH (parameter, kernel->parameters) {
        (*parameter)->offset = ROUND_UP(kernel->parameter_bytes, (*parameter)->align);
        kernel->parameter_bytes = (*parameter)->offset + (*parameter)->size;
        if (kernel->parameter_bytes > MOST_PARAMETER_BYTES)
            lexer_fail(lexer, "a kernel's parameters take more than %d bytes",
                       MOST_PARAMETER_BYTES);
    }
}

// True for the pragma with which a script's hook marks a tiled module.
static bool pragma(Lexer *lexer)
{
    bool is_tiled = false;
    do
        is_tiled |= token_is(lexer_expect_kind(lexer, TOKEN_STRING), "\"warpcheck tiled\"");
    while (lexer_accept(lexer, ","));
    lexer_expect(lexer, ";");
    return is_tiled;
}

// .maxntid 256, 1, 1 and the like. Only those on threads and clusters change what a launch does.
static void tuning_directives(Lexer *lexer, PtxFunction *function)
{
    while (lexer->token.kind == TOKEN_DIRECTIVE) {
        Token directive = lexer_next(lexer);
        uint64_t product = 1;
        if (token_is(directive, ".pragma"))
            pragma(lexer);
        uint32_t sizes[3] = {1, 1, 1};
        for (uint32_t axis = 0; lexer->token.kind == TOKEN_INTEGER; axis = (axis + 1) % 3) {
            sizes[axis] = lexer_expect_uint32(lexer);
            product = MIN(product * sizes[axis], UINT32_MAX);
            lexer_accept(lexer, ",");
        }
        if (token_is(directive, ".maxntid") || token_is(directive, ".reqntid"))
            function->max_threads = (uint32_t)product;
        if (token_is(directive, ".reqnctapercluster"))
            memcpy(function->cluster, sizes, sizeof sizes);
        if (token_is(directive, ".maxclusterrank"))
            function->max_cluster = (uint32_t)product;
        function->needs_cluster |= token_is(directive, ".explicitcluster");
        function->counts_clusters |= token_is(directive, ".blocksareclusters");
    }
}

static void function(Parser *parser, PtxLinkage linkage, bool is_kernel)
{
    static _Atomic uint64_t functions_so_far;
    Lexer *lexer = &parser->lexer;
    PtxFunction *function =
        NEW_WITH(PtxFunction, .module = parser->module, .linkage = linkage, .is_kernel = is_kernel);
    function->address = FIRST_FUNCTION_ADDRESS + 16 * functions_so_far++;

    if (lexer_accept(lexer, ".attribute"))
        while (!token_is(lexer_next(lexer), ")") || token_is(lexer->token, ")"))
            if (lexer->token.kind == TOKEN_END)
                lexer_fail(lexer, "an attribute does not end");
    function->results = parameter_list(parser);
    function->name = parse_name(parser);
    function->parameters = parameter_list(parser);
    function->site = NEW_WITH(Site, .function = function->name);
    if (is_kernel)
        pack_parameters(lexer, function);
    tuning_directives(lexer, function);

    function->has_body = token_is(lexer->token, "{");
    if (function->has_body)
        parse_body(parser, function);
    else
        lexer_expect(lexer, ";");
    arrput(parser->module->functions, function);
}

// .alias name, aliasee;
static void alias(Parser *parser)
{
    const char *name = parse_name(parser);
    lexer_expect(&parser->lexer, ",");
    const char *aliasee = parse_name(parser);
    PtxFunction *copy = NULL;
    FOR_EACH (function, parser->module->functions)
        if ((*function)->name == aliasee && (*function)->has_body)
            copy = *function;
    if (!copy)
        lexer_fail(&parser->lexer, "an alias names no function that has been defined");
    lexer_expect(&parser->lexer, ";");
    copy = must_copy(copy, sizeof *copy);
    copy->name = name;
    arrput(parser->module->functions, copy);
}

static PtxLinkage linkage(Lexer *lexer)
{
    if (lexer_accept(lexer, ".visible"))
        return PTX_VISIBLE;
    if (lexer_accept(lexer, ".weak") || lexer_accept(lexer, ".common"))
        return PTX_WEAK;
    return lexer_accept(lexer, ".extern") ? PTX_EXTERN : PTX_INTERNAL;
}

static void declaration(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    PtxVariable head = {.linkage = linkage(lexer)};
    if (token_is(lexer->token, ".entry") || token_is(lexer->token, ".func")) {
        function(parser, head.linkage, token_is(lexer_next(lexer), ".entry"));
        return;
    }
    if (!parse_variable_head(parser, &head))
        lexer_fail(lexer, "expected a declaration");
    do {
        PtxVariable *variable = parse_variable(parser, &head);
        arrput(parser->module->variables, variable);
    } while (lexer_accept(lexer, ","));
    lexer_expect(lexer, ";");
}

static void target(Parser *parser)
{
    do {
        const char *word = parse_name(parser);
        char *suffix = NULL;
        if (starts_with(word, "sm_")) {
            parser->module->target = (uint32_t)strtoul(word + strlen("sm_"), &suffix, 10);
            parser->module->target_suffix = suffix;
        }
        parser->module->debug |= strcmp(word, "debug") == 0;
    } while (lexer_accept(&parser->lexer, ","));
}

static void module(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    lexer_next(lexer);
    lexer_expect(lexer, ".version");
    Token token = lexer_expect_kind(lexer, TOKEN_FLOAT64);
    double version = 0;
    memcpy(&version, &token.bits, sizeof version);
    parser->module->version =
        version > 0 && version < UINT16_MAX ? (uint32_t)(10 * version + 0.5) : 0;
    parser->module->target_suffix = "";
    while (lexer->token.kind != TOKEN_END) {
        if (lexer_accept(lexer, ".target"))
            target(parser);
        else if (lexer_accept(lexer, ".address_size"))
            lexer_expect(lexer, "64");
        else if (lexer_accept(lexer, ".file"))
            parse_file(parser);
        else if (lexer_accept(lexer, ".section"))
            parse_section(parser);
        else if (lexer_accept(lexer, ".pragma"))
            parser->module->is_tiled |= pragma(lexer);
        else if (lexer_accept(lexer, ".alias"))
            alias(parser);
        else
            declaration(parser);
    }
    parse_resolve_sites(parser);
    parse_resolve_dwarf(parser);
    FOR_EACH (function, parser->module->functions)
        parse_split_depot(parser, *function);
}

PtxModule *ptx_parse(const char *text, size_t length, char **error)
{
    if (length > LARGEST_TEXT) {
        *error = must_format("a module's PTX is larger than %lu MiB", LARGEST_TEXT / MIB);
        return NULL;
    }
    Parser *parser = NEW(Parser); // on the heap, where longjmp leaves it as it was
    parser->lexer = (Lexer){.start = text, .at = text, .end = text + length};
    parser->module = NEW(PtxModule);
    sh_new_arena(parser->strings);
    if (!setjmp(parser->lexer.failed))
        module(parser);

    *error = parser->lexer.error;
    PtxModule *parsed = *error ? NULL : parser->module;
    arrfree(parser->scratch);
    hmfree(parser->files);
    hmfree(parser->latest_sites);
    arrfree(parser->pending_sites);
    hmfree(parser->opcodes);
    arrfree(parser->debug_strings);
    hmfree(parser->debug_labels);
    hmfree(parser->code_labels);
    arrfree(parser->debug_abbreviations);
    arrfree(parser->debug_entries);
    for (ptrdiff_t i = 0; i < hmlen(parser->depot_variables); i++)
        arrfree(parser->depot_variables[i].value);
    hmfree(parser->depot_variables);
    free(parser);
    return parsed;
}

int32_t ptx_parameter_at(const PtxFunction *kernel, uint64_t offset)
{
    FOR_EACH (parameter, kernel->parameters)
        if (offset - (*parameter)->offset < (*parameter)->size)
            return (int32_t)(parameter - kernel->parameters);
    return -1;
}
