// What a tensor map means, and which bytes a copy of one box moves. CUDA's own layout is opaque, so
// on the CPU a CUtensorMap holds a TensorMap. This header is also compiled for the device.
#pragma once

#include "model/swizzle.h"

enum { TENSOR_MAX_RANK = 5, TENSOR_MAP_BYTES = 128, TENSOR_SHARED_ALIGNMENT = 128 };

// Numbered as tensormap.replace has them.
typedef enum {
    TENSOR_U8,
    TENSOR_U16,
    TENSOR_U32,
    TENSOR_S32,
    TENSOR_U64,
    TENSOR_S64,
    TENSOR_F16,
    TENSOR_F32,
    TENSOR_F32_FTZ,
    TENSOR_F64,
    TENSOR_BF16,
    TENSOR_TF32,
    TENSOR_TF32_FTZ,
    TENSOR_U4,        // two to a byte, in either memory
    TENSOR_U4_PADDED, // in shared memory, 16 of these two take a chunk
    TENSOR_U6_PADDED,
    TENSOR_TYPE_COUNT
} TensorType;

enum { ATOMS_OF_16, ATOMS_OF_32, ATOMS_FLIPPED, ATOMS_OF_64 }; // a swizzle's, in bytes

// Each field is what tensormap.replace stores there. Dimension 0 is the innermost.
typedef struct {
    uint64_t address;
    uint64_t unused; // CUTLASS and Triton clear a bit here, to get round a driver's bug
    uint64_t strides[TENSOR_MAX_RANK - 1]; // of the dimensions from 1 on, in bytes
    uint32_t sizes[TENSOR_MAX_RANK];
    uint16_t box[TENSOR_MAX_RANK]; // for im2col: the channels, then the pixels
    uint8_t steps[TENSOR_MAX_RANK];
    uint8_t last_dimension;
    uint8_t type;       // a TensorType
    uint8_t interleave; // 0, or 1 and 2 for 16 and 32 bytes
    uint8_t swizzle;    // 0, or 1 to 3 for 32 to 128 bytes
    uint8_t atomicity;  // of the swizzle
    uint8_t fills_nan, is_im2col;
    int16_t lower[TENSOR_MAX_RANK - 2], upper[TENSOR_MAX_RANK - 2]; // corners, for im2col
} TensorMap;

typedef enum { BOX_TILE, BOX_IM2COL, BOX_FOUR_ROWS } BoxMode;

// The operands of one copy. In shared memory it is rows, one after the other, and then swizzled.
typedef struct {
    BoxMode mode;
    int32_t at[TENSOR_MAX_RANK];
    uint16_t offsets[TENSOR_MAX_RANK - 2];
} Box;

// Only the bytes [start, end) of a row lie in the tensor. A load fills the rest.
typedef struct {
    uint64_t address; // of its byte 0
    uint32_t start, end;
} BoxRow;

RULE uint32_t tensor_element_bits(uint32_t type)
{
    switch (type) {
    case TENSOR_U8:
        return 8;
    case TENSOR_U16:
    case TENSOR_F16:
    case TENSOR_BF16:
        return 16;
    case TENSOR_U64:
    case TENSOR_S64:
    case TENSOR_F64:
        return 64;
    case TENSOR_U4:
    case TENSOR_U4_PADDED:
        return 4;
    case TENSOR_U6_PADDED:
        return 6;
    default:
        return 32;
    }
}

RULE uint32_t tensor_swizzle_span(const TensorMap *map)
{
    return (uint32_t)CHUNK_BYTES << map->swizzle;
}

// Where a chunk goes in shared memory. Wider atoms move together, and repeat after fewer lines.
RULE uint32_t tensor_swizzled(const TensorMap *map, uint32_t address)
{
    if (map->atomicity == ATOMS_OF_16)
        return swizzled(address, tensor_swizzle_span(map), 0);
    return address ^
           address / SWIZZLE_LINE * (map->atomicity == ATOMS_OF_64 ? 64 : 32) % SWIZZLE_LINE;
}

// With interleave, dimension 0 counts slices of 16 or 32 bytes, and each is a row of its own. The
// last dimension but one then counts a pixel's slices, and a copy takes only one of those.
RULE uint32_t box_unit_bits(const TensorMap *map)
{
    return map->interleave ? 64U << map->interleave : tensor_element_bits(map->type);
}

RULE bool box_goes_along(const TensorMap *map, uint32_t dimension)
{
    return map->interleave ? dimension + 1 != map->last_dimension : dimension > 0;
}

RULE uint32_t box_row_bytes(const TensorMap *map)
{
    return (map->interleave ? 1 : map->box[0]) * box_unit_bits(map) / 8;
}

// How many bytes of a row each chunk of shared memory holds.
RULE uint32_t box_chunk_bytes(const TensorMap *map)
{
    return map->type >= TENSOR_U4_PADDED ? 2 * tensor_element_bits(map->type)
                                         : (uint32_t)CHUNK_BYTES;
}

// From one row to the next in shared memory. A swizzled row takes its whole span.
RULE uint32_t box_pitch(const TensorMap *map)
{
    return map->swizzle && !map->interleave
               ? tensor_swizzle_span(map)
               : box_row_bytes(map) / box_chunk_bytes(map) * CHUNK_BYTES;
}

RULE uint32_t box_extent(const TensorMap *map, uint32_t dimension)
{
    return (map->box[dimension] + map->steps[dimension] - 1U) / map->steps[dimension];
}

RULE uint32_t box_rows(const TensorMap *map, BoxMode mode)
{
    uint32_t rows = mode == BOX_IM2COL ? map->box[1] : mode == BOX_FOUR_ROWS ? 4 : 1;
    for (uint32_t i = 0; mode == BOX_TILE && i <= map->last_dimension; i++)
        rows *= box_goes_along(map, i) ? box_extent(map, i) : 1;
    return rows;
}

// The coordinate of a row in one dimension. `row` becomes what carries to the next.
RULE int64_t box_coordinate(const TensorMap *map, const Box *box, uint32_t dimension, uint32_t *row)
{
    if (!box_goes_along(map, dimension))
        return box->at[dimension];
    if (box->mode == BOX_FOUR_ROWS)
        return box->at[1 + *row];
    int64_t at = box->at[dimension], step = map->steps[dimension], index = *row;
    if (box->mode == BOX_TILE) {
        *row /= box_extent(map, dimension);
        return at + index % box_extent(map, dimension) * step;
    }
    if (dimension == map->last_dimension)
        return at + index;
    // The filter's base goes on to the upper corner, and starts again at the lower one.
    uint32_t axis = dimension - !map->interleave;
    int64_t lower = map->lower[axis], offset = box->offsets[axis],
            end = (int64_t)map->sizes[dimension] + map->upper[axis];
    int64_t left = at < end ? (end - at + step - 1) / step : 1,
            whole = lower < end ? (end - lower + step - 1) / step : 1;
    *row = index < left ? 0 : (uint32_t)(1 + (index - left) / whole);
    return offset + (index < left ? at + index * step : lower + (index - left) % whole * step);
}

RULE BoxRow box_row(const TensorMap *map, const Box *box, uint32_t row)
{
    int64_t bits = box_unit_bits(map), bytes = box_row_bytes(map);
    int64_t first = box_coordinate(map, box, 0, &row) * bits / 8,
            left = map->sizes[0] * bits / 8 - first;
    uint64_t address = map->address + (uint64_t)first;
    bool is_inside = left > 0 && first + bytes > 0;
    for (uint32_t i = 1; i <= map->last_dimension; i++) {
        int64_t at = box_coordinate(map, box, i, &row);
        is_inside &= at >= 0 && at < map->sizes[i];
        address += (uint64_t)at * map->strides[i - 1];
    }
    BoxRow result = {address, 0, 0};
    if (is_inside) {
        result.start = first < 0 ? (uint32_t)-first : 0;
        result.end = (uint32_t)(left < bytes ? left : bytes);
    }
    return result;
}
