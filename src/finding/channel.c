// Both ends of the channel. The findings file is a row of records, each cut off after its text.
#include "finding/channel.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static int open_in(const char *folder, const char *name, int flags)
{
    char *path = must_format("%s/%s", folder, name);
    int file = open(path, flags | O_CLOEXEC, 0600);
    free(path);
    return file;
}

static Tally *map_tally(const char *folder, int flags)
{
    int file = open_in(folder, "tally", O_RDWR | flags);
    if (file < 0)
        return NULL;
    void *tally = MAP_FAILED;
    if (ftruncate(file, sizeof(Tally)) == 0)
        tally = mmap(NULL, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return tally == MAP_FAILED ? NULL : tally;
}

// --- In the command

Tally *channel_create(const char *folder, Settings settings)
{
    Tally *tally = map_tally(folder, O_CREAT | O_EXCL);
    if (tally)
        tally->settings = settings;
    return tally;
}

static bool read_finding(FILE *file, Finding *finding)
{
    return fread(finding, offsetof(Finding, text), 1, file) == 1 &&
           finding->text_used <= FINDING_TEXT_BYTES &&
           fread(finding->text, finding->text_used, 1, file) == 1;
}

Finding **channel_collect(const char *folder)
{
    int descriptor = open_in(folder, "findings", O_RDONLY);
    if (descriptor < 0)
        return NULL;
    FILE *file = fdopen(descriptor, "r");
    Finding **findings = NULL, *next = NEW(Finding);
    for (; read_finding(file, next); next = NEW(Finding))
        arrput(findings, next);
    free(next);
    fclose(file);
    return findings;
}

// --- In a checked process

static struct {
    char *folder;
    Tally *tally;
    bool is_muted;
    pthread_mutex_t lock;
    struct {
        uint64_t key;
        uint32_t value;
    } * counters;
} channel = {.lock = PTHREAD_MUTEX_INITIALIZER};

// Before main, because a program may clear its environment.
__attribute__((constructor)) static void remember_folder(void)
{
    const char *folder = getenv(CHANNEL_VARIABLE);
    if (folder && !channel.folder)
        channel.folder = strdup(folder);
}

static _Noreturn void lose_contact(void)
{
    fputs("warpcheck: this process cannot reach the warpcheck command, so it cannot be checked; "
          "start it with warpcheck, and keep " CHANNEL_VARIABLE " in its environment\n",
          stderr);
    _exit(STATUS_NOT_CHECKED);
}

static void connect_once(void)
{
    remember_folder();
    if (!channel.folder || !(channel.tally = map_tally(channel.folder, 0)))
        lose_contact();
}

Tally *channel_tally(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, connect_once);
    return channel.tally;
}

void channel_mute(void)
{
    Tally *own = must_map(sizeof *own);
    own->settings.jobs = channel_tally()->settings.jobs;
    channel.tally = own;
    channel.is_muted = true;
}

bool channel_is_muted(void)
{
    return channel.is_muted;
}

bool channel_is_new(uint64_t key, uint64_t occurrences)
{
    if (channel.is_muted)
        return false;
    Tally *tally = channel_tally();
    pthread_mutex_lock(&channel.lock);
    bool is_new = hmgeti(channel.counters, key) < 0;
    if (is_new) {
        uint32_t next = tally->findings++;
        hmput(channel.counters, key, next);
    }
    uint32_t counter = hmget(channel.counters, key);
    pthread_mutex_unlock(&channel.lock);

    if (counter >= CHANNEL_MAX_FINDINGS)
        return false;
    tally->counts[counter] += occurrences;
    return is_new;
}

static void append(Finding *finding)
{
    finding->process = (uint32_t)getpid();
    ssize_t size = (ssize_t)offsetof(Finding, text) + finding->text_used;
    int file = open_in(channel.folder, "findings", O_WRONLY | O_APPEND | O_CREAT);
    if (file < 0 || write(file, finding, size) != size)
        lose_contact();
    close(file);
    free(finding);
}

void channel_send(uint64_t key, Finding *finding)
{
    pthread_mutex_lock(&channel.lock);
    finding->counter = hmget(channel.counters, key);
    pthread_mutex_unlock(&channel.lock);
    append(finding);
}

void channel_refuse(Finding *finding, const char *format, ...)
{
    // Several threads may reach the same instruction; the first speaks for all.
    static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&first);

    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    if (!finding) {
        finding = finding_new(CAUSE_UNSUPPORTED);
        finding_add_host(finding, ROLE_CALL, host_stack_capture(), NULL);
    }
    finding->detail = finding_text(finding, message);
    channel_tally();
    append(finding);
    fflush(stdout);
    _exit(STATUS_NOT_CHECKED);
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
