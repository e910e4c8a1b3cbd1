// What the fuzz targets share. Beside the sanitizers, each checks what its reader promises.
#pragma once

#include "ptx/image.h"

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// An image gives a string, or else a status that says why not.
static inline void extract(const uint8_t *data, size_t size, uint32_t target)
{
    char *text = NULL;
    ImageStatus status = image_extract_ptx(data, size, target, &text);
    REQUIRE((status == IMAGE_OK) == (text != NULL));
    REQUIRE(!text || text[strlen(text)] == '\0');
    free(text);
}
