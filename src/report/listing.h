// The source of a finding, for the page: its lines in order, with what happened under each.
#pragma once

#include "report/report.h"

void listing_write(const ReportFinding *finding, FILE *file);
