// The user's source files that checked kernels came from, and the target that each was compiled
// for. Checked processes append them to a file in the channel's folder.
#pragma once

#include "finding/target.h"

typedef struct {
    Target target;
    const char *path;
} KernelFile;

void kernel_files_add(KernelFile file);
// In the command: an stb_ds array, in which a file may come more than once.
KernelFile *kernel_files_collect(const char *channel_folder);
