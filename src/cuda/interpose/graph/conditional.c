// The conditions of graphs. The host keeps their values, which a checked kernel sets in place of
// the driver's; see gpu_conditions.
#include "cuda/interpose/graph/graph.h"

static HASH_MAP(CUgraphNode, CUDA_CONDITIONAL_NODE_PARAMS) nodes;
static HASH_MAP(CUgraphConditionalHandle, uint32_t) defaults;

static GpuCondition *condition_of(CUgraphConditionalHandle handle)
{
    FOR_EACH (condition, gpu_conditions)
        if (condition->handle == handle)
            return condition;
    return NULL;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the driver writes to it
CUresult observe_cuGraphConditionalHandleCreate(CUgraphConditionalHandle *handle,
                                                UNUSED CUgraph graph, UNUSED CUcontext context,
                                                unsigned value, unsigned flags)
{
    Status status = forward();
    if (status)
        return status;
    if (!condition_of(*handle))
        arrput(gpu_conditions, (GpuCondition){.handle = *handle});
    (void)hmdel(defaults, *handle);
    if (flags & CU_GRAPH_COND_ASSIGN_DEFAULT)
        hmput(defaults, *handle, value);
    return status;
}

CUresult observe_cuGraphAddNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *before,
                                   UNUSED const CUgraphEdgeData *edges, size_t count,
                                   CUgraphNodeParams *parameters)
{
    Status status = memory_node_add(node, graph, before, count, parameters);
    if (!status && parameters->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        hmput(nodes, *node, parameters->conditional);
    return status;
}

CUresult observe_cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *before,
                                size_t count, CUgraphNodeParams *parameters)
{
    return observe_cuGraphAddNode_v2(node, graph, before, NULL, count, parameters);
}

const CUDA_CONDITIONAL_NODE_PARAMS *conditional_parameters(CUgraphNode node)
{
    return hmgeti(nodes, node) < 0 ? NULL : &hmgetp(nodes, node)->value;
}

void conditional_reset(const SnapshotNode *node)
{
    if (hmgeti(defaults, node->condition) >= 0)
        condition_of(node->condition)->value = hmget(defaults, node->condition);
}

uint32_t conditional_value(const SnapshotNode *node)
{
    return condition_of(node->condition)->value;
}

bool conditional_may_be_set_by(CUDA_KERNEL_NODE_PARAMS kernel)
{
    size_t offset = 0, size = 0;
    for (size_t i = 0; gpu_conditions && kernel.kernelParams &&
                       !((void *)kernel.func == kernel.kern
                             ? REAL(cuKernelGetParamInfo)(kernel.kern, i, &offset, &size)
                             : REAL(cuFuncGetParamInfo)(kernel.func, i, &offset, &size));
         i++) {
        for (uint64_t at = 0, word = 0; at + sizeof word <= size; at += sizeof word) {
            memcpy(&word, (char *)kernel.kernelParams[i] + at, sizeof word);
            if (word >> 32 && condition_of(word)) // a small number is no evidence
                return true;
        }
    }
    return false;
}
