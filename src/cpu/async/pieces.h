// Moves the bytes of a bulk copy in aligned pieces of up to 16, a piece in each lane, by ordinary
// accesses. So they get all the usual checks.
#pragma once

#include "cpu/async/mbarrier.h"
#include "cpu/async/operation.h"
#include "cpu/check/taint.h"
#include "model/tensor_map.h"

// A copy's operation is followed by a load and a store or atomic for each size, from 1 byte up.
enum { PIECE_SIZES = 5, PIECE_OPS = 2 * PIECE_SIZES };

typedef struct {
    uint64_t sources[WARP_SIZE], targets[WARP_SIZE];
    uint32_t count;
    LaneMask fills; // have no source
} Batch;

typedef struct {
    Warp *warp;
    const Op *ops;
    AsyncOperation operation;
    uint32_t largest; // piece, in bytes
    Word reduction;   // see reduction_of()
    bool rounds_to_tf32;
    Word fill[4];
    Poison fill_poison[4];
    Mbarrier *delayer; // holds the written bytes back; or NULL
    Batch batches[PIECE_SIZES];
} Mover;

// The addresses are generic ones.
void pieces_copy(Mover *mover, uint64_t source, uint64_t target, uint64_t bytes);
void pieces_fill(Mover *mover, uint64_t target, uint64_t bytes);
void pieces_finish(Mover *mover);

#define REDUCTION_MODES MOD_add, MOD_min, MOD_max, MOD_inc, MOD_dec, MOD_and, MOD_or, MOD_xor

// Makes a mode's reductions known. Call it while lowering.
void reduction_prepare(uint32_t mode);
// What an atomic with `reduce_piece` takes as its first operand; 0 if there is no such reduction.
Word reduction_of(uint32_t mode, TensorType type);
AtomicFunction reduce_piece;
