// Each entry is a target's name, a space, a path and a zero byte, and is written in one call.
#include "finding/kernel_files.h"

#include "finding/channel.h"
#include "finding/folder.h"

#include <fcntl.h>
#include <unistd.h>

#define FILE_NAME "kernel-files"

void kernel_files_add(KernelFile file)
{
    if (channel_is_muted())
        return;
    char *entry = must_format("sm_%u%s %s", file.target.number, file.target.suffix, file.path);
    int list = folder_open(channel_folder(), FILE_NAME, O_WRONLY | O_APPEND | O_CREAT);
    if (list >= 0 && !folder_is_past_limit(list, strlen(entry) + 1))
        (void)!write(list, entry, strlen(entry) + 1);
    if (list >= 0)
        close(list);
    free(entry);
}

KernelFile *kernel_files_collect(const char *channel_folder)
{
    KernelFile *files = NULL;
    size_t size = 0;
    char *path = must_format("%s/" FILE_NAME, channel_folder);
    const char *entries = read_file(path, &size);
    free(path);
    for (size_t at = 0; entries && at < size; at += strlen(entries + at) + 1)
        if (strchr(entries + at, ' '))
            arrput(files,
                   ((KernelFile){target_named(entries + at), strchr(entries + at, ' ') + 1}));
    return files;
}
