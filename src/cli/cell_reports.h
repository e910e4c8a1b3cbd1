// A notebook's later cell may rewrite a source file or a program that an earlier one ran. So each
// cell's findings are worded when the cell ends, and the run's report takes them as they were then.
#pragma once

#include "report/report.h"

// The report on a cell's records, which is also saved in the run's folder.
Report cell_reports_add(const char *channel_folder, Finding **records, const Tally *tally);

// The report on the whole run, with or without cells.
Report cell_reports_sum(const char *channel_folder, const Tally *tally, RunFacts run);
