// Decides which branches of each #if are read, so that their tokens make up whole statements.
#include "report/source/branches.h"

#include "report/source/lexer.h"

bool branch_is_within(const Source *source, uint32_t inner, uint32_t outer)
{
    while (inner > outer)
        inner = source->branches[inner].parent;
    return inner == outer;
}

bool branches_exclude(const Source *source, uint32_t a, uint32_t b)
{
    const Branch *branches = source->branches;
    while (a != b && branches[a].first != branches[b].first) {
        uint32_t *later = a > b ? &a : &b;
        *later = branches[*later].parent;
    }
    return a != b;
}

static bool is_between_statements(const Token *before)
{
    return (!*before->text || token_is_any(before, "; { }")) && !token_is(before + 1, "else");
}

// For each #if, by its first branch: whether a branch of it holds part of a statement.
static bool *find_partial(const Source *source)
{
    const Branch *branches = source->branches;
    bool *is_partial = NEW_ARRAY(bool, arrlen(branches));
    int *depths = NEW_ARRAY(int, arrlen(branches));
    for (const Token *token = source->code + 1; *token->text; token++) {
        int *depth = &depths[token->branch];
        *depth += token_is_any(token, "( [ {") - token_is_any(token, ") ] }");
        is_partial[branches[token->branch].first] |= *depth < 0;
        for (uint32_t at = token->branch; at; at = branches[at].parent) {
            bool is_first = !branch_is_within(source, token[-1].branch, at);
            bool is_last = !branch_is_within(source, token[1].branch, at);
            is_partial[branches[at].first] |= (is_first && !is_between_statements(token - 1)) ||
                                              (is_last && !is_between_statements(token));
        }
    }
    for (ptrdiff_t at = 1; at < arrlen(branches); at++)
        is_partial[branches[at].first] |= depths[at] != 0;
    free(depths);
    return is_partial;
}

// Of an #if with partial branches. One with the same condition as an #if around `wanted` goes the
// same way. In any other, no macro is taken to be defined.
static bool is_chosen(const Source *source, uint32_t branch, uint32_t wanted)
{
    const Branch *branches = source->branches;
    const char *own = branches[branch].directive;
    const char *condition = branches[branches[branch].first].directive;
    for (uint32_t at = wanted; at; at = branches[at].parent)
        if (strcmp(branches[branches[at].first].directive, condition) == 0)
            return strcmp(branches[at].directive, own) == 0;
    bool holds = starts_with(condition, "ifndef") || starts_with(condition, "if !") ||
                 strcmp(condition, "if 1") == 0;
    return holds ? branches[branch].first == branch : starts_with(own, "else");
}

char *branches_read_with(const Source *source, uint32_t branch)
{
    const Branch *branches = source->branches;
    bool *is_partial = find_partial(source);
    char *is_read = NEW_ARRAY(char, arrlen(branches));
    is_read[0] = true;
    for (uint32_t at = 1; at < arrlenu(branches); at++)
        is_read[at] =
            (char)(is_read[branches[at].parent] &&
                   (!is_partial[branches[at].first] || branch_is_within(source, branch, at) ||
                    is_chosen(source, at, branch)));
    free(is_partial);
    return is_read;
}
