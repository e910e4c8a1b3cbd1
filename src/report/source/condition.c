// A precedence parser for the conditions of #if, whose values may be unknown.
#include "report/source/condition.h"

#include "report/phrase.h"
#include "report/source/lexer.h"

#include <ctype.h>

enum { MOST_DEPTH = 32 };

typedef struct {
    bool is_known;
    int64_t value;
} Number;

typedef struct {
    const Source *source;
    Target target;
    const Token *next;
    int depth;
} Parser;

static const Number UNKNOWN = {0};

static Number known(int64_t value)
{
    return (Number){true, value};
}

// 0 where such a macro is not defined.
static Number target_macro(const Token *name, Target target)
{
    int64_t arch = 10LL * target.number;
    if (token_is(name, "__CUDA_ARCH__"))
        return known(arch);
    if (token_is(name, "__CUDA_ARCH_SPECIFIC__"))
        return known(*target.suffix == 'a' ? arch : 0);
    if (token_is(name, "__CUDA_ARCH_FAMILY_SPECIFIC__"))
        return known(*target.suffix ? arch : 0);
    if (starts_with(name->text, "__CUDA_ARCH_FEAT_SM"))
        return known(*target.suffix == 'a' &&
                     token_is(name, phrase("__CUDA_ARCH_FEAT_SM%u_ALL", target.number)));
    return UNKNOWN;
}

static bool accept(Parser *parser, const char *text)
{
    return token_is(parser->next, text) && parser->next++;
}

static Number negated(Number number)
{
    return (Number){number.is_known, !number.value};
}

static Number is_defined(Parser *parser)
{
    bool has_brackets = accept(parser, "(");
    if (!*parser->next->text)
        return UNKNOWN;
    Number value = target_macro(parser->next++, parser->target);
    if (has_brackets)
        accept(parser, ")");
    return negated(negated(value));
}

static Number expression(Parser *parser, size_t level);

static Number macro(Parser *parser, const Token *name)
{
    if (token_is(parser->next, "(")) { // it takes arguments
        for (int open = 0; *parser->next->text && (open || parser->next == name + 1);
             parser->next++)
            open += token_is(parser->next, "(") - token_is(parser->next, ")");
        return UNKNOWN;
    }
    Number own = target_macro(name, parser->target);
    Span body = source_macro(parser->source, name->text);
    if (own.is_known || span_is_empty(body) || body.begin->conditions)
        return own;
    return expression(&(Parser){parser->source, parser->target, body.begin, parser->depth}, 0);
}

static Number operand(Parser *parser)
{
    const Token *token = parser->next;
    if (!*token->text || ++parser->depth > MOST_DEPTH)
        return UNKNOWN;
    parser->next++;
    Number value = token_is(token, "!")             ? negated(operand(parser))
                   : token_is(token, "(")           ? expression(parser, 0)
                   : token_is(token, "defined")     ? is_defined(parser)
                   : isdigit((uint8_t)*token->text) ? known((int32_t)strtol(token->text, NULL, 0))
                                                    : macro(parser, token);
    parser->depth--;
    return token_is(token, "(") && !accept(parser, ")") ? UNKNOWN : value;
}

static Number apply(const Token *sign, Number a, Number b)
{
    if (token_is_any(sign, "|| &&")) {
        bool decisive = token_is(sign, "||");
        if ((a.is_known && !!a.value == decisive) || (b.is_known && !!b.value == decisive))
            return known(decisive);
        return (Number){a.is_known && b.is_known, !decisive};
    }
    if (!a.is_known || !b.is_known)
        return UNKNOWN;
    if (token_is_any(sign, "/ %"))
        return b.value ? known(token_is(sign, "/") ? a.value / b.value : a.value % b.value)
                       : UNKNOWN;
    if (token_is_any(sign, "+ - *"))
        return known((int32_t)(token_is(sign, "*")   ? a.value * b.value
                               : token_is(sign, "+") ? a.value + b.value
                                                     : a.value - b.value));
    return known(token_is_any(sign, a.value < b.value   ? "< <= !="
                                    : a.value > b.value ? "> >= !="
                                                        : "== <= >="));
}

static Number expression(Parser *parser, size_t level)
{
    static const char *const levels[] = {"||", "&&", "== !=", "< <= > >=", "+ -", "* / %"};
    if (level == COUNT_OF(levels))
        return operand(parser);
    Number value = expression(parser, level + 1);
    while (*parser->next->text && token_is_any(parser->next, levels[level])) {
        const Token *sign = parser->next++;
        value = apply(sign, value, expression(parser, level + 1));
    }
    return value;
}

static Certainty holds(const Source *source, const Token *directive, Target target)
{
    if (!directive || token_is(directive, "else"))
        return directive ? SURELY : PERHAPS;
    Parser parser = {source, target, directive + 1, 0};
    Number value = ends_with(directive->text, "ndef")  ? negated(is_defined(&parser))
                   : ends_with(directive->text, "def") ? is_defined(&parser)
                                                       : expression(&parser, 0);
    return !value.is_known || *parser.next->text ? PERHAPS : value.value ? SURELY : NEVER;
}

Certainty branch_is_compiled(const Source *source, const Token *const *directives, uint32_t branch,
                             Target target)
{
    Certainty certainty = SURELY;
    for (const Branch *branches = source->branches; branch; branch = branches[branch].parent)
        for (uint32_t at = branches[branch].first; at <= branch; at++)
            if (branches[at].first == branches[branch].first) {
                Certainty own = holds(source, directives[at], target);
                certainty = MIN(certainty, at == branch ? own : SURELY - own);
            }
    return certainty;
}
