// Follows one thread through a kernel without running it, as far as the launch's arguments and the
// thread's place decide its way. The thread need not exist: it may lie beyond the grid. What memory
// holds is unknown, and so is the size of the grid. Where a branch is unknown, both ways are taken.
#pragma once

#include "ir/ir.h"

typedef struct {
    uint32_t thread[AXES], block[AXES];
} ThreadPlace;

// What arithmetic has made a value from. A load starts afresh.
typedef enum {
    FROM_THREAD = 1, // threadIdx.x, and then .y and .z
    FROM_BLOCK = 1 << AXES,
    FROM_PLACE = (1 << 2 * AXES) - 1,
    FROM_ARGUMENT = 1 << 2 * AXES,
    FROM_OFFSET = FROM_ARGUMENT << 1, // an argument was added to the thread's place
} Ingredients;

// A store or an atomic that the thread may make. One in a loop is listed for two iterations.
typedef struct {
    uint32_t position;
    Constant address;
    Ingredients ingredients; // of the address
    bool roams; // it moves on in a loop whose course depends on the thread, as a grid-stride loop's
} WalkedWrite;

typedef enum { GUARD_UNKNOWN, GUARD_FALSE, GUARD_TRUE } GuardOutcome;

typedef struct {
    GuardOutcome outcome; // when the thread first came to the instruction
    Ingredients ingredients;
} WalkedGuard;

typedef struct {
    WalkedWrite *writes; // stb_ds array
    WalkedGuard *guards; // for each position
} Walk;

Walk walk_thread(const Ir *ir, const Launch *launch, ThreadPlace place);
void walk_free(Walk *walk);
