// The calls that create and destroy graphs, and that query and edit their nodes and edges.
#include "cuda/api.h"

#include "cuda/graph/graph.h"

#include <stdio.h>

CUresult api_cuGraphCreate(CUgraph *result, unsigned flags)
{
    return flags ? CUDA_ERROR_INVALID_VALUE : ANSWER(result, graph_new());
}

CUresult api_cuGraphClone(CUgraph *result, CUgraph graph)
{
    if (!graph_of(graph))
        return CUDA_ERROR_INVALID_VALUE;
    return graph->has_memory_nodes ? CUDA_ERROR_NOT_SUPPORTED : ANSWER(result, graph_clone(graph));
}

CUresult api_cuGraphDestroy(CUgraph graph)
{
    if (!graph_of(graph) || graph->is_child || graph->is_captured)
        return CUDA_ERROR_INVALID_VALUE;
    graph_destroy(graph);
    return CUDA_SUCCESS;
}

// --- Nodes

CUresult api_cuGraphNodeFindInClone(CUgraphNode *result, CUgraphNode original, CUgraph clone)
{
    GraphNode *node =
        graph_node_of(original) && graph_of(clone) ? graph_find_clone(clone, original) : NULL;
    return node ? ANSWER(result, node) : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    if (!graph_node_of(node))
        return CUDA_ERROR_INVALID_VALUE;
    return ANSWER(type, node->operation.type == NODE_TYPE_ROUTINE ? CU_GRAPH_NODE_TYPE_KERNEL
                                                                  : node->operation.type);
}

CUresult api_cuGraphDestroyNode(CUgraphNode node)
{
    if (!graph_node_of(node) || node->graph->has_memory_nodes)
        return CUDA_ERROR_INVALID_VALUE;
    if (node->graph->is_captured)
        return CUDA_ERROR_ILLEGAL_STATE;
    graph_remove(node);
    return CUDA_SUCCESS;
}

// Fills the caller's arrays, padded with nulls. If the arrays are null, it only counts.
static Status answer_list(GraphNode *const *list, const CUgraphEdgeData *list_data,
                          CUgraphNode *nodes, CUgraphEdgeData *data, size_t *count)
{
    if (!count || (data && !nodes))
        return CUDA_ERROR_INVALID_VALUE;
    size_t length = arrlenu(list);
    for (size_t i = 0; nodes && i < *count; i++) {
        nodes[i] = i < length ? list[i] : NULL;
        if (data)
            data[i] = i < length ? list_data[i] : (CUgraphEdgeData){0};
    }
    *count = nodes ? MIN(*count, length) : length;
    return CUDA_SUCCESS;
}

static Status answer_edges(Dependencies set, CUgraphNode *nodes, CUgraphEdgeData *data,
                           size_t *count)
{
    if (nodes && !data && dependencies_have_data(set))
        return CUDA_ERROR_LOSSY_QUERY;
    return answer_list(set.nodes, set.data, nodes, data, count);
}

CUresult api_cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    return graph_of(graph) ? answer_list(graph->nodes, NULL, nodes, NULL, count)
                           : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    if (!graph_of(graph))
        return CUDA_ERROR_INVALID_VALUE;
    GraphNode **roots = NULL;
    FOR_EACH (node, graph->nodes)
        if (arrlen((*node)->before.nodes) == 0)
            arrput(roots, *node);
    Status status = answer_list(roots, NULL, nodes, NULL, count);
    arrfree(roots);
    return status;
}

// --- Edges

CUresult api_cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *from, CUgraphNode *to,
                                CUgraphEdgeData *data, size_t *count)
{
    if (!graph_of(graph) || !count || !from != !to)
        return CUDA_ERROR_INVALID_VALUE;
    Dependencies starts = {0};
    GraphNode **ends = NULL;
    FOR_EACH (node, graph->nodes) {
        for (ptrdiff_t i = 0; i < arrlen((*node)->before.nodes); i++) {
            arrput(starts.nodes, (*node)->before.nodes[i]);
            arrput(starts.data, (*node)->before.data[i]);
            arrput(ends, *node);
        }
    }
    size_t capacity = *count;
    Status status =
        answer_edges(starts, from, data, count) ?: answer_list(ends, NULL, to, NULL, &capacity);
    dependencies_clear(&starts);
    arrfree(ends);
    return status;
}

CUresult api_cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode *nodes,
                                           CUgraphEdgeData *data, size_t *count)
{
    return graph_node_of(node) ? answer_edges(node->before, nodes, data, count)
                               : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuGraphNodeGetDependentNodes_v2(CUgraphNode node, CUgraphNode *nodes,
                                             CUgraphEdgeData *data, size_t *count)
{
    if (!graph_node_of(node))
        return CUDA_ERROR_INVALID_VALUE;
    Dependencies after = {0};
    FOR_EACH (other, node->graph->nodes) {
        ptrdiff_t edge = dependencies_find((*other)->before, node);
        if (edge >= 0)
            dependencies_add(&after, other, &(*other)->before.data[edge], 1);
    }
    Status status = answer_edges(after, nodes, data, count);
    dependencies_clear(&after);
    return status;
}

static bool are_edges_of(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                         size_t count)
{
    return graph_of(graph) && graph_holds(graph, from, count) && graph_holds(graph, to, count);
}

// A cycle is detected only when the graph is instantiated.
CUresult api_cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from,
                                       const CUgraphNode *to, const CUgraphEdgeData *data,
                                       size_t count)
{
    if (!are_edges_of(graph, from, to, count))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++)
        if (from[i] == to[i] || dependencies_find(to[i]->before, from[i]) >= 0)
            return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++)
        dependencies_add(&to[i]->before, &from[i], data ? &data[i] : NULL, 1);
    return CUDA_SUCCESS;
}

CUresult api_cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode *from,
                                          const CUgraphNode *to, const CUgraphEdgeData *data,
                                          size_t count)
{
    if (!are_edges_of(graph, from, to, count) || graph->has_memory_nodes)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++) {
        CUgraphEdgeData wanted = data ? data[i] : (CUgraphEdgeData){0};
        ptrdiff_t edge = dependencies_find(to[i]->before, from[i]);
        if (edge < 0 || memcmp(&to[i]->before.data[edge], &wanted, sizeof wanted) != 0)
            return CUDA_ERROR_INVALID_VALUE;
        dependencies_remove(&to[i]->before, edge);
    }
    return CUDA_SUCCESS;
}

// --- The forms from before edges had data

CUresult api_cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count)
{
    return api_cuGraphGetEdges_v2(graph, from, to, NULL, count);
}

CUresult api_cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *nodes, size_t *count)
{
    return api_cuGraphNodeGetDependencies_v2(node, nodes, NULL, count);
}

CUresult api_cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *nodes, size_t *count)
{
    return api_cuGraphNodeGetDependentNodes_v2(node, nodes, NULL, count);
}

CUresult api_cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                    size_t count)
{
    return api_cuGraphAddDependencies_v2(graph, from, to, NULL, count);
}

CUresult api_cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode *from,
                                       const CUgraphNode *to, size_t count)
{
    return api_cuGraphRemoveDependencies_v2(graph, from, to, NULL, count);
}

// --- Drawing

static void draw(FILE *file, const Graph *graph)
{
    static const char *const labels[] = {
        [CU_GRAPH_NODE_TYPE_MEMCPY] = "MEMCPY",
        [CU_GRAPH_NODE_TYPE_MEMSET] = "MEMSET",
        [CU_GRAPH_NODE_TYPE_HOST] = "HOST",
        [CU_GRAPH_NODE_TYPE_GRAPH] = "GRAPH",
        [CU_GRAPH_NODE_TYPE_EMPTY] = "EMPTY",
        [CU_GRAPH_NODE_TYPE_WAIT_EVENT] = "EVENT_WAIT",
        [CU_GRAPH_NODE_TYPE_EVENT_RECORD] = "EVENT_RECORD",
        [CU_GRAPH_NODE_TYPE_MEM_ALLOC] = "MEM_ALLOC",
        [CU_GRAPH_NODE_TYPE_MEM_FREE] = "MEM_FREE",
    };
    fprintf(file, "subgraph \"cluster_%p\" {\n", (void *)graph);
    FOR_EACH (node, graph->nodes) {
        const Operation *operation = &(*node)->operation;
        fprintf(file, "\"%p\" [label=\"%u\\n%s\"];\n", (void *)*node, (*node)->index,
                operation->type == NODE_TYPE_ROUTINE ? operation->call.name : labels[operation->type] ?: operation->launch.function->name);
        FOR_EACH (earlier, (*node)->before.nodes)
            fprintf(file, "\"%p\" -> \"%p\";\n", (void *)*earlier, (void *)*node);
        if (operation->type == CU_GRAPH_NODE_TYPE_GRAPH)
            draw(file, operation->child);
    }
    fputs("}\n", file);
}

// The flags ask for more detail, in an unspecified format, and are ignored.
CUresult api_cuGraphDebugDotPrint(CUgraph graph, const char *path, UNUSED unsigned flags)
{
    if (!graph_of(graph) || !path)
        return CUDA_ERROR_INVALID_VALUE;
    FILE *file = fopen(path, "we");
    if (!file)
        return CUDA_ERROR_OPERATING_SYSTEM;
    fputs("digraph dot {\n", file);
    draw(file, graph);
    fputs("}\n", file);
    return fclose(file) == 0 ? CUDA_SUCCESS : CUDA_ERROR_OPERATING_SYSTEM;
}
