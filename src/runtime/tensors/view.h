// The elements of a tensor within its allocation, as python/warpcheck_hooks/pytorch/views.py packs
// them.
#pragma once

#include "model/allocation.h"

typedef enum {
    VIEW_READ = 1,
    VIEW_WRITTEN = 2,
    VIEW_IN_PART = 4, // only some elements are accessed, and it is unknown which
} ViewUse;

typedef struct {
    uint64_t use; // ViewUse
    uint64_t address, element_size, rank;
    uint64_t axes[]; // the extents, none of which is 0, and then the strides, in elements
} View;

// Views that lie one after the other.
typedef struct {
    const View *first;
    size_t bytes;
} Views;

#define FOR_VIEWS(view, views)                                       \
    for (const View *view = (views).first;                           \
         (uintptr_t)view - (uintptr_t)(views).first < (views).bytes; \
         view = (const View *)(view->axes + 2 * view->rank))

static inline uint64_t view_extent(const View *view, uint64_t axis)
{
    return view->axes[axis];
}

static inline uint64_t view_stride(const View *view, uint64_t axis)
{
    return view->axes[view->rank + axis];
}

uint64_t view_elements(const View *view);
// The bytes from its first element to the end of its last.
uint64_t view_span(const View *view);
// The live allocation that holds all of it, or NULL.
Allocation *view_allocation(const View *view);
// The offset in the allocation of the element at this position in row-major order.
uint64_t view_offset(const View *view, const Allocation *allocation, uint64_t position);

// Adds the bytes that its elements take to a sorted stb_ds array of ranges with gaps between them.
void view_add_ranges(const View *view, const Allocation *allocation, ByteRange **ranges);
