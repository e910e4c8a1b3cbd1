// Declarations of variables, with their types and initializers.
#include "ptx/parser.h"

static PtxSpace space_named(Token token)
{
    static const char *const names[] = {
        [PTX_SPACE_GLOBAL] = ".global", [PTX_SPACE_CONST] = ".const",
        [PTX_SPACE_SHARED] = ".shared", [PTX_SPACE_LOCAL] = ".local",
        [PTX_SPACE_PARAM] = ".param",   [PTX_SPACE_REG] = ".reg",
        [PTX_SPACE_OPAQUE] = ".tex",
    };
    for (PtxSpace space = PTX_SPACE_GLOBAL; space <= PTX_SPACE_OPAQUE; space++)
        if (token_is(token, names[space]))
            return space;
    return PTX_SPACE_GENERIC;
}

static void attribute(Lexer *lexer, PtxVariable *head)
{
    int depth = 0;
    do {
        Token token = lexer_next(lexer);
        if (token.kind == TOKEN_END)
            lexer_fail(lexer, "an attribute does not end");
        head->managed |= token_is(token, ".managed");
        depth += token_is(token, "(") - token_is(token, ")");
    } while (depth > 0);
}

bool parse_variable_head(Parser *parser, PtxVariable *head)
{
    Lexer *lexer = &parser->lexer;
    head->space = space_named(lexer->token);
    if (head->space == PTX_SPACE_GENERIC)
        return false;
    lexer_next(lexer);

    head->module = parser->module;
    head->vector = 1;
    bool describes_pointee = false; // after .ptr
    while (lexer->token.kind == TOKEN_DIRECTIVE) {
        Token word = lexer_next(lexer);
        PtxType type = ptx_type(word.text + 1, word.length - 1);
        if (type.class) {
            head->type = type;
        } else if (token_is(word, ".align")) {
            uint32_t align = lexer_expect_uint32(lexer);
            if (align & (align - 1))
                lexer_fail(lexer, "an alignment is no power of two");
            head->align = describes_pointee ? head->align : align;
        } else if (token_is(word, ".v2") || token_is(word, ".v4") || token_is(word, ".v8")) {
            head->vector = word.text[2] - '0';
        } else if (token_is(word, ".attribute")) {
            attribute(lexer, head);
        } else if (token_is(word, ".ptr")) {
            describes_pointee = true;
        } else if (word.length > 3 && memcmp(word.text + word.length - 3, "ref", 3) == 0) {
            head->space = head->space == PTX_SPACE_PARAM ? PTX_SPACE_PARAM : PTX_SPACE_OPAQUE;
            head->type = (PtxType){'b', 8};
        }
    }
    if (!head->type.class)
        lexer_fail(lexer, "a declaration has no type that is known");
    if (!head->align)
        head->align = head->type.bytes * head->vector;
    return true;
}

// The bits of a number as a variable of `type` holds them.
static uint64_t convert(Token number, PtxType type)
{
    union {
        uint64_t bits;
        float single;
        double twice;
    } from = {number.bits}, to = {0};
    if (type.class != 'f' || type.bytes < 4)
        return number.bits;
    double value = number.kind == TOKEN_INTEGER   ? (double)(int64_t)number.bits
                   : number.kind == TOKEN_FLOAT32 ? from.single
                                                  : from.twice;
    if (type.bytes == 8)
        to.twice = value;
    else if (number.kind == TOKEN_FLOAT32)
        to.bits = number.bits;
    else
        to.single = (float)value;
    return to.bits;
}

// name, generic(name), either with an offset.
static void symbol_address(Parser *parser, PtxRelocation *relocation)
{
    Lexer *lexer = &parser->lexer;
    bool is_generic = lexer_accept(lexer, "generic");
    if (is_generic)
        lexer_expect(lexer, "(");
    relocation->symbol = parse_name(parser);
    if (is_generic)
        lexer_expect(lexer, ")");
    if (token_is(lexer->token, "+") || token_is(lexer->token, "-"))
        relocation->addend = (int64_t)lexer_integer(lexer);
}

// Grows a variable's initial data to `bytes`. What an initializer leaves out is zero.
static void extend(Parser *parser, PtxVariable *variable, uint64_t bytes)
{
    uint64_t more = bytes - arrlenu(variable->initial);
    parser->initial_bytes += more;
    if (parser->initial_bytes > MOST_INITIAL_BYTES)
        lexer_fail(&parser->lexer, "a module's initializers take more than %lu MiB",
                   MOST_INITIAL_BYTES / MIB);
    memset(arraddnptr(variable->initial, more), 0, more);
}

static void element(Parser *parser, PtxVariable *variable, uint64_t offset)
{
    Lexer *lexer = &parser->lexer;
    uint8_t size = MIN(variable->type.bytes, sizeof(uint64_t));
    if (variable->size && offset + size > variable->size)
        lexer_fail(lexer, "an initializer is too long");

    PtxRelocation relocation = {.offset = offset, .size = size};
    uint64_t bits = 0;
    if (lexer->token.kind == TOKEN_WORD) {
        symbol_address(parser, &relocation);
    } else {
        bits = convert(lexer_constant(lexer), variable->type);
        if (bits && lexer_accept(lexer, "(")) { // 0xff00(...) picks one byte
            relocation.shift = (uint8_t)__builtin_ctzll(bits);
            if (lexer->token.kind == TOKEN_WORD)
                symbol_address(parser, &relocation);
            bits = relocation.symbol ? 0 : lexer_integer(lexer) >> relocation.shift;
            lexer_expect(lexer, ")");
        }
    }
    if (relocation.symbol)
        arrput(variable->relocations, relocation);

    extend(parser, variable, offset + size);
    memcpy(variable->initial + offset, &bits, size);
}

static _Noreturn void fail_as_too_large(Lexer *lexer)
{
    lexer_fail(lexer, "a variable is larger than %lu TiB", LARGEST_VARIABLE / MIB / MIB);
}

// `strides` holds the bytes that one item takes at each level of braces. Returns the offset after
// what was read.
static uint64_t initializer(Parser *parser, PtxVariable *variable, uint64_t offset,
                            const uint64_t *strides, int levels)
{
    Lexer *lexer = &parser->lexer;
    if (!lexer_accept(lexer, "{")) {
        element(parser, variable, offset);
        return offset + variable->type.bytes;
    }
    if (levels == 0)
        lexer_fail(lexer, "an initializer has more braces than dimensions");
    while (!lexer_accept(lexer, "}")) {
        bool is_row = token_is(lexer->token, "{");
        uint64_t end = initializer(parser, variable, offset, strides + 1, levels - 1);
        offset = is_row ? offset + strides[0] : end;
        if (end > offset)
            lexer_fail(lexer, "a row of an initializer is too long");
        if (offset > LARGEST_VARIABLE)
            fail_as_too_large(lexer);
        if (!token_is(lexer->token, "}"))
            lexer_expect(lexer, ",");
    }
    return offset;
}

PtxVariable *parse_variable(Parser *parser, const PtxVariable *head)
{
    Lexer *lexer = &parser->lexer;
    static _Atomic uint32_t declarations;
    PtxVariable *variable = must_copy(head, sizeof *head);
    variable->number = declarations++;
    variable->name = parse_name(parser);

    uint64_t strides[MOST_DIMENSIONS + 1] = {0};
    int levels = 0;
    for (; lexer_accept(lexer, "["); levels++) {
        if (levels == MOST_DIMENSIONS)
            lexer_fail(lexer, "an array has more than %d dimensions", MOST_DIMENSIONS);
        strides[levels] = token_is(lexer->token, "]") ? 0 : lexer_integer(lexer);
        lexer_expect(lexer, "]");
    }
    if (variable->vector > 1)
        strides[levels++] = variable->vector;

    // Replace each dimension's length with its stride, from the innermost out.
    variable->size = variable->type.bytes;
    for (int level = levels - 1; level >= 0; level--) {
        uint64_t length = strides[level];
        strides[level] = variable->size;
        if (__builtin_mul_overflow(variable->size, length, &variable->size) ||
            variable->size > LARGEST_VARIABLE)
            fail_as_too_large(lexer);
    }

    if (lexer_accept(lexer, "=")) {
        if (variable->space == PTX_SPACE_OPAQUE)
            lexer_fail(lexer, "texture and sampler references are not supported");
        uint64_t end = initializer(parser, variable, 0, strides, levels);
        variable->size = variable->size ? variable->size : end;
    }
    return variable;
}
