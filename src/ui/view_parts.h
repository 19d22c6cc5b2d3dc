/* Parts that several views draw. */
#pragma once

#include "state.h"

/* A blank line and a bold title. */
void ui_section(struct page *page, const char *title);
/* Adds `ui->rows` as a thread table, with the user's columns and the screen's sort order. */
void ui_thread_table(struct ui *ui, const struct canvas *canvas, const struct screen *screen);
/* If `ui->rows` is empty, says why: the filter, hidden idle rows, no data yet, or `otherwise`. */
void ui_explain_empty(struct ui *ui, const char *otherwise);
/* Fills the ui's rows. Idle pools are folded if the threads do not all fit under the heading. */
void ui_list_threads(struct ui *ui, const struct summary *summary, size_t heading_lines);
