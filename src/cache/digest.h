// Digests of bytes, and of what a build would find at a path.
#pragma once

#include "base/base.h"

typedef struct {
    uint8_t bytes[20];
} Digest;

Digest digest_of(const void *bytes, size_t size);
// Changes when the file does, when it comes or goes, and when a link on the way leads elsewhere.
Digest digest_of_path(const char *path);
char *digest_text(Digest digest); // in hexadecimal, to free()

static inline bool digest_equals(Digest a, Digest b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}
