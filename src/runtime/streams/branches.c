// A node continues the stream of one of its dependencies, unless another node already has.
#include "runtime/streams/branches.h"

#include "runtime/streams/event.h"

typedef struct {
    uint32_t *before, *after; // stb_ds arrays
    uint32_t overlapped;      // how many of `before`, from the first, it may overlap
    uint32_t waiting;         // how many of its dependencies are not yet sorted
    Stream *stream;
    uint64_t work; // its number
    bool is_continued;
    Event *done;
} Node;

// A topological order, as an stb_ds array. Nodes on or after a cycle are left out.
static uint32_t *sort(Node *nodes, uint32_t count)
{
    uint32_t *order = NULL;
    for (uint32_t i = 0; i < count; i++)
        if (!nodes[i].waiting)
            arrput(order, i);
    for (ptrdiff_t next = 0; next < arrlen(order); next++)
        FOR_EACH (later, nodes[order[next]].after)
            if (--nodes[*later].waiting == 0)
                arrput(order, *later);
    return order;
}

static Stream *inherit(Node *nodes, const Node *node)
{
    FOR_EACH (earlier, node->before) {
        if (!nodes[*earlier].is_continued) {
            nodes[*earlier].is_continued = true;
            return nodes[*earlier].stream;
        }
    }
    return NULL;
}

// Returns the streams that it made, as an stb_ds array. Each comes after the work of `stream`.
static Stream **assign_streams(Node *nodes, const uint32_t *order, Stream *stream)
{
    Stream **made = NULL;
    FOR_EACH (number, order) {
        Node *node = &nodes[*number];
        node->stream = number == order ? stream : inherit(nodes, node);
        if (!node->stream)
            arrput(made, node->stream = stream_fork(stream));
    }
    return made;
}

static Node *link_nodes(uint32_t count, const Edge *edges)
{
    Node *nodes = NEW_ARRAY(Node, count);
    FOR_EACH (edge, edges) {
        arrput(nodes[edge->from].after, edge->to);
        Node *later = &nodes[edge->to];
        uint32_t place = edge->is_programmatic ? later->overlapped++ : later->waiting;
        arrins(later->before, place, edge->from);
        later->waiting++;
    }
    return nodes;
}

static void free_nodes(Node *nodes, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        arrfree(nodes[i].before);
        arrfree(nodes[i].after);
    }
    free(nodes);
}

bool branches_have_cycle(uint32_t count, const Edge *edges)
{
    Node *nodes = link_nodes(count, edges);
    uint32_t *order = sort(nodes, count);
    bool has_cycle = arrlenu(order) < count;
    arrfree(order);
    free_nodes(nodes, count);
    return has_cycle;
}

Status branches_replay(void *graph, uint32_t count, const Edge *edges, Stream *stream,
                       NodeIssuer *issue)
{
    Node *nodes = link_nodes(count, edges);
    uint32_t *order = sort(nodes, count);
    Stream **made = assign_streams(nodes, order, stream);

    Status status = CUDA_SUCCESS;
    FOR_EACH (number, order) {
        Node *node = &nodes[*number];
        FOR_EACH (earlier, node->before)
            event_order_before(nodes[*earlier].done, node->stream);
        // These events are not the program's, so they do not keep a launch from starting early.
        node->stream->last_number = 0;
        for (uint32_t i = 0; i < node->overlapped; i++) {
            const Node *earlier = &nodes[node->before[i]];
            if (earlier->stream == node->stream)
                node->stream->last_number = MAX(node->stream->last_number, earlier->work);
        }
        status = status ?: issue(graph, *number, node->stream);
        node->work = node->stream->last_number;
        event_record(node->done = event_create(false), node->stream);
    }

    FOR_EACH (number, order) {
        event_order_before(nodes[*number].done, stream);
        event_destroy(nodes[*number].done);
    }
    FOR_EACH (branch, made)
        stream_destroy(*branch);
    arrfree(made);
    arrfree(order);
    free_nodes(nodes, count);
    return status;
}
