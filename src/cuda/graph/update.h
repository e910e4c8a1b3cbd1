// Giving the nodes of an executable graph new parameters, within the limits that CUDA documents.
#pragma once

#include "cuda/graph/graph.h"

// Each changes nothing unless it succeeds. The operation must have been checked.
CUgraphExecUpdateResultInfo graph_update(Graph *graph, const Graph *model);
CUgraphExecUpdateResult graph_update_node(GraphNode *node, const Operation *operation);
