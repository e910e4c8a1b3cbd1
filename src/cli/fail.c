// Ends the command through exit(), so that the scratch folder is removed.
#include "cli/fail.h"

#include "report/phrase.h"

#include <stdio.h>

void fail(const char *format, ...)
{
    fprintf(stderr, "warpcheck: %s\n", phrase_printable(FORMATTED(format)));
    exit(STATUS_NOT_CHECKED);
}
