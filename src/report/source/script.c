// Reads imports, assignments and argument lists from the tokens of lexer_python.c.
#include "report/source/script.h"

#include "report/phrase.h"

static const char *dotted_name(const Token **token)
{
    const char *name = "";
    while (token_is(*token, ".") || (token_is_name(*token) && !token_is(*token, "import") &&
                                     (!*name || ends_with(name, "."))))
        name = phrase("%s%s", name, (*token)++->text);
    return name;
}

static const Statement *statement_of(Span file, const Token *token)
{
    return tree_holding(span_part(file, token, file.end));
}

static bool is_seen_by(const Statement *binding, const Statement *user)
{
    const Statement *function = tree_enclosing(binding, STATEMENT_FUNCTION);
    return !function || tree_contains(function, user);
}

const char *script_name_for(const Statement *user, const char *path)
{
    if (!user || !user->is_python)
        return NULL;
    Span file = source_whole(user->span.source);
    const char *found = NULL;
    size_t longest = 0;
    for (const Token *import = file.begin; import < user->span.begin; import++) {
        if (!import->is_python || !token_is(import, "import"))
            continue;
        const Statement *statement = statement_of(file, import);
        const Token *token = statement->span.begin + 1;
        const char *package =
            statement->span.begin == import ? "" : phrase("%s.", dotted_name(&token));
        token = import + token_is(import + 1, "(");
        while (is_seen_by(statement, user) && token_is_any(token++, "import ( ,")) {
            const char *bound = dotted_name(&token), *module = phrase("%s%s", package, bound);
            if (token_is(token, "as")) {
                bound = token[1].text;
                token += 1 + (*bound != '\0');
            }
            size_t length = strlen(module);
            if (length > longest && starts_with(path, module) && strchr(".", path[length])) {
                found = phrase("%s%s", bound, path + length);
                longest = length;
            }
        }
    }
    return found;
}

// As a loop's variable, a parameter, one of several targets, or after `as`.
static bool may_bind(const Statement *statement, const Token *name)
{
    if (token_is_any(name - 1, "as global nonlocal") || statement->kind == STATEMENT_FUNCTION)
        return true;
    const char *after_targets = statement->kind == STATEMENT_LOOP ? "in" : "=";
    for (const Token *token = statement->span.begin; token < statement->span.end; token++) {
        if (token_is(token, after_targets))
            return token > name && token_is_any(name + 1, ", = : ) in");
        if (token_is_any(token, "( [") && !token_is(token - 1, "for") &&
            (token_is_name(token - 1) || token_is_any(token - 1, ") ]")))
            token = token_closing(token);
    }
    return false;
}

// Within one function, or else outside all. Sets `is_bound` if anything binds the name there.
static Span only_value_in(const Statement *scope, Span file, const char *name, bool *is_bound)
{
    Span value = {0};
    int bindings = 0;
    for (const Token *token = file.begin; token < file.end; token++) {
        if (!token->is_python || !token_is(token, name) || token_is(token - 1, "."))
            continue;
        const Statement *statement = statement_of(file, token);
        if (tree_enclosing(statement, STATEMENT_FUNCTION) != scope || !may_bind(statement, token))
            continue;
        bindings++;
        if (statement->kind == STATEMENT_DECLARATION && token == statement->span.begin + 1)
            value = span_part(file, token + 2, statement->span.end - 1);
    }
    *is_bound = bindings > 0;
    return bindings == 1 ? value : (Span){0};
}

Span script_only_value(const Statement *user, const char *name)
{
    if (!user || !user->is_python || !name)
        return (Span){0};
    Span file = source_whole(user->span.source);
    for (const Statement *scope = user;; scope = scope->parent) {
        scope = tree_enclosing(scope, STATEMENT_FUNCTION);
        bool is_bound = false;
        Span value = only_value_in(scope, file, name, &is_bound);
        if (is_bound || !scope)
            return value;
    }
}

const Token *script_last_list(Span span)
{
    for (const Token *token = span.begin; token < span.end; token++) {
        if (!token_is_any(token, "( [ {"))
            continue;
        if (token_closing(token) == span.end - 1)
            return token_is(token, "(") ? token : NULL;
        token = token_closing(token);
    }
    return NULL;
}

static Span *items_of(Span span, const Token *opening)
{
    Span *items = NULL;
    for (const Token *token = opening; token && (token == opening || token_is(token, ","));) {
        Span item = span_part(span, token + 1, token_expression_end(token + 1));
        if (!span_is_empty(item))
            arrput(items, item);
        token = item.end;
    }
    return items;
}

Span *script_positional(Span span, const Token *opening)
{
    Span *items = items_of(span, opening), *positional = NULL;
    bool is_unpacked = false;
    FOR_EACH (item, items) {
        is_unpacked |= token_is_any(item->begin, "* **");
        if (!token_is(item->begin + 1, "="))
            arrput(positional, *item);
    }
    arrfree(items);
    if (is_unpacked)
        arrfree(positional);
    return positional;
}

Span script_keyword(Span span, const Token *opening, const char *keyword)
{
    Span *items = items_of(span, opening), value = {0};
    FOR_EACH (item, items)
        if (token_is(item->begin, keyword) && token_is(item->begin + 1, "="))
            value = span_part(span, item->begin + 2, item->end);
    arrfree(items);
    return value;
}
