// Finds the expressions behind a size or a grid in C++ and in each Python front end.
#include "report/edit/sizes.h"

#include "report/phrase.h"

enum { MOST_INDIRECTIONS = 4, STREAM_SETTING = 3 };

// Item `number` of the list that a bracket opens; empty if the list is shorter.
static Span item_of(Span code, const Token *opening, int number)
{
    const Token *end = token_expression_end(opening + 1);
    if (number == 0)
        return span_part(code, opening + 1, end);
    return token_is(end, ",") ? item_of(code, end, number - 1) : (Span){0};
}

static bool same_text(Span a, Span b)
{
    return !span_is_empty(a) && !span_is_empty(b) && strcmp(span_text(a), span_text(b)) == 0;
}

// --- Allocations

const char *size_times(Span count, uint64_t value, const char *factor)
{
    const char *text = span_text(count) ?: phrase("%" PRIu64, value);
    return phrase(span_find(count, "+ - << ?") ? "(%s) * %s" : "%s * %s", text, factor);
}

bool allocation_is_for_one(const Incident *incident)
{
    const Spot *made = incident->allocation, *user = incident->launch ?: incident->subject;
    if (!made || !made->on_host)
        return false;
    bool is_own = !made->callers || strcmp(made->at.function ?: "", user->at.function ?: "") == 0;
    FOR_EACH (caller, user->callers)
        is_own |= strcmp(made->at.function ?: "", caller->function ?: "") == 0;
    return is_own;
}

const char *size_of_element(const Incident *incident, const Array *array)
{
    if (array->is_scripts || array->is_python)
        return array->element_size ? array_sizeof(array) : NULL;
    Declaration host = {0};
    if (incident->allocation)
        host = declaration_find(incident->allocation->at, array->host_name);
    uint32_t size = declaration_type_size(host.type);
    if (host.type && host.pointers == 1 && !host.rank && (!size || size == array->element_size))
        return phrase("sizeof(%s)", host.type);
    if (declaration_type_size(array->type))
        return array_sizeof(array);
    return array->host_name && !host.name ? phrase("sizeof(*%s)", array->host_name) : NULL;
}

bool edit_allocation_size(Edit **edits, const Incident *incident, const Array *array,
                          const char *size)
{
    Span old = array_size_argument(incident);
    if (!allocation_is_for_one(incident) || !edit_replace(edits, old, size))
        return false;
    Span function = statement_function(incident->allocation->at);
    for (const Token *call = old.end; array->host_name && call < function.end; call++) {
        if (!token_is_any(call, "cudaMemcpy cudaMemcpyAsync cudaMemset cudaMemsetAsync") ||
            !token_is(call + 1, "(") || !same_text(item_of(function, call + 1, 2), old))
            continue;
        for (int side = 0; side < 2; side++)
            if (strcmp(statement_variable(item_of(function, call + 1, side)) ?: "",
                       array->host_name) == 0) {
                edit_replace(edits, item_of(function, call + 1, 2), size);
                break;
            }
    }
    return true;
}

// --- Grids

static Span grid_of_launch(const Incident *incident)
{
    Point at = incident->launch->at;
    if (!point_is_python(at))
        return statement_launch_setting(at, 0);
    const Statement *statement = tree_at(at);
    Span code = statement ? statement->span : (Span){0};
    for (const Token *token = code.begin; token < code.end; token++) {
        bool is_numbas = incident->dialect == DIALECT_NUMBA && token_is(token, "[") &&
                         token_is(token_closing(token) + 1, "(");
        bool is_keyword = token_is(token, "=") && token_is(token - 1, "grid");
        bool is_cupys = incident->dialect == DIALECT_CUPY && token_is(token, "(") &&
                        !token_is(token + 2, "=") && token_is_name(token - 1);
        if (is_numbas || is_keyword || is_cupys)
            return item_of(code, token, 0);
    }
    return (Span){0};
}

// What a variable was set to, if nothing changes it before the launch; else empty.
static Span only_value(Point launch, const Token *name)
{
    Declaration declared = declaration_find(launch, name->text);
    Mention *mentions = statement_mentions(statement_function_up_to(launch), name->text);
    bool is_changed = false;
    FOR_EACH (mention, mentions)
        is_changed |= mention->assignment && mention->whole.begin->line > declared.line;
    arrfree(mentions);
    return is_changed || declared.is_parameter ? (Span){0} : declared.value;
}

static bool is_used_once(Point launch, const Token *name)
{
    Mention *mentions = statement_mentions(statement_function(launch), name->text);
    bool is_once = arrlen(mentions) <= 2; // with its definition
    arrfree(mentions);
    return is_once;
}

// Looks through names, parentheses, dim3 and tuples. With `is_private`, only through names that
// nothing else uses.
static Span component_of(Point launch, Span grid, int axis, bool is_private, int indirections)
{
    if (span_is_empty(grid) || indirections > MOST_INDIRECTIONS)
        return (Span){0};
    const Token *opening = grid.begin + token_is_any(grid.begin, "dim3 make_uint3");
    if (token_is_any(opening, "( {") && token_closing(opening) == grid.end - 1)
        return component_of(launch, item_of(grid, opening, axis), 0, is_private, indirections + 1);
    if (grid.end - grid.begin == 1 && token_is_name(grid.begin))
        return is_private && !is_used_once(launch, grid.begin)
                   ? (Span){0}
                   : component_of(launch, only_value(launch, grid.begin), axis, is_private,
                                  indirections + 1);
    return axis == 0 ? grid : (Span){0};
}

// Further apart, one may use a name that is not yet defined where the other stands.
static bool can_exchange(Span a, Span b)
{
    return !span_is_empty(a) && !span_is_empty(b) && a.source == b.source &&
           (a.end <= b.begin || b.end <= a.begin) &&
           abs((int)a.begin->line - (int)b.begin->line) <= 1;
}

bool edit_exchange_grid_axes(Edit **edits, const Incident *incident, int first, int second)
{
    if (!incident->launch)
        return false;
    Span grid = grid_of_launch(incident),
         a = component_of(incident->launch->at, grid, first, true, 0),
         b = component_of(incident->launch->at, grid, second, true, 0);
    Edit *both = NULL;
    if (!can_exchange(a, b) || !edit_replace(&both, a, span_text(b)) ||
        !edit_replace(&both, b, span_text(a))) {
        arrfree(both);
        return false;
    }
    FOR_EACH (edit, both)
        arrput(*edits, *edit);
    arrfree(both);
    return true;
}

GridDivision grid_division(const Incident *incident, int axis)
{
    if (!incident->launch)
        return (GridDivision){0};
    Span whole = component_of(incident->launch->at, grid_of_launch(incident), axis, false, 0),
         inner = whole;
    if (span_is_empty(whole))
        return (GridDivision){0};
    // ceil() of a quotient of integers, and Python's int(), round down all the same.
    if (token_is_any(whole.begin, "ceil ceilf int") && token_is(whole.begin + 1, "(") &&
        token_closing(whole.begin + 1) == whole.end - 1)
        inner = item_of(whole, whole.begin + 1, 0);
    const Token *slash = span_find(inner, "/ //");
    if (!slash)
        return (GridDivision){0};
    Span count = span_part(inner, inner.begin, slash),
         each = span_part(inner, slash + 1, inner.end);
    if (span_find(count, "+ - ? << >> , float double") ||
        span_find(each, "+ - * / // % ? << >> , ( )"))
        return (GridDivision){0};
    for (const Token *token = count.begin; token < count.end; token++)
        if (token_is_any(token, "( [") && token_closing(token) >= count.end)
            return (GridDivision){0};
    return (GridDivision){whole, phrase("(%s + %s - 1) %s %s", span_text(count), span_text(each),
                                        slash->is_python ? "//" : "/", span_text(each))};
}

// --- First values

// The name under which a script has imported NumPy, or NULL.
static const char *numpy_in(const char *script)
{
    Span file = source_tokens(script);
    for (const Token *token = file.begin; token < file.end; token++)
        if (token_is(token, "import") && token_is(token + 1, "numpy") && !token_is(token + 2, "."))
            return token_is(token + 2, "as") ? token[3].text : "numpy";
    return NULL;
}

static bool clear_in_python(Edit **edits, const Incident *incident, const Array *array)
{
    Point at = incident->allocation->at;
    Span line = source_line_tokens(at);
    const char *makers = "empty empty_like device_array mem_alloc";
    const Token *call = span_find(line, makers);
    if (!call || !token_is(call + 1, "(") || !token_is(call - 1, ".") ||
        span_find(span_part(line, call + 1, line.end), makers))
        return false;
    Span name = span_part(line, call, call + 1);
    const char *module = call[-2].text, *numpy = numpy_in(at.file);
    if (token_is_any(call, "empty empty_like"))
        return edit_replace(edits, name, token_is(call, "empty") ? "zeros" : "zeros_like");
    if (token_is(call, "mem_alloc"))
        return array->host_name && !token_is(call - 3, ".") &&
               edit_insert_after(edits, tree_at(at),
                                 phrase("%s.memset_d8(%s, 0, %s)", module, array->host_name,
                                        span_text(item_of(line, call + 1, 0))));
    // Beyond a shape and a dtype, the arguments of the two differ.
    Span arguments = span_part(line, call + 1, token_closing(call + 1) + 1);
    return numpy && span_is_empty(item_of(line, call + 1, 2)) &&
           !span_find(arguments, "stream strides") &&
           edit_replace(edits, name, phrase("to_device(%s.zeros", numpy)) &&
           edit_surround(edits, arguments, "", ")");
}

bool edit_clear_allocation(Edit **edits, const Incident *incident, const Array *array)
{
    if (!allocation_is_for_one(incident))
        return false;
    const Spot *made = incident->allocation;
    if (point_is_python(made->at))
        return clear_in_python(edits, incident, array);

    // cudaMemset works in the default stream, which need not order another.
    const Statement *statement = tree_holding(array_size_argument(incident));
    Span size = array_size_argument(incident);
    if (!statement || statement->kind != STATEMENT_SIMPLE || !array->host_name ||
        !incident->launch ||
        !word_is_any(made->operation,
                     "cudaMalloc cudaMallocManaged cudaMallocHost cudaHostAlloc") ||
        span_find(size, "++ -- =") ||
        span_is_empty(statement_launch_setting(incident->launch->at, 0)) ||
        !span_is_empty(statement_launch_setting(incident->launch->at, STREAM_SETTING)) ||
        !span_find(statement_argument(made->at, made->operation, 0), "&"))
        return false;
    const char *call = phrase("cudaMemset(%s, 0, %s)", array->host_name, span_text(size));
    // A macro that checks the allocation's status checks this call's too.
    const Token *first = statement->span.begin;
    if (incident->record->memory.kind != MEMORY_DEVICE)
        return edit_insert_after(edits, statement,
                                 phrase("memset(%s, 0, %s)", array->host_name, span_text(size)));
    if (token_is(first + 1, "(") && token_is(first + 2, made->operation) &&
        token_closing(first + 3) + 1 == token_closing(first + 1))
        call = phrase("%s(%s)", first->text, call);
    return edit_insert_after(edits, statement, call);
}
