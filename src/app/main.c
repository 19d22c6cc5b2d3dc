#include "threadtop/app/pick.h"
#include "threadtop/app/watch.h"
#include "threadtop/base/text.h"
#include "threadtop/collect/lookup.h"

#include <string.h>

enum { LISTED_MATCHES = 20 };

/* Messages quote arguments and names, which may hold anything. */
static void complain(const char *prefix, const char *message)
{
    struct page page = {0};
    page_reset(&page, INT_MAX, false);
    page_line(&page, PLAIN, "%s%s", prefix, message);
    page_write(&page, stderr);
    page_free(&page);
}

static void list_matches(const candidate_list *matches)
{
    for (size_t i = 0; i < matches->len && i < LISTED_MATCHES; i++) {
        const struct candidate *match = &matches->at[i];
        char line[256];
        snprintf(line, sizeof line, "%7d %s, %d thread%s, user %s", match->pid, match->name,
                 match->threads, text_plural(match->threads), match->user);
        complain("", line);
    }
}

/* Leaves no ids where the user is to choose. */
static bool find_targets(struct options *options, struct error *error)
{
    VEC_EACH (id, options->ids)
        if (!lookup_id(*id, id, error))
            return false;
    if (!options->name)
        return true;
    struct lookup lookup = {0};
    candidate_list matches = {0};
    bool found = lookup_list(&lookup, options->name, &matches, error);
    if (found && matches.len == 1) {
        VEC_PUSH(options->ids, matches.at[0].pid);
    } else if (found && !matches.len) {
        found = FAIL(error, "no process is called %s", options->name);
    } else if (found && (options->mode != MODE_SCREEN || options->record)) {
        list_matches(&matches);
        found =
            FAIL(error, "%zu processes are called %s; choose with -p", matches.len, options->name);
    }
    lookup_close(&lookup);
    VEC_FREE(matches);
    return found;
}

/* Takes over the source. */
static enum outcome run_watch(struct watch *watch, struct source *source)
{
    const struct options *options = watch->options;
    enum outcome outcome = OUTCOME_QUIT;
    watch->source = source;
    watch->model = model_new(options->mode == MODE_SCREEN && source->progress);
    if (options->mode == MODE_SCREEN)
        outcome = watch_on_screen(watch);
    else
        watch_in_text(watch);
    /* The other outputs have a place for it. */
    if (source->cut_short && !watch->failed && (options->folded || options->trace))
        complain("threadtop: about the recording: ", CUT_SHORT_NOTE);
    model_free(watch->model);
    source->free(source);
    return outcome;
}

static bool run_picker(struct watch *watch)
{
    struct picker picker = {0};
    struct error refusal;
    const char *complaint = NULL;
    watch->picked = true;
    for (pid_t pid = 0;;) {
        watch->failed =
            !pick_process(&picker, watch->options, watch->events, complaint, &pid, watch->error);
        if (!pid)
            break;
        struct source *source =
            source_live(watch->options, &pid, 1, watch->events->command, &refusal);
        complaint = source ? NULL : refusal.message;
        if (source && run_watch(watch, source) != OUTCOME_BACK)
            break;
    }
    pick_close(&picker);
    return !watch->failed;
}

static bool run_target(struct watch *watch)
{
    const struct options *options = watch->options;
    if (!options->replay && !options->command && !options->ids.len)
        return run_picker(watch);
    struct source *source = options->replay
                                ? source_replay(options, watch->error)
                                : source_live(options, options->ids.at, options->ids.len,
                                              watch->events->command, watch->error);
    if (source)
        run_watch(watch, source);
    return source && !watch->failed;
}

static bool open_files(struct watch *watch)
{
    const struct options *options = watch->options;
    if (options->record && !recorder_open(watch->recorder, options->record, watch->error))
        return false;
    if (options->output && recorder_would_lose(watch->recorder, options->output))
        return FAIL(watch->error, "%s is a recording, which --output would overwrite",
                    options->output);
    bool stdout_taken = options->command || options_record_to_stdout(options);
    return output_open(watch->output, options->output, stdout_taken ? stderr : stdout,
                       watch->error);
}

/* The command is never cut short: after a report it is waited for, and after the screen it goes on.
 */
static void finish_command(struct command *command, struct events *events, bool wait)
{
    while (wait && !command_has_ended(command))
        events_wait(events, NEVER, -1);
    if (command_has_ended(command)) {
        command_reap(command);
    } else {
        fprintf(stderr, "threadtop: the command goes on as process %d\n", command->pid);
        command->status = EXIT_SUCCESS;
    }
    if (*command->log)
        complain("threadtop: the command's output is in ", command->log);
}

static int run(struct options *options)
{
    struct error error;
    struct command command = {0};
    struct events events;
    struct output output = {0};
    struct recorder recorder = {0};
    struct watch watch = {options, &events, &output, &recorder, &error};
    bool on_screen = options->mode == MODE_SCREEN;
    bool good = events_open(&events, &command, &error) && find_targets(options, &error) &&
                open_files(&watch) &&
                (!options->command ||
                 command_start(&command, options->command, &events.old_mask, on_screen, &error)) &&
                run_target(&watch);
    events_close_terminal(&events);
    output_close(&output);
    good &= recorder_close(&recorder, good ? &error : &(struct error){0});
    if (!good)
        complain("threadtop: ", error.message);
    if (command.pid)
        finish_command(&command, &events, !on_screen);
    events_close(&events);
    return command.status || good ? command.status : EXIT_FAILURE;
}

static int print_information(enum mode mode)
{
    if (mode == MODE_HELP)
        options_print_help(stdout);
    else if (mode == MODE_COLUMNS)
        options_print_columns(stdout);
    else
        puts("threadtop " VERSION);
    struct error error;
    if (output_flush(&(struct output){stdout, "standard output"}, &error))
        return EXIT_SUCCESS;
    complain("threadtop: ", error.message);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    bool utf8 = text_init();
    setvbuf(stderr, NULL, _IOLBF, 0);
    struct options options;
    struct error error;
    int status = EXIT_USAGE;
    if (options_parse(&options, argc, argv, terminal_usable(), &error)) {
        options.listing.ascii |= !utf8;
        status = options.mode >= MODE_HELP ? print_information(options.mode) : run(&options);
    } else {
        strncat(error.message, " (see threadtop --help)",
                sizeof error.message - strlen(error.message) - 1);
        complain("threadtop: ", error.message);
    }
    options_free(&options);
    return status;
}
