// The control-flow graph of some code, and where its variables are live. The code is known only by
// positions, so this serves the IR and the CPU engine's operations alike.
#pragma once

#include "base/base.h"

#define NO_POSITION UINT32_MAX
#define NO_BLOCK UINT32_MAX

// Where a thread may go from one position.
typedef struct {
    uint32_t target; // or NO_POSITION
    bool falls_through;
} Exits;

typedef struct {
    uint32_t start, end;
    uint32_t successors[2]; // by falling through, and by its branch; each may be NO_BLOCK
    uint32_t *predecessors; // stb_ds array
} BasicBlock;

typedef struct {
    BasicBlock *blocks; // stb_ds array
    uint32_t *block_of; // each position
} Cfg;

Cfg cfg_build(const Exits *exits, uint32_t count);
void cfg_free(Cfg *graph);

// Marks every block from which a marked block can be reached.
void cfg_mark_ancestors(const Cfg *graph, bool *marks);

typedef struct {
    uint32_t variable, position;
    enum { MENTION_READS, MENTION_SETS, MENTION_MAY_SET } kind;
    uint32_t next; // for cfg_lifetimes() to fill in
} Mention;

typedef struct {
    uint32_t start, end; // the positions between which it must be kept; start > end if none
    bool may_be_unset;   // some path from position 0 reaches a read without setting it
} Lifetime;

// `mentions` is an stb_ds array, in the order in which they happen. The result is to free().
Lifetime *cfg_lifetimes(const Cfg *graph, Mention *mentions, uint32_t variables);
