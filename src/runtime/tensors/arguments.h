// Holds a launch to the tensors that the script gave it, which may be views of larger ones.
#pragma once

#include "model/launch.h"
#include "runtime/tensors/view.h"

typedef struct {
    Views views;
    // The integers that the kernel was compiled with or is given. If there is no such list, as for
    // an extension whose C++ makes the launch, the words of the launch's arguments stand for it.
    const uint64_t *numbers;
    size_t number_count;
} TensorArguments;

// Whether some view lacks bytes of its allocation, so that the launch's touches are needed.
bool arguments_have_partial_view(TensorArguments given);
// Reports a launch that has left its views, or has taken a strided one for contiguous.
void arguments_check(TensorArguments given, const Launch *launch, const Touch *touches);
