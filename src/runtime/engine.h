// What differs between the two libraries: the CPU engine's, which is the whole driver, and the GPU
// engine's, which is an interposer in front of the real driver. The code that they share calls
// this.
#pragma once

#include "runtime/launching.h"
#include "runtime/routine.h"
#include "runtime/tensor_map.h"
#include "runtime/transfer.h"

struct GateFrame;

typedef struct {
    // Runs the exported call with this number; see cuda/gate.h. The rest run under the lock.
    uint64_t (*dispatch)(uint32_t number, const struct GateFrame *frame);

    // These take the program's handles, and look them up.
    Status (*launch)(LaunchRequest request, const void *function, CUstream stream);
    Status (*transfer)(Transfer transfer, CUstream stream);
    // `perform` is as for routine_submit(), and only a GPU uses it.
    Status (*routine)(Routine *routine, CUstream stream, bool (*perform)(void));
    Region (*array_region)(CUarray array);
    Function *(*find_function)(const void *handle); // NULL if there is none
    Stream *(*find_stream)(CUstream handle);        // NULL also if its work is being captured

    Status (*encode_map)(CUtensorMap *map, const TensorMapRequest *request);
    Status (*move_map)(CUtensorMap *map, uint64_t address);

    Allocation *(*allocation_at)(uint64_t address);
    // Starts CUDA as a call of the runtime would. NULL if a real driver does that.
    Status (*start)(void);

    // An unchecked read of device memory that waits for no other work. False if it has failed.
    bool (*peek)(void *bytes, const Allocation *allocation, uint64_t offset, size_t size);
    // For scripts: an unchecked read of device memory, and a free as by memory_free_quietly().
    void (*read)(void *bytes, const Allocation *allocation, uint64_t offset, size_t size);
    void (*free_quietly)(uint64_t address);
    // Records the PTX that a script's cubin was built from, and takes the lock itself. NULL if the
    // engine runs no cubins.
    void (*note_ptx)(const void *cubin, const void *const *units, const size_t *sizes, size_t count,
                     bool is_tiled);
    // Sends a profile (finding/profile.h) of a launch that has ended. NULL if it cannot replay.
    void (*profile)(const Launch *launch, FetchQuestion question);
} Engine;

extern const Engine cpu_engine, gpu_engine;
extern const Engine *const engine; // this library's
