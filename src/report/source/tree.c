// Finds the statement of a line. The tokens that are parsed depend on the line: those of its string
// or of the Python around it, and of the #if branches that go with its own.
#include "report/source/tree.h"

#include "report/source/branches.h"
#include "report/source/lexer.h"
#include "report/source/parser.h"

typedef struct {
    const Source *source;
    uint32_t string;
    char *branches;
    const Statement *root;
} Tree;

static uint32_t string_around(const Token *token)
{
    return token->is_python ? 0 : token->string;
}

static const Statement *root_for(const Source *source, const Token *wanted)
{
    static Tree *trees;
    Tree tree = {source, string_around(wanted), branches_read_with(source, wanted->branch), NULL};
    FOR_EACH (known, trees) {
        if (known->source == source && known->string == tree.string &&
            memcmp(known->branches, tree.branches, arrlenu(source->branches)) == 0) {
            free(tree.branches);
            return known->root;
        }
    }
    const Token **tokens = NULL;
    Span file = source_whole(source);
    for (const Token *token = file.begin; token < file.end; token++)
        if (string_around(token) == tree.string && tree.branches[token->branch])
            arrput(tokens, token);
    arrput(tokens, file.end);
    tree.root = parse_statements(source, tokens);
    arrfree(tokens);
    arrput(trees, tree);
    return tree.root;
}

static bool holds(const Statement *statement, const Token *token)
{
    return statement && statement->span.begin <= token && token < statement->span.end;
}

static const Statement *innermost(const Statement *statement, const Token *token)
{
    FOR_EACH (child, statement->children)
        if (holds(*child, token))
            return innermost(*child, token);
    return holds(statement->otherwise, token) ? innermost(statement->otherwise, token) : statement;
}

const Statement *tree_holding(Span span)
{
    return span_is_empty(span) ? NULL : innermost(root_for(span.source, span.begin), span.begin);
}

// The tokens of a line that are code. If it has some of a kernel's string, only those.
static Span code_on(Point point)
{
    Span line = source_line_tokens(point), string = line;
    while (string.begin < string.end && string.begin->is_python)
        string.begin++;
    while (string.begin < string.end && string.end[-1].is_python)
        string.end--;
    if (!span_is_empty(string))
        return string;
    // A kernel in one-line strings is not parsed, and the Python around it is not its statement.
    for (const Token *token = line.begin; token < line.end; token++)
        if (strchr("\"'", *token->text) && strchr(token->text, ';'))
            return (Span){0};
    return line;
}

// The outermost statements that begin on the line, or else the innermost that goes on there.
static const Statement *on_line(Point point, bool wants_last)
{
    Span line = code_on(point);
    if (span_is_empty(line))
        return NULL;
    const Statement *root = root_for(line.source, line.begin), *found = NULL, *around = NULL;
    for (const Token *token = line.begin; token < line.end; token++) {
        const Statement *statement = innermost(root, token);
        around = around ?: statement;
        if (statement->kind >= STATEMENT_FUNCTION || statement->kind == STATEMENT_ELSE ||
            (statement->open && statement->open <= token && token <= statement->close))
            continue;
        if (!found || (wants_last && !tree_contains(found, statement)))
            found = statement;
    }
    return found ?: around->parent ? around : NULL;
}

const Statement *tree_at(Point point)
{
    return on_line(point, false);
}

const Statement *tree_last_at(Point point)
{
    return on_line(point, true);
}

const Statement *tree_enclosing(const Statement *statement, StatementKind kind)
{
    for (; statement && statement->kind != kind; statement = statement->parent)
        if (statement->kind == STATEMENT_FUNCTION)
            return NULL;
    return statement;
}

bool tree_contains(const Statement *outer, const Statement *inner)
{
    return outer && (outer == inner || tree_child_toward(outer, inner));
}

const Statement *tree_common(const Statement *a, const Statement *b)
{
    while (a && !tree_contains(a, b))
        a = a->parent;
    return a;
}

const Statement *tree_child_toward(const Statement *outer, const Statement *inner)
{
    while (inner && inner->parent != outer)
        inner = inner->parent;
    return inner;
}
