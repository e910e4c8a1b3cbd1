// Cell N leaves cell-N.json, and beside it the list of the records that went into that.
#include "cli/cell_reports.h"

#include "base/files.h"
#include "report/format/saved.h"
#include "report/phrase.h"

#include <sys/stat.h>
#include <unistd.h>

// What a record in the channel has in common with its copy in a watch.
static uint64_t identity_of(const Finding *record)
{
    uint64_t text = stbds_hash_bytes((void *)record->text, record->text_used, 0);
    return hash_mix(hash_mix(hash_mix(text, record->process), record->cause),
                    record->launch.number);
}

static const char *path_of(const char *folder, unsigned cell, const char *ending)
{
    return phrase("%s/cell-%u.%s", folder, cell, ending);
}

Report cell_reports_add(const char *channel_folder, Finding **records, const Tally *tally)
{
    uint64_t *identities = NULL;
    FOR_EACH (record, records)
        arrput(identities, identity_of(*record));
    Report report = report_build(records, tally, (RunFacts){0});

    unsigned cell = 0;
    while (access(path_of(channel_folder, cell, "records"), F_OK) == 0)
        cell++;
    FILE *file = fopen(path_of(channel_folder, cell, "json"), "we");
    bool is_saved = file && report_write_json(&report, file);
    if (file && fclose(file) == 0 && is_saved)
        write_file(path_of(channel_folder, cell, "records"), identities,
                   arrlenu(identities) * sizeof *identities, S_IRUSR);
    arrfree(identities);
    return report;
}

static void append(ReportFinding **findings, const ReportFinding *more)
{
    FOR_EACH (finding, more)
        arrput(*findings, *finding);
}

Report cell_reports_sum(const char *channel_folder, const Tally *tally, RunFacts run)
{
    Report cells = {0};
    HASH_MAP(uint64_t, bool) reported = NULL;
    for (unsigned cell = 0;; cell++) {
        size_t size = 0;
        uint64_t *identities =
            (uint64_t *)read_file(path_of(channel_folder, cell, "records"), &size);
        if (!identities)
            break;
        bool is_added = !saved_add(&cells, path_of(channel_folder, cell, "json"));
        for (size_t i = 0; is_added && i < size / sizeof *identities; i++)
            hmput(reported, identities[i], true);
        free(identities);
    }
    Report report = report_build(channel_collect(channel_folder), tally, run);
    if (!reported)
        return report;

    // All else in the report, such as whether it is complete, stands as it is.
    Finding **records = channel_collect(channel_folder), **others = NULL;
    FOR_EACH (record, records)
        if (hmgeti(reported, identity_of(*record)) < 0)
            arrput(others, *record);
    Report rest = report_build(others, tally, run);
    append(&cells.findings, rest.findings);
    append(&cells.remarks, rest.remarks);
    append(&cells.notices, report.launches_checked || !cells.notices ? rest.notices : NULL);
    report.findings = cells.findings;
    report.remarks = cells.remarks;
    report.notices = cells.notices;
    arrfree(records);
    hmfree(reported);
    return report;
}
