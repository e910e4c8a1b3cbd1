// The user's files, on their way to nvcc and Python.
#pragma once

#include <stdbool.h>

// nvcc runs its tools through a shell, which would expand or run parts of a path that is not plain.
bool path_is_plain(const char *path);

// One of nvcc's arguments. If it names a file or a folder whose path is not plain, the result names
// a stand-in for that, which is made in `folder`.
char *source_for_nvcc(char *word, const char *folder);

// The path, written so that it is not taken for an option.
char *path_as_argument(char *path);

// Each ends the command with a message if it finds UTF-16, which neither nvcc nor Python reads.
void source_check_encoding(const char *path);
// The sources among nvcc's arguments, and the headers of the user's that they include.
void sources_check_encoding(char **words);

// By its ending, in either case: files from Windows often have .CU.
bool path_is_cuda(const char *path);
