// The source of a finding, for the page: its lines in order, with what happened under each.
#pragma once

#include "report/format/format.h"

void listing_write(const ReportFinding *finding, const CoverageLine *coverage, FILE *file);
// The lines that its fix removes and adds, if it has edits.
void listing_write_repair(const ReportFinding *finding, FILE *file);
// The lines of a coverage that never ran.
void listing_write_never_ran(const CoverageLine *coverage, FILE *file);
