// Graphs: nodes that each hold one operation, and the dependencies between them. A graph or a node
// is its own handle. An executable graph is a private clone.
#pragma once

#include "cuda/graph/user_object.h"
#include "runtime/launching.h"
#include "runtime/streams/callback.h"
#include "runtime/streams/event.h"
#include "runtime/transfer.h"

typedef struct CUgraph_st Graph;
typedef struct CUgraphNode_st GraphNode;

// What a node does. One that a call has just described borrows what it points to; a node's own is a
// deep copy.
typedef struct {
    CUgraphNodeType type;
    Status invalid; // what the call returns, if its arguments describe nothing
    Call call;      // that described it, which is where a finding in a replay points
    union {
        struct {
            LaunchRequest launch;
            const void *function; // the handle, as it was given
        };
        Transfer transfer;
        Callback callback;
        Graph *child;
        Event *event;
        Allocation *allocation;
    };
} Operation;

// Two stb_ds arrays in step, since CUDA hands them out so.
typedef struct {
    GraphNode **nodes;
    CUgraphEdgeData *data;
} Dependencies;

struct CUgraphNode_st {
    Graph *graph;
    uint32_t index;
    uint64_t id, cloned_from;
    Operation operation;
    Dependencies before;
    CUlaunchAttribute *attributes; // stb_ds array
    bool is_disabled;
};

struct CUgraph_st {
    GraphNode **nodes; // stb_ds array
    UserReference *user_objects;
    bool has_memory_nodes;
    bool is_child, is_captured;        // then the program cannot destroy it
    struct CUgraphExec_st *executable; // the only one, if it has memory nodes
};

Graph *graph_new(void);
Graph *graph_clone(const Graph *graph);
void graph_destroy(Graph *graph);

// Each is NULL for a handle that stands for none.
Graph *graph_of(CUgraph handle);
GraphNode *graph_node_of(CUgraphNode handle);
// The clone of a node, in this graph or in one within it.
GraphNode *graph_find_clone(const Graph *graph, const GraphNode *original);

// Whether a node, which may be NULL, can take the operation. Reports one that CUDA would refuse.
Status graph_check_change(const GraphNode *node, const Operation *operation);
// These two check what they are given, handles included. `data` may be NULL.
Status graph_add(CUgraphNode *result, CUgraph handle, const CUgraphNode *before,
                 const CUgraphEdgeData *data, size_t count, Operation operation);
Status graph_set(CUgraphNode handle, Operation operation);
// The operation has been checked. It keeps its call, if it has one.
void graph_assign(GraphNode *node, const Operation *operation);
void graph_remove(GraphNode *node);

bool graph_holds(const Graph *graph, const CUgraphNode *nodes, size_t count);
// Marks the nodes, and all that they depend on, in an array by index.
void graph_mark_ancestors(GraphNode *const *nodes, size_t count, bool *marks);

ptrdiff_t dependencies_find(Dependencies set, const GraphNode *node); // -1 if it is not there
// Adds those that are missing. `data` may be NULL.
void dependencies_add(Dependencies *set, GraphNode *const *nodes, const CUgraphEdgeData *data,
                      size_t count);
void dependencies_remove(Dependencies *set, ptrdiff_t index);
void dependencies_clear(Dependencies *set);
// Whether an answer without the edges' data would hide something.
bool dependencies_have_data(Dependencies set);
