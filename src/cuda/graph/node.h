// What the driver's and the runtime's calls on the parameters of nodes have in common.
#pragma once

#include "cuda/graph/graph.h"

// Sets the parameters of a node's clone in an executable graph.
Status executable_set(CUgraphExec executable, CUgraphNode original, Operation operation);

// Defines a node's add, set and update calls. `operation` is an expression over the parameters.
#define ADD_SET_AND_UPDATE(Result, add, set, update, operation, ...)                              \
    Result api_##add(CUgraphNode *result, CUgraph graph, const CUgraphNode *before, size_t count, \
                     __VA_ARGS__)                                                                 \
    {                                                                                             \
        return graph_add(result, graph, before, NULL, count, operation);                          \
    }                                                                                             \
    Result api_##set(CUgraphNode node, __VA_ARGS__)                                               \
    {                                                                                             \
        return graph_set(node, operation);                                                        \
    }                                                                                             \
    Result api_##update(CUgraphExec executable, CUgraphNode node, __VA_ARGS__)                    \
    {                                                                                             \
        return executable_set(executable, node, operation);                                       \
    }

// NULL unless the handle stands for a copy node. The copy must be between plain pointers.
const Transfer *node_copy(CUgraphNode handle);

Operation node_of_transfer(Transfer transfer);
// Reserves the address, which every launch of the graph then uses.
Operation node_of_allocation(size_t size, Device *device, DeviceSet peers);
Operation node_of_free(CUdeviceptr address);
