// docs/findings.md is built into the command, and has a section that names each kind.
#include "report/manual.h"

#include "report/phrase.h"

EMBED_TEXT(findings_page, WARPCHECK_FINDINGS_PAGE);

#define HEADING "\n## "

static char *up_to(const char *text, const char *ending)
{
    const char *end = strstr(text, ending);
    return phrase("%.*s", (int)(end ? (size_t)(end - text) : strlen(text)), text);
}

const char *manual_section(Kind kind)
{
    for (const char *section = findings_page; (section = strstr(section, HEADING));) {
        section += strlen(HEADING);
        if (strstr(up_to(section, "\n"), kind_name(kind)))
            return up_to(section, HEADING);
    }
    return kind_name(kind);
}

const char *manual_paragraph(Kind kind)
{
    const char *section = manual_section(kind), *body = strstr(section, "\n\n");
    char *paragraph = up_to(body ? body + 2 : section, "\n\n");
    for (char *newline = paragraph; (newline = strchr(newline, '\n'));)
        *newline = newline[1] ? ' ' : '\0';
    return paragraph;
}

const char *manual_sentence(Kind kind)
{
    const char *paragraph = manual_paragraph(kind), *second = strstr(paragraph, ". ");
    const char *sentence =
        up_to(second && starts_with(paragraph, "A warning") ? second + 2 : paragraph, ". ");
    return ends_with(sentence, ".") ? sentence : phrase("%s.", sentence);
}
