// A watch lets a test runner learn what each of its tests did. It is a folder within the channel's
// folder, and gets a copy of the findings of the process that began it and of its descendants.
//
// The channel takes each mistake once. A watch takes it once in every round, and a round lasts
// until the command takes the findings away. So the runner needs only to look whether the folder
// has a file of findings, and each test that repeats a mistake gets a record with its own launch.
#pragma once

#include "finding/channel.h"

#define WATCH_VARIABLE "WARPCHECK_WATCH"

// --- In the command

// Ends the round. Gives its findings as channel_collect() does, and their counts in `tally`.
Finding **watch_take(const char *folder, Tally *tally);

// --- In a checked process

// A process starts with the watch that WATCH_VARIABLE names. "" means no watch. The runner is the
// process that has its rounds ended.
void watch_begin(const char *folder, bool is_runner);
// NAME=VALUE, for a child. It takes no lock.
char *watch_variable(void);

// Counts a mistake, and tells whether the round lacks its record.
bool watch_is_new(uint64_t key, uint64_t occurrences, bool is_new_to_channel);
#define WATCH_UNCOUNTED 0 // the key of a record that is not counted, such as a refusal
// Sends a copy. False if only the watch wants it, as the channel had it in an earlier round.
bool watch_send(uint64_t key, Finding *finding);

// After a refusal, what the runner goes on to do says nothing of the program, so its findings are
// dropped until the round ends. False if this process is no runner.
bool watch_mute_round(void);
bool watch_is_muted(void);
