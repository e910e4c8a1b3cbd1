// An input is read as a suppression file and applied to a report. Its first two lines then serve
// as the name and text of a source file, for which a generated suppression must hold.
#include "fuzz.h"
#include "report/suppress.h"

// Phrases last as long as the command. Here they must go after each input.
#include "report/phrase.c" // NOLINT(bugprone-suspicious-include)

#include <sys/mman.h>
#include <unistd.h>

static void free_phrases(void)
{
    FOR_EACH (text, phrases)
        free(*text);
    arrfree(phrases);
}

static Report report_at(ReportLocation *locations)
{
    Report report = {0};
    arrput(report.findings,
           ((ReportFinding){KIND_GLOBAL_RACE, .message = "a race", .locations = locations}));
    return report;
}

// Whether the file is sound, and suppresses a race at those locations.
static bool suppresses(const void *bytes, size_t size, ReportLocation *locations)
{
    int file = memfd_create("suppressions", 0);
    REQUIRE(write(file, bytes, size) == (ssize_t)size);
    Suppression *suppressions = NULL;
    const char *fault = suppressions_read(phrase("/proc/self/fd/%d", file), &suppressions);
    close(file);

    Report report = report_at(locations);
    suppressions_apply(suppressions, &report);
    REQUIRE(report.suppressed + arrlenu(report.findings) == 1);
    arrfree(report.findings);
    arrfree(suppressions);
    return !fault && report.suppressed;
}

static void read_as_file(const uint8_t *data, size_t size)
{
    ReportLocation *locations = NULL;
    arrput(locations, ((ReportLocation){"write", {"/src/sum.cu", "add", 3}, "total[0] += x;"}));
    arrput(locations, ((ReportLocation){"read", {.function = "add"}}));
    arrput(locations, ((ReportLocation){"launch", {"/src/main.cu", "main", 9}, "add<<<1, 64>>>"}));
    suppresses(data, size, locations);
    arrfree(locations);
}

static void generate_for(const char *name, const char *source)
{
    ReportLocation *locations = NULL;
    arrput(locations, ((ReportLocation){"write", {phrase("/%s", name), "add", 3}, source}));
    Report report = report_at(locations);
    char *generated = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&generated, &size);
    REQUIRE(suppressions_write(&report, file) && fclose(file) == 0);
    REQUIRE(suppresses(generated, size, locations));
    free(generated);
    arrfree(report.findings);
    arrfree(locations);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as_file(data, size);
    char *rest = memcpy(phrase("%*s", (int)size, ""), data, size);
    const char *name = strsep(&rest, "\n"), *source = strsep(&rest, "\n");
    if (*basename(name))
        generate_for(name, source ? phrase_utf8(source) : NULL);
    free_phrases();
    return 0;
}
