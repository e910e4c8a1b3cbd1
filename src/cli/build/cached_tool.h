// A build tool's run, through the cache. The command does this job under another name, for its own
// nvcc and for the hooks for Python:
//
//     CHANNEL_FOLDER/warpcheck-cached KEY OUTPUT TOOL [ARGUMENTS]
//
// It makes the file OUTPUT, and passes on the tool's messages and status. OUTPUT's folder belongs
// to the build, and its name may differ from run to run. KEY must stand for those files in it that
// the tool reads and no argument names.
#pragma once

#include "base/base.h"

#define CACHED_TOOL "warpcheck-cached"

// Makes that link, if the folder can hold one.
void cached_tool_offer(const char *channel_folder);

// Does the job and exits, if the command was started under that name.
void cached_tool_run_if_named(char **argv);
