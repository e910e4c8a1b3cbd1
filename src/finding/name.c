// Demangles with libiberty.
#include "finding/name.h"

#include "base/base.h"

#include <libiberty/demangle.h>

// "ns::scan<int>(int*)::tile" gives "tile", and "scan<ns::pair>" gives "scan".
static char *last_component(const char *name)
{
    const char *start = name;
    int depth = 0;
    for (const char *c = name; *c && !starts_with(start, "operator"); c++) {
        depth += (strchr("<({", *c) != NULL) - (strchr(">)}", *c) != NULL);
        if (depth == 0 && starts_with(c, "::"))
            start = c + 2;
    }
    return must_format("%.*s", (int)strcspn(start, "<[($"), start);
}

char *name_plain(const char *symbol)
{
    // Relocatable device code puts a prefix before the names of static things.
    const char *mangled = starts_with(symbol, "__nv_static_") ? strstr(symbol, "__Z") : NULL;
    char *demangled = cplus_demangle_v3(mangled ? mangled + 1 : symbol, DMGL_NO_OPTS);
    char *name = last_component(demangled ?: symbol);
    free(demangled);
    return name;
}

size_t name_index(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; name && i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return i;
    return count;
}
