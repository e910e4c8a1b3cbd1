// The mistakes that a kernel's traits show, with no run.
#pragma once

#include "model/launch.h"

// Warns if the kernel never looks at which thread it is.
void report_redundant_threads(const Launch *launch);
// Reports each printf whose values do not fit its literal format. The CPU engine needs no such
// call, since it checks every format as it prints.
void report_literal_formats(const Launch *launch);
