// Line tables give the lines within a lambda, and the source says where it begins.
#include "report/title.h"

#include "finding/name.h"
#include "report/phrase.h"
#include "report/source/symbols.h"
#include "report/source/tree.h"

static bool is_lambda(const Statement *statement)
{
    return statement->kind == STATEMENT_FUNCTION && statement->open &&
           statement->parent->kind != STATEMENT_SCOPE;
}

// What stands before its parameters: the end of its captures, __device__, or a macro for both.
static const Token *introducer(const Statement *lambda)
{
    const Token *token = lambda->open - 1;
    while (*token->text && !token_is_any(token, ") ]"))
        token--;
    for (int depth = 0; *token->text && (depth || token_is(token, ")")); token--)
        depth += token_is(token, ")") - token_is(token, "(");
    return token;
}

// The outermost lambda around a line that is marked for the device, or else the innermost.
static const Statement *lambda_around(const Statement *outer, uint32_t line)
{
    if (!outer || line < outer->first_line || line > outer->last_line)
        return NULL;
    if (is_lambda(outer) && !token_is(introducer(outer), "]"))
        return outer;
    const Statement *found = lambda_around(outer->otherwise, line);
    FOR_EACH (child, outer->children)
        found = found ?: lambda_around(*child, line);
    return found ?: is_lambda(outer) ? outer : NULL;
}

static Point start_of_lambda(Point within)
{
    const Statement *root = tree_at(within);
    while (root && root->parent)
        root = root->parent;
    const Statement *lambda = lambda_around(root, within.line);
    within.line = lambda ? introducer(lambda)->line : within.line;
    return within;
}

// The outermost frame that is a lambda; it has no file if there is none.
static Point running_lambda(const Spot *inside)
{
    Point found = {0};
    if (inside && !inside->in_library && strcmp(inside->at.function ?: "", NAME_OF_LAMBDA) == 0)
        found = inside->at;
    FOR_EACH (caller, inside ? inside->callers : NULL)
        if (strcmp(caller->function ?: "", NAME_OF_LAMBDA) == 0)
            found = *caller;
    return found.file ? start_of_lambda(found) : found;
}

// The lambda that is written among a call's arguments.
static Point lambda_given(const Spot *call)
{
    const Statement *statement = call && call->at.file ? tree_at(call->at) : NULL;
    FOR_EACH (child, statement ? statement->children : NULL)
        if (is_lambda(*child))
            return (Point){call->at.file, .line = introducer(*child)->line};
    return (Point){0};
}

const char *title_of_kernel(const char *symbol, bool is_librarys, const Spot *inside,
                            const Spot *launch)
{
    Point lambda = {0};
    if (name_has_lambda(symbol)) {
        lambda = running_lambda(inside);
        if (!lambda.file && is_librarys)
            lambda = lambda_given(launch);
    }
    if (lambda.file)
        return phrase(NAME_OF_LAMBDA " at %s", point_name(lambda));
    return is_librarys && launch && launch->entry ? launch->entry : symbols_plain_name(symbol);
}
