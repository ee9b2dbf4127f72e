/* Recorded usage: a CSV with the columns timestamp, workload, cpu_cores and memory_bytes, gzipped or not.
 * A trace never changes once read, so any thread may use it. */
#pragma once

#include "attune/base/units.h"

typedef struct Trace Trace;
typedef struct TraceSeries TraceSeries; /* one workload's rows; belongs to its trace */

/* Errors are ERROR_INVALID and begin "NAME:LINE: " where a line is at fault. */
Trace *trace_parse(const char *name, const void *bytes, size_t length, GError **error);
/* The same for a file, which may be a pipe. A missing one is ERROR_NOT_FOUND. */
Trace *trace_load(const char *path, GError **error);
void trace_free(Trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_free)

/* There is at least one series, and they are in order of name. */
size_t trace_series_count(const Trace *trace);
const TraceSeries *trace_series_at(const Trace *trace, size_t index);
const TraceSeries *trace_find(const Trace *trace, const char *workload); /* or NULL */

const char *trace_series_name(const TraceSeries *series);
/* From the first row to one step past the last. The step is the median distance between rows. */
Duration trace_series_length(const TraceSeries *series);

/* Cores and bytes at `offset` from the series' first row, starting over after its length. A row holds until
 * the next, or for one step if that is over two steps away. False in such a gap, or where the row has an
 * empty cell: there is no sample then. */
bool trace_series_usage(const TraceSeries *series, Duration offset, double ret[static RESOURCE_COUNT]);
