/* --dump: watches until the stacks are known, and prints them. */
#include "threadtop/analysis/dump.h"
#include "threadtop/report/dump.h"
#include "watch.h"

/* A dump is promised within 2 s. The rest is for starting, the last sample and printing. */
#define DEADLINE (1600 * MILLISECOND)
/* A Go program's dump is of no use without its goroutines. On a busy machine, reading 100,000 of
 * them takes longer. */
#define GOROUTINES_DEADLINE (10 * SECOND)
#define CHECK_INTERVAL (100 * MILLISECOND)
/* Once the stacks are known: a second reading of each lock's owner, which a deadlock takes, and the
 * look-ups of peers and paths, which are made only for waits that last. */
#define SETTLING_TIME (350 * MILLISECOND)

static bool dump_is(const struct history *history, bool (*test)(const struct dump *dump))
{
    struct dump *dump = dump_new(history);
    bool result = test(dump);
    dump_free(dump);
    return result;
}

static void watch_until_complete(struct watch *watch)
{
    nanos start = clock_now(), deadline = start + DEADLINE, next_check = 0, settled_at = NEVER;
    while (!watch->source->ended && !watch->failed) {
        unsigned happened = watch_wait(watch, deadline);
        nanos now = clock_now();
        if (now >= deadline && now < start + GOROUTINES_DEADLINE &&
            dump_is(watch->history, dump_lacks_goroutines))
            deadline = now + CHECK_INTERVAL;
        bool last = happened & HAPPENED_STOP || now >= deadline;
        watch_step(watch, last);
        if (last || now < next_check)
            continue;
        next_check = now + CHECK_INTERVAL;
        if (!dump_is(watch->history, dump_is_complete))
            continue;
        /* A further sample could catch a thread in a wait whose stack is not known. */
        if (now >= settled_at)
            return;
        if (settled_at == NEVER)
            settled_at = now + SETTLING_TIME;
    }
}

void watch_for_dump(struct watch *watch)
{
    if (options_dump_at_once(watch->options))
        watch_until_complete(watch);
    else
        watch_to_end(watch);
    if (watch->failed)
        return;
    FILE *file = output_begin(watch->output);
    report_dump(file, watch->history, &watch->options->listing, watch->exit_withheld);
    fflush(file);
}
