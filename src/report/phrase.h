// Small pieces of wording. Each result lasts as long as the command, so none is freed.
#pragma once

#include "finding/finding.h"

#include <inttypes.h>
#include <stdarg.h>

char *phrase(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *phrase_from_list(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

// The text of the calling function's `format` and the arguments after it.
#define FORMATTED(format)                                 \
    ({                                                    \
        va_list arguments;                                \
        va_start(arguments, format);                      \
        char *text = phrase_from_list(format, arguments); \
        va_end(arguments);                                \
        text;                                             \
    })

const char *phrase_count(uint64_t count, const char *noun); // "1 block", "2 launches"
const char *phrase_bytes(uint64_t count);
const char *phrase_size(uint64_t bytes);               // "512 MiB", "3.8 GiB"
const char *phrase_list(const char **items);           // "a, b and c", of an stb_ds array
const char *phrase_range(int64_t first, int64_t last); // "3", "3 to 7"
const char *phrase_joined(const char **items, const char *separator);

const char *phrase_coordinates(Dim3 index, Dim3 extent);  // "3", or "(3, 7)" if extent has rows
const char *phrase_extent(Dim3 extent, const char *noun); // "4 blocks", "16x16 threads"

// With `escape` before each of the `specials` in it.
const char *phrase_escaped(const char *text, const char *specials, char escape);
// Text that is not UTF-8 is taken to be Latin-1.
const char *phrase_utf8(const char *text);
// As UTF-8, and with no control codes.
const char *phrase_printable(const char *text);
