// Concurrent warpchecks coordinate only through file locks, which need no cleanup after a crash.
#include "cli/siblings.h"

#include "cli/fail.h"
#include "report/phrase.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TIMEOUT_MILLISECONDS = 5000 };

// The launcher's folder in /proc, on which each of its ranks holds a shared lock until it has
// reported.
static int launcher = -1;

static const char *rank_variable(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (getenv(names[i]))
            return names[i];
    return NULL;
}

static bool is_held_by_another(int file)
{
    return flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

// False if the condition still holds at the timeout.
static bool wait_while(bool (*holds)(int file), int file)
{
    for (int waited = 0; holds(file); waited++) {
        if (waited == TIMEOUT_MILLISECONDS)
            return false;
        usleep(1000);
    }
    return true;
}

// --- Files

static bool is_open_as(const char *path, int stream)
{
    struct stat a, b;
    return stat(path, &a) == 0 && fstat(stream, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

FILE *siblings_open(const char *option, const char *path)
{
    // The path may be a standard stream, such as /dev/stderr, which must not be truncated.
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (is_open_as(path, stream))
            return fdopen(fcntl(stream, F_DUPFD_CLOEXEC, 0), "w");

    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return NULL;
    if (S_ISREG(status.st_mode) && is_held_by_another(file))
        fail("another warpcheck is writing %s. Put %s into the name for --%s, so that each has a "
             "file of its own.",
             path, rank_variable() ? phrase("%%q{%s}", rank_variable()) : "%p", option);
    if (S_ISREG(status.st_mode) && ftruncate(file, 0) != 0)
        return NULL;
    return fdopen(file, "w");
}

// --- Standard error

static bool has_unread_bytes(int pipe)
{
    int unread = 0;
    return ioctl(pipe, FIONREAD, &unread) == 0 && unread > 0;
}

// As many findings as a pipe takes in one atomic write, or else as many lines.
static size_t piece_length(const char *text)
{
    if (strnlen(text, PIPE_BUF + 1) <= PIPE_BUF)
        return strlen(text);
    for (size_t length = PIPE_BUF; length > 2; length--)
        if (starts_with(text + length - 2, "\n\n"))
            return length;
    const char *end = memrchr(text, '\n', PIPE_BUF);
    return end ? (size_t)(end + 1 - text) : PIPE_BUF;
}

// A launcher passes on whatever one read of PIPE_BUF bytes gives it, so it gets a piece at a time.
static void write_in_pieces(const char *text)
{
    struct stat status;
    bool is_paced =
        rank_variable() && fstat(STDERR_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
    for (size_t length; (length = piece_length(text)); text += length) {
        is_paced = is_paced && wait_while(has_unread_bytes, STDERR_FILENO);
        fwrite(text, 1, length, stderr);
    }
}

void siblings_write(const Report *report, bool colour)
{
    char *text = NULL;
    size_t length = 0;
    FILE *page = open_memstream(&text, &length);
    report_write_text(report, page, colour);
    fclose(page);
    write_in_pieces(text);
    free(text);
}

// --- Ending together

void siblings_join(void)
{
    if (!rank_variable())
        return;
    launcher = open(phrase("/proc/%d", getppid()), O_RDONLY | O_CLOEXEC);
    flock(launcher, LOCK_SH);
}

void siblings_await(void)
{
    if (launcher < 0)
        return;
    flock(launcher, LOCK_UN);
    wait_while(is_held_by_another, launcher);
    close(launcher);
}
