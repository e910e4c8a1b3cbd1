// The run's private folder, which holds the channel and whatever nvcc writes.
#pragma once

// Makes it, and returns its absolute path. It is removed when the command exits.
const char *scratch_create(void);
