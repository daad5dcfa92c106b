/* What "cskit capture" prints. */
#ifndef CLI_CAPTURE_REPORT_H
#define CLI_CAPTURE_REPORT_H

#include "capture/run.h"
#include "cli/command.h"

/*
 * Decodes the saved capture to print its summary, and returns the status of any fault in it.
 * Sets @has_trace if it holds trace, and otherwise says that it is empty unless that is set
 * already.
 */
enum exit_status report_capture(const struct saved_capture *saved, bool as_json, bool *has_trace);
enum exit_status report_plan(const struct cskit_capture *capture, bool as_json);

#endif
