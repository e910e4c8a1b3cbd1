// A launch while it runs, and the share that each host thread has of it.
#pragma once

#include "base/spin_lock.h"
#include "cpu/cpu.h"
#include "cpu/exec/kernel.h"

#include <pthread.h>

typedef struct Block Block;
typedef struct Page Page;
typedef struct Replay Replay;
typedef struct Schedule Schedule;
typedef struct Suspect Suspect;

enum { WORKER_MEMOS = 32 };

// What a worker remembers of the shared tables, so that a flood of one mistake takes no lock.
typedef struct {
    uint64_t key, value;
} Memo;

typedef struct {
    _Alignas(64) CpuRun *run;
    Block **blocks, **spare; // stb_ds arrays: those that have started, and those to use again
    uint64_t next, end;      // the blocks that it has taken and not yet started
    uint64_t effort;         // roughly, in operations
    uint64_t last_generation;
    uint32_t rounds;       // since one of its blocks finished
    uint32_t quiet_rounds; // in a row in which all its blocks waited and nothing changed
    Page **pages;          // stb_ds array of those that it opened
    bool has_signalled;    // an atomic or volatile write of its has changed global memory
    Clock *released;       // by its flags that the host or another stream could read
    Warp *scratch;
    Memo counts[WORKER_MEMOS], origins[WORKER_MEMOS];

    // Read by the other workers:
    _Atomic uint64_t changes;  // of global memory and of the clock, and blocks finished
    _Atomic uint64_t finished; // blocks
    _Atomic uint64_t stuck_at; // the generation at which none of its blocks could go on
    atomic_uint busy_with;     // how many blocks, if some of them are getting on; else 0
    atomic_bool is_working;
} Worker;

// What the workers contend for has a cache line of its own.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding)
struct CpuRun {
    const Launch *launch;
    const Kernel *kernel;
    uint64_t block_count;
    Allocation **writable; // stb_ds array of those that its stores derive from
    Worker *workers;       // the first is the calling thread
    uint64_t last_start;   // the generation when it was last advanced
    uint32_t worker_count, advances;
    Schedule *schedule;        // NULL for the usual order
    Replay *replay;            // NULL unless this run is one
    _Atomic LaunchState state; // LAUNCH_FINISHED for as long as nothing stops it
    atomic_bool has_unsaved_pages;
    atomic_bool lost_writes, has_findings, has_dropped_writes;
    atomic_bool uses_atomic_results;             // so its result may rightly depend on their order
    atomic_bool reads_flags, has_new_hand_overs; // see reorder.h
    atomic_bool waits_for_time;                  // that of some block has stood still
    bool has_given_notice, has_had_helpers;

    pthread_mutex_t lock;
    Allocation **freed;           // stb_ds array: given to free(), and released at the end
    Suspect *suspects;            // stb_ds array: its races that no earlier launch has had
    _Atomic uint64_t *retried;    // stb_ds array: earlier races to prove again; see prove.h
    _Atomic uint64_t saved_bytes; // of the pages that it has written
    _Atomic double next_notice;   // when to say where it has got to
    double started;

    _Atomic uint64_t skipped_time; // in cycles
    uint64_t last_skip;
    uint64_t skipped_at; // the generation that the latest skip began

    _Alignas(64) _Atomic uint64_t next_block;
    _Atomic uint64_t resident; // counted only where blocks may wait for each other
    Timeline timeline;
};

// The first reason stands.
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

bool run_may_write(const CpuRun *run, const Allocation *allocation);
// Some stores to these roots are not made, for a reason that is reported.
void run_lose_writes(CpuRun *run, Roots roots, Exemption excuse);

CpuRun *run_new(const Launch *launch);
void run_delete(CpuRun *run);

// Runs blocks until none is left to start, or the launch stops.
void worker_work(Worker *worker);
// Has other threads join in, if the launch has gone on for long enough.
void run_consider_helpers(CpuRun *run);
