// The control-flow graph of some code, and where its registers are live.
#pragma once

#include "cpu/lower/code.h"

#define NO_BLOCK UINT32_MAX

typedef struct {
    uint32_t start, end;    // operations
    uint32_t successors[2]; // by falling through, and by its branch; each may be NO_BLOCK
    uint32_t *predecessors; // stb_ds array
} BasicBlock;

typedef struct {
    BasicBlock *blocks;    // stb_ds array
    uint32_t *block_of;    // each operation
    uint32_t *label_block; // NO_BLOCK for a label that is not placed
} Graph;

Graph graph_build(const Code *code);
void graph_free(Graph *graph);

// Marks every block that can be reached from those that are marked, along or against the edges.
void graph_spread(const Graph *graph, bool *marks, bool backwards);

typedef struct {
    uint32_t start, end; // the operations between which it must keep its slot; start > end if none
    bool may_be_unset;   // some path reaches a use without setting it
} Lifetime;

// One for each of the first `count` registers. To free().
Lifetime *graph_lifetimes(const Graph *graph, const Code *code, uint32_t count);
