// Knows the functions that make arrays, and where each takes its dtype. Any other expression is
// left alone, since converting a view would cut it off from its array.
#include "report/edit/dtype.h"

#include "report/phrase.h"
#include "report/source/declaration.h"
#include "report/source/script.h"

static const char modules[] = "numpy cupy numba.cuda pycuda.gpuarray pycuda.driver";
static const char scalar_types[] =
    "bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 intc intp "
    "float16 float32 float64 single double complex64 complex128";

static const struct {
    const char *functions;
    int position; // of the dtype among the arguments; -1 where it only has a keyword
} makers[] = {
    {"zeros ones empty array asarray ascontiguousarray zeros_like ones_like empty_like "
     "device_array "
     "pinned_array mapped_array managed_array pagelocked_empty pagelocked_zeros",
     1},
    {"full full_like", 2},
    {"arange", 3},
    {"linspace eye", -1},
};

static const char *spelled_in(const Statement *user, const char *dtype)
{
    return script_name_for(user, phrase("numpy.%s", dtype))
               ?: script_name_for(user, phrase("cupy.%s", dtype));
}

const char *dtype_spelled(Point call, const char *dtype)
{
    return spelled_in(tree_at(call), dtype);
}

// Whether `callee` is `function` of one of the modules, by the script's imports.
static bool is_of_module(const Statement *user, Span callee, const char *function)
{
    char *rest = phrase("%s", modules);
    for (const char *module; (module = strsep(&rest, " "));)
        if (strcmp(script_name_for(user, phrase("%s.%s", module, function)) ?: "",
                   span_text(callee)) == 0)
            return true;
    return false;
}

static bool set_dtype_argument(Edit **edits, Span call, const Token *opening, int position,
                               const char *type)
{
    Span *arguments = script_positional(call, opening),
         given = script_keyword(call, opening, "dtype");
    if (position >= 0 && arrlen(arguments) > position)
        given = arguments[position];
    bool is_plain = arguments != NULL;
    arrfree(arguments);
    if (!span_is_empty(given))
        return edit_replace(edits, given, type);
    const Token *last = call.end - 2 - token_is(call.end - 2, ",");
    return is_plain &&
           edit_surround(edits, span_part(call, last, last + 1), "", phrase(", dtype=%s", type));
}

static bool retype(Edit **edits, Span value, const char *dtype)
{
    const Token *opening = span_is_empty(value) ? NULL : script_last_list(value);
    const Statement *statement = tree_holding(value);
    const char *type = spelled_in(statement, dtype);
    if (!opening || opening == value.begin || !type)
        return false;
    Span callee = span_part(value, value.begin, opening);
    const char *function = opening[-1].text;
    bool is_one_term = true; // and so no sum of two arrays, whose type the other decides too
    for (const Token *token = callee.begin; token < callee.end; token++) {
        token = token_is_any(token, "( [") ? token_closing(token) : token;
        is_one_term &=
            token_is_any(token, ". ) ]") ||
            (token_is_name(token) && (token == callee.begin || token_is(token - 1, ".")));
    }
    if (!is_one_term)
        return false;
    if (token_is(opening - 1, "astype"))
        return set_dtype_argument(edits, value, opening, 0, type);
    if (token_is_any(opening - 1, "reshape ravel copy") && token_is(opening - 2, "."))
        return retype(edits, span_part(value, value.begin, opening - 2), dtype);
    if (span_find(callee, "random")) // a new array
        return edit_surround(edits, value, "", phrase(".astype(%s)", type));
    if (!is_of_module(statement, callee, function))
        return false;
    for (size_t i = 0; i < COUNT_OF(makers); i++) {
        if (!word_is_any(function, makers[i].functions))
            continue;
        // A value that is not whole would be cut before it is used as a step.
        bool may_cut = strstr(dtype, "int") && makers[i].position > 2 &&
                       strchr(span_text(span_part(value, opening, value.end)), '/');
        return !may_cut && set_dtype_argument(edits, value, opening, makers[i].position, type);
    }
    Span *arguments =
        word_is_any(function, "to_device to_gpu") ? script_positional(value, opening) : NULL;
    Span uploaded = arguments ? arguments[0] : (Span){0};
    arrfree(arguments);
    if (uploaded.end - uploaded.begin == 1)
        return edit_surround(edits, uploaded, "", phrase(".astype(%s)", type));
    return retype(edits, uploaded, dtype);
}

bool edit_array_dtype(Edit **edits, Point call, const char *variable, const char *dtype)
{
    return dtype && retype(edits, script_only_value(tree_at(call), variable), dtype);
}

// A launch has its arguments in a tuple in CuPy, and before `block=` in PyCUDA.
static Span *launch_arguments(const Statement *launch)
{
    if (!launch || !launch->is_python || launch->kind > STATEMENT_JUMP)
        return NULL;
    Span call = span_part(launch->span, launch->span.begin, launch->span.end - 1);
    const Token *opening = script_last_list(call);
    Span *arguments = script_positional(call, opening),
         tuple = script_keyword(call, opening, "args");
    if (span_is_empty(tuple) && !span_is_empty(script_keyword(call, opening, "block")))
        return arguments;
    if (arrlen(arguments) > 2)
        tuple = arguments[2];
    arrfree(arguments);
    bool is_tuple = !span_is_empty(tuple) && script_last_list(tuple) == tuple.begin;
    return is_tuple ? script_positional(tuple, tuple.begin) : NULL;
}

bool edit_scalar_dtype(Edit **edits, Point call, Point kernel, const char *name, const char *dtype)
{
    Span *arguments = launch_arguments(tree_at(call)), argument = {0};
    uint32_t count = arrlenu(arguments);
    bool is_complete = count && declaration_of_parameter(kernel, count - 1).name &&
                       !declaration_of_parameter(kernel, count).name;
    for (uint32_t i = 0; is_complete && i < count; i++)
        if (strcmp(declaration_of_parameter(kernel, i).name ?: "", name) == 0)
            argument = arguments[i];
    arrfree(arguments);
    const char *type = dtype ? dtype_spelled(call, dtype) : NULL;
    if (span_is_empty(argument) || !type)
        return false;
    const Token *opening = script_last_list(argument);
    if (opening == argument.begin + 3 && token_is(opening - 2, ".") &&
        token_is_any(opening - 1, scalar_types))
        return edit_replace(edits, span_part(argument, argument.begin, opening), type);
    return edit_surround(edits, argument, phrase("%s(", type), ")");
}
