// How an access spreads a launch's threads over an array, read from the finding's profile. Without
// a profile, as on a GPU, it is a guess from the one access in the record.
#pragma once

#include "report/infer/array.h"

// A position is a value of what the index follows.
typedef struct {
    Follows follows;
    char name;          // 'x'
    int64_t step;       // in bytes, from one position to the next
    uint64_t per_block; // positions in a block
    uint64_t launched;  // positions in the grid
    uint64_t reached;   // one more than the last position that made the access
    uint64_t room;      // positions that the array has; 0 unless Indexing.is_regular
    uint64_t limit;     // positions that a bounds check lets through; 0 if there is no check
    const Spot *check;
    bool is_checked; // the check protects this access, and not just another
} IndexAxis;

typedef struct {
    const Profile *profile; // NULL if there is none, and all else is a guess
    const Spot *access;
    bool is_affine;
    // Each thread has a cell or a row of its own, the first at the array's start, and the axes nest
    // like those of an array.
    bool is_regular;
    uint32_t axis_count; // that the index follows
    IndexAxis axes[AXES];
    const Spot *flat_check; // a bounds check on an index that follows several axes, or NULL
    uint64_t needed;        // elements up to the last that is accessed; 0 if that is not known
} Indexing;

Indexing indexing_of(const Incident *incident, const Array *array);

// Points `axis` at each axis that the index follows.
#define FOR_AXES(axis, indexing)                                                           \
    for (const IndexAxis *axis = (indexing)->axes; axis < (indexing)->axes + AXES; axis++) \
        if (axis->follows)

// Of an index that follows two axes, the other one; else NULL.
const IndexAxis *indexing_other_axis(const Indexing *indexing, const IndexAxis *axis);

// Whether the grid's positions are `count`, rounded up to whole blocks.
static inline bool axis_is_rounded_from(const IndexAxis *axis, uint64_t count)
{
    return count <= axis->launched && axis->launched - count < axis->per_block;
}

// Whether the grid has as many blocks along each of two axes as the other needs for its `count`.
bool axes_are_swapped(const IndexAxis *a, uint64_t a_count, const IndexAxis *b, uint64_t b_count);
