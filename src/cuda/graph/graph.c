// Building, copying and destroying graphs.
#include "cuda/graph/graph.h"

#include "cuda/handle.h"
#include "runtime/kernel.h"

// --- Dependencies

ptrdiff_t dependencies_find(Dependencies set, const GraphNode *node)
{
    for (ptrdiff_t i = 0; i < arrlen(set.nodes); i++)
        if (set.nodes[i] == node)
            return i;
    return -1;
}

void dependencies_add(Dependencies *set, GraphNode *const *nodes, const CUgraphEdgeData *data,
                      size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (dependencies_find(*set, nodes[i]) >= 0)
            continue;
        arrput(set->nodes, nodes[i]);
        arrput(set->data, data ? data[i] : (CUgraphEdgeData){0});
    }
}

void dependencies_remove(Dependencies *set, ptrdiff_t index)
{
    arrdel(set->nodes, index);
    arrdel(set->data, index);
}

void dependencies_clear(Dependencies *set)
{
    arrfree(set->nodes);
    arrfree(set->data);
}

bool dependencies_have_data(Dependencies set)
{
    FOR_EACH (data, set.data)
        if (data->from_port || data->to_port || data->type)
            return true;
    return false;
}

// --- Operations

// One heap block holds a pointer to each argument, and then the arguments' bytes.
static void keep_arguments(LaunchRequest *launch)
{
    const PtxFunction *kernel = launch->function->kernel;
    size_t count = arrlenu(kernel->parameters);
    void **pointers = must_allocate((count + 1) * sizeof(void *) + kernel->parameter_bytes);
    for (size_t i = 0; i < count; i++) {
        size_t offset = kernel->parameters[i]->offset;
        pointers[i] =
            memcpy((char *)(pointers + count) + offset,
                   launch->packed ? (char *)launch->packed + offset : launch->arguments[i],
                   kernel->parameters[i]->size);
    }
    launch->arguments = pointers;
    launch->packed = NULL;
    launch->attributes = NULL;
    launch->attribute_count = 0;
}

static bool holds_event(const Operation *operation)
{
    return operation->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD ||
           operation->type == CU_GRAPH_NODE_TYPE_WAIT_EVENT;
}

static Operation keep(Operation operation)
{
    if (!operation.call.name) {
        call_site();
        operation.call = call_current;
    }
    if (operation.type == CU_GRAPH_NODE_TYPE_KERNEL) {
        keep_arguments(&operation.launch);
    } else if (operation.type == CU_GRAPH_NODE_TYPE_GRAPH) {
        operation.child = graph_clone(operation.child);
        operation.child->is_child = true;
    } else if (holds_event(&operation)) {
        operation.event->references++;
    } else if (operation.type == NODE_TYPE_ROUTINE) {
        operation.routine->references++;
    }
    return operation;
}

static void release(const Operation *operation)
{
    if (operation->type == CU_GRAPH_NODE_TYPE_KERNEL)
        free((void *)operation->launch.arguments);
    else if (operation->type == CU_GRAPH_NODE_TYPE_GRAPH)
        graph_destroy(operation->child);
    else if (holds_event(operation))
        event_destroy(operation->event);
    else if (operation->type == NODE_TYPE_ROUTINE)
        routine_release(operation->routine);
}

static Status check_operation(const Operation *operation)
{
    if (operation->invalid)
        return operation->invalid;
    if (operation->type == CU_GRAPH_NODE_TYPE_KERNEL)
        return kernel_check(operation->launch);
    if (operation->type == CU_GRAPH_NODE_TYPE_MEMCPY ||
        operation->type == CU_GRAPH_NODE_TYPE_MEMSET)
        return transfer_check(operation->transfer);
    return CUDA_SUCCESS;
}

// --- Nodes

GraphNode *graph_node_of(CUgraphNode handle)
{
    return handle_get(HANDLE_NODE, handle);
}

static GraphNode *new_node(Graph *graph, const Operation *operation)
{
    static uint64_t last_id;
    GraphNode *node = handle_add(HANDLE_NODE, NEW(GraphNode), NULL);
    node->operation = keep(*operation); // first, since a graph may be given itself as a child
    node->graph = graph;
    node->index = arrlenu(graph->nodes);
    node->id = ++last_id;
    arrput(graph->nodes, node);
    graph->has_memory_nodes |= operation->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ||
                               operation->type == CU_GRAPH_NODE_TYPE_MEM_FREE;
    return node;
}

static void destroy_node(GraphNode *node)
{
    handle_destroy(node);
    release(&node->operation);
    dependencies_clear(&node->before);
    arrfree(node->attributes);
    free(node);
}

bool graph_holds(const Graph *graph, const CUgraphNode *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!nodes || !graph_node_of(nodes[i]) || nodes[i]->graph != graph)
            return false;
    return true;
}

static bool frees_again(const Graph *graph, const Operation *operation)
{
    if (operation->type != CU_GRAPH_NODE_TYPE_MEM_FREE)
        return false;
    FOR_EACH (node, graph->nodes)
        if ((*node)->operation.type == operation->type &&
            (*node)->operation.allocation == operation->allocation)
            return true;
    return false;
}

Status graph_add(CUgraphNode *result, CUgraph handle, const CUgraphNode *before,
                 const CUgraphEdgeData *data, size_t count, Operation operation)
{
    Graph *graph = graph_of(handle);
    if (!result || !graph || !graph_holds(graph, before, count))
        return CUDA_ERROR_INVALID_VALUE;
    Status status = check_operation(&operation);
    if (status)
        return status;
    if (frees_again(graph, &operation))
        return call_refuse(CUDA_ERROR_INVALID_VALUE, "the graph frees this memory already");

    Dependencies set = {0};
    dependencies_add(&set, before, data, count);
    if (arrlenu(set.nodes) != count) {
        dependencies_clear(&set);
        return CUDA_ERROR_INVALID_VALUE;
    }
    GraphNode *node = new_node(graph, &operation);
    node->before = set;
    for (unsigned i = 0;
         operation.type == CU_GRAPH_NODE_TYPE_KERNEL && i < operation.launch.attribute_count; i++)
        arrput(node->attributes, operation.launch.attributes[i]);
    *result = node;
    return CUDA_SUCCESS;
}

void graph_assign(GraphNode *node, const Operation *operation)
{
    Operation old = node->operation; // the new operation may point into the old
    node->operation = keep(*operation);
    if (old.type == CU_GRAPH_NODE_TYPE_KERNEL) // an attribute, which parameters do not change
        node->operation.launch.cooperative = old.launch.cooperative;
    release(&old);
}

Status graph_check_change(const GraphNode *node, const Operation *operation)
{
    return node && node->operation.type == operation->type ? check_operation(operation)
                                                           : CUDA_ERROR_INVALID_VALUE;
}

Status graph_set(CUgraphNode handle, Operation operation)
{
    GraphNode *node = graph_node_of(handle);
    Status status = graph_check_change(node, &operation);
    if (!status)
        graph_assign(node, &operation);
    return status;
}

void graph_remove(GraphNode *node)
{
    Graph *graph = node->graph;
    arrdel(graph->nodes, node->index);
    FOR_EACH (other, graph->nodes) {
        (*other)->index = other - graph->nodes;
        ptrdiff_t edge = dependencies_find((*other)->before, node);
        if (edge >= 0)
            dependencies_remove(&(*other)->before, edge);
    }
    destroy_node(node);
}

void graph_mark_ancestors(GraphNode *const *nodes, size_t count, bool *marks)
{
    GraphNode **pending = NULL;
    for (size_t i = 0; i < count; i++)
        arrput(pending, nodes[i]);
    while (arrlen(pending) > 0) {
        const GraphNode *node = arrpop(pending);
        if (marks[node->index])
            continue;
        marks[node->index] = true;
        FOR_EACH (earlier, node->before.nodes)
            arrput(pending, *earlier);
    }
    arrfree(pending);
}

// --- Graphs

Graph *graph_new(void)
{
    return handle_add(HANDLE_GRAPH, NEW(Graph), NULL);
}

Graph *graph_of(CUgraph handle)
{
    return handle_get(HANDLE_GRAPH, handle);
}

Graph *graph_clone(const Graph *graph)
{
    Graph *clone = graph_new();
    FOR_EACH (original, graph->nodes) {
        GraphNode *node = new_node(clone, &(*original)->operation);
        node->cloned_from = (*original)->id;
        FOR_EACH (attribute, (*original)->attributes)
            arrput(node->attributes, *attribute);
    }
    FOR_EACH (node, clone->nodes) {
        Dependencies before = graph->nodes[(*node)->index]->before;
        for (ptrdiff_t i = 0; i < arrlen(before.nodes); i++) {
            arrput((*node)->before.nodes, clone->nodes[before.nodes[i]->index]);
            arrput((*node)->before.data, before.data[i]);
        }
    }
    user_object_share(&clone->user_objects, graph->user_objects);
    return clone;
}

GraphNode *graph_find_clone(const Graph *graph, const GraphNode *original)
{
    if (original->index < arrlenu(graph->nodes) &&
        graph->nodes[original->index]->cloned_from == original->id)
        return graph->nodes[original->index];
    FOR_EACH (node, graph->nodes) {
        if ((*node)->cloned_from == original->id)
            return *node;
        const Operation *operation = &(*node)->operation;
        GraphNode *inner = operation->type == CU_GRAPH_NODE_TYPE_GRAPH
                               ? graph_find_clone(operation->child, original)
                               : NULL;
        if (inner)
            return inner;
    }
    return NULL;
}

void graph_destroy(Graph *graph)
{
    handle_destroy(graph);
    FOR_EACH (node, graph->nodes)
        destroy_node(*node);
    arrfree(graph->nodes);
    user_object_release_all(graph->user_objects);
    free(graph);
}
