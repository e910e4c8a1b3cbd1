// Compares and names places in the source.
#include "report/point.h"

#include "report/phrase.h"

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

const char *point_path(Point point)
{
    if (!point.file)
        return point_name(point);
    char folder[PATH_MAX];
    const char *path = point.file;
    if (getcwd(folder, sizeof folder) && starts_with(path, phrase("%s/", folder)))
        path += strlen(folder) + 1;
    return phrase("%s:%u", phrase_utf8(path), point.line);
}

const char *point_from(Point point, Point from)
{
    if (point.file && from.file && strcmp(point.file, from.file) == 0)
        return phrase("on line %u", point.line);
    return phrase("%s %s", point.file ? "at" : "in", point_name(point));
}
