/* Saves reports to new files in the current directory. A thread of its own creates and writes each
 * file, so that a hung mount holds up neither the screen nor the sampling. */
#pragma once

#include "threadtop/report/report.h"

enum { SAVER_MESSAGE_SIZE = 256 };

/* All zeros at first. */
struct saver {
    struct save *pending;             /* NULL between saves */
    char message[SAVER_MESSAGE_SIZE]; /* names the last file, or says why there is none */
};

bool saver_is_busy(const struct saver *saver);
/* Makes the report now, and starts to write it. The saver must not be busy. */
void saver_start(struct saver *saver, const struct history *history, const struct summary *summary,
                 const struct listing *listing);
/* Returns true, once for each save, when that has ended and `message` is set. */
bool saver_poll(struct saver *saver);
/* As saver_poll(), but waits up to two seconds, and then gives the save up. */
bool saver_close(struct saver *saver);
