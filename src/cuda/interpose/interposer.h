// The interposer, in front of a real driver. Most calls pass straight through. Those in
// observers.def are shown to src/runtime, which keeps the same account of them as on the CPU.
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
#define BLUR(patterns)
#include "cuda/interpose/observers.def"
#undef OBSERVE
#undef SHARED
#undef SAME
#undef BLUR
#pragma GCC diagnostic pop

// --- The members of gpu_engine

uint64_t interposer_dispatch(uint32_t number, const GateFrame *frame);
Status interposer_launch(LaunchRequest request, const void *function, CUstream stream);
Status interposer_transfer(Transfer transfer, CUstream stream);
Region interposer_array_region(CUarray array);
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

// Makes the current call of the real driver, as the program made it.
Status forward(void);
// A script's stack cannot be had under the lock, so a QUICK call asks for its site with this.
HostCall interposer_site(void);
// After work or a wait that is not followed: all before counts as waited for, and as written.
void interposer_blur(void);

// --- stream.c

// The handle that means the same to a call with no per-thread suffix.
CUstream interposer_real_stream(CUstream handle);
// NULL for a handle that stands for none.
Stream *interposer_stream(CUstream handle);
// While it is set, this thread's work counts as being in that stream.
extern _Thread_local Stream *interposer_branch;
// Whether what goes to the stream is only recorded, for a graph; or what goes to any is.
bool interposer_is_capturing(CUstream handle);
bool interposer_has_captures(void);
// In the relaxed mode, this thread may wait and allocate without invalidating a capture.
CUstreamCaptureMode interposer_swap_capture_mode(CUstreamCaptureMode mode);

// --- callback.c

// Whether this thread is the driver's, running a host function. It may make no CUDA call.
bool interposer_is_in_callback(void);
// Runs the host functions that new work in the stream comes after. The driver does not know of
// them.
enum { HOST_FUNCTION_PATIENCE = 200 }; // milliseconds
void interposer_finish_host_functions(CUstream handle);

// --- memory.c

// The allocation at an address. Memory that the driver knows, and that was not seen to be
// allocated, gets one now.
Allocation *interposer_memory_at(uint64_t address);
void interposer_forget_borrowed(void);
// Gives back memory that the program has freed. False if there was none.
bool interposer_empty_quarantine(void);
// For when work may run on after its call has returned, and so would meet the guard itself.
void interposer_stop_guarding_managed(void);
void interposer_forget_memory(const void *context);

// --- launch.c

// From now on, a stream may be held up until the host does something.
void interposer_expect_holds(void);
// False if its work does not end soon: it may be waiting for the host.
bool interposer_wait_for_stream(CUstream handle);
// From now on, a kernel may load a pointer to memory that is in no allocation.
void interposer_expect_unknown_memory(void);
