// Demangles with libiberty.
#include "finding/name.h"

#include "base/base.h"

#include <ctype.h>
#include <libiberty/demangle.h>

// The length of an operator's name at the start of `text`, such as "operator<<"; else 0.
static size_t operator_length(const char *text)
{
    size_t word = strlen("operator");
    if (!starts_with(text, "operator"))
        return 0;
    if (starts_with(text + word, "()") || starts_with(text + word, "[]"))
        return word + 2;
    size_t signs = strspn(text + word, "<>=!+-*/%&|^~,");
    return signs ? word + signs : 0;
}

// "ns::scan<int>(int*)::tile" gives "tile", and "scan<ns::pair>" gives "scan".
static char *last_component(const char *name)
{
    const char *start = name, *scope = "";
    int depth = 0;
    for (const char *c = name; *c; c += MAX(operator_length(c), 1)) {
        depth += (strchr("<({", *c) != NULL) - (strchr(">)}", *c) != NULL);
        if (depth == 0 && starts_with(c, "::")) {
            scope = start;
            start = c + 2;
        }
    }
    if (starts_with(start, "operator()") && (starts_with(scope, "{lambda") || *scope == '$'))
        return strdup(NAME_OF_LAMBDA);
    if (operator_length(start) && isalpha(*scope)) // its class says more than it does
        return must_format("%.*s::%.*s", (int)strcspn(scope, "<[(:"), scope,
                           (int)operator_length(start), start);
    size_t length = operator_length(start) ?: strcspn(start, "<[($");
    const char *piece = strstr(start, NAME_OF_PIECE);
    return strndup(start, piece ? MIN(length, (size_t)(piece - start)) : length);
}

// libiberty gives up on names of more than a kilobyte, as template libraries have them. This takes
// the name of a local variable from the end, and any other from before its template arguments.
static char *name_in_long_symbol(const char *symbol)
{
    char *name = NULL;
    size_t length = 0;
    bool is_local = starts_with(symbol, "_ZZ");
    for (const char *end = symbol; is_local && (end = strchr(end, 'E')); end++) {
        length = strtoul(end + 1, &name, 10);
        if (length && strnlen(name, length) == length && strchr("_", name[length]))
            return strndup(name, length);
    }
    if (is_local && strstr(symbol, "NKUl"))
        return strdup(NAME_OF_LAMBDA);
    const char *next = symbol + strspn(symbol, "_ZNVKL");
    for (length = 0; isdigit(*next); next = name + length) {
        length = strtoul(next, &name, 10);
        length = strnlen(name, length);
    }
    return length ? strndup(name, length) : strdup(symbol);
}

char *name_plain(const char *symbol)
{
    // Relocatable device code puts a prefix before the names of static things.
    const char *mangled = starts_with(symbol, "__nv_static_") ? strstr(symbol, "__Z") : NULL;
    mangled = mangled ? mangled + 1 : symbol;
    char *demangled = cplus_demangle_v3(mangled, DMGL_NO_OPTS);
    if (!demangled && starts_with(mangled, "_Z"))
        return name_in_long_symbol(mangled);
    char *name = last_component(demangled ?: symbol);
    free(demangled);
    return name;
}

bool name_has_lambda(const char *symbol)
{
    return symbol && starts_with(symbol, "_Z") && strstr(symbol, "Ul");
}

size_t name_index(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; name && i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return i;
    return count;
}
