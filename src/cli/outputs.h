// Where the report goes: standard error or a log, and the files that the options name.
#pragma once

#include "cli/options.h"

// Before the run, so that a bad path wastes no time and an old report cannot pass for a new one.
void outputs_open(const Options *options);
// False, after a message, if a file could not be written.
bool outputs_write(const Options *options, Report *report);

bool outputs_have_terminal(void);
