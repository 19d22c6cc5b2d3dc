/* Shortens text to a width, and keeps the part that tells most. Text that fits is returned as it
 * is. Other results are in the canvas's scratch arena. */
#pragma once

#include "threadtop/analysis/summary.h"
#include "threadtop/report/table.h"

/* As many of its last parts as fit, after an ellipsis. Any of `separators` ends a part. If even the
 * last part is too long, that loses its middle. */
const char *shorten_to_end(const struct canvas *canvas, const char *text, const char *separators,
                           int width);
/* A title loses its first words, and a name its middle. */
const char *shorten_thread(const struct canvas *canvas, const struct thread_row *row, int width);
/* A function's name, without its first namespaces or classes. It may still be too long, and then
 * its start tells most. */
const char *shorten_function(const struct canvas *canvas, const char *name, int width);
/* What describe_wait() gives: "…reply 10.0.0.7:5432", "fsync …db/wal". */
const char *shorten_wait(const struct canvas *canvas, const struct wait_row *wait, int width);
