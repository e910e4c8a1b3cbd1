// Function bodies: nested scopes of declarations, labels and instructions. Registers and variables
// are bound as they are used. A label may be used before it is placed, so those are bound last.
#include "ptx/parser.h"

// A name in a scope: a variable, a register, or with `count` the registers name0, name1, ...
typedef struct {
    const PtxVariable *variable;
    uint32_t scope, count;
} Binding;

typedef struct {
    const PtxVariable *variable;
    uint64_t number;
} Register;

typedef struct {
    uint32_t scope;
    uint32_t padding; // stb_ds hashes every byte
    const char *name;
} ScopedName;

typedef struct {
    Parser *parser;
    Lexer *lexer;
    PtxFunction *function;
    const Site *site;
    uint32_t scope;
    uint32_t *parents;           // of each scope
    uint32_t *instruction_scope; // of each instruction
    HASH_MAP(ScopedName, Binding) bindings;
    HASH_MAP(Register, uint32_t) used_registers; // each one's index, plus one
    HASH_MAP(ScopedName, uint32_t) labels;
    struct TargetList {
        uint32_t label, scope;
        const char **names;
    } * target_lists;
} Body;

static void bind(Body *body, const PtxVariable *variable, uint32_t count)
{
    ScopedName name = {.scope = body->scope, .name = variable->name};
    hmput(body->bindings, name,
          ((Binding){.variable = variable, .scope = body->scope, .count = count}));
}

static Binding *binding_of(Body *body, const char *text, size_t length, bool is_numbered)
{
    ScopedName name = {.scope = body->scope, .name = parser_intern(body->parser, text, length)};
    for (;; name.scope = body->parents[name.scope]) {
        ptrdiff_t index = hmgeti(body->bindings, name);
        if (index >= 0 && (body->bindings[index].value.count > 0) == is_numbered)
            return &body->bindings[index].value;
        if (name.scope == 0)
            return NULL;
    }
}

// Only the registers that are used get an index: a function may declare thousands.
static PtxOperand use_register(Body *body, const Binding *binding, uint32_t number)
{
    uint32_t lanes = binding->variable->vector;
    Register named = {binding->variable, number};
    uint32_t used = hmget(body->used_registers, named);
    if (!used) {
        used = (uint32_t)arrlen(body->function->registers) + 1;
        hmput(body->used_registers, named, used);
        for (uint32_t i = 0; i < lanes; i++)
            arrput(body->function->registers, binding->variable->type);
    }
    PtxOperand first = {.kind = PTX_REGISTER, .index = used - 1};
    if (lanes == 1)
        return first;
    PtxOperand vector = {.kind = PTX_VECTOR, .count = lanes, .items = NEW_ARRAY(PtxOperand, lanes)};
    for (uint32_t i = 0; i < lanes; i++, first.index++)
        vector.items[i] = first;
    return vector;
}

// The register or variable of that name, else a symbol.
static PtxOperand look_up(Body *body, const char *text, size_t length)
{
    size_t stem = length;
    while (stem > 1 && text[stem - 1] >= '0' && text[stem - 1] <= '9')
        stem--;
    Binding *numbered = stem < length ? binding_of(body, text, stem, true) : NULL;
    Binding *binding = binding_of(body, text, length, false);
    uint64_t number = 0;
    for (size_t i = stem; i < length && number <= UINT32_MAX; i++)
        number = number * 10 + text[i] - '0';
    if (numbered && number < numbered->count && (!binding || binding->scope <= numbered->scope))
        return use_register(body, numbered, (uint32_t)number);
    if (!binding)
        return (PtxOperand){.kind = PTX_SYMBOL, .name = parser_intern(body->parser, text, length)};
    if (binding->variable->space == PTX_SPACE_REG)
        return use_register(body, binding, 0);
    return (PtxOperand){.kind = PTX_VARIABLE, .variable = binding->variable};
}

static PtxOperand named_operand(Body *body)
{
    Token word = lexer_next(body->lexer);
    const char *dot = memchr(word.text, '.', word.length);
    PtxOperand operand = look_up(body, word.text, dot ? (size_t)(dot - word.text) : word.length);
    if (!dot)
        return operand;
    if (operand.kind == PTX_SYMBOL) // %tid.x
        return look_up(body, word.text, word.length);
    const char *selector = parser_intern(body->parser, dot + 1, word.text + word.length - dot - 1);
    if (operand.kind != PTX_VECTOR) {
        operand.selector = selector;
        return operand;
    }
    size_t lane = MIN(strcspn("xyzw", selector), strcspn("rgba", selector));
    if (lane >= MIN(operand.count, strlen("xyzw")))
        lexer_fail(body->lexer, "a vector has no such element");
    return operand.items[lane];
}

static PtxOperand operand(Body *body, int depth);

// Up to and including `closer`.
static PtxOperand operand_list(Body *body, PtxOperandKind kind, const char *closer, int depth)
{
    if (depth > DEEPEST_NESTING)
        lexer_fail(body->lexer, "operands are nested more than %d deep", DEEPEST_NESTING);
    PtxOperand list = {.kind = kind};
    while (!lexer_accept(body->lexer, closer)) {
        if (list.count)
            lexer_expect(body->lexer, ",");
        if (list.count == MOST_OPERANDS)
            lexer_fail(body->lexer, "a list has more than %d operands", MOST_OPERANDS);
        PtxOperand item = operand(body, depth + 1);
        list.items = must_resize(list.items, (list.count + 1) * sizeof item);
        list.items[list.count++] = item;
    }
    return list;
}

// The offset moves from the base to the address as a whole.
static PtxOperand address(Body *body, int depth)
{
    PtxOperand place = operand_list(body, PTX_ADDRESS, "]", depth);
    if (place.count == 0)
        lexer_fail(body->lexer, "an address is empty");
    place.integer = place.items[0].integer;
    place.items[0].integer = 0;
    return place;
}

static PtxOperand simple_operand(Body *body, int depth)
{
    Lexer *lexer = body->lexer;
    if (lexer_accept(lexer, "["))
        return address(body, depth);
    if (lexer_accept(lexer, "{"))
        return operand_list(body, PTX_VECTOR, "}", depth);
    if (lexer_accept(lexer, "_"))
        return (PtxOperand){.kind = PTX_SINK};
    if (lexer->token.kind != TOKEN_WORD || token_is(lexer->token, "WARP_SZ")) {
        Token number = lexer_constant(lexer);
        PtxOperandKind kind = number.kind == TOKEN_INTEGER   ? PTX_INTEGER
                              : number.kind == TOKEN_FLOAT32 ? PTX_FLOAT32
                                                             : PTX_FLOAT64;
        return (PtxOperand){.kind = kind, .integer = (int64_t)number.bits};
    }

    PtxOperand named = named_operand(body);
    if (named.kind == PTX_VARIABLE && lexer_accept(lexer, "[")) {
        named.integer = (int64_t)(lexer_integer(lexer) * named.variable->type.bytes);
        lexer_expect(lexer, "]");
    } else if (token_is(lexer->token, "+") || token_is(lexer->token, "-")) {
        named.integer = (int64_t)lexer_integer(lexer);
    }
    return named;
}

static PtxOperand operand(Body *body, int depth)
{
    bool negated = lexer_accept(body->lexer, "!");
    PtxOperand first = simple_operand(body, depth);
    first.negated = negated;
    if (!lexer_accept(body->lexer, "|"))
        return first;
    PtxOperand both[] = {first, simple_operand(body, depth)};
    return (PtxOperand){.kind = PTX_PAIR, .count = 2, .items = must_copy(both, sizeof both)};
}

// From its first word on, since modifiers may stand apart.
static const char *opcode_text(Body *body, Token word)
{
    char joined[LONGEST_INSTRUCTION_NAME];
    for (size_t length = 0;; word = lexer_next(body->lexer)) {
        if (length + word.length > sizeof joined)
            lexer_fail(body->lexer, "an opcode has more than %zu characters", sizeof joined);
        memcpy(joined + length, word.text, word.length);
        length += word.length;
        if (body->lexer->token.kind != TOKEN_DIRECTIVE)
            return parser_intern(body->parser, joined, length);
    }
}

static const Opcode *opcode(Body *body, Token word)
{
    const char *text = opcode_text(body, word);
    if (!hmget(body->parser->opcodes, text)) {
        Opcode decoded = opcode_parse(text);
        hmput(body->parser->opcodes, text, must_copy(&decoded, sizeof decoded));
        arrput(body->parser->module->opcodes, hmget(body->parser->opcodes, text));
    }
    return hmget(body->parser->opcodes, text);
}

static void instruction(Body *body, Token word, PtxOperand *guard)
{
    Lexer *lexer = body->lexer;
    PtxInstruction parsed = {.opcode = opcode(body, word), .guard = guard, .site = body->site};

    // In a call a bracket opens a list; elsewhere, an expression.
    bool has_lists = parsed.opcode->operation == PTX_call;
    while (!lexer_accept(lexer, ";")) {
        if (parsed.operand_count)
            lexer_expect(lexer, ",");
        if (parsed.operand_count == MOST_OPERANDS)
            lexer_fail(lexer, "an instruction has more than %d operands", MOST_OPERANDS);
        PtxOperand next = has_lists && lexer_accept(lexer, "(")
                              ? operand_list(body, PTX_LIST, ")", 0)
                              : operand(body, 0);
        parsed.operands = must_resize(parsed.operands, (parsed.operand_count + 1) * sizeof next);
        parsed.operands[parsed.operand_count++] = next;
    }
    arrput(body->function->instructions, parsed);
    arrput(body->instruction_scope, body->scope);
}

static void label(Body *body, Token word)
{
    PtxFunction *function = body->function;
    ScopedName name = {.scope = body->scope,
                       .name = parser_intern(body->parser, word.text, word.length)};
    uint32_t index = (uint32_t)arrlen(function->labels);
    hmput(body->labels, name, index);
    arrput(function->labels, (PtxLabel){.position = (uint32_t)arrlen(function->instructions)});
    if (function->module->debug)
        hmput(body->parser->code_labels, name.name,
              ((CodeLabel){function, arrlast(function->labels).position}));
    if (!lexer_accept(body->lexer, ".branchtargets"))
        return;

    struct TargetList list = {.label = index, .scope = body->scope};
    do {
        const char *target = parse_name(body->parser);
        arrput(list.names, target);
    } while (lexer_accept(body->lexer, ","));
    lexer_expect(body->lexer, ";");
    arrput(body->target_lists, list);
}

static void declaration(Body *body, const PtxVariable *head)
{
    Lexer *lexer = body->lexer;
    do {
        PtxVariable *variable = parse_variable(body->parser, head);
        uint64_t count = 0;
        if (lexer_accept(lexer, "<")) {
            count = lexer_expect_kind(lexer, TOKEN_INTEGER).bits;
            if (variable->space != PTX_SPACE_REG)
                lexer_fail(lexer, "only registers may be numbered");
            if (count > MOST_NUMBERED_REGISTERS)
                lexer_fail(lexer, "a declaration has more than %d registers",
                           MOST_NUMBERED_REGISTERS);
            lexer_expect(lexer, ">");
        }
        if (variable->space == PTX_SPACE_GLOBAL || variable->space == PTX_SPACE_CONST)
            arrput(body->parser->module->variables, variable);
        else if (variable->space != PTX_SPACE_REG)
            arrput(body->function->variables, variable);
        bind(body, variable, (uint32_t)count);
    } while (lexer_accept(lexer, ","));
    lexer_expect(lexer, ";");
}

static void loc(Body *body)
{
    const Site *site = parse_loc(body->parser, body->function);
    if (site && site->line == 0 && !body->function->module->debug)
        body->site = parse_borrow_site(body->parser, body->site);
    if (!site || site->line == 0)
        return; // what the optimiser made up counts towards the line before it
    if (body->function->site->line == 0 && !site->caller)
        body->function->site = site;
    body->site = site;
}

static void directive(Body *body)
{
    Lexer *lexer = body->lexer;
    PtxVariable head = {0};
    if (lexer_accept(lexer, ".loc")) {
        loc(body);
    } else if (lexer_accept(lexer, ".file")) {
        parse_file(body->parser);
    } else if (parse_variable_head(body->parser, &head)) {
        declaration(body, &head);
    } else if (lexer_accept(lexer, ".pragma") || lexer_accept(lexer, ".callprototype") ||
               lexer_accept(lexer, ".calltargets")) { // hints that running has no use for
        while (lexer->token.kind != TOKEN_END && !token_is(lexer_next(lexer), ";"))
            ;
    } else {
        lexer_fail(lexer, "unknown directive");
    }
}

static void block(Body *body, int depth);

static void statement(Body *body, int depth)
{
    Lexer *lexer = body->lexer;
    if (token_is(lexer->token, "{")) {
        block(body, depth + 1);
    } else if (lexer->token.kind == TOKEN_DIRECTIVE) {
        directive(body);
    } else if (lexer_accept(lexer, "@")) {
        PtxOperand guard = operand(body, 0);
        instruction(body, lexer_expect_kind(lexer, TOKEN_WORD), must_copy(&guard, sizeof guard));
    } else if (!lexer_accept(lexer, ";")) {
        Token word = lexer_expect_kind(lexer, TOKEN_WORD);
        if (lexer_accept(lexer, ":"))
            label(body, word);
        else
            instruction(body, word, NULL);
    }
}

static void block(Body *body, int depth)
{
    if (depth > DEEPEST_NESTING)
        lexer_fail(body->lexer, "blocks are nested more than %d deep", DEEPEST_NESTING);
    uint32_t parent = body->scope;
    body->scope = (uint32_t)arrlen(body->parents);
    arrput(body->parents, parent);
    lexer_expect(body->lexer, "{");
    while (!lexer_accept(body->lexer, "}"))
        statement(body, depth);
    body->scope = parent;
}

static ptrdiff_t label_named(Body *body, uint32_t scope, const char *name)
{
    for (ScopedName key = {.scope = scope, .name = name}; key.scope;
         key.scope = body->parents[key.scope])
        if (hmgeti(body->labels, key) >= 0)
            return hmget(body->labels, key);
    return -1;
}

static void bind_labels(Body *body)
{
    PtxFunction *function = body->function;
    for (ptrdiff_t i = 0; i < arrlen(function->instructions); i++)
        for (uint32_t k = 0; k < function->instructions[i].operand_count; k++) {
            PtxOperand *used = &function->instructions[i].operands[k];
            if (used->kind != PTX_SYMBOL)
                continue;
            ptrdiff_t index = label_named(body, body->instruction_scope[i], used->name);
            if (index >= 0)
                *used = (PtxOperand){.kind = PTX_LABEL, .index = (uint32_t)index};
        }
    FOR_EACH (list, body->target_lists) {
        FOR_EACH (name, list->names) {
            ptrdiff_t index = label_named(body, list->scope, *name);
            if (index < 0)
                lexer_fail(body->lexer, "the function before has a branch target that is no label");
            arrput(function->labels[list->label].targets, (uint32_t)index);
        }
        arrfree(list->names);
    }
}

void parse_body(Parser *parser, PtxFunction *function)
{
    Body body = {parser, &parser->lexer, function, .site = function->site};
    arrput(body.parents, 0);
    FOR_EACH (parameter, function->parameters)
        bind(&body, *parameter, 0);
    FOR_EACH (result, function->results)
        bind(&body, *result, 0);
    block(&body, 0);
    bind_labels(&body);

    hmfree(body.used_registers);
    hmfree(body.bindings);
    hmfree(body.labels);
    arrfree(body.parents);
    arrfree(body.instruction_scope);
    arrfree(body.target_lists);
}
