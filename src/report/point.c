// Compares and names places in the source.
#include "report/point.h"

#include "finding/site.h"
#include "report/phrase.h"

#include <fnmatch.h>
#include <limits.h>
#include <unistd.h>

int point_compare(Point a, Point b)
{
    if (!a.file || !b.file)
        return a.file || b.file ? !a.file - !b.file : strcmp(a.function ?: "", b.function ?: "");
    return strcmp(a.file, b.file) ?: (a.line > b.line) - (a.line < b.line);
}

const char *point_name(Point point)
{
    if (point.file)
        return phrase("%s:%u", phrase_utf8(basename(point.file)), point.line);
    return point.function ? phrase("%s()", point.function) : "an unknown place";
}

bool path_is_cell(const char *path)
{
    static const char pattern[] = "@(*:cell +([0-9])|?(*:)In\\[+([0-9])\\])?(.+([0-9]))";
    return fnmatch(pattern, basename(path), FNM_EXTMATCH) == 0;
}

bool path_is_users(const char *path)
{
    return !source_is_library(path) && !strstr(path, "/kernels/generated-");
}

const char *path_folder(const char *path)
{
    const char *name = basename(path);
    return name == path ? "." : phrase("%.*s", (int)MAX(name - path - 1, 1), path);
}

const char *path_from_here(const char *path)
{
    char folder[PATH_MAX];
    bool is_below = getcwd(folder, sizeof folder) && starts_with(path, phrase("%s/", folder));
    return is_below ? path + strlen(folder) + 1 : path;
}

const char *point_path(Point point)
{
    return point.file ? phrase("%s:%u", phrase_utf8(path_from_here(point.file)), point.line)
                      : point_name(point);
}

const char *point_from(Point point, Point from)
{
    if (point_shares_file(point, from))
        return phrase("on line %u", point.line);
    return phrase("%s %s", point.file ? "at" : "in", point_name(point));
}
