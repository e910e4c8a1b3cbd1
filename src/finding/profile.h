// What a replay saw of one access across the threads of a launch: how its address follows from
// thread and block numbers, and which comparisons led to it or kept threads away. The CPU engine
// sends it after a finding, as a separate record with the same counter. That record's places are
// the access, then a ROLE_CONDITION for each guard, then one for each obstacle.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { AXES = 3, PROFILE_MAX_GUARDS = 4, PROFILE_MAX_OBSTACLES = 3 };

// A value as base + the sum of thread[axis] * threadIdx.axis + block[axis] * blockIdx.axis. An axis
// along which the threads did not differ has the coefficient 0.
typedef struct {
    bool is_affine; // the formula gave every thread's first value
    int64_t base, thread[AXES], block[AXES];
} Fit;

// What an index takes from one axis of the launch.
typedef enum {
    FOLLOWS_NOTHING,
    FOLLOWS_GRID,   // blockIdx * blockDim + threadIdx
    FOLLOWS_THREAD, // threadIdx alone, though there are several blocks
    FOLLOWS_BLOCK,  // blockIdx alone
    FOLLOWS_OTHER,
} Follows;

// A comparison, before the access, of a value that follows the thread's place with a fixed number.
typedef struct {
    Fit value;
    int64_t bound;
} Guard;

typedef enum {
    RELATION_LESS = 1,
    RELATION_EQUAL = 2,
    RELATION_GREATER = 4,
    RELATION_UNORDERED = 8, // a NaN
} Relation;

// What one side of a comparison held.
typedef struct {
    double lowest, highest;
    int32_t parameter; // of the kernel, if the side is an unchanged copy of it; else -1
} Comparand;

// A comparison that never came out in the way that leads to a store.
typedef struct {
    Comparand sides[2];
    uint8_t relations;   // a set: how the first side stood to the second
    uint8_t float_bytes; // 0 for integers
    bool is_indirect;    // it fixed a value that the obstacle before it compared
    bool has_no_line;    // its place is only that of the code before it
} Obstacle;

typedef struct {
    bool is_known;     // the record is a profile
    bool is_complete;  // the replay reached the grid's last blocks
    bool is_sampled;   // it left out some blocks in between
    bool synchronizes; // the kernel has barriers or warp-wide operations

    bool has_run;             // some thread made the access
    bool only_in_first_block; // though other blocks ran
    Fit offset;               // in bytes, from the start of the memory
    int64_t lowest, highest;  // of the offsets
    uint64_t extent[AXES]; // one more than the highest place in the grid of a thread that made it
    // Of the other arrays that the kernel indexes in the same way, the size of the longest, scaled
    // to this array's elements. 0 if there is none.
    uint64_t longest_peer;

    uint32_t guard_count, obstacle_count;
    Guard guards[PROFILE_MAX_GUARDS];
    Obstacle obstacles[PROFILE_MAX_OBSTACLES];
} Profile;
