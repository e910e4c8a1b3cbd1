// PyTorch's own operators, which a script's hook announces. Each is work in a stream that reads and
// writes views. The hook runs it between the two calls: on the CPU, or as the real library's
// kernels.
#pragma once

#include "runtime/streams/queue.h"
#include "runtime/tensors/view.h"

// Whether the calling thread is between the two calls. The launches, copies and frees that it makes
// then are the operator's own business.
bool operator_is_running(void);

// The operator is the current call. True if any view that it reads has uninitialized bytes.
// Autograd tells the allocator itself which streams use a tensor, so `is_backward` says that.
bool operator_begin(Stream *stream, Views arguments, bool is_backward);
// Marks the views that it has written as initialized. The others it has only allocated.
void operator_end(Views results);
