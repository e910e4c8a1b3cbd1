// What the options make of a report's findings, for a whole run and for one test alike.
#pragma once

#include "cli/options.h"

// Takes out what is suppressed, and makes errors of warnings if that was asked for.
void policy_apply(const Options *options, Report *report);

// Whether the report has an error, and the options let errors change the exit status.
bool policy_fails(const Options *options, const Report *report);
