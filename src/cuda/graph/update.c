// Gives the nodes of an executable graph new parameters, within the limits that CUDA documents.
// An update pairs each node with a node of the new graph, the model. It checks all, then assigns.
#include "cuda/graph/graph.h"

typedef CUgraphExecUpdateResultInfo Outcome;

// The nodes that nothing depends on, as an stb_ds array.
static GraphNode **exits_of(const Graph *graph)
{
    bool *is_inner = NEW_ARRAY(bool, arrlen(graph->nodes) + 1);
    FOR_EACH (node, graph->nodes)
        FOR_EACH (earlier, (*node)->before.nodes)
            is_inner[(*earlier)->index] = true;
    GraphNode **exits = NULL;
    FOR_EACH (node, graph->nodes)
        if (!is_inner[(*node)->index])
            arrput(exits, *node);
    free(is_inner);
    return exits;
}

typedef struct {
    GraphNode **partners; // by the index of the model's node
    bool *is_taken;       // by the index of the graph's node
    GraphNode **reached;  // the model's nodes, as an stb_ds array
} Pairing;

// Pairs two stb_ds arrays in order. `owner` is the model's node that depends on them, or NULL.
static Outcome pair_lists(Pairing *pairing, GraphNode **nodes, GraphNode **models, GraphNode *owner)
{
    Outcome changed = {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, owner, NULL};
    if (arrlen(nodes) != arrlen(models)) {
        if (!owner && models)
            changed.errorNode = arrlast(models);
        return changed;
    }
    for (ptrdiff_t i = 0; i < arrlen(nodes); i++) {
        GraphNode **partner = &pairing->partners[models[i]->index];
        if (*partner == nodes[i])
            continue;
        changed.errorFromNode = models[i];
        if (*partner || pairing->is_taken[nodes[i]->index])
            return changed;
        *partner = nodes[i];
        pairing->is_taken[nodes[i]->index] = true;
        arrput(pairing->reached, models[i]);
    }
    return (Outcome){0};
}

// As CUDA does: leaf nodes in the order of their creation, and the rest by the order of the edges.
static Outcome pair(Pairing *pairing, const Graph *graph, const Graph *model)
{
    Outcome changed = {.result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
    if (arrlen(graph->nodes) != arrlen(model->nodes))
        return changed;
    GraphNode **exits = exits_of(graph), **model_exits = exits_of(model);
    Outcome outcome = pair_lists(pairing, exits, model_exits, NULL);
    arrfree(exits);
    arrfree(model_exits);
    for (ptrdiff_t i = 0; !outcome.result && i < arrlen(pairing->reached); i++) {
        GraphNode *next = pairing->reached[i];
        outcome = pair_lists(pairing, pairing->partners[next->index]->before.nodes,
                             next->before.nodes, next);
    }
    return !outcome.result && arrlen(pairing->reached) != arrlen(model->nodes) ? changed : outcome;
}

static bool is_on_device(Region region)
{
    const Allocation *allocation = allocation_at(region.address);
    return allocation && !allocation->host_visible;
}

static bool can_become(const Transfer *old, const Transfer *new)
{
    if (old->value_bytes == 0)
        return is_on_device(old->to) == is_on_device(new->to) &&
               is_on_device(old->from) == is_on_device(new->from);
    return old->extent.height == new->extent.height &&
           (old->extent.height == 1 ||
            (old->extent.width == new->extent.width && old->to.pitch == new->to.pitch &&
             old->value_bytes == new->value_bytes));
}

static Outcome walk(Graph *graph, const Graph *model, bool assigns);

static CUgraphExecUpdateResult visit(GraphNode *node, const Operation *new, bool assigns)
{
    const Operation *old = &node->operation;
    if (old->type != new->type)
        return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
    if (old->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return walk(old->child, new->child, assigns).result;
    if ((old->type == CU_GRAPH_NODE_TYPE_MEMCPY || old->type == CU_GRAPH_NODE_TYPE_MEMSET) &&
        !can_become(&old->transfer, &new->transfer))
        return CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED;
    if (assigns)
        graph_assign(node, new);
    return CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

static Outcome walk(Graph *graph, const Graph *model, bool assigns)
{
    size_t count = arrlenu(graph->nodes);
    Pairing pairing = {NEW_ARRAY(GraphNode *, count + 1), NEW_ARRAY(bool, count + 1), NULL};
    Outcome outcome = pair(&pairing, graph, model);
    for (size_t i = 0; i < count && !outcome.result; i++) {
        const Operation *old = &pairing.partners[i]->operation, *new = &model->nodes[i]->operation;
        if (old->type == CU_GRAPH_NODE_TYPE_KERNEL && new->type == old->type &&
            old->launch.cooperative != new->launch.cooperative)
            outcome.result = CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED;
        else
            outcome.result = visit(pairing.partners[i], new, assigns);
        outcome.errorNode = outcome.result ? model->nodes[i] : NULL;
    }
    if (assigns)
        user_object_share(&graph->user_objects, model->user_objects);
    free(pairing.partners);
    free(pairing.is_taken);
    arrfree(pairing.reached);
    return outcome;
}

CUgraphExecUpdateResultInfo graph_update(Graph *graph, const Graph *model)
{
    Outcome outcome = walk(graph, model, false);
    return outcome.result ? outcome : walk(graph, model, true);
}

CUgraphExecUpdateResult graph_update_node(GraphNode *node, const Operation *operation)
{
    return visit(node, operation, false) ?: visit(node, operation, true);
}
