// Edits to the host's side of a launch: the size of an allocation or a grid, and an array's first
// value. Like the builders of edit.h, each adds nothing where it cannot be written safely.
#pragma once

#include "report/edit/edit.h"
#include "report/infer/array.h"

// False for a helper, which may allocate for several callers and is not changed for one of them.
bool allocation_is_for_one(const Incident *incident);

// "n * sizeof(float)", with parentheses if needed; `value` stands in for a count with no text.
const char *size_times(Span count, uint64_t value, const char *factor);

// An element's size as the allocating code can spell it; NULL if that is not known.
const char *size_of_element(const Incident *incident, const Array *array);

// Replaces the allocation's size, and the same text in the copies and fills of that array.
bool edit_allocation_size(Edit **edits, const Incident *incident, const Array *array,
                          const char *size);

// The division that gives a launch's blocks along an axis, and the same rounded up. The text is
// NULL if the number is not computed by a plain division.
typedef struct {
    Span span;
    const char *rounded_up;
} GridDivision;

GridDivision grid_division(const Incident *incident, int axis);

// Exchanges the numbers of blocks along two axes.
bool edit_exchange_grid_axes(Edit **edits, const Incident *incident, int first, int second);

// Makes the allocation start as zeros.
bool edit_clear_allocation(Edit **edits, const Incident *incident, const Array *array);
