/* One table for each kind of line serves both the writer and the reader. */
#pragma once

#include "fields.h"

extern const struct line_kind sample_lines, process_lines, thread_lines, detail_lines,
    relation_lines, cpu_sample_lines, wake_lines, sockets_lines, demand_lines, thread_name_lines,
    runtime_lines, goroutine_lines, frame_lines;
