// Replays a graph as work in streams. Each of its branches gets a stream of its own, so that nodes
// with no path between them count as unordered.
#pragma once

#include "runtime/streams/queue.h"

typedef struct {
    uint32_t from, to;    // nodes, by number
    bool is_programmatic; // the later kernel may start before the earlier has ended
} Edge;

bool branches_have_cycle(uint32_t count, const Edge *edges);

typedef Status NodeIssuer(void *graph, uint32_t node, Stream *stream);

// Issues each node after those that it depends on, up to the first that fails. To `stream`, the
// whole is one piece of work. `edges` is an stb_ds array.
Status branches_replay(void *graph, uint32_t count, const Edge *edges, Stream *stream,
                       NodeIssuer *issue);
