// Names as the user wrote them.
#pragma once

// The name of a function or variable with no scope, template arguments or parameters: "tile" for
// _ZZ4scanIiEvPT_E4tile. It is to free().
char *name_plain(const char *symbol);
