// The line is drawn at the cursor, which is then restored, so unfinished output survives.
#include "finding/progress.h"

#include "finding/channel.h"
#include "finding/name.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define QUIET_SECONDS 2.0
#define SAVE_CURSOR "\0337\033[?7l" // and stop wrapping
#define RESTORE_CURSOR "\033[?7h\0338"

static char *time_text(double seconds)
{
    return seconds < 100 ? must_format("%.0f s", seconds + 0.5)
                         : must_format("%.0f min", seconds / 60);
}

void progress_show(const char *kernel, double seconds, uint64_t done, uint64_t blocks)
{
    Tally *tally = channel_tally();
    if (seconds < QUIET_SECONDS || !tally->settings.shows_progress || !isatty(STDERR_FILENO))
        return;
    char *name = name_plain(kernel);
    char *time = time_text(done ? seconds * (double)(blocks - done) / (double)done : seconds);
    tally->has_progress_line = true;
    dprintf(STDERR_FILENO,
            SAVE_CURSOR "warpcheck: %s, %" PRIu64 " of %" PRIu64
                        " blocks, %s %s" PROGRESS_ERASER RESTORE_CURSOR,
            name, done, blocks, time, done ? "left" : "so far");
    free(name);
    free(time);
}

void progress_clear(void)
{
    if (atomic_exchange(&channel_tally()->has_progress_line, false))
        dprintf(STDERR_FILENO, PROGRESS_ERASER);
}
