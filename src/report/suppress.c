// A suppression names a line by its text, since its number changes with every edit above it.
#include "report/suppress.h"

#include "report/phrase.h"
#include "report/source/source.h"

#include <fnmatch.h>

#define COMMENT_MARK "warpcheck: ignore "
#define ANY_FOLDER "*/"
#define BLANKS " \t\r"

enum { LARGEST_FILE = 1 << 20 };

// --- The file

// The next word, in which a backslash escapes a blank. The backslash stays, for fnmatch().
static char *take_word(char **rest)
{
    char *word = *rest + strspn(*rest, BLANKS), *end = word;
    while (*end && !strchr(BLANKS, *end))
        end += *end == '\\' && end[1] ? 2 : 1;
    *rest = end + strspn(end, BLANKS);
    return phrase("%.*s", (int)(end - word), word);
}

static const char *read_line(char *line, Suppression **suppressions)
{
    const char *kind = take_word(&line), *place = take_word(&line);
    if (!*kind || *kind == '#')
        return NULL;
    if (kind_named(kind) >= KIND_NOTICE)
        return phrase("'%.40s' is not a kind of finding; `warpcheck explain` lists them", kind);
    if (!*place)
        return "a file's name must follow the kind, or * for every file";
    for (char *end = line + strlen(line); end > line && strchr(BLANKS, end[-1]);)
        *--end = '\0';
    arrput(*suppressions, ((Suppression){kind_named(kind), phrase(ANY_FOLDER "%s", place),
                                         *line ? phrase_printable(line) : NULL}));
    return NULL;
}

const char *suppressions_read(const char *path, Suppression **suppressions)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return phrase("cannot read %s: %m", path);
    char *bytes = must_allocate(LARGEST_FILE + 2);
    size_t size = fread(bytes, 1, LARGEST_FILE + 1, file);
    const char *fault = ferror(file)           ? phrase("cannot read %s: %m", path)
                        : size > LARGEST_FILE  ? phrase("%s is larger than 1 MiB", path)
                        : size > strlen(bytes) ? phrase("%s is not text in UTF-8", path)
                                               : NULL;
    fclose(file);
    char *rest = bytes + (starts_with(bytes, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    for (int number = 1; rest < bytes + size && !fault; number++) {
        // Line by line, so that one comment in Latin-1 leaves the others as they are.
        fault = read_line(phrase("%s", phrase_utf8(take_line(&rest, bytes + size))), suppressions);
        fault = fault ? phrase("%s:%d: %s", path, number, fault) : NULL;
    }
    free(bytes);
    return fault;
}

static const char *place_of(Point point)
{
    return phrase_printable(point.file ?: point_name(point));
}

bool suppressions_write(const Report *report, FILE *file)
{
    FOR_EACH (finding, report->findings) {
        const ReportLocation *main = finding->locations ?: &(ReportLocation){0};
        fprintf(file, "# %s\n%s ", phrase_printable(finding->message), kind_name(finding->kind));
        fputs(phrase_escaped(basename(place_of(main->at)), " \\*?[", '\\'), file);
        fprintf(file, main->source ? " %s\n" : "\n", phrase_printable(main->source ?: ""));
    }
    return !ferror(file);
}

// --- Matching

static bool is_alike_but_for_blanks(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, BLANKS);
        b += strspn(b, BLANKS);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

// This runs for every pair of a suppression and a location, so it allocates nothing.
static bool matches(const Suppression *suppression, const char *place, const char *source)
{
    return (!suppression->source || is_alike_but_for_blanks(suppression->source, source)) &&
           (fnmatch(suppression->place, place, 0) == 0 ||
            fnmatch(suppression->place + strlen(ANY_FOLDER), place, 0) == 0);
}

static bool is_commented_away(Kind kind, const char *source)
{
    const char *mark = strstr(source ?: "", COMMENT_MARK);
    for (char *rest = mark ? phrase("%s", mark + strlen(COMMENT_MARK)) : NULL; rest;) {
        const char *word = strsep(&rest, BLANKS ",:;.*");
        if (kind_named(word) == kind)
            return true;
        if (*word && kind_named(word) == KIND_COUNT)
            break; // the reason follows
    }
    return false;
}

// Which of a race's accesses comes first can differ from run to run, so any of them can match.
static bool is_suppressed(const Suppression *suppressions, const ReportFinding *finding)
{
    FOR_EACH (location, finding->locations) {
        if (location != finding->locations && !word_is_any(location->role, "read write atomic"))
            continue;
        if (is_commented_away(finding->kind, location->source))
            return true;
        const char *place = place_of(location->at);
        const char *source = phrase_printable(location->source ?: "");
        FOR_EACH (suppression, suppressions)
            if (suppression->kind == finding->kind && matches(suppression, place, source))
                return true;
    }
    return false;
}

// Returns how many it has removed.
static uint64_t remove_suppressed(const Suppression *suppressions, ReportFinding **findings)
{
    ReportFinding *all = *findings;
    *findings = NULL;
    FOR_EACH (finding, all)
        if (!is_suppressed(suppressions, finding))
            arrput(*findings, *finding);
    uint64_t removed = arrlenu(all) - arrlenu(*findings);
    arrfree(all);
    return removed;
}

void suppressions_apply(const Suppression *suppressions, Report *report)
{
    report->suppressed += remove_suppressed(suppressions, &report->findings);
    remove_suppressed(suppressions, &report->remarks);
}
