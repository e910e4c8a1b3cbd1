// How findings get from checked processes to the command: a private folder, named in the
// environment. Findings are appended to a file there at once, and counts live in a shared mapping,
// the tally, so a process that crashes, forks or closes its descriptors loses nothing. A process
// that cannot open the file puts its findings in the tally as well.
#pragma once

#include "finding/exemption.h"
#include "finding/finding.h"
#include "finding/library.h"
#include "finding/target.h"

#include <limits.h>
#include <stdatomic.h>

#define CHANNEL_VARIABLE "WARPCHECK_CHANNEL"
// AddressSanitizer would refuse to start behind a preloaded library, and takes addresses that
// NVIDIA's driver needs.
#define CHANNEL_ASAN_OPTION "verify_asan_link_order=0:protect_shadow_gap=0"

enum { CHANNEL_MAX_FINDINGS = 4096, CHANNEL_MAX_RUNNING = 4, CHOICE_BYTES = 4096 };
enum { MOST_DEVICES = 16 };
enum { CHANNEL_SPARE_BYTES = 1 << 20 };

typedef enum {
    ENGINE_CPU,
    ENGINE_GPU,
    ENGINE_GPU_EMULATION, // the GPU engine's checks, with the CPU engine for a device
} EngineKind;

// Which launches to check. Each list is a sequence of patterns that ends with an empty string.
typedef struct {
    char names[CHOICE_BYTES], excluded[CHOICE_BYTES];
    uint64_t skip, count; // among the launches that match by name; a count of 0 is no limit
} Choice;

// What the command asks of every checked process.
typedef struct {
    uint32_t jobs;       // CPU threads; 0 for all that the process may use
    uint32_t devices;    // that the CPU engine presents; 0 if the user has not said, which means 1
    Target arch;         // their model; 0 if the user has not said
    uint64_t stop_after; // checked launches; 0 for no limit
    bool leaks, shows_progress, has_coverage;
    bool is_shuffled; // threads run in an order that `seed` decides
    uint64_t seed;
    EngineKind engine;
    char driver[PATH_MAX]; // the path of NVIDIA's driver, for ENGINE_GPU
    Choice choice;
    Ownership ownership;
    uint64_t memory_limit, device_memory; // in bytes, as the user has stated them; else 0
} Settings;

// A launch that has run for a while describes itself here, in case its process is stopped.
typedef struct {
    atomic_uint process; // 0 while the slot is free
    Finding position;    // CAUSE_STILL_RUNNING
} RunningLaunch;

typedef struct {
    Settings settings;
    atomic_bool interrupted; // the command was told to stop, so launches give up
    atomic_bool is_stopped;  // `stop_after` is reached, so the command ends the program
    atomic_bool has_progress_line;
    _Atomic uint64_t launches_checked;
    _Atomic uint64_t launches_ended;  // among those
    _Atomic uint64_t launches_queued; // that have not begun, or whose findings are still on a GPU
    _Atomic uint64_t library_calls;   // that were checked
    _Atomic uint64_t launches_skipped, launches_in_libraries;
    _Atomic uint64_t launches_unchecked; // for any other reason than those two
    _Atomic uint64_t launches_matched;   // by the names of the Choice
    atomic_uint findings;                // may exceed CHANNEL_MAX_FINDINGS; the rest were dropped
    _Atomic uint64_t counts[CHANNEL_MAX_FINDINGS];
    _Atomic ExemptionSet exemptions;
    RunningLaunch running[CHANNEL_MAX_RUNNING];

    // Each is 0 after a run that was checked to its end.
    atomic_uint work_under_way;          // launches, copies and fills
    atomic_uint processes_over_capacity; // refused memory, with no launch since
    atomic_uint processes_failed;        // one of warpcheck's own allocations failed
    atomic_uint records_lost;

    atomic_bool is_file_torn; // the file ends in a partial record, so it takes no more
    _Atomic uint64_t spare_used;
    char spare[CHANNEL_SPARE_BYTES]; // records, as in the file
} Tally;

// --- In the command

// Sets up the channel in an existing private folder. NULL with errno set if it cannot.
Tally *channel_create(const char *folder, Settings settings);
// Every finding sent so far, in order, as an stb_ds array.
Finding **channel_collect(const char *folder);
// Whether a process can launch kernels in this run, by the text of its /proc/PID/maps.
bool channel_is_marked_in(const char *maps);

// --- In a checked process. All are safe to call from any thread.

// Ends the process with a message if the command cannot be reached.
Tally *channel_tally(void);
const char *channel_folder(void); // once channel_tally() has returned
// Connects early if it can, and marks this process and its forks as able to launch kernels.
void channel_connect(void);
// CUDA has started, so processes forked from now on cannot launch, and do not inherit the mark.
void channel_keep_mark(void);
// From now on this library's findings and counts go nowhere, apart from a refusal.
void channel_mute(void);
bool channel_is_muted(void);

// A check folds whatever makes two occurrences the same mistake into a key, with hash_mix(), and
// builds the record only for the first:
//
//     if (channel_is_new(key, 1))
//         channel_send(key, describe_the_mistake());
bool channel_is_new(uint64_t key, uint64_t occurrences);
bool channel_knows(uint64_t key);                  // without counting it
void channel_send(uint64_t key, Finding *finding); // and frees it
void channel_send_uncounted(Finding *finding);

// Tells the command why the run cannot be checked, and ends the process with status 125, or
// only the current call; see refusal.h.
// `finding` is a CAUSE_UNSUPPORTED with the places involved, or NULL for the host's current call.
_Noreturn void channel_refuse(Finding *finding, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Publishes where this process's launch is, and frees `position`. NULL withdraws it.
void channel_set_running(Finding *position);
