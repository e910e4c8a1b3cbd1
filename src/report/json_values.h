// What the readers and writers of JSON share.
#pragma once

#include "report/phrase.h"

#include <jansson.h>

// NULL if there is no such string.
static inline const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

// NULL for NULL, so that json_pack's o* leaves the key out.
static inline json_t *string_or_none(const char *text)
{
    return text ? json_string(phrase_utf8(text)) : NULL;
}

// A JSON array of what `convert` makes of each item of an stb_ds array; NULL if there are none.
#define CONVERTED(items, convert)                        \
    ({                                                   \
        json_t *array = (items) ? json_array() : NULL;   \
        FOR_EACH (item, items)                           \
            json_array_append_new(array, convert(item)); \
        array;                                           \
    })
