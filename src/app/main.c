#include "pick.h"
#include "streams.h"
#include "threadtop/analysis/classify.h"
#include "threadtop/base/text.h"
#include "threadtop/collect/orphans.h"
#include "threadtop/os/procfs.h"
#include "watch.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { LISTED_MATCHES = 20 };

static void list_matches(const process_list *matches)
{
    for (size_t i = 0; i < matches->len && i < LISTED_MATCHES; i++) {
        const struct process_entry *match = &matches->at[i];
        output_line(stderr, "%7d %s, %d thread%s, user %s", match->pid, match->name, match->threads,
                    text_plural(match->threads), match->user);
    }
}

/* The match from which all the others descend, or 0. An ancestor of threadtop, such as the user's
 * shell, does not stand for its descendants. */
static pid_t find_master(const process_list *matches)
{
    if (matches->len <= 1)
        return matches->len ? matches->at[0].pid : 0;
    pid_t master = matches->at[0].pid;
    VEC_EACH (match, *matches)
        if (procfs_descends_from(&kernel_procfs, master, match->pid))
            master = match->pid;
    VEC_EACH (match, *matches)
        if (match->pid != master && !procfs_descends_from(&kernel_procfs, match->pid, master))
            return 0;
    return procfs_descends_from(&kernel_procfs, getpid(), master) ? 0 : master;
}

/* Resolves thread ids and a name to process ids. Leaves `ids` empty if the picker is needed. */
static bool find_targets(struct options *options, struct error *error)
{
    VEC_EACH (id, options->ids)
        if (!process_of_thread(*id, id, error))
            return false;
    if (!options->name)
        return true;
    struct process_list processes = {0};
    process_list matches = {0};
    bool found = process_list_read(&processes, options->name, &matches, error);
    pid_t master = found ? find_master(&matches) : 0;
    if (master) {
        VEC_PUSH(options->ids, master);
    } else if (found && !matches.len) {
        found =
            FAIL(error, "no process is called %s%s", options->name,
                 access(options->name, F_OK) ? "" : ", and that file is not a readable recording");
    } else if (found && (options->mode != MODE_SCREEN || options->record)) {
        list_matches(&matches);
        found =
            FAIL(error, "%zu processes are called %s; choose with -p", matches.len, options->name);
    }
    process_list_close(&processes);
    VEC_FREE(matches);
    return found;
}

/* Frees the source. */
static enum outcome run_watch(struct watch *watch, struct source *source)
{
    const struct options *options = watch->options;
    enum outcome outcome = OUTCOME_QUIT;
    watch->source = source;
    watch->history = history_new(options->mode == MODE_SCREEN && source->progress,
                                 classifier_new(watch->debug_log->file));
    VEC_EACH (rule, options->user_rules)
        VEC_PUSH(watch->user_rules, *rule);
    history_set_user_rules(watch->history, &watch->user_rules);
    if (options->mode == MODE_SCREEN)
        outcome = watch_on_screen(watch);
    else if (options->mode == MODE_DUMP)
        watch_for_dump(watch);
    else
        watch_in_text(watch);
    /* Folded stacks and traces have no field for this warning, unlike the other outputs. */
    if (source->cut_short && !watch->failed && (options->folded || options->trace))
        output_line(watch->messages->file, "threadtop: about the recording: %s",
                    source->cause.message);
    history_free(watch->history);
    VEC_FREE(watch->user_rules);
    source->free(source);
    return outcome;
}

static bool run_picker(struct watch *watch)
{
    struct picker picker = {0};
    struct error attach_error;
    const char *error_text = NULL;
    watch->picked = true;
    for (pid_t pid = 0;;) {
        watch->failed =
            !pick_process(&picker, watch->options, watch->events, error_text, &pid, watch->error);
        if (!pid)
            break;
        struct source *source = source_live(watch->options, &pid, 1, watch->events, &attach_error);
        error_text = source ? NULL : attach_error.message;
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
    struct source *source =
        options->replay
            ? source_replay(options, watch->error)
            : source_live(options, options->ids.at, options->ids.len, watch->events, watch->error);
    if (source)
        run_watch(watch, source);
    return source && !watch->failed;
}

static bool open_files(struct watch *watch)
{
    const struct options *options = watch->options;
    struct output *output = watch->output;
    if (options->record && !recorder_open(watch->recorder, options->record, watch->error))
        return false;
    if (options->mode == MODE_SCREEN || options->mode == MODE_QUIET)
        return true;
    if (!output_open(output, options->output, options_default_stream(options), watch->error))
        return false;
    if (output->by_path && (recorder_recognizes(options->output) ||
                            (options->record && streams_collide(output->fd, watch->recorder->fd))))
        return FAIL(watch->error, "%s is a recording, which --output would overwrite",
                    options->output);
    /* Two queues to one file would lose the order of their lines. */
    if (!output->by_path && stream_same_file(output->fd, STDERR_FILENO))
        watch->messages = output;
    return true;
}

/* Call it after open_files, so that the log can be compared with the other outputs. */
static bool open_debug_log(struct watch *watch)
{
    struct debug_log *log = watch->debug_log;
    if (!debug_log_open(log, watch->error))
        return false;
    if (!log->file)
        return true;
    if (watch->options->record && streams_collide(log->fd, watch->recorder->fd))
        return FAIL(watch->error, "THREADTOP_DEBUG and --record both name %s", log->name);
    if (watch->output->by_path && streams_collide(log->fd, watch->output->fd))
        return FAIL(watch->error, "THREADTOP_DEBUG and --output both name %s", log->name);
    return true;
}

static bool start_command(struct command *command, const struct options *options,
                          struct events *events, struct error *error)
{
    forwarder_start(&events->forwarder);
    return command_start(command, options->command, &events->old_mask, options->mode == MODE_SCREEN,
                         error);
}

/* Closes the recording, the output and the debug log, and prints their errors. Returns false if the
 * watch or the output failed. */
static bool close_files(struct watch *watch, bool good, struct output *standard_error)
{
    struct events *events = watch->events;
    bool reported = watch->recording_lost && watch->options->mode != MODE_SCREEN;
    struct error error;
    recorder_close(watch->recorder, events);
    watch_check_recorder(watch);
    bool written = output_close(watch->output, events, &error);
    if (watch->recording_lost && !reported)
        output_line(standard_error->file, "threadtop: %s", watch->recording_error.message);
    if (!good || !written)
        output_line(standard_error->file, "threadtop: %s",
                    good ? error.message : watch->error->message);
    /* A log that could not be written is reported, but does not change the exit status. */
    if (!debug_log_close(watch->debug_log, events, &error))
        output_line(standard_error->file, "threadtop: THREADTOP_DEBUG: %s", error.message);
    return good && written && !watch->trace_lost;
}

/* Waits for the command to end by itself: threadtop neither kills it nor exits before it. */
static void finish_command(struct command *command, struct events *events, FILE *messages)
{
    if (*command->log)
        output_line(messages, "threadtop: the command's output is in %s", command->log);
    if (*command->log && !command_has_ended(command))
        output_line(messages,
                    "threadtop: waiting for the command (process %d); Ctrl-C interrupts it",
                    command->pid);
    struct orphans orphans;
    orphans_open(&orphans, command->pid);
    while (!command_has_ended(command)) {
        orphans.own_child = events->forwarder.witness;
        orphans_reap(&orphans, NULL, NULL);
        events_wait(events, NEVER, -1);
    }
    command_reap(command);
}

/* Dies of SIGPIPE, as any filter does when its reader has gone. Returns if SIGPIPE is ignored. */
static void raise_sigpipe(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    raise(SIGPIPE);
}

static int run(struct options *options)
{
    struct error error;
    struct command command = {0};
    struct events events = {.signals = -1, .command = &command};
    struct output output = {0}, standard_error = {0};
    struct recorder recorder = {0};
    struct debug_log debug_log = {0};
    struct watch watch = {.options = options,
                          .events = &events,
                          .output = &output,
                          .messages = &standard_error,
                          .recorder = &recorder,
                          .debug_log = &debug_log,
                          .error = &error};
    /* If standard error is closed, messages are dropped. */
    output_open(&standard_error, NULL, STDERR_FILENO, &(struct error){0});
    /* Opening a FIFO waits for its reader, so it comes before the signals are blocked. */
    bool good = find_targets(options, &error) && open_files(&watch) && open_debug_log(&watch) &&
                events_open(&events, &command, &error) &&
                (!options->command || start_command(&command, options, &events, &error)) &&
                run_target(&watch);
    if (events.terminal)
        events.stop_asked_at = clock_now();
    events_close_terminal(&events);
    if (saver_close(&watch.saver))
        output_line(standard_error.file, "threadtop: %s", watch.saver.message);
    good = close_files(&watch, good, &standard_error);
    if (command.pid)
        finish_command(&command, &events, standard_error.file);
    output_close(&standard_error, &events, &(struct error){0});
    events_close(&events);

    if (options->command)
        return command.status || good ? command.status : EXIT_FAILURE;
    if (!good || watch.recording_lost)
        return EXIT_FAILURE;
    if (output.reader_left)
        raise_sigpipe();
    return EXIT_SUCCESS;
}

static bool is_informational(enum mode mode)
{
    return mode == MODE_HELP || mode == MODE_VERSION || mode == MODE_COLUMNS;
}

static int print_information(enum mode mode)
{
    if (mode == MODE_HELP)
        options_print_help(stdout);
    else if (mode == MODE_COLUMNS)
        options_print_columns(stdout);
    else
        puts("threadtop " VERSION);
    if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE)
        return EXIT_SUCCESS;
    output_line(stderr, "threadtop: cannot write standard output: %s", strerror(errno));
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    streams_reserve();
    bool utf8 = text_init();
    setvbuf(stderr, NULL, _IOLBF, 0);
    struct options options;
    struct error error;
    int status = EXIT_USAGE;
    if (options_parse(&options, argc, argv, terminal_usable(), &error)) {
        options.listing.ascii |= !utf8;
        status = is_informational(options.mode) ? print_information(options.mode) : run(&options);
    } else {
        output_line(stderr, "threadtop: %s (see threadtop --help)", error.message);
    }
    options_free(&options);
    return status;
}
