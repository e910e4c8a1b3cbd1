// Both ends of the channel. The findings file is a sequence of records, each cut off after its
// text. A process that can launch kernels is marked by a mapping of an empty file. Like CUDA code,
// the mapping survives fork but not exec, and a program cannot close it.
#include "finding/channel.h"

#include "base/thread.h"
#include "finding/distress.h"
#include "finding/folder.h"
#include "finding/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MARK_BYTES = 1 };

static Tally *map_tally(const char *folder, int flags)
{
    return folder_map(folder, "tally", sizeof(Tally), flags);
}

// --- In the command

static char *mark_name; // the end of the mark's path, which /proc shows without escapes

Tally *channel_create(const char *folder, Settings settings)
{
    mark_name = must_format("/%s/mark", basename(folder));
    Tally *tally = map_tally(folder, O_CREAT | O_EXCL);
    if (tally)
        tally->settings = settings;
    return tally;
}

bool channel_is_marked_in(const char *maps)
{
    return strstr(maps, mark_name) != NULL;
}

static bool read_finding(FILE *file, Finding *finding)
{
    return fread(finding, offsetof(Finding, text), 1, file) == 1 &&
           finding->text_used <= FINDING_TEXT_BYTES &&
           fread(finding->text, finding->text_used, 1, file) == 1;
}

static void read_findings(FILE *file, Finding ***findings)
{
    if (!file)
        return;
    Finding *next = NEW(Finding);
    for (; read_finding(file, next); next = NEW(Finding))
        arrput(*findings, next);
    free(next);
    fclose(file);
}

Finding **channel_collect(const char *folder)
{
    Finding **findings = NULL;
    read_findings(fdopen(folder_open(folder, "findings", O_RDONLY), "r"), &findings);
    Tally *tally = map_tally(folder, 0);
    if (tally && tally->spare_used)
        read_findings(fmemopen(tally->spare, sizeof tally->spare, "r"), &findings);
    if (tally)
        munmap(tally, sizeof *tally);
    return findings;
}

// --- In a checked process

static struct {
    char *folder;
    Tally *tally;
    int error; // why there is no tally
    void *mark;
    bool is_muted;
    pthread_mutex_t lock;
    struct {
        uint64_t key;
        uint32_t value;
    } * counters;
} channel = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock_channel(void)
{
    pthread_mutex_lock(&channel.lock);
}

static void unlock_channel(void)
{
    pthread_mutex_unlock(&channel.lock);
}

static void remember_folder(void)
{
    const char *folder = getenv(CHANNEL_VARIABLE);
    if (folder && !channel.folder)
        channel.folder = strdup(folder);
}

// Before main, because a program may clear its environment.
__attribute__((constructor(INNER_LOCK_PRIORITY))) static void prepare_channel(void)
{
    remember_folder();
    pthread_atfork(lock_channel, unlock_channel, unlock_channel);
}

static _Noreturn void lose_contact(void)
{
    if (!channel.folder)
        fputs("warpcheck: this process has warpcheck's library, but no " CHANNEL_VARIABLE
              " in its environment; start it with warpcheck\n",
              stderr);
    else if (channel.error == ENOENT)
        fputs("warpcheck: this process cannot be checked, because the run that started it is over; "
              "have the program wait for it\n",
              stderr);
    else
        fprintf(stderr,
                "warpcheck: this process cannot be checked, because it cannot open %s: %s\n",
                channel.folder, strerror(channel.error));
    distress_send(channel.folder ? channel.error : 0);
    _exit(STATUS_NOT_CHECKED);
}

static void note_failure(void)
{
    channel.tally->processes_failed++;
}

static void connect_once(void)
{
    remember_folder();
    if (!channel.folder || !(channel.tally = map_tally(channel.folder, 0))) {
        channel.error = errno;
        return;
    }
    int file = folder_open(channel.folder, "mark", O_RDONLY | O_CREAT);
    channel.mark = mmap(NULL, MARK_BYTES, PROT_NONE, MAP_PRIVATE, file, 0);
    close(file);
    before_giving_up = note_failure;
    library_set_ownership(&channel.tally->settings.ownership);
    exemptions_note_in(&channel.tally->exemptions);
}

void channel_connect(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, connect_once);
}

Tally *channel_tally(void)
{
    channel_connect();
    if (!channel.tally)
        lose_contact();
    return channel.tally;
}

const char *channel_folder(void)
{
    return channel.folder;
}

void channel_keep_mark(void)
{
    channel_connect();
    if (channel.tally)
        madvise(channel.mark, MARK_BYTES, MADV_DONTFORK);
}

void channel_mute(void)
{
    Tally *own = must_map(sizeof *own);
    own->settings.jobs = channel_tally()->settings.jobs;
    own->settings.devices = channel_tally()->settings.devices;
    own->settings.arch = channel_tally()->settings.arch;
    channel.tally = own;
    exemptions_note_in(&own->exemptions);
    channel.is_muted = true;
}

bool channel_is_muted(void)
{
    return channel.is_muted;
}

bool channel_knows(uint64_t key)
{
    lock_channel();
    bool is_known = hmgeti(channel.counters, key) >= 0;
    unlock_channel();
    return is_known;
}

bool channel_is_new(uint64_t key, uint64_t occurrences)
{
    if (channel.is_muted || watch_is_muted())
        return false;
    Tally *tally = channel_tally();
    lock_channel();
    bool is_new = hmgeti(channel.counters, key) < 0;
    if (is_new) {
        uint32_t next = tally->findings++;
        hmput(channel.counters, key, next);
    }
    uint32_t counter = hmget(channel.counters, key);
    unlock_channel();

    if (counter >= CHANNEL_MAX_FINDINGS) // a long session's tests and cells still get theirs
        return watch_is_new(key, occurrences, false);
    tally->counts[counter] += occurrences;
    return watch_is_new(key, occurrences, is_new) || is_new;
}

// The reader stops at a record with no text, so the text's length is stored last.
static void append_to_spare(const Finding *finding, size_t size)
{
    Tally *tally = channel.tally;
    uint64_t start = atomic_fetch_add(&tally->spare_used, size);
    if (start + size > sizeof tally->spare) {
        tally->records_lost++;
        return;
    }
    char *record = tally->spare + start;
    memcpy(record, finding, offsetof(Finding, text_used));
    memcpy(record + offsetof(Finding, text), finding->text, finding->text_used);
    atomic_signal_fence(memory_order_seq_cst);
    memcpy(record + offsetof(Finding, text_used), &finding->text_used, sizeof finding->text_used);
}

static void append(Finding *finding)
{
    finding->process = (uint32_t)getpid();
    ssize_t size = (ssize_t)offsetof(Finding, text) + finding->text_used;
    Tally *tally = channel.tally;
    int file = folder_open(channel.folder, "findings", O_WRONLY | O_APPEND | O_CREAT);
    ssize_t written = file < 0 || tally->is_file_torn || folder_is_past_limit(file, size)
                          ? 0
                          : write(file, finding, size);
    if (written > 0 && written < size)
        tally->is_file_torn = true;
    if (written != size)
        append_to_spare(finding, size);
    if (file >= 0)
        close(file);
    free(finding);
}

void channel_send(uint64_t key, Finding *finding)
{
    lock_channel();
    finding->counter = hmget(channel.counters, key);
    unlock_channel();
    if (watch_send(key, finding))
        append(finding);
    else
        free(finding);
}

void channel_send_uncounted(Finding *finding)
{
    watch_send(WATCH_UNCOUNTED, finding);
    append(finding);
}

void channel_set_running(Finding *position)
{
    static RunningLaunch *slot;
    Tally *tally = channel_tally();
    if (!position) {
        if (slot)
            slot->process = 0;
        slot = NULL;
        return;
    }
    position->process = (uint32_t)getpid();
    for (int i = 0; !slot && i < CHANNEL_MAX_RUNNING; i++)
        if (atomic_compare_exchange_strong(&tally->running[i].process, &(unsigned){0},
                                           position->process))
            slot = &tally->running[i];
    if (slot)
        slot->position = *position;
    free(position);
}
