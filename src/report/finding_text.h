/* Puts findings into words. */
#pragma once

#include "threadtop/analysis/phases.h"

struct finding_text {
    const char *summary; /* one sentence, without its full stop */
    const char *evidence, *advice;
    const char *subject; /* in a word or two: a lock, file, peer or function; may be NULL */
};

/* The strings are constants, or belong to the summary or to `arena`. */
struct finding_text finding_text(const struct summary *summary, const struct finding *finding,
                                 struct arena *arena);
/* The summary and subject of the first finding in a phase of `whole`. They belong to `arena`. */
struct finding_text finding_text_of_phase(const struct history *history,
                                          const struct summary *whole, const struct phase *phase,
                                          struct arena *arena);
