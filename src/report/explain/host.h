// The part that the host's own buffers and loops play in a finding. Each diagnosis writes the cause
// and the repair and returns true, or leaves the draft alone.
#pragma once

#include "report/explain/explain.h"

// Of a copy that overruns a variable or a block from malloc or new.
bool diagnose_host_buffer(Draft *draft);
// For a copy that overruns a local array whose size is not known.
void explain_past_variable_length(Draft *draft);

// Of a kernel that reads what the host left unwritten, all of the array or a part. `is_sum`: zeros
// would be the right start.
bool diagnose_unfilled_by_host(Draft *draft, bool is_partial, bool is_sum);

// Whether the host's loop around the access counts up to the allocation's size in bytes.
bool host_loop_counts_bytes(const Draft *draft);
