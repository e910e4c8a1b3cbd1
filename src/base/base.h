// What every module uses: growable arrays and hash maps (stb_ds), allocation that cannot fail, and
// a few macros.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STATUS_NOT_CHECKED = 125 };

// When memory runs out, each must_ function calls this hook, if set, and ends the process.
extern void (*before_giving_up)(void);
void *must_allocate(size_t bytes) __attribute__((malloc, returns_nonnull)); // zeroed
void *must_resize(void *memory, size_t bytes) __attribute__((returns_nonnull));
void *must_copy(const void *bytes, size_t size) __attribute__((returns_nonnull));
char *must_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *must_format_list(const char *format, va_list arguments) __attribute__((returns_nonnull));
// Zeroed pages that take up memory only once they are touched.
void *must_map(size_t bytes) __attribute__((returns_nonnull));

double seconds_on(clockid_t clock);

// The file's bytes with a zero after them, to free(); NULL if it cannot be read.
char *read_file(const char *path, size_t *size);

#define STBDS_REALLOC(context, memory, bytes) must_resize(memory, bytes)
#define STBDS_FREE(context, memory) free(memory)
#include <stb/stb_ds.h>

#define NEW(Type) ((Type *)must_allocate(sizeof(Type)))
#define NEW_WITH(Type, ...) ((Type *)must_copy(&(Type){__VA_ARGS__}, sizeof(Type)))
#define NEW_ARRAY(Type, count) ((Type *)must_allocate(sizeof(Type) * (size_t)(count)))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// The type of an stb_ds hash map.
#define HASH_MAP(Key, Value) \
    struct {                 \
        Key key;             \
        Value value;         \
    } *

// Points `item` at each element of an stb_ds array, which must not grow meanwhile.
#define FOR_EACH(item, array)                                                                \
    for (typeof(*(array)) *item = (array), *item##_end = item ? item + arrlen(array) : item; \
         item != item##_end; item++)

// Removes `value` from an stb_ds array whose order does not matter, and that holds it at most once.
#define REMOVE_FROM(array, value)                                               \
    ({                                                                          \
        for (ptrdiff_t position = arrlen(array) - 1; position >= 0; position--) \
            if ((array)[position] == (value)) {                                 \
                arrdelswap(array, position);                                    \
                break;                                                          \
            }                                                                   \
    })

// Binary search: the first `index` below `count` from which on the condition holds, or `count`.
#define FIRST_WHERE(index, count, condition)                            \
    ({                                                                  \
        size_t search_low = 0;                                          \
        for (size_t search_high = (count); search_low < search_high;) { \
            size_t index = (search_low + search_high) / 2;              \
            if (condition)                                              \
                search_high = index;                                    \
            else                                                        \
                search_low = index + 1;                                 \
        }                                                               \
        search_low;                                                     \
    })

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#define ROUND_UP(value, step) (((value) + (step)-1) / (step) * (step))
#define MIB ((uint64_t)1 << 20)
#define UNUSED __attribute__((unused))
#define ALWAYS_INLINE __attribute__((always_inline)) static inline
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// Defines `name` as the text of a file, as that was at the time of the build.
#define EMBED_TEXT(name, path) \
    extern const char name[];  \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection")

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

// Folds a value into a running hash.
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}
