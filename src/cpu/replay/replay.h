// One more run of a launch that has ended, in a chosen order, on copies of the pages that it
// writes. It prints nothing and leaves the program's memory alone. Its only findings are races and
// deadlocks.
#pragma once

#include "cpu/memory/page.h"
#include "cpu/repair/fault.h"

enum {
    MOST_CANDIDATES = 32, // in a launch
    READS_KEPT = 16,      // for each thread of a candidate's reading block
    RECENT_PAGES = 16,
};

// A data race whose effects the replays look for.
struct RaceCandidate {
    uint64_t key; // of its finding
    Cause cause;
    const Op *accesses[2];
    Cause as_error; // its cause if it proves to be an error
    bool is_between_lanes;
    bool is_hand_over; // threads take turns on purpose, so what each reads may well differ
    uint32_t reading_block;
    Suspect suspect;
    Region region;
    uint64_t start, offset, size; // the region's address, and the bytes that raced
};

// The bytes that a candidate can change directly, as offsets in its region.
ByteRange candidate_range(const RaceCandidate *candidate);
// Unrolling makes copies of an access, and one finding stands for them all.
bool op_is_copy_of(const Op *op, const Op *other);
// Whether neither of its accesses is a load.
bool candidate_only_writes(const RaceCandidate *candidate);

typedef struct {
    const Op *op;
    uint64_t address, value;
} Read;

typedef struct {
    uint32_t count;
    Read at[READS_KEPT];
} Reads;

// What the loads that a candidate can affect have seen.
typedef struct {
    uint64_t hash; // of all their addresses and values, independent of order
    Reads *kept;   // for each thread of its reading block
} ObservedReads;

typedef struct {
    uint64_t key; // its address
    Page *value;
} PageEntry;

typedef enum {
    REPLAY_PROVES,   // what the launch's races change; see prove.h
    REPLAY_REORDERS, // the threads that flags have ordered; see reorder.h
    REPLAY_AUDITS,   // a racing load; see audit.h
    REPLAY_TRIES,    // a repair; see repair/trial.h
} ReplayPurpose;

typedef struct {
    ReplayPurpose purpose;
    ThreadOrder order;
    uint64_t seed;
    double seconds;   // of CPU time, after which it is abandoned
    bool parts_lanes; // for REPLAY_REORDERS
    struct Audit *audit;
    // For REPLAY_TRIES, in place of the original's:
    struct Trial *trial;
    const Launch *launch;
    const Kernel *kernel;
    uint64_t first_block, blocks;
} ReplayPlan;

struct Replay {
    CpuRun *original;
    ReplayPlan plan;
    bool has_run, has_ended, has_aborted;
    bool reads_host_flags;
    Verdict obstacle; // why it was abandoned, if every other order would be too
    double seconds;   // of CPU time
    PageEntry *pages; // stb_ds hash map of the pages that it has touched
    ObservedReads observed[MOST_CANDIDATES];

    Launch launch;
    CpuRun *run;
    PageEntry *inputs; // stb_ds hash map of the pages that the original wrote
    PageEntry recent[RECENT_PAGES];
    Written all_written;
    struct AccessRoles *roles; // for each of the kernel's accesses
    double started;
};

// Why a launch that has ended cannot be replayed; else VERDICT_NONE.
Verdict replay_obstacle(const CpuRun *original);
Replay *replay_new(CpuRun *original, ReplayPlan plan);
void replay_run(Replay *replay);
// In parallel, if the original launch was long enough to have helper threads.
void replay_run_both(Replay *one, Replay *other);
void replay_free(Replay *replay); // may be NULL

// The contents of a page after the replay.
const uint8_t *replay_result(Replay *replay, const Allocation *allocation, uint64_t start);
// Whether two floats of that size are as close as two orders of one sum would leave them.
bool differ_by_rounding(const void *one, const void *other, uint32_t bytes);

// --- For the engine, while a replay runs

bool replay_watches(const Replay *replay, const Op *op);
bool replay_is_racing(const Replay *replay, const Op *op);
bool replay_lanes_race(const Replay *replay, const Op *op);
// The lanes of an access to check for races.
LaneMask replay_lanes_judged(Warp *warp, const Op *op, const MemoryWindow *window,
                             const LaneOffsets *where);
// Whether a deadlock in the replay is a bug in the program, and not caused by the replay.
bool replay_may_report_deadlock(const Replay *replay);
// Makes the access, and notes what it sees.
const Op *replay_access(Warp *warp, const Op *op, Handler *access);
// The handler to use in a replay: the same one, unless it has effects outside the launch.
Handler *replay_stand_in(Handler *handler);
// A replay's versions of page_open() and page_access().
Page *replay_page(Replay *replay, Allocation *allocation, uint64_t start);
void replay_transfer(Warp *warp, const Op *op, Page *page, const LaneOffsets *where);
void replay_check_deadline(Replay *replay);
