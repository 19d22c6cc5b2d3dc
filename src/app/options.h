/* The command line. */
#pragma once

#include "threadtop/base/error.h"
#include "threadtop/evidence/wait_evidence.h"
#include "threadtop/report/report.h"

#define VERSION "0.2.0"

enum { EXIT_USAGE = 2 };

enum mode {
    MODE_SCREEN,
    MODE_REPORT,
    MODE_BATCH,
    MODE_DUMP,
    MODE_QUIET,
    MODE_HELP,
    MODE_VERSION,
    MODE_COLUMNS,
};

struct options {
    enum mode mode;
    VEC(pid_t) ids;
    const char *name;
    char **command;
    bool no_wakers;
    bool children, no_children; /* with neither, it depends on the target */
    const char *record, *replay;
    nanos from, to;
    bool only_records; /* recording is the only output, so stop if it fails */

    nanos interval;
    long refreshes; /* 0 for no limit */
    nanos duration; /* NEVER for no limit */
    double rate;    /* 0 for the default */
    double budget;  /* a share of one CPU */

    user_rule_list user_rules; /* in the order given */
    struct arena arena;        /* holds their globs */

    struct listing listing;
    const char *output;
    bool json, folded, trace, no_color;

    /* The flags as given; `mode` is derived from them. */
    bool report, dump, batch, live, quiet, help, version, list_columns;
};

/* `screen` says whether the live view is possible. Free the options whatever the result. */
bool options_parse(struct options *options, int argc, char **argv, bool screen,
                   struct error *error);
void options_free(struct options *options);
/* The stream that reports go to without --output. */
int options_default_stream(const struct options *options);
/* Whether it is a dump of a live process that ends as soon as it is complete. */
bool options_dump_at_once(const struct options *options);

void options_print_help(FILE *file);
void options_print_columns(FILE *file);
