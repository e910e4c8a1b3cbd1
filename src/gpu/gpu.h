// The GPU engine: makes ready the memory that a rewritten kernel checks itself with, and turns what
// it leaves there into findings. The caller loads and launches it, on whatever device it has.
#pragma once

#include "gpu/instrument/rewrite.h"
#include "model/launch.h"

enum { GPU_MAILBOX_BYTES = 20480 };

// Host memory that the device can write.
typedef struct {
    void *bytes; // NULL if there is no room
    uint64_t address;
} GpuMailbox;

// All that these begin has ended before the next checked kernel starts. `download` waits for it.
typedef struct GpuDevice {
    // Zeroed memory, or 0 if there is no room. Unless it lasts, it is for one launch.
    uint64_t (*allocate)(const struct GpuDevice *device, uint64_t bytes, bool lasts);
    void (*release)(const struct GpuDevice *device, uint64_t address);
    void (*fill)(const struct GpuDevice *device, uint64_t address, uint8_t value, uint64_t bytes);
    void (*upload)(const struct GpuDevice *device, uint64_t to, const void *from, uint64_t bytes);
    bool (*download)(const struct GpuDevice *device, void *to, uint64_t from, uint64_t bytes);
    GpuMailbox (*take_mailbox)(const struct GpuDevice *device);
    void (*give_back_mailbox)(const struct GpuDevice *device, GpuMailbox mailbox);
} GpuDevice;

typedef struct {
    bool tracks_footprints; // other work may be under way; guarded memory always has them
    bool is_out_of_step;    // what is known of unwritten bytes may be out of date
    bool may_miss_memory;   // the process has device memory that is in no allocation
} GpuOptions;

// A tensor map's bytes are opaque, so the engine must be told what each one that is encoded means.
void gpu_note_tensor_map(const void *bytes, TensorMap meaning);
const TensorMap *gpu_tensor_map(const void *bytes); // NULL if it has not been told

// The conditions of all graphs, as an stb_ds array. A checked kernel's cudaGraphSetConditional()
// sets these, and gpu_end() brings their values back.
extern GpuCondition *gpu_conditions;

// `kernel`, or a form of it that leaves out checks which an earlier launch has passed for this one.
const Rewritten *gpu_choose_form(const Rewritten *kernel, const Launch *launch);
const Rewritten *gpu_form_without_clocks(const Rewritten *kernel, const Launch *launch);

typedef struct GpuRun GpuRun;

// `launch` and `device` must outlive the run. It ends the process if the device has no room.
GpuRun *gpu_begin(const GpuDevice *device, const Rewritten *kernel, const Launch *launch,
                  GpuOptions options);

// Whether the launch can leave the host only findings and a footprint, and no guarded page, change
// of what is initialized, or fault of its own making.
bool gpu_leaves_nothing_behind(const GpuDevice *device, const Rewritten *kernel,
                               const Launch *launch);
uint64_t gpu_shadow_bytes(const GpuRun *run);

// Whether each pointer is at the start of an array that the launch cannot race on.
bool gpu_is_lean(const GpuRun *run);
// Fills in rewritten_argument_bytes() of them.
void gpu_pack_arguments(const GpuRun *run, uint8_t *arguments);

// The kernel `summary` in this PTX saves downloads, if it runs after the checked one.
const char *gpu_summary_ptx(void);
enum { SUMMARY_THREADS = 256 };
// Returns its number of blocks, or 0 if there is nothing to summarize.
uint32_t gpu_plan_summary(const GpuRun *run, LaunchMaps *maps);

// For a kernel that runs long, and may never end.
void gpu_report_so_far(GpuRun *run);
uint64_t gpu_blocks_begun(const GpuRun *run);
// Once the kernel has ended, or if it did not start: reports what it found, and frees the run.
LaunchOutcome gpu_end(GpuRun *run);

// Counts a launch of the user's that cannot be checked, and says why. `kernel` may be NULL.
void gpu_leave_unchecked(const char *kernel, HostCall call, const char *obstacle, WayOut way_out);
