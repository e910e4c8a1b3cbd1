// The machine's memory, read from made-up /proc and /sys folders.
#include "base/machine.h"
#include "unit.h"

#include <ftw.h>
#include <sys/stat.h>

#define GIBIBYTE (1ULL << 30)

static char root[] = "machine-XXXXXX";

static void put(const char *name, const char *text)
{
    char *path = must_format("%s/%s", root, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    EXPECT(file && fputs(text, file) >= 0 && fclose(file) == 0);
    free(path);
}

static bool has(uint64_t total, uint64_t room, uint64_t with_swap)
{
    MachineMemory memory = machine_memory(root);
    return memory.total == total * GIBIBYTE && memory.room == room * GIBIBYTE &&
           memory.room_with_swap == with_swap * GIBIBYTE;
}

static void test_no_group(void)
{
    put("proc/meminfo", "MemTotal: 16777216 kB\nMemFree: 1 kB\nMemAvailable: 10485760 kB\n"
                        "SwapFree: 2097152 kB\n");
    EXPECT(has(16, 10, 12));
}

static void test_version_2(void)
{
    put("proc/self/cgroup", "0::/jobs/mine\n");
    put("sys/fs/cgroup/jobs/mine/memory.max", "max\n");
    EXPECT(has(16, 10, 12));

    put("sys/fs/cgroup/jobs/mine/memory.max", "6442450944\n");
    put("sys/fs/cgroup/jobs/mine/memory.current", "4294967296\n");
    put("sys/fs/cgroup/jobs/mine/memory.stat",
        "anon 5\ninactive_file 2147483648\nactive_file 1073741824\n");
    EXPECT(has(6, 5, 5));

    // The group above has the higher limit, and other members that fill it.
    put("sys/fs/cgroup/jobs/memory.max", "8589934592\n");
    put("sys/fs/cgroup/jobs/memory.current", "7516192768\n");
    EXPECT(has(6, 1, 1));
}

static void test_version_1_in_a_container(void)
{
    put("proc/self/cgroup", "5:cpu:/jobs\n4:memory:/docker/1234\n0::/\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    EXPECT(has(16, 10, 12));

    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "4294967296\n");
    put("sys/fs/cgroup/memory/memory.usage_in_bytes", "3221225472\n");
    put("sys/fs/cgroup/memory/memory.stat", "inactive_file 7\ntotal_inactive_file 1073741824\n");
    EXPECT(has(4, 2, 2));

    put("sys/fs/cgroup/memory/memory.usage_in_bytes", "6442450944\n");
    EXPECT(has(4, 0, 0));
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *walk)
{
    return remove(path);
}

int main(void)
{
    EXPECT(mkdtemp(root));
    test_no_group();
    test_version_2();
    test_version_1_in_a_container();
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
