/* Samples from a recording. */
#include "source.h"
#include "threadtop/record/format.h"
#include "threadtop/record/line_reader.h"
#include "threadtop/record/playback.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum { LINES_PER_CALL = 4096 }; /* bounds the delay before a signal is handled */

struct replay {
    struct source source;
    struct line_reader *line_reader;
    struct playback *playback;
    const char *name;
    nanos from, to;
    size_t line;
    nanos last_sample_time; /* of the last sample that was returned */
    bool has_end, has_sample;
};

/* Ends the replay at the present line. That is a failure only if no sample came before it. */
static void stop_at_damage(struct replay *replay, const struct error *cause, struct error *error)
{
    struct source *source = &replay->source;
    source->ended = true;
    source->cut_short = replay->has_sample;
    source->failed = !replay->has_sample;
    if (source->failed)
        error_format(error, "%s, line %zu: %s", replay->name, replay->line, cause->message);
    else
        error_format(
            &source->cause,
            "it cannot be read from line %zu on, after %.1f s (%s); all before that is used",
            replay->line, seconds_of(replay->last_sample_time), cause->message);
}

static void finish(struct replay *replay, struct error *error)
{
    struct source *source = &replay->source;
    nanos last = playback_time(replay->playback);
    source->ended = true;
    source->failed = !replay->has_sample;
    if (!source->failed)
        return;
    if (!playback_has_header(replay->playback))
        error_format(error, "%s is empty, or ends within its first line", replay->name);
    else if (last < 0)
        error_format(error, "%s ends before its first sample", replay->name);
    else if (last > replay->to)
        error_format(error, "%s has no sample between --from and --to", replay->name);
    else
        error_format(error, "%s ends at %.1f s, before --from", replay->name, seconds_of(last));
}

static void stop_at_end(struct replay *replay, struct error *error)
{
    struct source *source = &replay->source;
    source->cut_short = !replay->has_end;
    error_format(&source->cause,
                 "it stops short at line %zu, after %.1f s, as when the recorder is killed or the "
                 "disk is full; all that was written is used",
                 replay->line, seconds_of(replay->last_sample_time));
    finish(replay, error);
}

/* The last line may lack only its newline, or be where the recorder was cut off. */
static const struct sample *take_line(struct replay *replay, const char *line, size_t len,
                                      bool last, struct error *error)
{
    struct error cause;
    enum line_result result = playback_line(replay->playback, line, len, &cause);
    bool cut_off = last && !replay->has_end && playback_has_header(replay->playback);
    replay->has_end |= result == LINE_END;
    if (result == LINE_BAD && !cut_off)
        stop_at_damage(replay, &cause, error);
    else if (playback_time(replay->playback) > replay->to)
        finish(replay, error);
    if (result != LINE_SAMPLE || replay->source.ended)
        return NULL;
    replay->has_sample = true;
    replay->last_sample_time = playback_time(replay->playback);
    return playback_sample(replay->playback);
}

static const struct sample *next(struct source *source, bool last, struct error *error)
{
    struct replay *replay = (struct replay *)source;
    const struct sample *sample = NULL;
    source->ended = last;
    source->due = 0;
    if (last && !replay->has_sample) {
        source->failed = true;
        error_format(error, "stopped before the first sample of %s", replay->name);
    }
    for (int i = 0; i < LINES_PER_CALL && !sample && !source->ended; i++) {
        const char *line = NULL;
        size_t len = 0;
        struct error cause;
        enum flow flow = line_reader_next(replay->line_reader, MAX_LINE, &line, &len, &cause);
        if (flow == FLOW_WAIT) {
            source->due = NEVER;
            break;
        }
        replay->line++;
        sample = take_line(replay, line, len, flow != FLOW_LINE, error);
        if (flow == FLOW_DAMAGED && !source->ended)
            stop_at_damage(replay, &cause, error);
        else if (flow == FLOW_END && !source->ended)
            stop_at_end(replay, error);
    }
    return sample;
}

static double progress(const struct source *source)
{
    return line_reader_progress(((const struct replay *)source)->line_reader);
}

static void free_replay(struct source *source)
{
    struct replay *replay = (struct replay *)source;
    line_reader_free(replay->line_reader);
    playback_free(replay->playback);
    free(replay);
}

struct source *source_replay(const struct options *options, struct error *error)
{
    bool standard = strcmp(options->replay, "-") == 0;
    if (standard && isatty(STDIN_FILENO)) {
        error_format(error, "--replay - needs a recording on standard input, not a terminal");
        return NULL;
    }
    /* Without O_NONBLOCK, opening a FIFO waits for its writer with the signals blocked. */
    int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : open(options->replay, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        error_format(error, "cannot read %s: %s", options->replay, strerror(errno));
        return NULL;
    }
    struct line_reader *line_reader = line_reader_new(fd);
    struct replay *replay = NEW(struct replay);
    *replay = (struct replay){
        .source = {.next = next,
                   .free = free_replay,
                   .fd = fd,
                   .progress = isnan(line_reader_progress(line_reader)) ? NULL : progress},
        .line_reader = line_reader,
        .playback = playback_new(options->from),
        .name = standard ? "standard input" : options->replay,
        .from = options->from,
        .to = options->to};
    return &replay->source;
}
