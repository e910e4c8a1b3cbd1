// The runtime's calls on copy nodes. Its other nodes are laid out as the driver's are.
#include "cuda/api.h"

#include "cuda/copy.h"
#include "cuda/graph/node.h"

ADD_SET_AND_UPDATE(cudaError_t, cudaGraphAddMemcpyNode, cudaGraphMemcpyNodeSetParams,
                   cudaGraphExecMemcpyNodeSetParams, node_of_transfer(copy_3d(copy)),
                   const struct cudaMemcpy3DParms *copy)
ADD_SET_AND_UPDATE(cudaError_t, cudaGraphAddMemcpyNode1D, cudaGraphMemcpyNodeSetParams1D,
                   cudaGraphExecMemcpyNodeSetParams1D,
                   node_of_transfer(copy_1d(to, from, bytes, direction)), void *to,
                   const void *from, size_t bytes, Direction direction)
ADD_SET_AND_UPDATE(cudaError_t, cudaGraphAddMemcpyNodeToSymbol,
                   cudaGraphMemcpyNodeSetParamsToSymbol, cudaGraphExecMemcpyNodeSetParamsToSymbol,
                   node_of_transfer(copy_symbol(symbol, offset, true, from, bytes, direction)),
                   const void *symbol, const void *from, size_t bytes, size_t offset,
                   Direction direction)
ADD_SET_AND_UPDATE(cudaError_t, cudaGraphAddMemcpyNodeFromSymbol,
                   cudaGraphMemcpyNodeSetParamsFromSymbol,
                   cudaGraphExecMemcpyNodeSetParamsFromSymbol,
                   node_of_transfer(copy_symbol(symbol, offset, false, to, bytes, direction)),
                   void *to, const void *symbol, size_t bytes, size_t offset, Direction direction)

static struct cudaPitchedPtr pointer_of(Region region, Extent extent)
{
    return (struct cudaPitchedPtr){(void *)region.address, region.pitch, extent.width, region.rows};
}

static Direction direction_of(Side from, Side to)
{
    if (from == SIDE_ANY || to == SIDE_ANY)
        return cudaMemcpyDefault;
    if (from == SIDE_HOST)
        return to == SIDE_HOST ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
    return to == SIDE_HOST ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
}

// The result is an equivalent copy, with the offsets folded into the pointers.
cudaError_t api_cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, struct cudaMemcpy3DParms *result)
{
    const Transfer *copy = node_copy(node);
    if (!copy)
        return cudaErrorInvalidValue;
    struct cudaMemcpy3DParms parameters = {
        .srcPtr = pointer_of(copy->from, copy->extent),
        .dstPtr = pointer_of(copy->to, copy->extent),
        .extent = {copy->extent.width, copy->extent.height, copy->extent.depth},
        .kind = direction_of(copy->from.side, copy->to.side),
    };
    return ANSWER(result, parameters);
}
