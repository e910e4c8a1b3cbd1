// The coverage as an LCOV trace file. A line's count is 1 if any thread ran it.
#include "report/format/format.h"

bool report_write_lcov(const Report *report, FILE *file)
{
    size_t found = 0, hit = 0;
    FOR_EACH (line, report->coverage) {
        if (strpbrk(line->at.file, "\r\n")) // the format has no way to write such a name
            continue;
        if (!found++)
            fprintf(file, "TN:\nSF:%s\n", line->at.file);
        fprintf(file, "DA:%u,%d\n", line->at.line, line->has_run);
        hit += line->has_run;
        if (line + 1 == line_end || !point_shares_file(line->at, line[1].at)) {
            fprintf(file, "LF:%zu\nLH:%zu\nend_of_record\n", found, hit);
            found = hit = 0;
        }
    }
    return !ferror(file);
}
