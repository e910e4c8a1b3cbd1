// What the unit tests share: an assertion that no build type turns off, and seeded randomness.
#pragma once

#include "base/base.h"

#include <stdio.h>

#define EXPECT(condition) expect_at(condition, #condition, __FILE__, __LINE__)

static inline void expect_at(bool holds, const char *condition, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
    exit(EXIT_FAILURE);
}

typedef struct {
    uint64_t state;
} Random;

static inline uint32_t random_bits(Random *random)
{
    random->state += 0x9e3779b97f4a7c15U;
    return (uint32_t)(hash_mix(hash_mix(0, random->state), random->state >> 32) >> 32);
}

static inline uint32_t random_below(Random *random, uint32_t limit)
{
    return (uint32_t)((uint64_t)random_bits(random) * limit >> 32);
}

static inline bool random_one_in(Random *random, uint32_t odds)
{
    return random_below(random, odds) == 0;
}
