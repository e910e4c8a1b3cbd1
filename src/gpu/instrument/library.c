// Works on the text as nvcc lays it out: an instruction a line, and a body's braces in column 0.
#include "gpu/instrument/library.h"

// What nvcc made of device.cu.
EMBED_TEXT(plain_library, WARPCHECK_DEVICE_PTX_75);
EMBED_TEXT(clocked_library, WARPCHECK_DEVICE_PTX_90);

uint32_t library_version(void)
{
    char *rest = strstr(plain_library, "\n.version") + strlen("\n.version");
    unsigned long major = strtoul(rest, &rest, 10);
    return (uint32_t)(10 * major + strtoul(rest + 1, NULL, 10));
}

static const char *text_of(Library library)
{
    return library.is_clocked ? clocked_library : plain_library;
}

typedef struct {
    char *text, *call; // the latter as it stands in a caller
    bool is_needed;
} Function;

// An stb_ds array, in the library's order. No function is visible, so the assembler may change how
// it is called.
static Function *functions_of(Library library)
{
    static Function *tables[2];
    Function **table = &tables[library.is_clocked];
    for (const char *at = *table ? NULL : strstr(text_of(library), ".func "); at;) {
        const char *name_end = strstr(at, "(\n"), *end = strstr(at, "\n}\n"),
                   *name = (const char *)memrchr(at, ' ', (size_t)(name_end - at)) + 1;
        arrput(*table, ((Function){must_format("%.*s\n}\n", (int)(end - at), at),
                                   must_format("%.*s,", (int)(name_end - name), name), false}));
        at = strstr(end, ".func ");
    }
    return *table;
}

// Each function comes before its callers.
void library_print(Library library, const char *user)
{
    Function *functions = functions_of(library), *end = functions + arrlen(functions);
    for (Function *function = end; function-- > functions;) {
        function->is_needed = strstr(user, function->call);
        for (const Function *caller = function + 1; caller < end; caller++)
            function->is_needed |= caller->is_needed && strstr(caller->text, function->call);
    }
    FOR_EACH (function, functions)
        if (function->is_needed)
            fputs(function->text, library.text);
}

typedef struct {
    const char *result_width;
    const char *body, *end;
} Definition;

static Definition find(Library library, const char *function)
{
    static HASH_MAP(const char *, Definition) tables[2];
    if (shgeti(tables[library.is_clocked], function) < 0) {
        char *head = must_format("func_retval0) warpcheck_%s(", function);
        const char *at = strstr(text_of(library), head),
                   *body = strstr(at, "\n{\n") + strlen("\n{\n");
        bool is_wide = starts_with(at - strlen("64 "), "64");
        shput(tables[library.is_clocked], function,
              ((Definition){is_wide ? "64" : "32", body, strstr(body, "\n}\n")}));
        free(head);
    }
    return shget(tables[library.is_clocked], function);
}

// The function's parameters and result become registers.
static void copy_line(FILE *text, const char *line)
{
    char class = 0, width[3] = "", operand[32] = "", index[3] = "";
    if (sscanf(line, " ld.param.%c%2[0-9] %31[^,], [warpcheck_%*[a-z_]%2[0-9]", &class, width,
               operand, index) == 4) {
        const char *wanted = starts_with(operand, "%rd")   ? "64"
                             : starts_with(operand, "%rs") ? "16"
                                                           : "32";
        class = class == 's' ? 's' : 'u';
        fprintf(text, "cvt.%c%s.%c%s %s, %%argument%s;\n", class, wanted, class, width, operand,
                index);
    } else if (sscanf(line, " st.param.b%2[0-9] [func_retval0%*[^,], %31[^;]", width, operand) ==
               2) {
        fprintf(text, "mov.b%s %%result, %s;\n", width, operand);
    } else if (strcmp(line, "\tret;") == 0) {
        fputs("bra returned;\n", text);
    } else if (*line) {
        fprintf(text, "%s\n", line);
    }
}

static void print_copy(FILE *text, const char *result, Definition definition, char *arguments)
{
    int count = 0;
    for (char *width = NULL; (width = strsep(&arguments, " ")); count++)
        fprintf(text, ".reg .b%s %%argument%d;\nmov.b%s %%argument%d, %s;\n", width, count, width,
                count, strsep(&arguments, " "));
    // The body has a scope of its own, since its registers are named like the kernel's.
    fprintf(text, ".reg .b%s %%result;\n{\n", definition.result_width);
    char *body = must_format("%.*s", (int)(definition.end - definition.body), definition.body);
    for (char *rest = body; rest;)
        copy_line(text, strsep(&rest, "\n"));
    free(body);
    fprintf(text, "}\nreturned:\nmov.b%s %s, %%result;\n", definition.result_width, result);
}

static void print_call(Library library, const char *result, const char *function, char *arguments)
{
    FILE *text = library.text;
    int count = 0;
    for (char *width = NULL; (width = strsep(&arguments, " ")); count++)
        fprintf(text, ".param .b%s a%d;\nst.param.b%s [a%d], %s;\n", width, count, width, count,
                strsep(&arguments, " "));
    const char *width = find(library, function).result_width;
    fprintf(text, ".param .b%s result;\ncall (result), warpcheck_%s, (", width, function);
    for (int i = 0; i < count; i++)
        fprintf(text, i ? ", a%d" : "a%d", i);
    fprintf(text, ");\nld.param.b%s %s, [result];\n", width, result);
}

void library_call(Library library, const char *result, const char *function, const char *format,
                  ...)
{
    char arguments[512];
    va_list values;
    va_start(values, format);
    vsnprintf(arguments, sizeof arguments, format, values);
    va_end(values);

    fputs("{\n", library.text);
    if (library.inlines)
        print_copy(library.text, result, find(library, function), arguments);
    else
        print_call(library, result, function, arguments);
    fputs("}\n", library.text);
}
