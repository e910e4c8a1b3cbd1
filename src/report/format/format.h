// A report in each of its formats. saved.h reads the JSON back.
#pragma once

#include "report/report.h"

#include <stdio.h>

enum { REPORT_VERSION = 1 }; // of the JSON format

void report_write_text(const Report *report, FILE *file, bool colour);
void report_write_findings(const Report *report, FILE *file, bool colour); // without the last line
void report_write_remarks(const Report *report, FILE *file, bool colour);
bool report_write_json(const Report *report, FILE *file);      // false if writing failed
bool report_write_sarif(const Report *report, FILE *file);     // likewise
bool report_write_html(const Report *report, FILE *file);      // likewise
void report_write_html_part(const Report *report, FILE *file); // the findings, for another page
bool report_write_lcov(const Report *report, FILE *file);      // likewise

// Shared by the text and HTML reports.
const char *report_where(const ReportFinding *finding); // the text after -->; needs a location
const char *report_summary(const Report *report);       // the last line
bool report_is_clean(const Report *report);             // all was checked, and nothing found
