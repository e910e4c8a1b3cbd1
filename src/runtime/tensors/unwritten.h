// Carries uninitialized elements through PyTorch's operators. The hook works out which elements of
// a result depend on them, on masks with one byte for each element in row-major order.
#pragma once

#include "model/origin.h"
#include "runtime/tensors/view.h"

// Where the first uninitialized element that an operator reads comes from.
typedef struct {
    Origin copied;   // for a result that only copies it; ORIGIN_NONE if nothing has read it before
    Origin computed; // for any other result: that, or else this read by the current call
    Origin trail; // of the first NaN or infinity that a kernel has computed, which the mask lacks
    bool is_computed; // it is itself no mere copy
} UnwrittenSource;

// Fills the mask, and `source` if that is still zero. False if all elements are initialized.
bool unwritten_find(const View *view, uint8_t *mask, UnwrittenSource *source);
void unwritten_set(const View *view, const uint8_t *mask, const UnwrittenSource *source,
                   bool computes);
