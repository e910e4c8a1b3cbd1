// Names as the user wrote them, and whose namespace they lie in.
#include "finding/library.h"
#include "finding/name.h"
#include "unit.h"

static bool is_named(const char *symbol, const char *expected)
{
    char *name = name_plain(symbol);
    bool is_right = strcmp(name, expected) == 0;
    free(name);
    return is_right;
}

// With template arguments that are too long for the demangler.
static bool is_named_when_long(const char *before, const char *after, const char *expected)
{
    char arguments[3000] = "";
    memset(arguments, 'i', sizeof arguments - 1);
    char *symbol = must_format("%sI%sE%s", before, arguments, after);
    bool is_right = is_named(symbol, expected);
    free(symbol);
    return is_right;
}

int main(void)
{
    EXPECT(is_named("_ZZ4mainENKUliE_clEi", NAME_OF_LAMBDA));
    EXPECT(is_named("_ZZZ4mainENKUliE_clEiE4tile", "tile"));
    EXPECT(is_named("_ZNK4AxpyIfEclEi", "Axpy::operator()"));
    EXPECT(is_named("_Z13operator_normPf", "operator_norm"));
    EXPECT(is_named("ends_$_3", "ends"));
    EXPECT(is_named_when_long("_ZN4cute4copy", "Evv", "copy"));
    EXPECT(is_named_when_long("_ZZ4gemm", "vvE4tile_$_1", "tile"));

    EXPECT(strcmp(library_of_symbol("_ZN6Kokkos5fenceEv") ?: "", "Kokkos") == 0);
    EXPECT(!library_of_symbol("_ZN9KokkosApp5fenceEv"));
    EXPECT(!library_of_symbol("_ZN4mine6Kokkos5fenceEv"));
    EXPECT(!library_of_symbol("_Z4cutePf"));
    return EXIT_SUCCESS;
}
