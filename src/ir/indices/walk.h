// Follows one thread through a kernel without running it, as far as the launch's arguments and the
// thread's place decide its way. The thread need not exist: it may lie beyond the grid. Of memory,
// only what all threads load from one address may be known. Where a branch is unknown, both ways
// are taken.
#pragma once

#include "ir/ir.h"

typedef struct {
    uint32_t thread[AXES], block[AXES];
} ThreadPlace;

// A bit for each of the first 32-bit words of the arguments, and one for the rest and for memory.
typedef uint32_t ArgumentWords;
enum { OTHER_WORDS = 31 };

// What arithmetic has made a value from. A load starts afresh.
typedef struct {
    uint8_t places; // FROM_THREAD and FROM_BLOCK
    ArgumentWords arguments;
    ArgumentWords offsets; // the arguments that were added to the thread's place
} Ingredients;

enum { FROM_THREAD = 1, FROM_BLOCK = 1 << AXES }; // for x, and shifted for y and z

// An access that the thread may make. One in a loop is listed for two iterations.
typedef struct {
    uint32_t position;
    Constant address;
    uint8_t places; // that the address is made from
    bool roams; // it moves on in a loop whose course depends on the thread, as a grid-stride loop's
} WalkedAccess;

typedef enum { GUARD_UNKNOWN, GUARD_FALSE, GUARD_TRUE } GuardOutcome;

typedef struct {
    GuardOutcome outcome; // when the thread first came to the instruction
    Ingredients ingredients;
} WalkedGuard;

typedef struct {
    WalkedAccess *accesses; // stb_ds array
    WalkedGuard *guards;    // for each position
    bool branches_on_place; // else all threads go the same way
} Walk;

typedef struct {
    const Ir *ir;
    const Launch *launch;
    uint32_t threads[AXES], blocks[AXES];
    bool lists_loads; // in place of stores and atomics
    // What the launch has read at an address. False if that is not known.
    bool (*recall)(const Launch *launch, uint64_t address, size_t size, uint64_t *bits);
} WalkPlan;

Walk walk_thread(const WalkPlan *plan, ThreadPlace place);
void walk_free(Walk *walk);

// Whether the plan's walks list such an instruction.
bool walk_lists(const WalkPlan *plan, const Instruction *instruction);
