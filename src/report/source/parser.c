// A recursive descent over statements only: expressions are skipped by their brackets. It accepts
// any tokens. Python arrives with braces and semicolons, so it differs in few places.
#include "report/source/parser.h"

#include "report/source/branches.h"

enum { DEEPEST = 500 };

typedef struct {
    const Source *source;
    const Token **at;
} Parser;

static void parse_statement(Parser *parser, Statement *parent);

static bool is_at_end(const Parser *parser)
{
    return !*(*parser->at)->text;
}

// The token that opens a Python string reads as a semicolon, but ends no statement.
static bool is_at(const Parser *parser, const char *words)
{
    const Token *token = *parser->at;
    return token_is_any(token, words) && !(token->is_python && token->string);
}

static bool accept(Parser *parser, const char *words)
{
    bool is_there = is_at(parser, words);
    parser->at += is_there;
    return is_there;
}

static void skip_brackets(Parser *parser)
{
    int depth = 0;
    do {
        depth += is_at(parser, "( [ {") - is_at(parser, ") ] }");
        parser->at++;
    } while (depth > 0 && !is_at_end(parser));
}

static Statement *begin(const Parser *parser, Statement *parent, StatementKind kind)
{
    const Token *first = *parser->at;
    return NEW_WITH(Statement, .kind = kind, .is_python = first->is_python,
                    .first_line = first->line, .depth = parent ? parent->depth + 1 : 0,
                    .span = {parser->source, first, first}, .keyword = first, .parent = parent);
}

static void finish(const Parser *parser, Statement *statement)
{
    statement->span.end = parser->at[-1] + 1;
    statement->last_line = parser->at[-1]->line;
}

static void adopt(Statement *parent, Statement *child)
{
    for (ptrdiff_t i = arrlen(parent->children) - 1; i >= 0; i--) {
        Statement *earlier = (Statement *)parent->children[i];
        if (branches_exclude(child->span.source, earlier->span.begin->branch,
                             child->span.begin->branch))
            continue;
        if (child->previous && earlier->next)
            continue;
        child->previous = child->previous ?: earlier;
        earlier->next = earlier->next ?: child;
        if (earlier->span.begin->branch == child->span.begin->branch)
            break;
    }
    arrput(parent->children, child);
}

static void parse_body(Parser *parser, Statement *owner)
{
    if (owner->depth > DEEPEST || is_at_end(parser) || is_at(parser, "}"))
        return;
    if (!accept(parser, "{")) {
        parse_statement(parser, owner);
        if (owner->children)
            ((Statement *)owner->children[0])->is_braceless_body = true;
        return;
    }
    owner->open = parser->at[-1];
    while (!is_at_end(parser) && !is_at(parser, "}"))
        parse_statement(parser, owner);
    if (accept(parser, "}"))
        owner->close = parser->at[-1];
}

static void parse_header(Parser *parser, Statement *statement)
{
    accept(parser, "constexpr");
    if (!accept(parser, "("))
        return;
    const Token *first = *parser->at, *semicolons[2] = {NULL};
    while (!is_at_end(parser) && !is_at(parser, ")")) {
        if (is_at(parser, ";"))
            semicolons[semicolons[0] != NULL] = *parser->at;
        skip_brackets(parser);
    }
    statement->header = statement->condition = span_part(statement->span, first, *parser->at);
    if (semicolons[0])
        statement->condition =
            span_part(statement->span, semicolons[0] + 1, semicolons[1] ?: *parser->at);
    accept(parser, ")");
    if (is_at(parser, "[") && token_is(parser->at[1], "[")) // [[likely]]
        skip_brackets(parser);
}

// In Python, the brace that opens a block stands for a colon.
static bool is_at_block(const Parser *parser)
{
    const Token *token = *parser->at;
    return is_at(parser, "{") &&
           (!token->is_python || source_text(parser->source).bytes[token->offset] == ':');
}

// A clause that begins with one of `words`. Those of a try follow each other, as a chain.
static void parse_else(Parser *parser, Statement *condition, const char *words)
{
    if (!is_at(parser, words) || condition->depth > DEEPEST)
        return;
    Statement *otherwise = begin(parser, condition, STATEMENT_ELSE);
    if (!accept(parser, "else") && !is_at(parser, "elif"))
        while (!is_at_end(parser) && !is_at_block(parser))
            parser->at++;
    parse_body(parser, otherwise);
    if (condition->kind == STATEMENT_BLOCK || condition->kind == STATEMENT_ELSE)
        parse_else(parser, otherwise, words);
    finish(parser, otherwise);
    condition->otherwise = otherwise;
}

// Of the brace at `brace`, in a statement that begins at `first`: the `[` of a lambda stands before
// it, with only parameters, specifiers and a return type between.
static bool opens_lambda(const Token **first, const Token **brace)
{
    int depth = 0;
    bool has_captures = false;
    for (const Token **at = brace - 1; at >= first; at--) {
        has_captures |= depth == 0 && token_is(*at, "]");
        depth += token_is_any(*at, ") ]") - token_is_any(*at, "( [");
        if (depth < 0 || (depth == 0 && token_is_any(*at, "{ } = , ;")))
            return false;
        if (depth == 0 && has_captures)
            return at == first || token_is(at[-1], "return") ||
                   !(token_is_name(at[-1]) || token_is_any(at[-1], ") ]"));
        // Kokkos and RAJA spell the captures as a macro.
        if (depth == 0 && ends_with((*at)->text, "_LAMBDA"))
            return true;
    }
    return false;
}

// What the braces that follow a statement's `head` make of it; STATEMENT_SIMPLE for an initializer.
static StatementKind kind_with_braces(const Statement *statement, Span head)
{
    if (statement->is_python)
        return span_find(head, "def")     ? STATEMENT_FUNCTION
               : span_find(head, "class") ? STATEMENT_SCOPE
                                          : STATEMENT_BLOCK;
    const Token *last = head.end - 1;
    if (token_is_any(last, "= ] ,") || token_is_any(head.begin, "return enum"))
        return STATEMENT_SIMPLE;
    bool has_parameters = false, is_type = false;
    for (const Token *token = head.begin; token < head.end; token++) {
        if (token_is(token, "=") && !span_find(head, "template operator"))
            return STATEMENT_SIMPLE;
        is_type |= token_is_any(token, "namespace struct class union extern");
        has_parameters |= token_is(token, "(") && !token_is_any(token - 1, "alignas __align__");
    }
    if (!has_parameters)
        return is_type                       ? STATEMENT_SCOPE
               : token_is(head.begin, "try") ? STATEMENT_BLOCK
                                             : STATEMENT_SIMPLE;
    if (token_is_name(last) && token_is_any(last - 1, ", :")) // a member's initializer
        return STATEMENT_SIMPLE;
    return statement->parent->kind == STATEMENT_SCOPE ? STATEMENT_FUNCTION : STATEMENT_BLOCK;
}

// It begins with a type and a name: `float x`, `const T *p`, `cuda::atomic<int> a`.
static bool is_declaration(Span span)
{
    const Token *token = span.begin;
    if (span.begin->is_python)
        return token_is(token, "auto") && !token->size;
    if (!token_is_name(token) || token_is_any(token, "delete throw asm __asm__ new"))
        return false;
    if (token_is(token, "auto"))
        return true;
    for (token++; token < span.end && token_is_any(token, ":: <");) {
        if (token_is(token, "::")) {
            token += 2;
            continue;
        }
        int depth = 0;
        do {
            depth += token_is(token, "<") - token_is(token, ">") - 3 * token_is(token, ">>>");
        } while (++token < span.end && depth > 0);
    }
    while (token < span.end && token_is_any(token, "* & &&"))
        token++;
    return token < span.end && token_is_name(token);
}

// The braces after `head`, and what belongs to them: the clauses of a try, or a class's variables.
static void parse_definition(Parser *parser, Statement *statement, Span head)
{
    parse_body(parser, statement);
    if (token_is(head.begin, "try"))
        parse_else(parser, statement, statement->is_python ? "except else finally" : "catch");
    if (statement->kind == STATEMENT_SCOPE && !statement->is_python &&
        span_find(head, "struct class union"))
        while (!is_at_end(parser) && !is_at(parser, "}") && !accept(parser, ";"))
            skip_brackets(parser);
}

// Returns false where the statement turns out to be a construct with a macro before it.
static bool parse_plain(Parser *parser, Statement *statement)
{
    const Token **first = parser->at;
    for (int depth = 0; !is_at_end(parser);) {
        bool is_decorator = statement->is_python && token_is(*first, "@"); // part of its def
        if (depth == 0 && (is_at(parser, "}") || (!is_decorator && accept(parser, ";"))))
            break;
        if (depth == 0 && !statement->is_python && is_at(parser, "for while do if switch"))
            return false;
        if (is_at(parser, "{") && !statement->is_python && opens_lambda(first, parser->at) &&
            statement->depth < DEEPEST) {
            Statement *lambda = begin(parser, statement, STATEMENT_FUNCTION);
            parse_body(parser, lambda);
            finish(parser, lambda);
            arrput(statement->children, lambda);
            continue;
        }
        if (depth == 0 && is_at_block(parser)) {
            Span head = span_part(statement->span, *first, *parser->at);
            statement->kind =
                span_is_empty(head) ? STATEMENT_BLOCK : kind_with_braces(statement, head);
            if (statement->kind != STATEMENT_SIMPLE && statement->depth <= DEEPEST) {
                parse_definition(parser, statement, head);
                return true;
            }
        }
        depth = MAX(depth + is_at(parser, "( [ {") - is_at(parser, ") ] }"), 0);
        parser->at++;
    }
    if (token_is_any(*first, "return break continue goto"))
        statement->kind = STATEMENT_JUMP;
    else if (is_declaration(span_part(statement->span, *first, parser->at[-1] + 1)))
        statement->kind = STATEMENT_DECLARATION;
    return true;
}

static bool parse_construct(Parser *parser, Statement *statement)
{
    bool is_python = statement->is_python;
    statement->keyword = *parser->at;
    if (accept(parser, is_python ? "if elif" : "if"))
        statement->kind = STATEMENT_IF;
    else if (accept(parser, is_python ? "for while" : "for while do"))
        statement->kind = STATEMENT_LOOP;
    else if (!is_python && accept(parser, "switch"))
        statement->kind = STATEMENT_SWITCH;
    else
        return false;
    bool is_do = token_is(statement->keyword, "do");
    if (!is_do)
        parse_header(parser, statement);
    parse_body(parser, statement);
    if (is_do && accept(parser, "while")) {
        parse_header(parser, statement);
        accept(parser, ";");
    }
    if (statement->kind == STATEMENT_IF || is_python)
        parse_else(parser, statement, is_python ? "else elif" : "else");
    return true;
}

static void skip_labels(Parser *parser)
{
    while (!(*parser->at)->is_python && token_is_name(*parser->at) &&
           (is_at(parser, "case") || token_is(parser->at[1], ":")))
        while (!is_at_end(parser) && !accept(parser, ":"))
            parser->at++;
}

static void parse_statement(Parser *parser, Statement *parent)
{
    skip_labels(parser);
    if (is_at_end(parser) || is_at(parser, "}"))
        return;
    Statement *statement = begin(parser, parent, STATEMENT_SIMPLE);
    if (!parse_construct(parser, statement) && !parse_plain(parser, statement))
        parse_construct(parser, statement);
    finish(parser, statement);
    adopt(parent, statement);
}

const Statement *parse_statements(const Source *source, const Token **tokens)
{
    Parser parser = {source, tokens};
    Statement *file = begin(&parser, NULL, STATEMENT_SCOPE);
    if (is_at_end(&parser))
        return file;
    while (!is_at_end(&parser))
        if (!accept(&parser, "}"))
            parse_statement(&parser, file);
    finish(&parser, file);
    return file;
}
