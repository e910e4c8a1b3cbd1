// Formats phrases, and makes users' text safe to show.
#include "report/phrase.h"

#include <jansson.h>

static char **phrases; // the owner of them all

char *phrase_from_list(const char *format, va_list arguments)
{
    arrput(phrases, must_format_list(format, arguments));
    return arrlast(phrases);
}

char *phrase(const char *format, ...)
{
    return FORMATTED(format);
}

const char *phrase_count(uint64_t count, const char *noun)
{
    const char *plural = ends_with(noun, "ch") ? "es" : "s";
    return phrase("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : plural);
}

const char *phrase_bytes(uint64_t count)
{
    return phrase_count(count, "byte");
}

const char *phrase_size(uint64_t bytes)
{
    enum { STEP = 1024 };
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < STEP)
        return phrase_bytes(bytes);
    size_t unit = 0;
    double amount = (double)bytes / STEP;
    for (; amount >= STEP; unit++)
        amount /= STEP;
    return phrase("%.*f %s", amount < 100, amount, units[unit]);
}

const char *phrase_list(const char **items)
{
    const char *list = items ? items[0] : "";
    for (ptrdiff_t i = 1; i < arrlen(items); i++)
        list = phrase("%s%s%s", list, i + 1 < arrlen(items) ? ", " : " and ", items[i]);
    return list;
}

const char *phrase_range(int64_t first, int64_t last)
{
    return phrase(first == last ? "%" PRId64 : "%" PRId64 " to %" PRId64, first, last);
}

const char *phrase_joined(const char **items, const char *separator)
{
    size_t length = 0;
    FOR_EACH (item, items)
        length += strlen(*item) + strlen(separator);
    char *text = must_allocate(length + 1), *end = text;
    FOR_EACH (item, items)
        end = stpcpy(stpcpy(end, item == items ? "" : separator), *item);
    arrput(phrases, text);
    return text;
}

const char *phrase_coordinates(Dim3 index, Dim3 extent)
{
    if (extent.z > 1)
        return phrase("(%u, %u, %u)", index.x, index.y, index.z);
    return extent.y > 1 ? phrase("(%u, %u)", index.x, index.y) : phrase("%u", index.x);
}

const char *phrase_extent(Dim3 extent, const char *noun)
{
    if (extent.z != 1)
        return phrase("%ux%ux%u %ss", extent.x, extent.y, extent.z, noun);
    if (extent.y != 1)
        return phrase("%ux%u %ss", extent.x, extent.y, noun);
    return phrase_count(extent.x, noun);
}

const char *phrase_escaped(const char *text, const char *specials, char escape)
{
    char *escaped = phrase("%s%s", text, text), *to = escaped; // two bytes for each
    for (; *text; text++) {
        if (strchr(specials, *text))
            *to++ = escape;
        *to++ = *text;
    }
    *to = '\0';
    return escaped;
}

const char *phrase_utf8(const char *text)
{
    json_t *valid = json_string(text);
    if (valid) {
        json_decref(valid);
        return text;
    }
    char *converted = phrase("%s%s", text, text), *to = converted; // room for two bytes each
    for (const uint8_t *from = (const uint8_t *)text; *from; from++) {
        if (*from >= 0x80)
            *to++ = (char)(0xc0 | *from >> 6);
        *to++ = (char)(*from >= 0x80 ? *from & 0xbf : *from);
    }
    *to = '\0';
    return converted;
}

// The length of the control code at `text`, or 0: C0, C1, Unicode's line separators, and the
// bidirectional controls.
static size_t control_length(const uint8_t *text)
{
    if (text[0] < ' ' || text[0] == 0x7f)
        return 1;
    if ((text[0] == 0xc2 && text[1] < 0xa0) || (text[0] == 0xd8 && text[1] == 0x9c))
        return 2;
    if (text[0] != 0xe2)
        return 0;
    unsigned code = 0x2000 | (text[1] & 0x3fU) << 6 | (text[2] & 0x3fU);
    bool is_control = code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
                      (code >= 0x2066 && code <= 0x2069);
    return is_control ? 3 : 0;
}

const char *phrase_printable(const char *text)
{
    char *safe = phrase("%s", phrase_utf8(text)), *to = safe;
    for (const char *from = safe; *from; to++) {
        size_t skipped = control_length((const uint8_t *)from);
        *to = (char)(!skipped ? *from : *from == '\t' ? ' ' : '?');
        from += MAX(skipped, 1);
    }
    *to = '\0';
    return safe;
}
