// What the host and a clocked kernel share. A kernel is clocked if it uses Hopper's asynchronous
// units or clusters, whose order a count of barriers cannot describe.
//
// Each thread has a Lamport clock. A release publishes its time plus one, and an acquire learns the
// highest time that was published there. If one access happens before another, the later thread has
// learned a time above the earlier one's. So where it has not, they surely race.
#pragma once

#include "gpu/device/protocol.h"
#include "model/tensor_map.h"

enum {
    MOST_CLOCKED_SITES = 1 << 16,
    LAST_TIME = (1 << 20) - 1, // that a mark can hold; later accesses leave none
    NAMED_BARRIERS = 16,
    MBARRIER_SLOTS = 64, // mbarriers that share one only seem to order more
    KEPT_GROUPS = 8,     // an older group counts as waited for
    MOST_GRANULES = 256, // in a block with asynchronous operations
    LARGEST_GRANULE = 1024,
    CACHED_MAPS = 4,
    BUILT_MAP_SLOTS = 1 << 17,
};

// The kinds of asynchronous operation. The first three are waited for in groups.
typedef enum { BY_PRODUCT, BY_BULK_GROUP, BY_CP_ASYNC, BY_MBARRIER } Completion;
enum { GROUP_KINDS = BY_MBARRIER };

// Who made an access to shared memory, and when. Of two marks, the later is the greater.
typedef union {
    uint64_t bits;
    struct {
        uint64_t site : 16, atomicity : 3;
        // A thread's own access: twice its offset in the granule, plus its size. An asynchronous
        // one: its Completion, and MARK_UNWRITTEN.
        uint64_t detail : 11;
        uint64_t rank : 4, thread : 10;
        uint64_t time : 20; // or the number of its group, from 1
    };
} Mark;

enum { MARK_COMPLETION = 3, MARK_UNWRITTEN = 4 };

// An asynchronous operation's use of shared memory. It is loaded and stored in one piece.
typedef struct {
    _Alignas(16) uint64_t operand; // a ByteSpan, or for a product a MatrixOperand
    Mark mark;
} AsyncUse;

// The latest uses of a piece of a block's shared memory. A kernel with no asynchronous operations
// has only the first two members, and a granule for each word.
typedef struct {
    _Alignas(16) Mark write;
    Mark read;
    AsyncUse writer;
    AsyncUse readers[2]; // of even and of odd warpgroups
} Granule;

// Each is the time after a proxy fence, and below that the time which its thread knew of.
typedef struct {
    _Alignas(16) uint64_t latest;
    uint64_t previous;
} ProxyFences;

typedef struct {
    ProxyFences fences;
    uint32_t released; // the highest time that a lane has published
    uint32_t poison;   // as in Actor, when it last stored to shared memory
    uint64_t commit;   // its count of product groups, and below that the time that it published
    // A group's number, and below it the complement of the earliest time at which it was waited
    // for. A warpgroup's first warp has those of its products.
    uint64_t waits[GROUP_KINDS][KEPT_GROUPS];
} WarpClocks;

typedef struct {
    _Alignas(16) uint32_t time;
    uint32_t seen[2]; // that time, as a wait for a phase of either parity last found it
} MbarrierClock;

// A block's WarpClocks follow this, and then its granules.
typedef struct {
    uint32_t barriers[NAMED_BARRIERS];
    uint32_t known_from_peers; // the highest time learned where another block could publish
    Mark visitor;              // the latest access by another block
    uint32_t exited_threads;
    // For the whole cluster, in the block of rank 0:
    uint32_t cluster_barrier[2], flags;
    uint32_t has_started, exited_blocks;
    MbarrierClock mbarriers[MBARRIER_SLOTS];
} BlockClocks;

// A tensor map that the host has encoded.
typedef struct {
    _Alignas(16) uint64_t opaque[TENSOR_MAP_BYTES / sizeof(uint64_t)];
    TensorMap meaning;
} EncodedMap;

// One that the kernel has made with tensormap.replace, by a hash of its bytes.
typedef struct {
    uint64_t hash;
    TensorMap meaning;
} BuiltMap;

// How far the bytes of a map are from an encoded one, in bits. CUTLASS and Triton change one bit.
enum { MOST_CHANGED_BITS = 1 };

// What global memory needs for the loads through a map. If it lies within a large allocation, only
// a race is left to find; and not even that if the launch cannot write there.
typedef enum { CHECK_EACH_LOAD, CHECK_SOME_LOADS, CHECK_NO_LOAD } LoadCheck;

typedef struct {
    uint64_t key, meaning;
    uint32_t bytes, extent; // of a box: how many it counts for, and how many it spans
    uint32_t is_unfit;      // for the copy's rank or mode
    LoadCheck check;
} CachedMap;

// What is known of one thread. It lies in that thread's local memory.
typedef struct {
    uint64_t clocks; // its block's BlockClocks, or 0 if the block's shared memory is not followed
    uint32_t time, known;
    uint32_t committed[GROUP_KINDS], completed[GROUP_KINDS];
    uint32_t cluster_phase, knows_peers, has_fenced_registers;
    uint32_t copies;
    uint32_t poison;         // the site, plus one, at which it last took in only uninitialized data
    uint32_t operand_poison; // likewise, for the current product's first operand
    uint32_t pending_site, pending_group; // of its copies from shared memory that are in flight
    uint64_t released;                    // the barrier interval of its latest release for cells
    uint64_t operands[2];                 // that its products have read since it last synchronized
    uint64_t followed[3]; // marks of operations that it is known to follow, as in a Granule

    // The copy that it is about to issue:
    uint32_t bytes, extent, is_refused, copied_poison;
    uint64_t map;
    Box box;

    CachedMap maps[CACHED_MAPS];
    TensorMap edited; // by tensormap.replace
} Actor;

// The shape of a product's operand, in bits that a matrix descriptor leaves unused.
enum {
    SHAPE_SHIFT = 52,
    SHAPE_ROWS = 63, // in eights
    SHAPE_TRANSPOSED = 1 << 6,
    SHAPE_DEEP = 1 << 7,     // 64 bytes along K, and not 32
    SHAPE_BY_WARPS = 1 << 8, // it is A, of which each warp reads its own quarter
    SHAPE_BITS = (1 << 10) - 1,
};

// What the rewriter says of an access to shared memory, beyond its ACCESS_* description.
enum {
    USE_IS_CP_ASYNC = 1,
    USE_IS_SUMMED = 2, // a load whose value goes straight into arithmetic
    USE_REPEATS = 4,   // only a sample of the blocks needs cells for it
};

enum { ANY_PARITY = 2 };

// Why a tensor map is no good, in a REPORT_BAD_MAP.
typedef enum {
    MAP_IS_BLANK,
    MAP_OF_OTHER_RANK,
    MAP_OF_OTHER_MODE,
    MAP_IS_LOCAL,
    MAP_IS_SHARED
} MapFlaw;
