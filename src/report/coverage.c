// Two processes may know one file by different paths, and merged reports list lines twice.
#include "report/coverage.h"

#include "report/phrase.h"
#include "report/source/excerpt.h"
#include "report/source/symbols.h"

static int compare_lines(const void *a, const void *b)
{
    return point_compare(((const CoverageLine *)a)->at, ((const CoverageLine *)b)->at);
}

CoverageLine *coverage_merged(CoverageLine *lines)
{
    if (!lines)
        return NULL;
    qsort(lines, arrlenu(lines), sizeof *lines, compare_lines);
    CoverageLine *kept = lines;
    FOR_EACH (line, lines) {
        if (compare_lines(kept, line) != 0)
            *++kept = *line;
        else if (line->has_run)
            *kept = *line;
    }
    size_t count = kept + 1 - lines;
    arrsetlen(lines, count);
    return lines;
}

CoverageLine *coverage_of_run(const CoveredLine *lines)
{
    CoverageLine *users = NULL;
    FOR_EACH (line, lines) {
        Point at = {symbols_file(line->file), NULL, line->line};
        // Code that a front end generated has lines in no file, and genhtml would stop at them.
        const char *text = at.file && path_is_users(at.file) ? excerpt_line(at) : NULL;
        if (text)
            arrput(users, ((CoverageLine){at, line->has_run, line->has_run ? NULL : text}));
    }
    return coverage_merged(users);
}

bool coverage_never_ran(const CoverageLine *lines, Point at)
{
    const CoverageLine *line = lines ? bsearch(&(CoverageLine){.at = at}, lines, arrlenu(lines),
                                               sizeof *lines, compare_lines)
                                     : NULL;
    return line && !line->has_run;
}

const char *coverage_summary(const CoverageLine *lines)
{
    size_t count = 0;
    FOR_EACH (line, lines)
        count += line->has_run;
    return phrase("%zu of %s ran", count, phrase_count(arrlenu(lines), "kernel line"));
}
