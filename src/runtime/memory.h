// Allocating and freeing memory of every kind, and the mistakes that a free can be.
#pragma once

#include "runtime/state.h"
#include "runtime/streams/queue.h"

// Each is NULL if there is no room. The allocation belongs to the current call's context.
Allocation *memory_allocate(MemoryKind kind, uint64_t size, unsigned flags);
Allocation *memory_allocate_in_stream(uint64_t size, MemoryPool *pool, Stream *stream);
// It lasts as long as the process, and counts as written.
Allocation *memory_allocate_variable(const PtxVariable *variable);

// A graph's allocation has one address for all its lives, and counts as freed between them.
Allocation *memory_reserve(uint64_t size);
// Begins a life. The last one's free must have been issued.
Status memory_renew(Allocation *allocation, Stream *stream);

Status memory_register(void *address, uint64_t size, unsigned flags);

// Memory that a real driver has placed. Records of what lay there before are forgotten.
Allocation *memory_adopt(MemoryKind kind, uint64_t address, uint64_t size);
// Its address means nothing from now on.
void memory_forget(Allocation *allocation);

// The calls that free memory. Each takes certain kinds.
typedef enum { FREE_DEVICE, FREE_PINNED, FREE_REGISTERED, FREE_ARRAY } FreeFamily;
Status memory_check_free(FreeFamily family, uint64_t address); // only reports a mistake
Status memory_free(FreeFamily family, uint64_t address);
Status memory_free_in_stream(uint64_t address, Stream *stream);

// For a pool's sake, which takes memory back without waiting: earlier work is done with it.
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

// A __managed__ variable is, too.
static inline bool memory_is_managed(const Allocation *allocation)
{
    return allocation->host_visible && !memory_is_host(allocation);
}

// A refused call explains the gaps in the allocation at or near this address.
void memory_excuse(uint64_t address);
// For when there is no telling which of the allocations that exist was meant to be filled.
void memory_excuse_all(Exemption excuse);

void memory_report_leaks(void); // if the user has asked for that
