// Recognises assignments, calls, launches, loops and barriers among the tokens of a source file.
#include "report/source/statement.h"

static const char assignments[] = "= += -= *= /= %= &= |= ^= <<= >>= ++ --";

static bool ends_operand(const Token *token)
{
    return (token_is_name(token) && !token_is_any(token, "return else")) || token_is(token, "]") ||
           (*token->text >= '0' && *token->text <= '9');
}

// After a parenthesis, a star with no space before its name is taken to dereference: if (x) *p = 1.
static bool is_prefix(const Token *token, const char *text)
{
    return token_is(token, text) && !ends_operand(token - 1) &&
           (!token_is(token - 1, ")") || (token->spaced && !token[1].spaced));
}

static const Token *after_subscripts(const Token *token)
{
    while (token_is(token, "[") && token_is(token_closing(token), "]"))
        token = token_closing(token) + 1;
    return token;
}

static Mention read_mention(Span span, const Token *name)
{
    const Token *begin = is_prefix(name - 1, "*") ? name - 1 : name;
    const Token *end = after_subscripts(name + 1);
    Mention mention = {
        .name = name->text,
        .subscripts = span_part(span, name + 1, end),
        .is_element = begin != name || end != name + 1 || token_is(end, "->"),
        .is_address = is_prefix(begin - 1, "&"),
    };
    while (token_is_any(end, ". ->") && token_is_name(end + 1))
        end = after_subscripts(end + 2);
    mention.whole = span_part(span, begin, end);
    mention.is_address |= !mention.is_element && token_is(begin - 1, "(") &&
                          token_is_name(begin - 2) && !token_is_any(begin - 2, "if while for");

    if (token_is(begin - 1, "(") && token_is(end, ")") && token_is_any(end + 1, "++ --"))
        end++; // (*p)++
    if (token_is_any(begin - 1, "++ --")) {
        mention.assignment = begin[-1].text;
    } else if (token_is_any(end, assignments)) {
        mention.assignment = end->text;
        mention.value = span_part(span, end + 1, token_expression_end(end + 1));
    }
    return mention;
}

Mention *statement_mentions(Span span, const char *name)
{
    Mention *mentions = NULL;
    for (const Token *token = span.begin; token < span.end; token++) {
        bool is_variable = token_is_name(token) && !token_is_any(token - 1, ". -> ::") &&
                           !token_is_any(token + 1, "( ::");
        if (is_variable && (!name || token_is(token, name)))
            arrput(mentions, read_mention(span, token));
    }
    return mentions;
}

Mention statement_assignment(Span statement)
{
    const Token *first = statement.begin, *end = token_expression_end(first);
    if (token_is_any(first, "++ --"))
        return (Mention){first[1].text, span_part(statement, first + 1, end),
                         .assignment = first->text};
    for (const Token *token = first; token < end; token++) {
        if (token_is_any(token, "( ["))
            token = token_closing(token);
        else if (token_is_any(token, "++ --") && (token + 1 != end || token_is(first, "*")))
            break; // it steps a pointer
        else if (token_is_any(token, assignments))
            return (Mention){first->text, span_part(statement, first, token),
                             .assignment = token->text,
                             .value = span_part(statement, token + 1, end)};
    }
    return (Mention){0};
}

// Item `index` of the list that `opening` begins.
static Span list_item(Span file, const Token *opening, uint32_t index)
{
    const Token *token = opening;
    for (uint32_t i = 0; token == opening || token_is(token, ","); i++) {
        Span item = span_part(file, token + 1, token_expression_end(token + 1));
        const Token *launch_end = span_find(item, ">>>");
        token = item.end = launch_end ?: item.end;
        if (i == index)
            return item;
    }
    return (Span){0};
}

Span statement_argument(Point call, const char *function, uint32_t index)
{
    Span line = source_line_tokens(call);
    const Token *name = span_find(line, function);
    if (!name || !token_is(name + 1, "(") ||
        span_find(span_part(line, name + 1, line.end), function))
        return (Span){0};
    return list_item(line, name + 1, index);
}

// The <<< of the launch on a line. A launch that spans several lines is found from any of them.
static const Token *launch_opening(Span line)
{
    if (span_is_empty(line))
        return NULL;
    while (*line.begin[-1].text && !token_is_any(line.begin - 1, "; { }"))
        line.begin--;
    return span_find(line, "<<<");
}

Span statement_launch_setting(Point launch, uint32_t index)
{
    Span line = source_line_tokens(launch);
    const Token *opening = launch_opening(line);
    return opening ? list_item(line, opening, index) : (Span){0};
}

Span statement_launch_argument(Point launch, uint32_t index)
{
    Span file = source_tokens(launch.file);
    const Token *opening = launch_opening(source_line_tokens(launch));
    const Token *closing = opening ? span_find(span_part(file, opening, file.end), ">>>") : NULL;
    return closing && token_is(closing + 1, "(") ? list_item(file, closing + 1, index) : (Span){0};
}

const char *statement_variable(Span argument)
{
    if (span_is_empty(argument))
        return NULL;
    const Token *first = argument.begin, *last = argument.end - 1;
    const Token *opening = span_find(argument, "(");
    if (opening && token_closing(opening) == last &&
        (opening == first || token_is_any(first, "reinterpret_cast static_cast")))
        return statement_variable(span_part(argument, opening + 1, last));
    if (opening == first)
        return statement_variable(span_part(argument, token_closing(opening) + 1, last + 1));
    argument.begin += token_is(first, "&");
    bool is_simple = !opening && token_is_name(argument.begin) && !span_find(argument, "+ - * ?");
    return is_simple ? span_text(argument) : NULL;
}

// The brace that opens the innermost block around `token`, or NULL.
static const Token *enclosing_block(const Token *token)
{
    for (int depth = 0; *(--token)->text;) {
        depth += token_is(token, "}") - token_is(token, "{");
        if (depth < 0)
            return token;
    }
    return NULL;
}

// The word before the parentheses that precede a block: "for", "if", or a function's name.
static const Token *block_keyword(const Token *brace)
{
    const Token *token = brace - 1 - token_is(brace - 1, "const");
    if (!token_is(token, ")"))
        return token;
    for (int depth = 0; *token->text;) {
        depth += token_is(token, ")") - token_is(token, "(");
        token--;
        if (depth == 0)
            break;
    }
    return token;
}

Span statement_function(Point point)
{
    Span function = source_line_tokens(point);
    if (span_is_empty(function))
        return function;
    for (const Token *brace = function.end - 1; (brace = enclosing_block(brace));)
        if (token_is_any(brace - 1, ") const"))
            function = span_part(function, brace, token_closing(brace));
    return function;
}

Span statement_function_up_to(Point point)
{
    Span function = statement_function(point);
    function.end = source_line_tokens(point).end;
    return function;
}

static bool is_block_barrier(const Token *token)
{
    return starts_with(token->text + strspn(token->text, "_"), "syncthreads") ||
           (token_is(token, "sync") && token_is(token + 1, "("));
}

uint32_t statement_barrier_between(Point first, Point last)
{
    Span from = source_line_tokens(first), to = source_line_tokens(last);
    if (from.source != to.source || span_is_empty(from))
        return 0;
    // A barrier under an #if of its own may not have been compiled.
    for (const Token *token = from.end; token < to.begin; token++)
        if (is_block_barrier(token) && token->conditions <= from.begin->conditions)
            return token->line;
    return 0;
}

uint32_t statement_loop_around(Point first, Point last)
{
    Span from = source_line_tokens(first), to = source_line_tokens(last);
    if (from.source != to.source || span_is_empty(from))
        return 0;
    for (const Token *brace = from.begin; (brace = enclosing_block(brace));) {
        const Token *keyword = block_keyword(brace);
        if (token_is_any(keyword, "for while do") && token_closing(brace) >= to.begin)
            return keyword->line;
    }
    return 0;
}
