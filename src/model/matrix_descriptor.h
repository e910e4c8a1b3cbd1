// Where a warpgroup product finds a matrix in shared memory. It is also compiled for the device.
#pragma once

#include "model/swizzle.h"

enum { DESCRIPTOR_ADDRESSES = 1 << 18 }; // a descriptor keeps only so much of an address

// A or B. Its rows run along M or N, and its depth along K.
typedef struct {
    uint32_t rows, depth; // the depth is in bytes
    bool is_transposed;   // a chunk holds 8 rows' 16-bit elements, and not a piece of one row
} MatrixTile;

RULE uint32_t tile_chunks(MatrixTile tile)
{
    return tile.rows * tile.depth / CHUNK_BYTES;
}

RULE uint32_t descriptor_start(uint64_t descriptor)
{
    return (uint32_t)descriptor * CHUNK_BYTES % DESCRIPTOR_ADDRESSES;
}

// Chunks are numbered by groups of 8 rows. Within a group they go row by row, or if the tile is
// transposed, along K.
RULE uint32_t descriptor_chunk(uint64_t descriptor, MatrixTile tile, uint32_t chunk)
{
    uint32_t leading = descriptor_start(descriptor >> 16),
             stride = descriptor_start(descriptor >> 32);
    uint32_t mode = (uint32_t)(descriptor >> 62),
             span = mode ? 256U >> mode : (uint32_t)CHUNK_BYTES;
    uint32_t in_row = tile.depth / CHUNK_BYTES, group = chunk / (8 * in_row),
             within = chunk % (8 * in_row), in_span = span / CHUNK_BYTES;
    uint32_t offset = 0;
    if (!tile.is_transposed)
        offset = group * stride + within / in_row * span + within % in_row / in_span * leading +
                 within % in_row % in_span * CHUNK_BYTES;
    else if (mode)
        offset = group / in_span * leading + group % in_span * CHUNK_BYTES + within / 8 * stride +
                 within % 8 * span;
    else
        offset = group * stride + within / 8 * leading + within % 8 * span;
    return swizzled(descriptor_start(descriptor) + offset, span, descriptor >> 49 & 7);
}
