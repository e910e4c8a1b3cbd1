// What PyTorch's caching allocator would do. It is turned off, so that each tensor has bounds of
// its own, but a script must be right with it: a free waits for nothing, and the memory goes
// straight to the next tensor of the stream that allocated it, unless record_stream() has named
// other streams.
#pragma once

#include "runtime/hazards/footprint.h"

// The allocation is a tensor that was made while this stream was PyTorch's current one.
void cache_adopt(Allocation *allocation, Stream *stream);
// As Tensor.record_stream(). NULL stands for every stream.
void cache_record_stream(Allocation *allocation, const Stream *stream);

// Notes the work in other streams that may still use a tensor, as the current call frees it.
void cache_note_free(Allocation *allocation);
// Reports such work, if this work writes to a tensor that could have got the same memory.
void cache_check_reuse(const Footprint *footprint);
