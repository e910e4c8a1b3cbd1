// The interposer, in front of a real driver. Most calls pass straight through. Those in
// observers.def also go to src/runtime, which tracks them as it does on the CPU.
//
// An observer runs under the lock. Whatever may block in the driver is called without it.
#pragma once

#include "cuda/api.h"
#include "cuda/gate.h"
#include "runtime/engine.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#define OBSERVE(name, kind) typeof(name) observe_##name;
#define SHARED(name, kind)
#define SAME(name, other)
#define OPAQUE(patterns)
#include "cuda/interpose/observers.def"
#undef OBSERVE
#undef SHARED
#undef SAME
#undef OPAQUE
#pragma GCC diagnostic pop

// --- The members of gpu_engine

uint64_t interposer_dispatch(uint32_t number, const GateFrame *frame);
Status interposer_launch(LaunchRequest request, const void *function, CUstream stream);
Status interposer_transfer(Transfer transfer, CUstream stream);
Status interposer_routine(Routine *routine, CUstream stream, bool (*perform)(void));
Status interposer_encode_map(CUtensorMap *map, const TensorMapRequest *request);
Status interposer_move_map(CUtensorMap *map, uint64_t address);
Region interposer_array_region(CUarray array);
bool interposer_peek(void *bytes, const Allocation *allocation, uint64_t offset, size_t size);
void interposer_read(void *bytes, const Allocation *allocation, uint64_t offset, size_t size);
void interposer_free_quietly(uint64_t address);

// --- gate.c

// The real driver's function of this name.
#define REAL(name)                                       \
    ({                                                   \
        static void *_Atomic cached;                     \
        void *entry_point = cached;                      \
        if (!entry_point)                                \
            cached = entry_point = real_function(#name); \
        (typeof(name) *)entry_point;                     \
    })
void *real_function(const char *name);

// A call of the real driver that may block.
#define UNLOCKED(call)           \
    ({                           \
        call_unlock();           \
        Status outcome = (call); \
        call_lock();             \
        outcome;                 \
    })

// Passes the current call to the real driver, with the program's arguments.
Status forward(void);
// Whether the current call launches one kernel, as opposed to a graph.
bool interposer_is_in_launch_call(void);
// A script's stack cannot be captured under the lock, so a QUICK call gets its call site here.
HostCall interposer_site(void);
// After an untracked call: counts all earlier work as synchronized, and all memory as initialized.
void interposer_assume_synced(void);

// --- stream.c

// Resolves the null stream, so that the handle means the same in a call with no per-thread suffix.
CUstream interposer_real_stream(CUstream handle);
// NULL for an invalid handle.
Stream *interposer_stream(CUstream handle);
// While it is set, this thread's work counts as being in that stream.
extern _Thread_local Stream *interposer_branch;
// Whether this stream is being captured into a graph; and whether any stream is.
bool interposer_is_capturing(CUstream handle);
bool interposer_has_captures(void);
// In the relaxed mode, this thread may wait and allocate without invalidating a capture.
CUstreamCaptureMode interposer_swap_capture_mode(CUstreamCaptureMode mode);

// --- callback.c

// Whether this thread is the driver's, running a host function. It may make no CUDA call.
bool interposer_is_in_callback(void);
// Runs the host functions that new work in the stream must follow, which the driver does not know.
enum { HOST_FUNCTION_PATIENCE = 200 }; // milliseconds
void interposer_finish_host_functions(CUstream handle);

// --- memory.c

// The allocation at an address. If the driver knows the memory but the interposer did not see it
// allocated, this creates the record.
Allocation *interposer_memory_at(uint64_t address);
void interposer_forget_borrowed(void);
// For when work may still run after its call has returned, and would fault on protected pages.
void interposer_stop_guarding_managed(void);
void interposer_forget_memory(const void *context);
// Makes it a stream-ordered allocation, which begins at this point of the stream.
void interposer_note_pooled(Allocation *allocation, Stream *stream);

// --- graph/memory_nodes.c

// Whether an allocation of a graph begins here. The driver must not be asked to free it.
bool interposer_is_graph_memory(uint64_t address);
Status interposer_capture_allocation(CUdeviceptr *address, size_t size, CUstream stream);
Status interposer_capture_free(uint64_t address, CUstream stream);

// --- launch.c

#define PATIENCE 0.1 // seconds, for work that may be blocked

// Whether a launch of this kernel would run checked.
bool interposer_can_check(const void *function);
// From now on, a stream may be blocked until the host does something.
void interposer_expect_blocking(void);
// False if the stream's work does not end soon: it may be waiting for the host.
bool interposer_wait_for_stream(CUstream handle);
// From now on, a kernel may load a pointer to memory that is in no allocation.
void interposer_expect_unknown_memory(void);
