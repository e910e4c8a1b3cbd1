// Allocating and freeing memory of every kind, and reporting invalid frees.
#pragma once

#include "runtime/state.h"
#include "runtime/streams/queue.h"

// Each is NULL if memory runs out. The allocation belongs to the current call's context.
Allocation *memory_allocate(MemoryKind kind, uint64_t size, unsigned flags);
Allocation *memory_allocate_in_stream(uint64_t size, MemoryPool *pool, Stream *stream);
// A module's variable lasts as long as the process, and counts as initialized.
Allocation *memory_allocate_variable(const PtxVariable *variable);

// A graph's allocation keeps one address for all launches, and counts as freed between them.
Allocation *memory_reserve(uint64_t size, Device *device, DeviceSet peers);
// Allocates it for a launch of the graph. The free for the previous launch must have been issued.
Status memory_renew(Allocation *allocation, Stream *stream);

Status memory_register(void *address, uint64_t size, unsigned flags);

// Memory that a real driver has allocated. Older records at these addresses are forgotten.
Allocation *memory_adopt(MemoryKind kind, uint64_t address, uint64_t size);
// Counts such memory as freed, and stops finding it by its address.
void memory_forget(Allocation *allocation);

// The calls that free memory. Each takes certain kinds.
typedef enum { FREE_DEVICE, FREE_PINNED, FREE_REGISTERED, FREE_ARRAY } FreeFamily;
Status memory_check_free(FreeFamily family, uint64_t address); // only reports a mistake
// If so, a free now would wait for nothing, as with PyTorch's allocator.
bool memory_is_freed_as_tensor(const Allocation *allocation);
Status memory_free(FreeFamily family, uint64_t address);
Status memory_free_in_stream(uint64_t address, Stream *stream);

// Frees as a script's memory pool does, without a host wait, if earlier work has finished.
void memory_free_quietly(uint64_t address);

// Frees all that a context owns. Its work must have finished.
void memory_free_context(const void *context);
void memory_free_heap(Device *device); // no kernel may be running

// The live allocation that holds the address, or NULL.
Allocation *memory_at(uint64_t address);

static inline bool memory_is_host(const Allocation *allocation)
{
    return memory_kind_is_host(allocation->kind);
}

// Also true of a __managed__ variable.
static inline bool memory_is_managed(const Allocation *allocation)
{
    return allocation->host_visible && !memory_is_host(allocation);
}

// After a refused call, stops reporting uninitialized bytes in the allocation at or near here.
void memory_excuse(uint64_t address);
// Likewise for every live allocation, when it is unknown which was meant to be written.
void memory_excuse_all(Exemption excuse);

void memory_report_leaks(void); // if the user has asked for that
