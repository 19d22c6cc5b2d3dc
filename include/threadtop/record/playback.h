/* Turns the lines of a recording back into samples. It trusts none of them. */
#pragma once

#include "threadtop/base/error.h"
#include "threadtop/evidence/sample.h"

struct playback;

enum line_result {
    LINE_TAKEN,
    LINE_SAMPLE, /* it completed one */
    LINE_END,    /* it is the recording's last */
    LINE_BAD,    /* the error says why, but not where */
};

/* Samples before `from` are not given out. The first that is has all the threads, as at the start
 * of a watch, and times count from it. */
struct playback *playback_new(nanos from);
void playback_free(struct playback *playback);

/* `text` need not end in a NUL, and has no newline. */
enum line_result playback_line(struct playback *playback, const char *text, size_t len,
                               struct error *error);
/* After LINE_SAMPLE, until the next line. */
const struct sample *playback_sample(const struct playback *playback);

bool playback_has_header(const struct playback *playback);
/* The time of the last sample that was read, as the recording has it; -1 if none was. */
nanos playback_time(const struct playback *playback);
