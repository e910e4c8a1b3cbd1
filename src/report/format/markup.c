// Writes markup with users' text in it.
#include "report/format/markup.h"

#include "base/base.h"
#include "report/phrase.h"

static void put_text(FILE *file, const char *text)
{
    for (text = phrase_printable(text); *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(file, "&#%d;", *text);
        else
            fputc(*text, file);
    }
}

void markup(FILE *file, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    for (const char *at = format; *at; at++) {
        if (*at != '%')
            fputc(*at, file);
        else if (*++at == 's')
            put_text(file, va_arg(arguments, const char *));
        else if (*at == 'u')
            fprintf(file, "%u", va_arg(arguments, unsigned));
        else
            fprintf(file, "%d", va_arg(arguments, int));
    }
    va_end(arguments);
}
