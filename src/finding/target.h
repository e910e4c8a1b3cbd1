// What code is compiled for, as in sm_90a, and which devices can run it.
#pragma once

#include "base/base.h"

// The compute capabilities that the CPU engine can present, oldest first; see model/device_model.c.
#define CAPABILITIES 75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121

enum { DEFAULT_CAPABILITY = 80, FIRST_WITH_SUFFIX = 90 };

typedef struct {
    uint32_t number; // 90 for sm_90; 0 if it is not known
    char suffix[2];  // "a" for that architecture only, "f" for its family, or else empty
} Target;

// Of text that begins as in "90a".
static inline Target target_numbered(const char *text)
{
    char *rest = NULL;
    Target target = {(uint32_t)strtoul(text, &rest, 10), ""};
    if (target.number && (*rest == 'a' || *rest == 'f'))
        target.suffix[0] = *rest;
    return target;
}

// Of text that begins as in "sm_90a".
static inline Target target_named(const char *text)
{
    return starts_with(text, "sm_") ? target_numbered(text + strlen("sm_")) : (Target){0};
}

// Whether a device of that compute capability can run PTX for the target.
static inline bool target_runs_on(Target target, uint32_t capability)
{
    if (*target.suffix == 'a')
        return target.number == capability;
    return target.number <= capability &&
           (*target.suffix != 'f' || target.number / 10 == capability / 10);
}
