// For the functions that this preloaded library defines in place of the C library's.
#pragma once

#include "base/base.h"

#define STAND_IN __attribute__((visibility("default")))

typedef struct {
    const char *name;
    void *_Atomic function;
} __attribute__((aligned(16))) NextFunction;

// Looks up all of them, since another library's constructor may need one before ours has run.
void stand_ins_resolve(void);

// The function that the program would have called. It is NULL only within stand_ins_resolve().
#define NEXT(name)                                                                           \
    ({                                                                                       \
        static NextFunction next __attribute__((section("next_functions"))) = {#name, NULL}; \
        if (UNLIKELY(!next.function))                                                        \
            stand_ins_resolve();                                                             \
        (typeof(name) *)next.function;                                                       \
    })
