// What the host and an instrumented kernel share. The kernel gets a GpuContext as an extra
// parameter, and calls the functions of device.cu before each access, barrier and fence.
#pragma once

#include "model/touch.h"

#include <stdint.h>

// A shadow cell holds one earlier access to a word. From bit 0: the bytes touched (4 bits); a hash
// of a store's value, or for reads and atomics the ThreadDistance and low site bits of the furthest
// other such access (6); whether it wrote (1); its atomicity (3); the thread (10); its __syncwarp
// count (4); then the site, block and barrier count, in as many bits as the launch needs. Each
// thread keeps its own thread, block and counts in this layout in a register, `self`.
enum {
    CELL_BYTES = 0xf,
    CELL_EXTRA_SHIFT = 4,
    CELL_EXTRA = 0x3f << CELL_EXTRA_SHIFT,
    CELL_APART = 3 << CELL_EXTRA_SHIFT,
    CELL_OTHER_SITE_SHIFT = CELL_EXTRA_SHIFT + 2,
    OTHER_SITES = 16,
    CELL_WRITES = 1 << 10,
    CELL_ATOMICITY_SHIFT = 11,
    CELL_THREAD_SHIFT = 14,
    CELL_THREAD = 1023 << CELL_THREAD_SHIFT,
    CELL_LANE_SYNC_SHIFT = 24,
    CELL_LANE_SYNC = 0xf << CELL_LANE_SYNC_SHIFT,
    CELL_SITE_SHIFT = 28,
};

typedef enum { APART_NOT, APART_BY_LANE, APART_BY_WARP, APART_BY_BLOCK } ThreadDistance;

// An access as the rewriter describes it, in one constant: the size in bytes (5 bits), these flags,
// and as in a cell, whether it writes and its atomicity. The site is in the bits above.
enum {
    ACCESS_SIZE = 0x1f,
    ACCESS_JUDGED = 1 << 5,               // it could race
    ACCESS_READS = 1 << 6,                // a load or an atomic
    ACCESS_UPDATES = 1 << 7,              // the store of a volatile read-modify-write
    ACCESS_AVOIDS_FLAGS = ACCESS_UPDATES, // the same bit of a load: it cannot be reading a flag
    ACCESS_HAS_ROOT = 1 << 8,
    ACCESS_BY_WORDS = 1 << 9, // a narrower access may touch any of its words
    ACCESS_AS_THREAD =
        ACCESS_BY_WORDS, // the same bit of a copy: st.async, which needs no proxy fence
    ACCESS_SITE_SHIFT = 14,
    MOST_SITES = 1 << 18,
    WIDEST_ACCESS = 16,
};

// What the check of an access returns.
enum { CHECKED_GOES_AHEAD = 1, CHECKED_UNWRITTEN = 2 };

// An allocation, as one launch sees it. A word map has a byte for each word, like Written.states.
typedef struct {
    _Alignas(16) uint64_t start;
    uint64_t size;
    uint64_t fast_size; // the same; or 0, if the checks that are inlined cannot serve it
    uint64_t cells;     // or 0, where the launch cannot race
    uint64_t states;    // a word map of what is initialized; or 0, where all is
    uint64_t touched;   // a word map for each touch_map_of() in turn; or 0
    uint64_t map_bytes; // from one of those to the next
    uint32_t touched_kinds;
    bool may_write;   // the host expects writes to it
    bool is_anchored; // of a root's region: the root points at its start, and so is meant for it
} GpuRegion;

// An entry in the table of all allocations.
typedef struct {
    uint64_t start, size;
    uint64_t cells; // from GpuContext.catalog_cells; NO_CELLS if it is constant
} GpuExtent;

#define NO_CELLS UINT64_MAX

// The device tells apart reads, writes and the rest.
enum { TOUCH_MAPS = TOUCH_ATOMIC + 1 };

RULE unsigned touch_map_of(TouchKind kind)
{
    return kind < TOUCH_ATOMIC ? kind : TOUCH_ATOMIC;
}

// Blocks whose numbers map to one slot share a record. That can hide a race, but never invents one.
typedef struct {
    uint64_t released[2];      // the time of the latest release plus one, at block and device scope
    uint64_t released_for_all; // likewise, by a thread that may have released others' accesses too
    uint64_t acquired;         // the complement of the earliest time at which a thread read a flag
    uint64_t waited;           // likewise, at which one waited for the preceding launch
    uint64_t barriers[2];      // the latest arrivals at even and at odd barriers
} GpuBlockRecord;

typedef enum {
    REPORT_RACE, // plus a ThreadDistance, so it takes four values
    REPORT_SAME_VALUE = REPORT_RACE + APART_BY_BLOCK + 1,
    REPORT_VOLATILE,
    REPORT_BAD_ADDRESS,
    REPORT_POISONED,        // the uninitialized value loaded at this site has reached a store
    REPORT_POISONED_BRANCH, // that value has decided the branch at the site in `array`
    REPORT_UNTRACKED_WRITE, // not a bug: a write went to a region whose writes are not tracked
    // Of a subscript, in rising order of gravity. The first is never reported. In place of its
    // count stands a bit for each of the three that has occurred.
    REPORT_PLAIN_INDEX,
    REPORT_WRAPPED_INDEX,
    REPORT_STRAY_INDEX,
    REPORT_BARRIERS,
    // Of a clocked kernel; see clocks.h. In the first three, `earlier` is a Mark.
    REPORT_UNORDERED,
    REPORT_NO_PROXY_FENCE,
    REPORT_PEER_EXITED,      // `address` is that block's rank
    REPORT_PEER_NOT_STARTED, // in these two, `earlier` is the rank
    REPORT_NO_SUCH_PEER,
    REPORT_BULK_MISALIGNED,  // `earlier` is the size; or the alignment, and below that the excess
    REPORT_BAD_MAP,          // `array` is a MapFlaw
    REPORT_UNKNOWN_MAP,      // not a bug, but the copy was not checked
    REPORT_COPIED_UNWRITTEN, // not a bug: a copy has read nothing but uninitialized bytes
    REPORT_PRODUCT_UNFENCED,
    REPORT_RESULT_IN_FLIGHT,   // `array` is the position of the instruction that uses it
    REPORT_MAY_EXIT_IN_FLIGHT, // a bug if the next count, which is never reported, ends above 0
    REPORT_THREADS_IN_FLIGHT,
    REPORT_ABORT,
    REPORT_KINDS,
} GpuReportKind;

enum {
    SHARED_SPACE = 1,
    LOCAL_SPACE = 2,
    MOST_REPORTS = 126,
    MOST_SUBSCRIPTS = 24,
    SUBSCRIPT_VALUES = 19, // SUBSCRIPT_MAX_VALUES
    RELEASE_SLOTS = 512,
    MOST_THREADS = 1024,
    MOST_EDGES = 1024,
    MOST_SUMMARIES = 64,
    FEW_REGIONS = 6,
};

typedef struct {
    uint32_t kind, site;
    uint32_t block, thread;
    uint32_t space;   // 0 for global memory
    uint32_t array;   // in shared memory; of a subscript, its place in ReportBuffer
    uint64_t address; // global; else the offset in that array, or in the stack frame
    uint64_t earlier; // a cell
    uint64_t self;    // written last, and never 0
} GpuReport;

// A place in the launch's word maps where four bytes differ from the four before them.
typedef struct {
    _Alignas(8) uint32_t end; // of those bytes, in fours
    uint32_t value;
} MapEdge;

typedef struct {
    uint64_t maps, counts, report_buffer;
    uint32_t fours;
} LaunchMaps;

// The parameter of summary.cu's kernel, which lists the edges so that no map need be downloaded.
typedef struct {
    LaunchMaps launches[MOST_SUMMARIES]; // by blockIdx.y
} SummaryArguments;

// In host memory, which outlives an abort and can be read while the kernel runs.
typedef struct {
    GpuReport reports[MOST_REPORTS];
    int64_t subscripts[MOST_SUBSCRIPTS]
                      [SUBSCRIPT_VALUES]; // complete only when the kernel has ended
    uint32_t latest_block;                // roughly the latest block that has started
    uint32_t has_summary;
    MapEdge edges[MOST_EDGES]; // in no order; incomplete if the last is in use
} ReportBuffer;

typedef struct {
    uint64_t handle; // of a graph's conditional node
    uint32_t value;
} GpuCondition;

enum { COUNT_OF_REPORTS, COUNT_OF_SUBSCRIPTS, HAS_WAITED_FOR_LAUNCH, COUNT_OF_EDGES, OTHER_COUNTS };

enum { TOLERATES_READS = 1, TOLERATES_ALL = 2, TOLERATES_SHARED = 4 };

typedef struct {
    _Alignas(16) uint64_t block_mask; // of a cell
    uint64_t barrier_step;            // the lowest bit of a cell's barrier count
    uint64_t shared_cells;
    uint32_t shared_words, shared_slot_mask;
    uint32_t slot_mask;
    uint32_t needs_order; // some access has a race check, so fences and flags matter
    uint64_t blocks;      // GpuBlockRecord, by slot
    uint64_t releases;    // for each thread of RELEASE_SLOTS blocks, as in GpuBlockRecord; or 0
    // Both are sorted by address. An address is sought among the regions, and then in the catalog.
    uint64_t regions; // or 0, if they are the `few`
    GpuRegion few[FEW_REGIONS];
    uint64_t catalog, catalog_cells; // the latter is 0 unless the launch may write anywhere
    uint32_t region_count, catalog_count;
    uint32_t tolerates; // TOLERATES_*: the accesses allowed outside every known region
    uint64_t counts;    // for each site and kind of report, and then the OTHER_COUNTS
    uint64_t report_buffer;
    uint32_t count_of_counts;
    uint32_t is_tiled;   // tiled kernel: in a block, only unequal global stores race
    uint64_t conditions; // GpuCondition
    uint32_t condition_count;
    uint32_t may_start_early; // the second half of each region's maps is for early accesses
    uint32_t is_proven;       // see instrument/rewrite.c
    uint32_t zero;            // which the assembler cannot see through; see analysis/bit_tests.c
    uint32_t cluster_blocks;  // 1 unless the kernel is clocked

    // Of a clocked kernel; see clocks.h:
    uint32_t clock_stride;                // between the clusters that have clocks
    uint64_t clocks;                      // BlockClocks, and what follows each
    uint32_t clock_bytes, granule_offset; // from one of those to the next, and to its granules
    uint32_t granule_bytes,
        granule_shift;                 // the size of a Granule, and of the memory that it covers
    uint64_t encoded_maps, built_maps; // EncodedMap, and BuiltMap or 0
    uint32_t encoded_map_count;
    uint32_t may_copy_unwritten;
    // A GpuRegion for each root (argument or variable that pointers derive from) follows.
} GpuContext;
