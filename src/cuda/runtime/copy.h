// The shapes of the runtime's copies, which streams and the nodes of graphs share.
#pragma once

#include "runtime/transfer.h"

typedef enum cudaMemcpyKind Direction;

Transfer copy_1d(const void *to, const void *from, size_t bytes, Direction direction);
Transfer copy_3d(const struct cudaMemcpy3DParms *copy);
Transfer copy_symbol(const void *symbol, size_t offset, bool inward, const void *other,
                     size_t bytes, Direction direction);
