#include "display.h"
#include "own_name.h"
#include "watch.h"

/* A recording that comes faster than it was made is drawn no more often than this. */
#define CATCH_UP_INTERVAL (100 * MILLISECOND)

/* A streamed recording counts as stalled after this much silence, plus two sampling periods. */
#define STALLED_AFTER (1500 * MILLISECOND)

static bool take_samples(struct watch *watch, bool last)
{
    struct source *source = watch->source;
    bool fed = watch_step(watch, last);
    for (nanos until = clock_now() + CATCH_UP_INTERVAL;
         watch->options->replay && !source->ended && !source->due && clock_now() < until;)
        fed |= watch_step(watch, false);
    return fed;
}

/* Whether the source is a recording that arrives through a pipe or a socket. */
static bool is_streamed(const struct watch *watch)
{
    return watch->options->replay && !watch->source->progress;
}

/* Whole seconds since the last sample came, if the stream has stalled; else 0. */
static int stalled_seconds(const struct watch *watch, nanos fed_at)
{
    nanos silence = clock_now() - fed_at;
    bool stalled = is_streamed(watch) && !watch->source->ended &&
                   (silence - STALLED_AFTER) / 2 > watch->period;
    return stalled ? (int)(silence / SECOND) : 0;
}

static nanos next_wake(const struct watch *watch, bool stale)
{
    if (stale || saver_is_busy(&watch->saver))
        return clock_now() + DISPLAY_RETRY;
    return is_streamed(watch) && !watch->source->ended ? clock_now() + SECOND / 2 : NEVER;
}

static void save_report(struct watch *watch, struct ui *ui)
{
    if (saver_is_busy(&watch->saver)) {
        ui_show_message(ui, "Not saved: the report before is still being written");
        return;
    }
    struct listing listing = ui_listing(ui);
    saver_start(&watch->saver, watch->history, ui_summary(ui), &listing);
    ui_show_message(ui, "Saving the report...");
}

/* Returns what to tell the user. */
static const char *toggle_children(struct source *source)
{
    bool follows = false;
    if (!source->toggle_children)
        return "Cannot change which processes a recording follows";
    if (!source->toggle_children(source, &follows))
        return "Cannot change which processes are followed: the target has exited";
    return follows ? "Following descendants from now on; c stops"
                   : "No longer following descendants; c follows them again";
}

static void serve(void *context, struct ui *ui, unsigned requests)
{
    struct watch *watch = context;
    if (requests & REQUEST_SAVE_REPORT)
        save_report(watch, ui);
    if (requests & REQUEST_TOGGLE_CHILDREN)
        ui_show_message(ui, toggle_children(watch->source));
}

static enum outcome run(struct watch *watch, struct ui *ui)
{
    const struct options *options = watch->options;
    const struct display display = {.terminal = watch->events->terminal,
                                    .ui = ui,
                                    .live = !options->replay,
                                    .serve = serve,
                                    .context = watch};
    bool limited = !options->replay && (options->refreshes || options->duration != NEVER);
    long refreshes = 0;
    nanos fed_at = clock_now();
    bool loss_shown = false;
    for (bool stale = true; !watch->failed;) {
        if (stale)
            stale = !display_draw(&display);
        if (limited &&
            (watch->source->ended || (options->refreshes && refreshes >= options->refreshes)))
            break;

        unsigned happened = watch_wait(watch, next_wake(watch, stale));
        enum outcome outcome = happened & HAPPENED_STOP   ? OUTCOME_QUIT
                               : happened & HAPPENED_KEYS ? display_take_keys(&display)
                                                          : OUTCOME_STAY;
        if (outcome == OUTCOME_QUIT || (outcome == OUTCOME_BACK && watch->picked))
            return outcome;
        stale |= happened & (HAPPENED_KEYS | HAPPENED_REDRAW);
        bool had_ended = watch->source->ended;
        bool fed = take_samples(watch, happened & HAPPENED_CHILD);
        bool ends = watch->source->ended && !had_ended;
        if (ends && options->replay)
            ui_mark_ended(ui);
        if ((fed || ends) && watch_begin_refresh(watch) && ui_refresh(ui, ends)) {
            stale = !display_draw(&display);
            watch_end_refresh(watch);
            refreshes++;
        }
        fed_at = fed ? clock_now() : fed_at;
        stale |= ui_mark_stalled(ui, stalled_seconds(watch, fed_at));
        if (saver_poll(&watch->saver)) {
            ui_show_message(ui, watch->saver.message);
            stale = true;
        }
        if (watch->recording_lost && !loss_shown) {
            ui_show_message(ui, watch->recording_error.message);
            loss_shown = true;
            stale = true;
        }
    }
    return OUTCOME_QUIT;
}

enum outcome watch_on_screen(struct watch *watch)
{
    const struct options *options = watch->options;
    bool whole_recording = watch->source->progress;
    if (whole_recording && !watch_to_end(watch))
        return OUTCOME_QUIT;
    /* Leave the terminal alone until the first sample: ssh may be asking for a passphrase. */
    if (is_streamed(watch))
        watch_to_first_sample(watch);
    if (watch->failed || !events_open_terminal(watch->events, !options->no_color,
                                               is_streamed(watch), watch->error)) {
        watch->failed = true;
        return OUTCOME_QUIT;
    }
    watch_step(watch, false);
    struct arena arena = {0};
    struct ui *ui =
        ui_new(watch->history,
               &(struct ui_options){.listing = options->listing,
                                    .interval = options->interval,
                                    .user_rules = &watch->user_rules,
                                    .program = options->replay ? NULL : own_name_for_sudo(&arena),
                                    .whole_recording = whole_recording});
    if (is_streamed(watch) && watch->source->ended)
        ui_mark_ended(ui);
    enum outcome outcome = run(watch, ui);
    ui_free(ui);
    arena_free(&arena);
    return outcome;
}
