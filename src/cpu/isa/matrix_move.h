// ldmatrix, stmatrix and movmatrix: small matrices moved among a warp's lanes. Memory's side of it
// is a row of 16 bytes in each lane. The words come in the mailbox's first slots, and leave from
// MOVED_SLOT on. The operation's `mode` is the number of words, plus any MOVE_TRANSPOSED.
#pragma once

#include "cpu/isa/collective.h"

enum { ROW_WORDS = 4, MOVED_SLOT = ROW_WORDS + 1, MOVE_TRANSPOSED = 8 };

// From rows to fragments: of 16-bit elements, and of bytes that have 8, 6 or 4 bits in the row.
extern const Collective COLLECTIVE_DEAL_HALVES, COLLECTIVE_DEAL_BYTES, COLLECTIVE_DEAL_6_BITS,
    COLLECTIVE_DEAL_4_BITS;
// From fragments to rows.
extern const Collective COLLECTIVE_COLLECT_HALVES, COLLECTIVE_COLLECT_BYTES;
extern const Collective COLLECTIVE_TRANSPOSE;
