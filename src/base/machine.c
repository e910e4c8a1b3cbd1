// Reads /proc/meminfo, and the files of the process's control group and of each group above it.
#include "base/machine.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { KIBIBYTE = 1 << 10, LEAST_RESERVE = 32 * MIB, MOST_RESERVE = 256 * MIB };

typedef struct {
    const char *controller; // as /proc/self/cgroup names it
    const char *mount, *limit, *usage;
    const char *caches[2]; // in memory.stat: files' pages, which count as used and can be dropped
} Hierarchy;

static const Hierarchy hierarchies[] = {
    {"::", "", "memory.max", "memory.current", {"active_file ", "inactive_file "}},
    {":memory:",
     "/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_active_file ", "total_inactive_file "}},
};

static FILE *open_in(const char *folder, const char *name)
{
    char *path = must_format("%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    free(path);
    return file;
}

// The number on the first line that starts with `label`. 0 if there is none, as for "max".
static uint64_t number_in(const char *folder, const char *name, const char *label)
{
    FILE *file = open_in(folder, name);
    if (!file)
        return 0;
    char line[256];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = starts_with(line, label);
    fclose(file);
    return found ? strtoull(line + strlen(label), NULL, 10) : 0;
}

MachineMemory machine_limited(MachineMemory memory, uint64_t limit, uint64_t used)
{
    if (!limit)
        return memory;
    uint64_t room = limit - MIN(used, limit);
    return (MachineMemory){MIN(memory.total, limit), MIN(memory.room, room),
                           MIN(memory.room_with_swap, room)};
}

static MachineMemory within_group(MachineMemory memory, const Hierarchy *hierarchy,
                                  const char *group)
{
    uint64_t limit = number_in(group, hierarchy->limit, "");
    if (!limit || limit > INT64_MAX / 2) // version 1 says "none" with a huge number
        return memory;
    uint64_t used = number_in(group, hierarchy->usage, ""), cached = 0;
    for (size_t i = 0; i < COUNT_OF(hierarchy->caches); i++)
        cached += number_in(group, "memory.stat", hierarchy->caches[i]);
    return machine_limited(memory, limit, used - MIN(cached, used));
}

// A container may show only its own cgroup, as the root. The folders below are then missing.
static MachineMemory within_groups(MachineMemory memory, const Hierarchy *hierarchy,
                                   const char *root, const char *path)
{
    char *group = must_format("%s/sys/fs/cgroup%s%s/", root, hierarchy->mount, path);
    char *top = group + strlen(group) - strlen(path) - 1;
    for (char *end; (end = strrchr(top, '/'));) {
        *end = '\0';
        memory = within_group(memory, hierarchy, group);
    }
    free(group);
    return memory;
}

static MachineMemory whole_machine(const char *root)
{
    uint64_t total = number_in(root, "proc/meminfo", "MemTotal:") * KIBIBYTE;
    uint64_t room = number_in(root, "proc/meminfo", "MemAvailable:") * KIBIBYTE;
    if (!total) // the process has no descriptor left
        total = room = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    uint64_t swap = number_in(root, "proc/meminfo", "SwapFree:") * KIBIBYTE;
    return (MachineMemory){total, room, room + swap};
}

MachineMemory machine_memory(const char *root)
{
    MachineMemory memory = whole_machine(root);
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups)
        return memory;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, groups) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        const char *rest = line + strcspn(line, ":");
        for (const Hierarchy *each = hierarchies; each < hierarchies + COUNT_OF(hierarchies);
             each++)
            if (starts_with(rest, each->controller))
                memory = within_groups(memory, each, root, rest + strlen(each->controller));
    }
    free(line);
    fclose(groups);
    return memory;
}

uint64_t machine_reserve(MachineMemory memory)
{
    return MIN(MAX(memory.total / 32, LEAST_RESERVE), MOST_RESERVE);
}

uint64_t machine_resident_bytes(pid_t process)
{
    char *folder = must_format("/proc/%d", process);
    uint64_t bytes = number_in(folder, "status", "VmRSS:") * KIBIBYTE;
    free(folder);
    return bytes;
}

uint64_t machine_room_for_process(uint64_t limit)
{
    MachineMemory memory =
        machine_limited(machine_memory(""), limit, machine_resident_bytes(getpid()));
    return memory.room - MIN(machine_reserve(memory), memory.room);
}
