// Changing a kernel's IR as a small edit of its source would, so that a repair can be tried without
// a compiler. Positions are those of the unchanged IR, which is the same each time that it is
// built.
#pragma once

#include "finding/repair.h"
#include "ir/ir.h"

// Where new instructions go, and which of the branches to that position run them.
typedef struct {
    uint32_t position;
    enum { FROM_INSIDE, FROM_OUTSIDE, FROM_ANYWHERE } entry;
    uint32_t first, last; // the instructions that `entry` speaks of
} Insertion;

// One copy of the code that a change applies to.
typedef struct {
    Insertion where;
    uint32_t subject; // the instruction that it alters, if any
    // The load that becomes one step with `subject`; where the code that is moved, up to `subject`,
    // begins; or the first branch over an `if` that is split.
    uint32_t first;
} Application;

typedef struct {
    CodeChange change;
    const Site *site;          // a frame on the change's line
    Application *applications; // stb_ds array: one for each inlined or unrolled copy of the line
} Amendment;

typedef struct {
    const Amendment *const *all;
    size_t count;
    uint64_t counter,
        blocks; // for a grid barrier: the address of a zeroed word, and who takes part
} Amendments;

// As ir_build(), with the changes made.
Ir *ir_build_amended(const PtxProgram *program, const PtxFunction *kernel,
                     const Amendments *amendments);

// --- Where changes can be made

// One run of a statement: the instructions from `first` to `last` that have an effect.
typedef struct {
    uint32_t first, last;
} Stretch;

// A line of the user's code that has an effect.
typedef struct {
    const Site *site; // a frame on it
    uint32_t depth;   // of calls from the kernel
    Stretch *copies;  // stb_ds array
    bool is_unrolled; // some copies follow each other directly
    bool leaves_loop; // it has a branch out of one
    bool steers_loop; // it has a loop's test
} Line;

// A place between statements.
typedef struct {
    const Line *line;
    ChangePlace placement;
    uint32_t other_line;       // of the effect on its far side, or 0
    uint32_t guards, loops;    // around it
    Application *applications; // stb_ds array
} Gap;

// Both are stb_ds arrays. The gaps that most threads reach, least often, come first.
typedef struct {
    const Ir *ir;
    Line *lines;
    Gap *gaps;
} Outline;

Outline outline_of(const Ir *ir); // outline.c
void outline_free(Outline *outline);
// The frame of an instruction that is on the line, or NULL.
const Site *line_frame(const Line *line, const Instruction *instruction);
// Whether it touches memory, synchronizes or decides something.
bool ir_has_effect(const Instruction *instruction);
// The place after a statement, also for the threads that a branch from `first` on takes past it.
// False if other statements' effects lie before that place.
bool ir_place_after(const Ir *ir, Stretch statement, Insertion *where);

// dependence.c has the rest.
// Whether two accesses, with no barrier between them, surely have one address.
bool ir_same_address(const Ir *ir, uint32_t first, uint32_t second);
// Whether an address is computed from threadIdx, and from no block number or value in memory.
bool ir_ignores_block(const Ir *ir, uint32_t access);
// Fills in `change->update`, if the two can be made one step.
bool ir_find_update(const Ir *ir, uint32_t load, uint32_t store, CodeChange *change);
// Sets `application->first` and `application->subject` to all of a statement's code, if that could
// run at `application->where` and compute the same.
bool ir_can_move(const Ir *ir, const Line *line, Stretch statement, Application *application);
