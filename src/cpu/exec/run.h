// The state of a running launch, and of each host thread (worker) that runs its blocks.
#pragma once

#include "base/spin_lock.h"
#include "cpu/cpu.h"
#include "cpu/exec/kernel.h"

#include <pthread.h>

typedef struct Block Block;
typedef struct Page Page;
typedef struct ProfileRequest ProfileRequest;
typedef struct Replay Replay;
typedef struct Schedule Schedule;
typedef struct RaceCandidate RaceCandidate;
typedef struct Sums Sums;
typedef struct Suspect Suspect;

enum { WORKER_MEMOS = 32, WORKER_DESTINATIONS = 64 };
enum { DEFAULT_FLOAT_CONTROL = 0x1f80 }; // round to nearest, keep subnormals

// A worker's cache of the shared tables, so that a finding that repeats often takes no lock.
typedef struct {
    uint64_t key, value;
} Memo;

// Where an operation last went; see memory/coalesced.h.
typedef struct {
    const Op *op;
    Allocation *allocation;
} Destination;

typedef struct {
    _Alignas(64) CpuRun *run;
    Block **blocks, **spare; // stb_ds arrays: the running blocks, and finished ones to reuse
    uint64_t next, end;      // the blocks that it has taken and not yet started
    uint64_t effort;         // roughly, in operations
    uint64_t last_generation;
    uint64_t contested_cycles, judged_at; // at pages that another had last, since that time
    uint32_t rounds;                      // since one of its blocks finished
    uint32_t quiet_rounds;        // consecutive rounds with all its blocks waiting and no change
    Page **pages;                 // stb_ds array of the pages that it opened
    struct PackingQueue *packing; // or NULL; see memory/packing.h
    Clock *released;              // released to flags that the host or another stream could read
    Warp *scratch;
    Memo counts[WORKER_MEMOS], origins[WORKER_MEMOS];
    Destination destinations[WORKER_DESTINATIONS];

    // Read by the other workers:
    _Atomic uint64_t changes;  // of global memory and of the clock, and blocks finished
    _Atomic uint64_t finished; // blocks
    _Atomic uint64_t stuck_at; // the generation at which none of its blocks could go on
    atomic_uint busy_with;     // its number of blocks, if any is making progress; else 0
    atomic_bool is_working;

    bool has_met_others; // at the last page that it locked, and so probably will at the next
    bool has_signalled;  // one of its atomic or volatile writes changed global memory
} Worker;

// Some roots of addresses, with what they stand for in a launch.
typedef struct {
    Roots roots;
    Allocation **arguments; // stb_ds array
} RootSet;

// Contended fields have a cache line of their own.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding)
struct CpuRun {
    const Launch *launch;
    const Kernel *kernel;
    uint64_t block_count;
    RootSet written, contested; // as in KernelTraits and in Kernel
    Worker *workers;            // the first is the calling thread
    uint64_t last_start;        // the generation when it was last advanced
    uint32_t worker_count, advances;
    Schedule *schedule; // NULL for the usual order
    Replay *replay;     // NULL unless this run is a replay
    Sums *sums;         // or NULL; see check/sums.h
    Observer *observer; // or NULL
    void *observer_context;
    _Atomic LaunchState state; // LAUNCH_FINISHED for as long as nothing stops it
    atomic_bool has_unsaved_pages;
    atomic_bool lost_writes, has_findings, has_dropped_writes;
    atomic_bool uses_atomic_results;             // so its output may validly depend on their order
    atomic_bool reads_flags, has_new_hand_overs; // see reorder.h
    atomic_bool waits_for_time;                  // some block's clock has been frozen; see timer.h
    bool is_time_held;                           // see cpu_hold_time()
    bool is_paused;                              // by its observer
    bool has_shown_progress, has_had_helpers;

    pthread_mutex_t lock;
    Allocation **freed;        // stb_ds array: given to free(), and released at the end
    RaceCandidate *candidates; // stb_ds array: races first seen in this launch
    Suspect *suspects;         // stb_ds array: those, and other faults, to repair
    bool has_deadlocked;
    uint64_t deadlock_key;            // of its finding, if it has sent one
    uint32_t deadlocked_block;        // the first of them
    ProfileRequest *profile_requests; // stb_ds array
    _Atomic uint64_t *retried;        // stb_ds array: earlier races to prove again; see prove.h
    _Atomic uint64_t saved_bytes;     // of the pages that it has written
    _Atomic double next_notice;       // when to show progress next
    double started;

    _Atomic uint64_t skipped_time; // in cycles
    uint64_t last_skip;
    uint64_t skipped_at; // the generation that the latest skip began

    _Alignas(64) _Atomic uint64_t next_block;
    _Atomic uint64_t resident; // counted only where blocks may wait for each other
    Timeline timeline;
};

// Only the first call takes effect.
static inline void run_stop(CpuRun *run, LaunchState state)
{
    atomic_compare_exchange_strong(&run->state, &(LaunchState){LAUNCH_FINISHED}, state);
}

static inline bool run_goes_on(const CpuRun *run)
{
    return atomic_load_explicit(&run->state, memory_order_relaxed) == LAUNCH_FINISHED;
}

// For a counter that only one thread changes.
static inline void count_one(_Atomic uint64_t *counter)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + 1,
                          memory_order_release);
}

// Rises whenever something happens that could end another block's wait.
static inline uint64_t run_generation(const CpuRun *run)
{
    uint64_t generation = 0;
    for (uint32_t i = 0; i < run->worker_count; i++)
        generation += run->workers[i].changes;
    return generation;
}

static inline uint64_t run_blocks_finished(const CpuRun *run)
{
    uint64_t finished = 0;
    for (uint32_t i = 0; i < run->worker_count; i++)
        finished += run->workers[i].finished;
    return finished;
}

bool run_may_write(const CpuRun *run, const Allocation *allocation);
// Records that stores through these roots were dropped because of a reported bug.
void run_lose_writes(CpuRun *run, Roots roots, Exemption excuse);

CpuRun *run_new(const Launch *launch, const Kernel *kernel);
// Only a block that polls global memory can be unblocked by the host or by another launch.
bool run_may_be_freed(const Worker *worker);
void run_delete(CpuRun *run);

// Runs blocks until none is left to start, or the launch stops.
void worker_work(Worker *worker);
// Starts the helper threads, if the launch has run for long enough.
void run_consider_helpers(CpuRun *run);
