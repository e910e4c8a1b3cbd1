// Which stream has unfinished work on which bytes of an allocation. It errs only by claiming too
// much. Work on bytes that no other stream claims needs no search of the streams' layers.
#pragma once

#include "runtime/streams/stream.h"

typedef struct Claim {
    ByteRange range;
    const Stream *stream; // NULL for several
} Claim;

// `claims` is an stb_ds array, sorted and disjoint.
void claims_add(Claim **claims, ByteRange range, const Stream *stream);
bool claims_have_other(const Claim *claims, ByteRange range, const Stream *stream);
