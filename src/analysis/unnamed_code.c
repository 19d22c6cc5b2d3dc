#include "threadtop/analysis/unnamed_code.h"

#include "threadtop/runtime/rules.h"
#include "thresholds.h"

/* Of the time of threads that run or are held up. */
#define UNNAMED_SHARE 0.25

const struct frame *unnamed_code_largest(const struct summary *summary)
{
    struct code_site_tally tally = {0};
    double total = 0;
    const struct stack *last = NULL;
    const struct frame *site = NULL;
    ROW_EACH (row, summary) {
        STACK_TIME_EACH (time, row) {
            if (!time->stack || (time->wait && wait_row_is_idle(time->wait)))
                continue;
            /* The threads of a large pool share a stack. */
            site = time->stack == last ? site : stack_site(time->stack);
            last = time->stack;
            total += time->mean_threads;
            /* A frame has no offset if its file could not be read, which no package mends. */
            if (site && !site->function && site->offset)
                code_site_tally_add(&tally, site, NULL, time->mean_threads);
        }
    }
    code_site_list modules = code_site_tally_finish(&tally);
    struct code_site largest = code_sites_largest(&modules);
    VEC_FREE(modules);
    bool matters =
        largest.mean_threads >= MIN_HELD_UP && largest.mean_threads >= UNNAMED_SHARE * total;
    return matters ? largest.frame : NULL;
}
