// Graphs: nodes that each hold one operation, and the dependencies between them. A graph or a node
// is its own handle. An executable graph is a private clone.
#pragma once

#include "runtime/launching.h"
#include "runtime/routine.h"
#include "runtime/streams/callback.h"
#include "runtime/streams/event.h"
#include "runtime/transfer.h"

typedef struct CUgraph_st Graph;
typedef struct CUgraphNode_st GraphNode;

// A captured call of a library. The program sees a kernel's node, whose parameters it cannot get.
#define NODE_TYPE_ROUTINE ((CUgraphNodeType)0x100)

// What a node does. An Operation built from a call's arguments borrows what it points to. A node
// holds a deep copy.
typedef struct {
    CUgraphNodeType type;
    Status invalid; // the error to return, if the call's arguments are invalid
    Call call;      // that described the node; findings in a graph launch point there
    union {
        struct {
            LaunchRequest launch;
            const void *function; // the handle, as it was given
        };
        Transfer transfer;
        Routine *routine;
        Callback callback;
        Graph *child;
        Event *event;
        Allocation *allocation;
    };
} Operation;

// Two parallel stb_ds arrays, since CUDA returns them in that form.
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

typedef struct {
    CUuserObject object;
    uint64_t count;
} UserReference;

struct CUgraph_st {
    GraphNode **nodes; // stb_ds array
    UserReference *user_objects;
    bool has_memory_nodes;
    bool is_child, is_captured;        // then the program cannot destroy it
    struct CUgraphExec_st *executable; // a graph with memory nodes may have only one
};

Graph *graph_new(void);
Graph *graph_clone(const Graph *graph);
void graph_destroy(Graph *graph);

// Each is NULL for an invalid handle.
Graph *graph_of(CUgraph handle);
GraphNode *graph_node_of(CUgraphNode handle);
// The clone of a node, in this graph or in a child graph.
GraphNode *graph_find_clone(const Graph *graph, const GraphNode *original);

// Whether a node, which may be NULL, can take the operation. Reports one that CUDA would refuse.
Status graph_check_change(const GraphNode *node, const Operation *operation);
// These two validate all their arguments, including handles. `data` may be NULL.
Status graph_add(CUgraphNode *result, CUgraph handle, const CUgraphNode *before,
                 const CUgraphEdgeData *data, size_t count, Operation operation);
Status graph_set(CUgraphNode handle, Operation operation);
// The operation must have been checked. It keeps its `call`, if that is set.
void graph_assign(GraphNode *node, const Operation *operation);
void graph_remove(GraphNode *node);

bool graph_holds(const Graph *graph, const CUgraphNode *nodes, size_t count);
// Marks the nodes, and all that they depend on, in an array by index.
void graph_mark_ancestors(GraphNode *const *nodes, size_t count, bool *marks);

ptrdiff_t dependencies_find(Dependencies set, const GraphNode *node); // -1 if it is not there
// Adds the nodes that are not yet in the set. `data` may be NULL.
void dependencies_add(Dependencies *set, GraphNode *const *nodes, const CUgraphEdgeData *data,
                      size_t count);
void dependencies_remove(Dependencies *set, ptrdiff_t index);
void dependencies_clear(Dependencies *set);
// Whether any edge has data, which a query without edge data would lose.
bool dependencies_have_data(Dependencies set);

// update.c. Each changes nothing unless it succeeds. The operation must have been checked.
CUgraphExecUpdateResultInfo graph_update(Graph *graph, const Graph *model);
CUgraphExecUpdateResult graph_update_node(GraphNode *node, const Operation *operation);

// user_object.c. The lists are stb_ds arrays.
void user_object_share(UserReference **to, const UserReference *from);
void user_object_release_all(UserReference *references);
