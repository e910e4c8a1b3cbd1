// Nothing is opened until there is a finding. If the folder is gone by then, so is the test runner,
// and the finding goes only to the channel.
#include "finding/watch.h"

#include "finding/folder.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// Counters are reused in rotation, so no number of rounds exhausts them.
typedef struct {
    atomic_uint round, counters_taken;
    _Atomic uint64_t counts[CHANNEL_MAX_FINDINGS];
} Rounds;

static Rounds *map_rounds(const char *folder)
{
    return folder_map(folder, "rounds", sizeof(Rounds), O_CREAT);
}

// --- In the command

Finding **watch_take(const char *folder, Tally *tally)
{
    Rounds *rounds = map_rounds(folder);
    if (rounds) {
        rounds->round++;
        for (size_t i = 0; i < CHANNEL_MAX_FINDINGS; i++)
            tally->counts[i] = rounds->counts[i];
        munmap(rounds, sizeof *rounds);
    }

    // The file is moved aside before it is read, so that a running process starts a new file.
    char *aside = must_format("%s/taken", folder);
    char *from = must_format("%s/findings", folder), *to = must_format("%s/findings", aside);
    mkdir(aside, 0700);
    Finding **findings = rename(from, to) == 0 ? channel_collect(aside) : NULL;
    free(aside);
    free(from);
    free(to);
    return findings;
}

// --- In a checked process

typedef struct {
    uint32_t round, counter;
    bool is_repeat; // the channel had its record before this round
} Sighting;

static struct {
    pthread_mutex_t lock;
    char *_Atomic variable; // never freed, since a thread may be starting a child with it
    const char *folder;     // points into `variable`, or NULL
    Rounds *rounds;
    pid_t runner;
    atomic_bool has_muted;
    uint32_t muted_round;
    struct {
        uint64_t key;
        Sighting value;
    } * sightings;
} watch = {.lock = PTHREAD_MUTEX_INITIALIZER};

void watch_begin(const char *folder, bool is_runner)
{
    pthread_mutex_lock(&watch.lock);
    watch.variable = must_format(WATCH_VARIABLE "=%s", folder);
    watch.folder = *folder ? strchr(watch.variable, '=') + 1 : NULL;
    if (watch.rounds)
        munmap(watch.rounds, sizeof *watch.rounds);
    watch.rounds = NULL;
    watch.runner = is_runner ? getpid() : 0;
    watch.has_muted = false;
    hmfree(watch.sightings);
    pthread_mutex_unlock(&watch.lock);
}

char *watch_variable(void)
{
    return watch.variable ?: WATCH_VARIABLE "=";
}

__attribute__((constructor)) static void inherit_watch(void)
{
    watch_begin(getenv(WATCH_VARIABLE) ?: "", false);
}

static bool count(Rounds *rounds, uint64_t key, uint64_t occurrences, bool is_new_to_channel)
{
    Sighting sighting = hmget(watch.sightings, key);
    bool is_new = hmgeti(watch.sightings, key) < 0 || sighting.round != rounds->round;
    if (is_new) {
        sighting = (Sighting){rounds->round, rounds->counters_taken++ % CHANNEL_MAX_FINDINGS,
                              !is_new_to_channel};
        rounds->counts[sighting.counter] = 0;
        hmput(watch.sightings, key, sighting);
    }
    rounds->counts[sighting.counter] += occurrences;
    return is_new;
}

static bool has_rounds(void)
{
    if (watch.folder && !watch.rounds)
        watch.rounds = map_rounds(watch.folder);
    return watch.rounds;
}

bool watch_is_new(uint64_t key, uint64_t occurrences, bool is_new_to_channel)
{
    pthread_mutex_lock(&watch.lock);
    bool is_new = has_rounds() && count(watch.rounds, key, occurrences, is_new_to_channel);
    pthread_mutex_unlock(&watch.lock);
    return is_new;
}

static void append(Finding *finding, uint32_t counter)
{
    uint32_t channels_counter = finding->counter;
    finding->counter = counter;
    finding->process = (uint32_t)getpid();
    int file = folder_open(watch.folder, "findings", O_WRONLY | O_APPEND | O_CREAT);
    if (file >= 0) {
        ssize_t size = (ssize_t)offsetof(Finding, text) + finding->text_used;
        if (write(file, finding, size) != size)
            perror("warpcheck: a finding cannot be shown with its test");
        close(file);
    }
    finding->counter = channels_counter;
}

bool watch_send(uint64_t key, Finding *finding)
{
    pthread_mutex_lock(&watch.lock);
    Sighting sighting = {.counter = CHANNEL_MAX_FINDINGS};
    if (watch.sightings && hmgeti(watch.sightings, key) >= 0)
        sighting = hmget(watch.sightings, key);
    if (watch.folder)
        append(finding, sighting.counter);
    pthread_mutex_unlock(&watch.lock);
    return !sighting.is_repeat;
}

bool watch_mute_round(void)
{
    pthread_mutex_lock(&watch.lock);
    bool is_runner = watch.runner == getpid() && has_rounds();
    watch.muted_round = is_runner ? watch.rounds->round : 0;
    watch.has_muted = is_runner;
    pthread_mutex_unlock(&watch.lock);
    return is_runner;
}

bool watch_is_muted(void)
{
    if (!watch.has_muted)
        return false;
    pthread_mutex_lock(&watch.lock);
    bool is_muted =
        watch.has_muted && watch.runner == getpid() && watch.muted_round == watch.rounds->round;
    watch.has_muted = is_muted;
    pthread_mutex_unlock(&watch.lock);
    return is_muted;
}
