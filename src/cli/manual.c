// docs/findings.md is built into the command, and has a section that names each kind.
#include "cli/manual.h"

#include "cli/fail.h"
#include "report/phrase.h"

#include <stdio.h>

EMBED_TEXT(findings_page, WARPCHECK_FINDINGS_PAGE);

#define HEADING "\n## "

void manual_explain(const char *kind)
{
    for (Kind each = 0; !kind && each < KIND_NOTICE; each++)
        puts(kind_name(each));
    if (!kind)
        return;
    if (kind_named(kind) >= KIND_NOTICE)
        fail("'%s' is not a kind of finding. `warpcheck explain` lists them.", kind);
    for (const char *section = strstr(findings_page, HEADING); section;) {
        section += strlen(HEADING);
        const char *next = strstr(section, HEADING);
        if (memmem(section, strcspn(section, "\n"), kind, strlen(kind)))
            fwrite(section, 1, next ? (size_t)(next - section) : strlen(section), stdout);
        section = next;
    }
}
