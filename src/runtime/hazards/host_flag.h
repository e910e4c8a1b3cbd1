// Flags that a kernel sets for the host. They order the two only if the host really waits on them.
//
// The kernel has ended by the time that the host looks, so a wait would end at once, and look like
// any other read. The host is therefore shown the flag's earlier value first, as on a GPU. An
// instruction that keeps coming back for the same address is a wait.
#pragma once

#include "runtime/hazards/history.h"
#include "runtime/streams/query.h"

// Before the work's spans are kept, and after.
void host_flags_keep_earlier_values(const Footprint *footprint);
void host_flags_watch(const Footprint *footprint);

// For an access that has faulted on a flag. False if it is simply too early.
bool host_flag_touch(Allocation *allocation, uint64_t offset, Access signal, TouchKind kind,
                     const void *instruction);
// After that one instruction.
void host_flag_restore_value(void);

// Takes the host to have waited on each flag whose page is no longer protected. True if there was
// any.
bool host_flags_assume_unseen_polls(void);
// A loop that looks at a flag between its queries of CUDA may end by either.
void host_flags_note_query(QueryAnswer answer);
// Reports the looks that were no wait, at flags whose launches the host has since waited for; or at
// the end, all.
void host_flags_settle(void);
void host_flags_settle_all(void);
