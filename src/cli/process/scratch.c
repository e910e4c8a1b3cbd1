// Makes the private folder under TMPDIR, and removes it with all that it holds. nvcc works in
// it, and what is built there runs there, so a TMPDIR is passed over if nvcc would misread its path
// or it is mounted noexec.
#include "cli/process/scratch.h"

#include "base/base.h"
#include "cli/build/source_files.h"
#include "cli/fail.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/statvfs.h>

enum { OPEN_FOLDERS = 16 };

static char *folder;

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *walk)
{
    remove(path);
    return 0;
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static bool is_unfit(const char *parent)
{
    char real[PATH_MAX];
    struct statvfs mount;
    return !parent || !*parent || (realpath(parent, real) && !path_is_plain(real)) ||
           (statvfs(parent, &mount) == 0 && mount.f_flag & ST_NOEXEC);
}

static const char *choose_parent(void)
{
    const char *const parents[] = {getenv("TMPDIR"), P_tmpdir, "/var/tmp",
                                   getenv("XDG_RUNTIME_DIR"), getenv("HOME")};
    for (size_t i = 0; i < COUNT_OF(parents); i++)
        if (!is_unfit(parents[i]))
            return parents[i];
    return P_tmpdir;
}

const char *scratch_create(void)
{
    const char *parent = choose_parent();
    char *pattern = must_format("%s/warpcheck-XXXXXX", parent);
    // Absolute, because the program may change its working directory.
    folder = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
    if (!folder)
        fail("cannot make a temporary folder in %s: %m. Set TMPDIR to a folder that you can write.",
             parent);
    free(pattern);
    atexit(remove_folder);
    return folder;
}

void scratch_fail(void)
{
    fail("cannot write in %s: %m. %s", folder,
         errno == EFBIG ? "`ulimit -f` limits the size of files: raise it."
                        : "Set TMPDIR to a folder with room.");
}
