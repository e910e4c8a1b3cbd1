// Graphs on a GPU. An executable graph that needs checking is never launched. A snapshot of it is
// replayed node by node, and each node goes through the gate as if the program had made that call.
#pragma once

#include "cuda/interpose/code.h"
#include "runtime/streams/branches.h"

typedef struct Snapshot Snapshot;

typedef struct {
    CUgraphNode original; // as the program names it; its graph may be gone
    CUgraphNode kept;     // a copy that holds its parameters; NULL if it has bodies
    CUgraphNodeType type;
    bool is_disabled;
    bool may_start_early; // a programmatic edge leads to it
    Snapshot **bodies;    // stb_ds array: a child graph, or those of a conditional node
    CUgraphConditionalHandle condition;
    CUgraphConditionalNodeType conditional_type;
} SnapshotNode;

struct Snapshot {
    CUgraph store;       // which owns the kept nodes
    SnapshotNode *nodes; // stb_ds array
    Edge *edges;         // likewise
    bool is_whole;       // every node could be kept
};

// --- snapshot.c

Snapshot *snapshot_take(CUgraph graph);
void snapshot_free(Snapshot *snapshot);
// Also looks in the bodies. NULL if there is no such node.
SnapshotNode *snapshot_find(const Snapshot *snapshot, CUgraphNode original);
// An stb_ds array of its nodes and those of all their bodies, to free.
const SnapshotNode **snapshot_all_nodes(const Snapshot *snapshot);
CUDA_KERNEL_NODE_PARAMS snapshot_kernel(const SnapshotNode *node);

// --- replay.c

Status replay_graph(const Snapshot *snapshot, CUstream stream);

// --- conditional.c

// The driver has no call that gives these back, so they are noted when the node is added.
const CUDA_CONDITIONAL_NODE_PARAMS *conditional_parameters(CUgraphNode node);
// Gives the node's condition its default value, if it has one.
void conditional_reset(const SnapshotNode *node);
uint32_t conditional_value(const SnapshotNode *node);
// Whether the kernel's arguments hold the handle of a condition.
bool conditional_may_be_set_by(CUDA_KERNEL_NODE_PARAMS kernel);

// --- memory_nodes.c

typedef struct GraphMemory GraphMemory;

// The memory that a node allocates or frees; NULL for any other node.
GraphMemory *memory_node_of(CUgraphNode node, CUgraphNodeType *type);
Status memory_node_add(CUgraphNode *node, CUgraph graph, const CUgraphNode *before, size_t count,
                       CUgraphNodeParams *parameters);
Status memory_node_replay(const SnapshotNode *node, Stream *stream);
// Before a launch: frees what the last one left allocated, or else fails if there is any.
Status memory_node_prepare(const SnapshotNode *node, bool frees, Stream *stream);
// After a graph has run for real: which of the graphs' allocations are live is no longer known.
void memory_nodes_give_up(void);
