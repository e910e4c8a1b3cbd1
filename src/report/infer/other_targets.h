// Code in the kernels' files that the compiler left out, since it is for another __CUDA_ARCH__.
#pragma once

// What the last line says of it, or NULL if there is none.
const char *other_targets_omission(const char *channel_folder);
