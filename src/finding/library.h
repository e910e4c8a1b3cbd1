// Whose code a file or a symbol is: the user's, or a library's. Reports point at the user's lines.
#pragma once

#include "base/base.h"

enum { OWNERSHIP_BYTES = 4096 };

// What --library and --own-code say. Each list is a sequence of real paths and libraries' names
// that ends with an empty string.
typedef struct {
    char libraries[OWNERSHIP_BYTES], own[OWNERSHIP_BYTES];
} Ownership;

// Call it before the first question about a file. `stated` must last.
void library_set_ownership(const Ownership *stated);

// The name of the library that a file belongs to, which --own-code accepts; NULL if it is the
// user's. It is to be freed. source_library() keeps the answers.
char *library_of_file(const char *path);
// Whether --own-code names the file, or its library.
bool library_is_claimed(const char *path);
// Whether a file belongs to the toolkit, the system or an installed package, whatever is stated.
bool library_is_installed(const char *path);

// For code with no lines: the template library in whose namespace a mangled name lies, or NULL.
const char *library_of_symbol(const char *symbol);

// Whether it names a library that is recognized wherever it lies.
bool library_is_known(const char *name);
// Whether it is a file of CUB's or Thrust's algorithms.
bool library_has_algorithms(const char *path);
