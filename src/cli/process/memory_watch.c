// Polls more often as free memory shrinks, so that no growth can use up the reserve unseen.
#include "cli/process/memory_watch.h"

#include "base/machine.h"
#include "cli/options.h"
#include "cli/process/family.h"
#include "report/phrase.h"

#include <signal.h>

#define FASTEST_GROWTH 32e9 // bytes a second
#define SHORTEST_PAUSE 0.002
#define LONGEST_PAUSE 0.25

void memory_watch_configure(Settings *settings)
{
    settings->memory_limit = options_size_in("WARPCHECK_MEMORY_LIMIT");
    settings->device_memory = options_size_in("WARPCHECK_DEVICE_MEMORY");
}

// The resident memory of the processes that can launch kernels.
typedef struct {
    uint64_t all, most;
    Relative largest;
    bool has_victim;
} Holdings;

static pid_t victim; // the last process killed, which takes a while to give its memory back

static Holdings weigh_family(void)
{
    Holdings holdings = {0};
    Relative *family = family_list();
    FOR_EACH (relative, family) {
        uint64_t bytes = relative->can_launch ? machine_resident_bytes(relative->id) : 0;
        holdings.all += bytes;
        holdings.has_victim |= relative->id == victim;
        if (bytes > holdings.most) {
            holdings.most = bytes;
            holdings.largest = *relative;
        }
    }
    arrfree(family);
    return holdings;
}

static const char *describe_end(Holdings holdings, MachineMemory memory)
{
    return phrase(
        "out of memory: %s (process %d) was ended when it held %s with its checks, and only "
        "%s of %s was left. Check a smaller input, or give the run more memory.",
        phrase_utf8(holdings.largest.name), holdings.largest.id, phrase_size(holdings.most),
        phrase_size(memory.room_with_swap), phrase_size(memory.total));
}

double memory_watch_look(const Settings *settings, const char **notice)
{
    MachineMemory memory = machine_memory("");
    Holdings holdings = {0};
    if (settings->memory_limit || memory.room_with_swap < machine_reserve(memory))
        holdings = weigh_family();
    memory = machine_limited(memory, settings->memory_limit, holdings.all);

    uint64_t room = memory.room_with_swap, reserve = machine_reserve(memory);
    // A run that holds less than is left is not what fills the machine.
    if (room < reserve && holdings.all > room && !holdings.has_victim) {
        victim = holdings.largest.id;
        kill(victim, SIGKILL);
        *notice = *notice ?: describe_end(holdings, memory);
    }
    double pause = ((double)room - (double)reserve) / FASTEST_GROWTH;
    return MIN(MAX(pause, SHORTEST_PAUSE), LONGEST_PAUSE);
}
