// Bulk and tensor copies, and the stores that complete at an mbarrier.
#pragma once

#include "cpu/async/pieces.h"

// Where its operands are in the mailbox. The map's bytes have been loaded by the thread itself.
enum {
    BULK_SOURCE = 0, // generic addresses; a tensor's is that of its map
    BULK_TARGET = 2,
    BULK_BARRIER = 4,
    BULK_SIZE,
    BULK_BLOCKS,
    BULK_BYTES,
    BULK_COORDINATES,
    BULK_OFFSETS = BULK_COORDINATES + TENSOR_MAX_RANK,
    BULK_MAP = BULK_OFFSETS + TENSOR_MAX_RANK - 2,
    BULK_VALUE = BULK_MAP,
    BULK_OPERANDS = BULK_MAP + sizeof(TensorMap) / sizeof(Word),
};

typedef enum { BULK_OF_RANGE, BULK_OF_BOX, BULK_OF_VALUE } BulkForm;

// The data of its operation, which is followed by those of pieces.h, and by the atomic that counts
// its bytes at an mbarrier, if it has one.
typedef struct {
    BulkForm form;
    BoxMode mode;
    uint32_t rank;
    bool to_global, has_barrier, multicasts, has_proxy;
    bool reduces;
    uint32_t reduction; // its place in REDUCTION_MODES
    TensorType type;    // of a reduction that has no map
    uint64_t operands;  // a bit for each slot that is set
} BulkPlan;

Handler run_bulk_copy;
