// The run's private folder, which holds the channel and whatever nvcc writes.
#pragma once

// Makes it, and returns its absolute path. It is removed when the command exits.
const char *scratch_create(void);
// After a write in it has failed: says why, by errno, and ends the command.
_Noreturn void scratch_fail(void);
