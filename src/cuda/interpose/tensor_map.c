// Tells the GPU engine what each tensor map means that the driver encodes.
#include "cuda/interpose/context.h"

Status interposer_encode_map(CUtensorMap *map, const TensorMapRequest *request)
{
    Status status = forward();
    if (status == CUDA_ERROR_INVALID_VALUE)
        tensor_map_check(request); // which says why
    if (!status)
        gpu_note_tensor_map(map, tensor_map_meaning(request));
    return status;
}

Status interposer_move_map(CUtensorMap *map, uint64_t address)
{
    const TensorMap *known = gpu_tensor_map(map);
    TensorMap meaning = known ? *known : (TensorMap){0};
    meaning.address = address;
    Status status = forward();
    if (!status && known)
        gpu_note_tensor_map(map, meaning);
    return status;
}
