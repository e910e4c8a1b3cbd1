// All that CUDA keeps for each device. On a real GPU the driver has the contexts, pools and limits,
// and only the errors, the legacy stream and the memory account are used here.
#pragma once

#include "model/launch.h"
#include "runtime/model_choice.h"
#include "runtime/status.h"

enum {
    CONTEXT_LIMITS = CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1,
    POOL_REUSE_POLICIES = CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES + 1,
};

#define ALL_DEVICES (~(DeviceSet)0)

typedef struct CUctx_st {
    struct Device *device;
    bool active;
    uint64_t id;
    unsigned flags;
    CUfunc_cache cache;
    size_t limits[CONTEXT_LIMITS];
} Context;

// A pool of stream-ordered allocations. It is never freed, since allocations point to it.
typedef struct CUmemPoolHandle_st {
    struct Device *device;
    DeviceSet peers;          // that have been given access
    uint64_t used, most_used; // bytes
    uint64_t limit;           // 0 if it has none
    uint64_t release_threshold;
    bool reuse_forbidden[POOL_REUSE_POLICIES];
} MemoryPool;

typedef struct Device {
    int ordinal;
    DeviceSet peers; // that have enabled access to its memory
    // A kernel that aborts sets `fault`, and no later work runs. When the host next synchronizes,
    // the fault becomes the sticky error, which every call returns until a reset.
    Status fault, sticky_error;
    struct Stream *legacy_stream; // see stream_legacy()
    uint64_t *peer_copies; // a StreamClock that all later work comes after; see stream_serialize()
    uint64_t *issued, *issued_to_blocking; // StreamClocks of its streams, when last gathered
    Context primary;
    int primary_references;
    bool runtime_holds_primary;         // one of those references is the runtime API's
    uint64_t memory_total, memory_used; // see capacity.h
    MemoryPool default_pool, graph_pool, *current_pool;
    DeviceHeap heap;
    uint64_t stack_limit; // for each thread, in bytes
} Device;

int device_count(void);
Device *device_at(int ordinal); // NULL if there is no such device
// That of the thread's current context, or of the work that the thread is running.
Device *device_current(void);
Device *device_select(Device *device); // makes it current, and returns the one that was

static inline DeviceSet device_bit(const Device *device)
{
    return 1U << device->ordinal;
}

static inline void device_restore(Device *const *earlier)
{
    device_select(*earlier);
}

// Makes a device current until the end of the block.
#define ON_DEVICE(device)                                                          \
    __attribute__((cleanup(device_restore))) UNUSED Device *const earlier_device = \
        device_select(device)
