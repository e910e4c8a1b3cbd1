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
    // The load that becomes one step with `subject`; where the code that is moved or copied, up to
    // `subject`, begins; the first branch over an `if` that is split; or the wait for a lock.
    uint32_t first;
    uint32_t lead;    // where the arithmetic of a moved or copied statement begins
    uint32_t resumes; // after a copy that takes a statement's place: the end of that; else 0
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

// Whether an instruction is what signals or waits, in a statement that uses the primitive.
bool ir_uses_primitive(const Instruction *instruction, Primitive primitive);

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

// dependence.c has these four.
// Whether two accesses, with no barrier between them, surely have one address.
bool ir_same_address(const Ir *ir, uint32_t first, uint32_t second);
// Whether an address is computed from threadIdx, and from no block number or value in memory.
bool ir_ignores_block(const Ir *ir, uint32_t access);
// Fills in `change->update`, if the two can be made one step.
bool ir_find_update(const Ir *ir, uint32_t load, uint32_t store, CodeChange *change);
// Likewise, if the stored value does not depend on the loaded one.
bool ir_find_exchange(const Ir *ir, uint32_t load, uint32_t store, CodeChange *change);

// relocate.c has the rest.
// Whether threads enter a range only at its start, and leave it only at its end.
bool ir_is_closed(const Ir *ir, uint32_t first, uint32_t end);
// Whether no thread runs both instructions, unless it goes round a loop.
bool ir_are_alternatives(const Ir *ir, uint32_t one, uint32_t other);
// A statement's effects, with the loops and branches of its own around them.
Stretch ir_core_of(const Ir *ir, const Line *line, Stretch statement);
// Lists, in an stb_ds array, what must run before a core at its new place. False if that is more
// than arithmetic.
bool ir_find_preparations(const Ir *ir, const Application *copy, uint32_t **positions);
// These fill in the application, if the statement could run at `application->where`: as well, or
// instead.
bool ir_can_copy(const Ir *ir, const Line *line, Stretch statement, Application *application);
bool ir_can_move(const Ir *ir, const Line *line, Stretch statement, Application *application);
