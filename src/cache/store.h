// The cache of what is compiled for checking, which the command and the hooks for Python share.
// Nothing here fails: what cannot be read is a miss, and what cannot be written is not kept.
#pragma once

#include "cache/digest.h"

#include <limits.h>

// A path that a build has looked at, and what it found there.
typedef struct {
    char *path;
    Digest digest;
} CacheInput;

typedef struct {
    char folder[PATH_MAX]; // of the entries
    uint64_t limit;        // in bytes
    Digest maker;          // of this build of warpcheck
} CacheSettings;

// In the command. Unless it is called, the run has no cache.
void cache_turn_on(const char *channel_folder, const CacheSettings *settings);
// In any process of the run, before the functions below. False if the run has no cache.
bool cache_connect(const char *channel_folder);

// What was stored under the key, with a zero after it, to free(). NULL if an input has changed.
char *cache_load(const char *key, size_t *size);
// `inputs` is an stb_ds array, which may be NULL.
void cache_store(const char *key, const void *bytes, size_t size, const CacheInput *inputs);
