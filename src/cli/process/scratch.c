// Makes the private folder under TMPDIR, and removes it with all that it holds. nvcc works in
// it, so a TMPDIR whose path nvcc would misread is passed over.
#include "cli/process/scratch.h"

#include "base/base.h"
#include "cli/fail.h"
#include "cli/source_files.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>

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

const char *scratch_create(void)
{
    const char *parent = getenv("TMPDIR");
    char real[PATH_MAX];
    if (!parent || !*parent || (realpath(parent, real) && !path_is_plain(real)))
        parent = P_tmpdir;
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
