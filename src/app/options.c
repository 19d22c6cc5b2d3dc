/* To add an option, add a row to `specs`, then describe it in doc/threadtop.1. */
#include "options.h"

#include "recorder.h"
#include "streams.h"
#include "threadtop/base/number.h"
#include "threadtop/os/process_list.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_INTERVAL (500 * MILLISECOND)
#define DEFAULT_DURATION (5 * SECOND)
#define DEFAULT_BUDGET 0.05
/* A dump is brief, and awaited. At this budget, the look-ups of stacks may use most of a CPU. */
#define DUMP_BUDGET 4.0
#define MIN_RATE 0.1
#define MIN_BUDGET 0.01 /* percent */

enum {
    MAX_RATE = 1000,
    DEFAULT_WIDTH = 80,
    MIN_WIDTH = 20,
    MAX_WIDTH = 512,
    LONG_ONLY = 256, /* getopt's value for the first spec, if it has no letter */
    HELP_INDENT = 26,
};

/* Each take_* function parses an option's value. It returns NULL, or a description of a valid value
 * for the error message. */

static const char *take_ids(struct options *options, char *text)
{
    size_t before = options->ids.len;
    for (const char *word; (word = strsep(&text, ", \t\r\n"));) {
        long id = 0;
        if (*word && !number_whole(word, 1, INT_MAX, &id))
            return "process ids, separated by commas";
        if (*word)
            VEC_PUSH(options->ids, (pid_t)id);
    }
    return options->ids.len > before ? NULL : "a process id";
}

static const char *take_time(const char *text, nanos *time)
{
    double seconds = 0;
    if (!number_seconds(text, &seconds) || nanos_of(seconds) < SLOT)
        return "a time of 0.1 s or more, in seconds or as 1m30s or M:SS";
    *time = nanos_of(seconds);
    return NULL;
}

static const char *take_interval(struct options *options, char *text)
{
    return take_time(text, &options->interval);
}

static const char *take_duration(struct options *options, char *text)
{
    return take_time(text, &options->duration);
}

static const char *take_moment(const char *text, nanos *time)
{
    double seconds = 0;
    if (!number_seconds(text, &seconds))
        return "a time from the start of the recording, in seconds or as 1m30s or M:SS";
    *time = nanos_of(seconds);
    return NULL;
}

static const char *take_from(struct options *options, char *text)
{
    return take_moment(text, &options->from);
}

static const char *take_to(struct options *options, char *text)
{
    return take_moment(text, &options->to);
}

static const char *take_refreshes(struct options *options, char *text)
{
    return number_whole(text, 1, INT_MAX, &options->refreshes) ? NULL : "a whole number, 1 or more";
}

static const char *take_width(struct options *options, char *text)
{
    long width = 0;
    if (!number_whole(text, MIN_WIDTH, MAX_WIDTH, &width))
        return "a width from 20 to 512";
    options->listing.width = (int)width;
    return NULL;
}

static const char *take_rate(struct options *options, char *text)
{
    bool good = number_decimal(text, "Hz", &options->rate) && options->rate >= MIN_RATE &&
                options->rate <= MAX_RATE;
    return good ? NULL : "a rate from 0.1 to 1000";
}

static const char *take_budget(struct options *options, char *text)
{
    double percent = 0;
    if (!number_decimal(text, "%", &percent) || percent < MIN_BUDGET || percent > 100)
        return "a percentage from 0.01 to 100";
    options->budget = percent / 100;
    return NULL;
}

/* As in top, + sorts from high to low and - from low to high. */
static const char *take_order(struct options *options, char *text)
{
    bool has_sign = *text == '+' || *text == '-';
    const struct column *column = table_column(&thread_table, text + has_sign);
    if (!column)
        return "a column that -O lists";
    options->listing.order =
        (struct order){column, has_sign && (*text == '+') != column_descends(column)};
    return NULL;
}

static const char *take_columns(struct options *options, char *text)
{
    column_list *columns = &options->listing.columns;
    columns->len = 0;
    for (char *word; (word = strsep(&text, ","));) {
        word += strspn(word, " ");
        const struct column *column = table_column(&thread_table, word);
        if (*word && (!column || columns->len == MAX_COLUMNS))
            return "columns that -O lists, separated by commas";
        if (*word)
            VEC_PUSH(*columns, column);
    }
    return columns->len ? NULL : "columns that -O lists";
}

static const char *take_rule(struct options *options, const char *glob, enum idleness idleness)
{
    if (!*glob)
        return "a function's name, or a glob";
    VEC_PUSH(options->user_rules,
             (struct user_rule){.glob = arena_strdup(&options->arena, glob), .idleness = idleness});
    return NULL;
}

static const char *take_idle_in(struct options *options, char *text)
{
    return take_rule(options, text, IDLENESS_IDLE);
}

static const char *take_held_in(struct options *options, char *text)
{
    return take_rule(options, text, IDLENESS_HELD_UP);
}

#define AT(field) .offset = offsetof(struct options, field)

/* A spec with no `take` sets the bool, or if it has a value the string, at `offset`. */
static const struct spec {
    char letter;
    const char *name, *value, *help;
    const char *(*take)(struct options *options, char *text);
    size_t offset;
    const char *group; /* the heading that goes before it */
} specs[] = {
    {'p', "pid", "PID[,PID]", "watch these processes; a thread id will do", take_ids,
     .group = "What to watch"},
    {0, "children", NULL, "follow descendants (default: CMD, a master, a script)", AT(children)},
    {0, "no-children", NULL, "never follow descendants", AT(no_children)},
    {0, "no-wakers", NULL, "do not trace wake-ups, even as root", AT(no_wakers)},
    {0, "duration", "TIME", "stop after this long (a report on a process: 5)", take_duration},
    {0, "rate", "HZ", "samples a second (20 at first, then 4 to 10)", take_rate},
    {0, "max-overhead", "PERCENT", "own CPU budget; past it the rate drops (5)", take_budget},

    {0, "idle-in", "GLOB", "waits under a function that matches are idle", take_idle_in,
     .group = "Idle or held up (repeatable)"},
    {0, "held-in", "GLOB", "waits under a function that matches are held up", take_held_in},

    {0, "report", NULL, "one summary at the end; the default without a terminal", AT(report),
     .group = "Output"},
    {0, "dump", NULL, "the stack and locks of every thread and goroutine, now", AT(dump)},
    {0, "json", NULL, "the report as JSON; with -b, an object a line", AT(json)},
    {0, "folded", NULL, "stacks for a flame graph, instead of the report", AT(folded)},
    {0, "trace", NULL, "a trace for Perfetto, instead of the report", AT(trace)},
    {'b', "batch", NULL, "plain text for each refresh", AT(batch)},
    {0, "live", NULL, "watch CMD on the screen; its output goes to a file", AT(live)},
    {0, "output", "FILE", "write here, not to standard output (with CMD: error)", AT(output)},

    {0, "record", "FILE", "record, until stopped; - is standard output", AT(record),
     .group = "Recordings"},
    {0, "quiet", NULL, "only record: no screen, and no report", AT(quiet)},
    {0, "replay", "FILE", "watch a recording; - is standard input", AT(replay)},
    {0, "from", "TIME", "replay from this time on", take_from},
    {0, "to", "TIME", "replay up to this time", take_to},

    {'d', "delay", "TIME", "refresh interval (0.5)", take_interval, .group = "Display"},
    {'n', "iterations", "COUNT", "stop after this many refreshes", take_refreshes},
    {'w', "width", "WIDTH", "width of plain text (80)", take_width},
    {'i', "hide-idle", NULL, "hide idle threads", AT(listing.selection.hide_idle)},
    {'o', "sort", "[+-]COLUMN", "sort threads by this column (state)", take_order},
    {0, "columns", "LIST", "show these columns", take_columns},
    {'O', "list-columns", NULL, "list the columns", AT(list_columns)},
    {'H', "threads", NULL, "accepted and ignored: threads are always shown"},
    {0, "ascii", NULL, "draw with ASCII only", AT(listing.ascii)},
    {0, "no-color", NULL, "no colour; setting NO_COLOR does the same", AT(no_color)},
    {'h', "help", NULL, "show this help", AT(help)},
    {'V', "version", NULL, "show the version", AT(version)},
};

static const struct spec *spec_of(int value)
{
    ARRAY_EACH (spec, specs)
        if (value == (spec->letter ? spec->letter : LONG_ONLY + (int)(spec - specs)))
            return spec;
    return NULL;
}

static bool apply(struct options *options, const struct spec *spec, bool as_long,
                  struct error *error)
{
    void *field = (char *)options + spec->offset;
    const char *wanted = NULL;
    if (spec->take) {
        char *copy = mem_strdup(optarg);
        wanted = spec->take(options, copy);
        free(copy);
    } else if (spec->value) {
        *(const char **)field = optarg;
        wanted = *optarg ? NULL : "a file name";
    } else if (spec->offset) {
        *(bool *)field = true;
    }
    if (!wanted)
        return true;
    return as_long ? FAIL(error, "--%s needs %s, not '%s'", spec->name, wanted, optarg)
                   : FAIL(error, "-%c needs %s, not '%s'", spec->letter, wanted, optarg);
}

/* Whether the word after an option is another option, and not its value. A sort order and a
 * negative number begin with a dash too. */
static bool is_option(const char *word, const struct spec *after)
{
    if (word[0] != '-' || !word[1])
        return false;
    return !after->take || word[1] == '-' || (!word[2] && spec_of(word[1]));
}

/* A numeric operand is a process id, so that `-p $(pidof NAME)` works with several ids. */
static bool take_operand(struct options *options, const char *word, struct error *error)
{
    long id = 0;
    if (number_whole(word, 1, INT_MAX, &id))
        VEC_PUSH(options->ids, (pid_t)id);
    else if (options->name)
        return FAIL(error, "unexpected '%s'; to run a command, put -- before it", word);
    else
        options->name = word;
    return true;
}

static bool read_arguments(struct options *options, int argc, char **argv, struct error *error)
{
    struct option longs[ARRAY_LEN(specs) + 1] = {0};
    char letters[2 * ARRAY_LEN(specs) + 3] = "-:", *end = letters + 2;
    for (size_t i = 0; i < ARRAY_LEN(specs); i++) {
        const struct spec *spec = &specs[i];
        longs[i] = (struct option){spec->name, spec->value ? required_argument : no_argument, NULL,
                                   spec->letter ? spec->letter : LONG_ONLY + (int)i};
        if (spec->letter)
            *end++ = spec->letter;
        if (spec->letter && spec->value)
            *end++ = ':';
    }
    optind = 0;
    for (int at = 1, value; (value = getopt_long(argc, argv, letters, longs, NULL)) != -1;
         at = optind) {
        const struct spec *spec = spec_of(value);
        if (value == ':')
            return FAIL(error, "%s needs a value", argv[at]);
        if (spec && spec->value && optarg == argv[at + 1] && is_option(optarg, spec))
            return FAIL(error, "%s needs a value before '%s'", argv[at], optarg);
        if (value != 1 && !spec)
            return FAIL(error, "unknown option '%s'%s", argv[at],
                        options->name ? "; to run a command, put -- before it" : "");
        if (spec ? !apply(options, spec, strncmp(argv[at], "--", 2) == 0, error)
                 : !take_operand(options, optarg, error))
            return false;
    }
    if (optind < argc)
        options->command = argv + optind;
    else if (strcmp(argv[argc - 1], "--") == 0)
        return FAIL(error, "no command follows --");
    return true;
}

/* A running process takes precedence over a recording of the same name; ./NAME opens the file. */
static bool names_a_recording(const char *name)
{
    if (!recorder_recognizes(name))
        return false;
    if (strchr(name, '/'))
        return true;
    struct process_list processes = {0};
    process_list matches = {0};
    process_list_read(&processes, name, &matches, &(struct error){0});
    bool is_process = matches.len;
    process_list_close(&processes);
    VEC_FREE(matches);
    return !is_process;
}

static bool records_to(const struct options *options, int stream)
{
    int own = options->record ? stream_of_path(options->record) : -1;
    return own >= 0 && (own == stream || streams_collide(own, stream));
}

int options_default_stream(const struct options *options)
{
    return options->command || records_to(options, STDOUT_FILENO) ? STDERR_FILENO : STDOUT_FILENO;
}

bool options_dump_at_once(const struct options *options)
{
    return options->mode == MODE_DUMP && !options->replay && options->duration == NEVER;
}

static bool check_combination(const struct options *options, bool wants_report, struct error *error)
{
    int targets = (options->ids.len > 0) + !!options->name + !!options->command + !!options->replay;
    int report_stream =
        options->output ? stream_of_path(options->output) : options_default_stream(options);
    const struct {
        bool wrong;
        const char *message;
    } rules[] = {
        {targets > 1, "name one target: -p PID, NAME, -- CMD or --replay FILE"},
        {options->children && options->no_children,
         "--children and --no-children exclude each other"},
        {options->json + options->folded + options->trace > 1,
         "--json, --folded and --trace exclude each other"},
        {options->batch && (options->report || options->folded || options->trace),
         "-b excludes --report, --folded and --trace"},
        {options->dump && (options->report || options->json || options->folded || options->trace),
         "--dump is text of its own, and excludes --report, --json, --folded and --trace"},
        {options->dump && (options->batch || options->refreshes),
         "--dump prints once, and excludes -b and -n"},
        {options->dump && options->command && options->duration == NEVER,
         "--dump with a command needs --duration, to say when"},
        {options->live && (options->batch || wants_report || options->quiet),
         "--live excludes the other outputs"},
        {options->quiet && (options->batch || wants_report), "--quiet excludes the other outputs"},
        {options->quiet && !options->record, "--quiet needs --record FILE"},
        {options->record && options->replay, "--record and --replay exclude each other"},
        {options->record && !targets, "--record needs a target: -p PID, NAME or -- CMD"},
        {options->command &&
             (records_to(options, STDOUT_FILENO) || records_to(options, STDERR_FILENO)),
         "the recording would be mixed with the command's output; name another file"},
        {(options->batch || wants_report) && records_to(options, report_stream),
         "the recording would be mixed with the report; give --output another file"},
        {!options->replay && (options->from || options->to != NEVER),
         "--from and --to need --replay FILE"},
        {options->from >= options->to, "--from must come before --to"},
    };
    ARRAY_EACH (rule, rules)
        if (rule->wrong)
            return FAIL(error, "%s", rule->message);
    return true;
}

static bool choose_mode(struct options *options, bool screen, struct error *error)
{
    bool wants_report = options->report || options->dump || options->json || options->folded ||
                        options->trace || options->output;
    if (options->name && !options->replay && names_a_recording(options->name)) {
        options->replay = options->name;
        options->name = NULL;
    }
    if (!check_combination(options, wants_report, error))
        return false;
    /* If the default report has nowhere to go, run the command or the recording without it. */
    bool no_place_for_report = records_to(options, STDOUT_FILENO) ||
                               ((options->record || options->command) &&
                                !stream_is_writable(options_default_stream(options)));
    if (options->batch)
        options->mode = MODE_BATCH;
    else if (options->dump)
        options->mode = MODE_DUMP;
    else if (options->quiet || (no_place_for_report && !wants_report && !(options->live && screen)))
        options->mode = MODE_QUIET;
    else if (wants_report || !screen || (options->command && !options->live))
        options->mode = MODE_REPORT;
    if (options->mode != MODE_SCREEN && !options->ids.len && !options->name && !options->command &&
        !options->replay)
        return FAIL(error, "name a target: -p PID, NAME, -- CMD or --replay FILE");

    options->children |= options->command && !options->no_children;
    bool one_output = options->mode == MODE_REPORT || options->mode == MODE_QUIET;
    if (one_output && options->duration == NEVER && options->refreshes &&
        options->refreshes < NEVER / 2 / options->interval)
        options->duration = options->refreshes * options->interval;
    bool open_ended = options->mode == MODE_REPORT && options->duration == NEVER &&
                      !options->command && !options->replay;
    options->only_records =
        options->mode == MODE_QUIET || (open_ended && options->record && !wants_report);
    if (open_ended && !options->only_records)
        options->duration = DEFAULT_DURATION;
    if (options->replay && options->duration < options->to - options->from)
        options->to = options->from + options->duration;
    if (options->budget == 0)
        options->budget = options_dump_at_once(options) ? DUMP_BUDGET : DEFAULT_BUDGET;
    return true;
}

bool options_parse(struct options *options, int argc, char **argv, bool screen, struct error *error)
{
    const char *no_color = getenv("NO_COLOR");
    *options = (struct options){
        .interval = DEFAULT_INTERVAL,
        .duration = NEVER,
        .to = NEVER,
        .listing = {.width = DEFAULT_WIDTH, .order = table_first_order(&thread_table)},
        .no_color = no_color && *no_color,
    };
    if (!read_arguments(options, argc, argv, error))
        return false;
    options->mode = options->help           ? MODE_HELP
                    : options->version      ? MODE_VERSION
                    : options->list_columns ? MODE_COLUMNS
                                            : MODE_SCREEN;
    return options->mode != MODE_SCREEN || choose_mode(options, screen, error);
}

void options_free(struct options *options)
{
    VEC_FREE(options->ids);
    VEC_FREE(options->listing.columns);
    VEC_FREE(options->user_rules);
    arena_free(&options->arena);
}

void options_print_help(FILE *file)
{
    fputs("Usage: threadtop [OPTIONS] -p PID        watch a running process\n"
          "       threadtop [OPTIONS] NAME          the same, by its name\n"
          "       threadtop [OPTIONS] -- CMD ARGS   run CMD and report when it ends\n"
          "       threadtop [OPTIONS] FILE          replay a recording\n"
          "       threadtop                         choose from a list of processes\n"
          "Shows what each thread of a process is doing, and what it waits for.\n",
          file);
    ARRAY_EACH (spec, specs) {
        if (spec->group)
            fprintf(file, "\n%s:\n", spec->group);
        int width = spec->letter ? fprintf(file, "  -%c, ", spec->letter) : fprintf(file, "  ");
        width += fprintf(file, "--%s%s%s", spec->name, spec->value ? " " : "",
                         spec->value ? spec->value : "");
        fprintf(file, "%*s%s\n", HELP_INDENT - width, "", spec->help);
    }
    fputs("\nA TIME is in seconds, or written as 500ms, 1m30s or 1:30.\n"
          "On the screen, h explains the keys and the states. See also threadtop(1).\n",
          file);
}

void options_print_columns(FILE *file)
{
    for (size_t i = 0; i < thread_table.count; i++) {
        const struct column *column = &thread_table.columns[i];
        fprintf(file, "%-9s %-11s %s", column->name, column->heading, column->help);
        if (column->top_name)
            fprintf(file, " (top's %s)", column->top_name);
        fputc('\n', file);
    }
}
