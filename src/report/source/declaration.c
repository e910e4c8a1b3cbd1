// A declaration is read forwards from the start of a statement or parameter: specifiers, then
// declarators. Names are looked up backwards from their use, skipping blocks that have closed.
#include "report/source/declaration.h"

#include "report/phrase.h"

enum { MAX_INDIRECTIONS = 4 };

static const char qualifiers[] =
    "const volatile static extern constexpr register struct typename __restrict__ __restrict "
    "__shared__ __device__ __constant__ __managed__ __grid_constant__";
static const char static_spaces[] = "__shared__ __device__ __constant__ __managed__";
static const char statement_words[] = "return else do goto case delete new throw sizeof using";

uint32_t declaration_type_size(const char *type)
{
    // The first match wins, so "long long int" and "unsigned char" come out right.
    static const struct {
        uint32_t size;
        const char *words;
    } sizes[] = {
        {1, "char bool int8_t uint8_t"},
        {2, "short int16_t uint16_t half __half __nv_bfloat16 nv_bfloat16 char2 uchar2"},
        {3, "char3 uchar3"},
        {8, "long double size_t ptrdiff_t int64_t uint64_t float2 int2 uint2 cuComplex"},
        {4, "int unsigned float int32_t uint32_t uint half2 __half2 char4 uchar4 short2"},
        {12, "float3 int3 uint3 dim3"},
        {16, "float4 int4 uint4 double2 longlong2 ulonglong2 cuDoubleComplex"},
        {24, "double3"},
        {32, "double4"},
        {48, "curandState curandState_t curandStateXORWOW_t"},
        {64, "curandStatePhilox4_32_10_t"},
    };
    if (!type || strchr(type, '<'))
        return 0;
    if (ends_with(type, "*"))
        return sizeof(void *);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        char *rest = phrase("%s", type);
        for (const char *word; (word = strsep(&rest, " :"));)
            if (word_is_any(word, sizes[i].words))
                return sizes[i].size;
    }
    return 0;
}

static const Token *skip_template_arguments(const Token *token)
{
    for (int depth = 0; *token->text && !token_is_any(token, "; { }");) {
        depth += token_is(token, "<") - token_is(token, ">") - 3 * token_is(token, ">>>");
        token++;
        if (depth <= 0)
            break;
    }
    return token;
}

// Reads the type at `*cursor`, and stops at the first declarator. NULL if there is no type.
static const char *read_specifiers(Span file, const Token **cursor)
{
    const char *type = NULL;
    const Token *token = *cursor;
    while (token_is_name(token) && !token_is_any(token, statement_words)) {
        const Token *next = token + 1;
        if (token_is_any(token, "__align__ alignas") && token_is(next, "(")) {
            token = token_closing(next);
            token += *token->text != '\0';
            continue;
        }
        while (token_is(next, "::") && token_is_name(next + 1))
            next += 2;
        next = token_is(next, "<") ? skip_template_arguments(next) : next;
        if (!token_is_name(next) && !token_is_any(next, "* & &&"))
            break;
        const char *word = span_text(span_part(file, token, next));
        if (!token_is_any(token, qualifiers))
            type = type ? phrase("%s %s", type, word) : word;
        token = next;
    }
    *cursor = token;
    return type;
}

static Declaration read_declarator(Span file, const char *type, const Token **cursor)
{
    Declaration declared = {.type = word_is_any(type, "auto void") ? NULL : type};
    const Token *token = *cursor;
    for (; token_is_any(token, "* & &&") || token_is_any(token, qualifiers); token++)
        declared.pointers += token_is(token, "*");
    if (token_is_name(token)) {
        declared.name = token->text;
        declared.line = token++->line;
    }
    while (token_is(token, "[") && token_is(token_closing(token), "]")) {
        if (declared.rank < DECLARATION_MAX_RANK)
            declared.extents[declared.rank++] = span_part(file, token + 1, token_closing(token));
        token = token_closing(token) + 1;
    }
    if (!token_is_any(token, "= , ; ) ( { :"))
        declared.name = NULL;
    *cursor = token_expression_end(token);
    if (token_is_any(token, "= ( {"))
        declared.value = span_part(file, token + token_is(token, "="), *cursor);
    return declared;
}

// The parenthesis that opens the parameters of the definition nearest to `function`.
static const Token *parameter_list(Point function)
{
    Span file = source_tokens(function.file);
    const Token *found = NULL;
    for (const Token *token = file.begin; function.function && token < file.end; token++) {
        if (found && token->line > function.line)
            break;
        if (!token_is(token, function.function) || !token_is(token + 1, "("))
            continue;
        const Token *closing = token_closing(token + 1);
        if (*closing->text && token_is(closing + 1, "{"))
            found = token + 1;
    }
    return found;
}

Declaration declaration_of_parameter(Point function, uint32_t index)
{
    Span file = source_tokens(function.file);
    const Token *token = parameter_list(function);
    for (uint32_t i = 0; token && token_is_any(token, "( ,"); i++) {
        token++;
        const char *type = read_specifiers(file, &token);
        Declaration parameter = read_declarator(file, type ?: "auto", &token);
        parameter.is_parameter = true;
        if (i == index && type)
            return parameter;
    }
    return (Declaration){0};
}

// Looks for `name` among the declarators of the statement or parameter that begins at `token`.
static Declaration declared_at(Span file, const Token *token, const char *name)
{
    bool is_parameter =
        token_is(token - 1, ",") || (token_is(token - 1, "(") && !token_is(token - 2, "for"));
    const Token *start = token;
    const char *type = read_specifiers(file, &token);
    bool is_static = span_find(span_part(file, start, token), static_spaces) != NULL;
    // In f(a * b), a is not a type.
    if (type && is_parameter && token_is_any(token, "* &") && token->spaced && token[1].spaced &&
        !declaration_type_size(type))
        type = NULL;
    while (type) {
        Declaration declared = read_declarator(file, type, &token);
        declared.is_static = is_static;
        declared.is_parameter = is_parameter;
        if (declared.name && strcmp(declared.name, name) == 0)
            return declared;
        if (is_parameter || !token_is(token++, ","))
            break;
    }
    return (Declaration){0};
}

static Declaration find_before(Span file, const Token *use, const char *name)
{
    int closed_blocks = 0;
    bool in_closed_header = false, seen = false;
    for (const Token *token = use - 1; token >= file.begin; token--) {
        if (token_is(token, "}")) {
            closed_blocks++;
        } else if (token_is(token, "{") && closed_blocks) {
            in_closed_header = --closed_blocks == 0 && !token_is_any(token - 1, "= ]");
        } else if (token_is_any(token, "; {")) {
            in_closed_header = false;
        }
        if (closed_blocks || in_closed_header)
            continue;
        seen |= token_is(token, name);
        if (!seen || (token > file.begin && !token_is_any(token - 1, "; { } ( ,")))
            continue;
        Declaration declared = declared_at(file, token, name);
        if (declared.name)
            return declared;
    }
    return (Declaration){0};
}

Declaration declaration_find(Point use, const char *name)
{
    if (!name)
        return (Declaration){0};
    return find_before(source_tokens(use.file), source_line_tokens(use).end, name);
}

Declaration declaration_only(Declaration *candidates)
{
    Declaration found = {0};
    bool is_ambiguous = false;
    FOR_EACH (candidate, candidates) {
        if (!candidate->name)
            continue;
        is_ambiguous |= found.name && strcmp(found.name, candidate->name) != 0;
        found = *candidate;
    }
    arrfree(candidates);
    return is_ambiguous ? (Declaration){0} : found;
}

// What a name in an expression stands for: its macro's body or its initializer.
static Span meaning(Span expression, const Token *name)
{
    if (!token_is_name(name) || token_is_any(name - 1, ". ->"))
        return (Span){0};
    Span body = source_macro(expression.source, name->text);
    if (!span_is_empty(body))
        return body;
    Span file = source_whole(expression.source);
    bool is_in_code = name >= file.begin && name < file.end;
    return find_before(file, is_in_code ? name : file.end, name->text).value;
}

static const Token *trace(Span expression, const char *words, int indirections)
{
    const Token *found = span_find(expression, words);
    if (indirections == MAX_INDIRECTIONS)
        return found;
    for (const Token *token = expression.begin; !found && token < expression.end; token++)
        found = trace(meaning(expression, token), words, indirections + 1);
    return found;
}

const Token *declaration_trace(Span expression, const char *words)
{
    return trace(expression, words, 0);
}

// The last of `operators` that lies outside any brackets.
static const Token *last_operator(Span expression, const char *operators)
{
    const Token *found = NULL;
    for (const Token *token = expression.begin; token < expression.end; token++) {
        if (token_is_any(token, "( {"))
            token = token_closing(token);
        else if (token_is_any(token, operators))
            found = token;
    }
    return found;
}

static int64_t apply(char operator, int64_t left, int64_t right)
{
    switch (operator) {
    case '<':
        return right < 32 ? left << right : 0;
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    default:
        return left / right;
    }
}

static int64_t evaluate(Span expression, int indirections)
{
    static const char *const loosest_first[] = {"<<", "+ -", "* /"};
    if (span_is_empty(expression) || indirections > MAX_INDIRECTIONS)
        return 0;
    const Token *first = expression.begin, *last = expression.end - 1;
    for (size_t i = 0; i < COUNT_OF(loosest_first); i++) {
        const Token *split = last_operator(expression, loosest_first[i]);
        if (!split)
            continue;
        int64_t left = evaluate(span_part(expression, first, split), indirections);
        int64_t right = evaluate(span_part(expression, split + 1, last + 1), indirections);
        bool fit = left > 0 && right > 0 && left <= INT32_MAX && right <= INT32_MAX;
        return fit ? apply(*split->text, left, right) : 0;
    }
    if (token_is_any(first, "( {") && token_closing(first) == last)
        return evaluate(span_part(expression, first + 1, last), indirections);
    if (first != last)
        return 0;
    return token_is_name(first) ? evaluate(meaning(expression, first), indirections + 1)
                                : strtoll(first->text, NULL, 0);
}

int64_t declaration_evaluate(Span expression)
{
    int64_t value = evaluate(expression, 0);
    return MAX(value, 0);
}
