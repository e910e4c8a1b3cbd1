// Explanations are written in the terms of CUDA C. For a script, they are put into its front end's.
#pragma once

#include "report/incident.h"
#include "report/report.h"

void dialect_translate(const Incident *incident, ReportFinding *finding);
