// The program's processes that have used CUDA, but could not reach the channel; see
// finding/distress.h.
#pragma once

// Before the supervisor starts.
void lost_processes_listen(void);
// NULL if there has been none.
const char *lost_processes_notice(void);
