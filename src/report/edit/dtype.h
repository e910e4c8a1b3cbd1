// Edits that give a script's argument the type that its kernel takes. `dtype` is NumPy's name for
// it.
#pragma once

#include "report/edit/edit.h"

// "np.float32", by the script's own name for NumPy or CuPy; NULL if it imports neither.
const char *dtype_spelled(Point call, const char *dtype);

// Changes the one statement that makes the array which `call` knows as `variable`.
bool edit_array_dtype(Edit **edits, Point call, const char *variable, const char *dtype);

// Changes the argument for a parameter, named `name`, of the kernel that is defined at `kernel`.
bool edit_scalar_dtype(Edit **edits, Point call, Point kernel, const char *name, const char *dtype);
