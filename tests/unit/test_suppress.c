// Suppression files as editors save them, and at their largest.
#include "report/suppress.h"
#include "unit.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

// How many of `count` races at that line the file suppresses.
static uint64_t suppressed(const char *text, const char *path, const char *source, int count)
{
    int file = memfd_create("suppressions", 0);
    EXPECT(write(file, text, strlen(text)) == (ssize_t)strlen(text));
    Suppression *suppressions = NULL;
    EXPECT(!suppressions_read(must_format("/proc/self/fd/%d", file), &suppressions));
    close(file);

    ReportFinding race = {.kind = KIND_GLOBAL_RACE};
    arrput(race.locations, ((ReportLocation){"write", {.file = path}, .source = source}));
    Report report = {0};
    for (int i = 0; i < count; i++)
        arrput(report.findings, race);
    suppressions_apply(suppressions, &report);
    return report.suppressed;
}

static void test_a_comment_in_latin_1_spoils_no_other_line(void)
{
    const char *text = "\xef\xbb\xbfglobal-race caf\xc3\xa9.cu\r\n# caf\xe9\r\n";
    EXPECT(suppressed(text, "/src/caf\xc3\xa9.cu", "x++;", 1) == 1);
}

static void test_lines_may_end_in_a_carriage_return(void)
{
    EXPECT(suppressed("# known\rglobal-race sum.cu x++;\r# too\r", "/src/sum.cu", "x++;", 1) == 1);
}

static void test_a_name_may_end_in_a_blank(void)
{
    EXPECT(suppressed("global-race sum.cu\\ \n", "/src/sum.cu ", NULL, 1) == 1);
    EXPECT(suppressed("global-race sum.cu \n", "/src/sum.cu ", NULL, 1) == 0);
}

static void test_matching_keeps_no_memory_for_each_pair(void)
{
    enum { LINES = 1000, FINDINGS = 1000 };
    static const char line[] = "global-race *.cu y++;\n";
    static char text[LINES * sizeof line];
    for (int i = 0; i < LINES; i++)
        memcpy(text + i * strlen(line), line, sizeof line);
    size_t before = mallinfo2().uordblks;
    EXPECT(suppressed(text, "/src/sum.cu", "x++;", FINDINGS) == 0);
    EXPECT(mallinfo2().uordblks - before < (size_t)4 * LINES * FINDINGS);
}

int main(void)
{
    test_a_comment_in_latin_1_spoils_no_other_line();
    test_lines_may_end_in_a_carriage_return();
    test_a_name_may_end_in_a_blank();
    test_matching_keeps_no_memory_for_each_pair();
    return EXIT_SUCCESS;
}
