// Ends the command through exit(), so that the scratch folder goes with it.
#include "cli/fail.h"

#include "report/phrase.h"

#include <stdio.h>

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = phrase_from_list(format, arguments);
    va_end(arguments);
    fprintf(stderr, "warpcheck: %s\n", phrase_printable(message));
    exit(STATUS_NOT_CHECKED);
}
