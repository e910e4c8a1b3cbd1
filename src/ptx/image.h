// Finds the PTX in what programs load: PTX text, a fatbin (plain, LZ4 or zstd), or a cubin built
// with line information.
#pragma once

#include "finding/target.h"

#define IMAGE_SIZE_UNKNOWN SIZE_MAX // CUDA's calls pass a bare pointer
#define IMAGE_ANY_DEVICE UINT32_MAX

typedef enum {
    IMAGE_OK,
    IMAGE_WITHOUT_PTX, // well formed, with machine code or LTO IR only
    IMAGE_EMPTY,       // a fatbin with no code at all
    IMAGE_INVALID,
    IMAGE_TOO_LARGE,
} ImageStatus;

#define IMAGE_TOO_LARGE_MESSAGE                                                                    \
    "the program has a fatbin with an entry larger than 1024 MiB once unpacked; split its source " \
    "file"

// On IMAGE_OK, `*text` is a string to free(). Of several targets it takes the newest one that
// `target` (80 for sm_80) can run, and failing that the oldest.
ImageStatus image_extract_ptx(const void *image, size_t size, uint32_t target, char **text);

typedef struct {
    Target target;
    bool is_ptx; // else machine code
} ImageCode;

// What one of image_parts() is compiled for, as an stb_ds array. A fatbin is not unpacked for this.
ImageCode *image_list_code(const void *image, size_t size);

// The images to search, as an stb_ds array. After a device link, the linked image is machine code,
// and its inputs have the PTX.
const void **image_parts(const void *image);
// 0 if the image is not a cubin.
size_t image_cubin_size(const void *image);
