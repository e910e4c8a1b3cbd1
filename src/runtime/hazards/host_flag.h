// Flags that a kernel sets for the host. They synchronize only if the host really waits on them.
//
// The kernel has ended by the time that the host reads the flag, so a wait would end at once, and
// look like any other read. The host is therefore shown the flag's earlier value first, as on a
// GPU. An instruction that keeps reading the same address is a wait.
#pragma once

#include "runtime/hazards/history.h"
#include "runtime/streams/query.h"

// The first is called before the work's spans are kept, and the second after.
void host_flags_keep_earlier_values(const Footprint *footprint);
void host_flags_watch(const Footprint *footprint);

// For a host access that has faulted on a flag. False if it is a plain data race.
bool host_flag_touch(Allocation *allocation, uint64_t offset, Access signal, TouchKind kind,
                     const void *instruction);
// Called once the faulting instruction has run.
void host_flag_restore_value(void);

// Assumes that the host waited on each flag whose page is no longer protected. True if any was.
bool host_flags_assume_unseen_polls(void);
// A loop that reads a flag between its stream or event queries may end because of either.
void host_flags_note_query(QueryAnswer answer);
// Reports the reads that were no wait, of flags whose launches the host has since synchronized
// with. At the end of the process, the second function reports all that are left.
void host_flags_settle(void);
void host_flags_settle_all(void);
