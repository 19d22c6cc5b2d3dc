/* How a summary's figures look, the same in every view and report. */
#pragma once

#include "threadtop/report/describe.h"
#include "threadtop/report/table.h"

style style_of_state(enum state state);
/* The character that fills a bar: one for running, one for runnable and one for the rest. */
const char *format_state_block(enum state state, bool ascii);
/* Dim if the wait is for work. */
style style_of_wait(const struct wait_row *wait);

/* One letter a cell for the thread's state in each of `cells` stretches of `step`, the last of
 * which holds `end`. Idle is a dot, and time outside the thread's life is blank. */
void format_strip(const struct canvas *canvas, const struct thread_row *row, nanos end, nanos step,
                  int cells);
/* The stretch that a cell of such a strip covers; empty before the watch began. */
struct range format_cell(nanos end, nanos step, int cells, int cell);

style style_of_finding(const struct finding *finding);
/* The mark that opens a finding's line, so that a warning does not depend on colour. */
const char *format_finding_mark(const struct finding *finding);
/* Its summary, evidence and advice in full. */
void format_finding(const struct canvas *canvas, const struct finding *finding);

/* `shares[n]` is the share of the time with n of something: as a bar a line, or on one line. */
void format_histogram(struct page *page, style text_style, const double *shares, size_t count);
void format_histogram_line(struct page *page, const double *shares, size_t count);

/* "4.5 s", "2:05" or "1:02:05". */
const char *format_time(nanos time, struct arena *arena);
