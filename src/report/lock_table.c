#include "threadtop/report/format.h"
#include "threadtop/report/shorten.h"
#include "threadtop/report/tables.h"

#include <inttypes.h>
#include <math.h>

enum { WAITERS, PEAK, CONTENDED, TOTAL, LONGEST };

static double figure(const void *data, int which)
{
    const struct lock_row *lock = data;
    const double figures[] = {
        [WAITERS] = lock->waiters,
        [PEAK] = (double)lock->waiter_histogram.len - 1,
        [CONTENDED] = lock_row_contended(lock) * 100,
        [TOTAL] = lock->wait_seconds,
        [LONGEST] = lock->longest > 0 ? lock->longest : NAN,
    };
    return figures[which];
}

static const char *kind(const void *data, struct arena *scratch)
{
    return ((const struct lock_row *)data)->kind->label;
}

static const char *address(const void *data, struct arena *scratch)
{
    const struct lock_row *lock = data;
    return lock->address ? arena_printf(scratch, "0x%" PRIx64, lock->address) : "-";
}

static const char *name(const void *data, struct arena *scratch)
{
    const struct lock_row *lock = data;
    const char *text = describe_lock_name(lock, scratch);
    return text ? text : address(lock, scratch);
}

static const char *short_name(const struct canvas *canvas, const void *lock, int width)
{
    return shorten_function(canvas, name(lock, canvas->scratch), width);
}

static const char *inferred_holder(const struct inferred *inferred, struct arena *scratch)
{
    const struct thread_row *thread = inferred->thread;
    const char *state = state_info[inferred->activity.state].name;
    if (inferred->goroutines)
        return arena_printf(scratch, "probably a goroutine (%s)", state);
    if (inferred->by_title)
        return arena_printf(scratch, "probably pid %d (%s)", thread->pid, state);
    const char *others =
        inferred->threads > 1 ? arena_printf(scratch, " +%zu", inferred->threads - 1) : "";
    return arena_printf(scratch, "probably %s%s (%s)", describe_thread(thread, scratch), others,
                        state);
}

static const char *holder(const void *data, struct arena *scratch)
{
    const struct lock_row *lock = data;
    if (!lock->holders.len)
        return lock->inferred ? inferred_holder(lock->inferred, scratch) : "not known";
    const char *state = lock->held.gone ? "gone" : state_info[lock->held.state].name;
    const char *first = describe_holder(lock->holders.at, scratch);
    if (lock->holders.len == 1)
        return arena_printf(scratch, "%s (%s)", first, state);
    return arena_printf(scratch, "%s +%zu (%s)", first, lock->holders.len - 1, state);
}

static style lock_style(const void *lock, int unused)
{
    return style_of_state(STATE_FUTEX);
}

static style holder_style(const void *data, int unused)
{
    const struct lock_row *lock = data;
    return lock->holders.len ? style_of_state(lock->held.state) : DIM;
}

static const struct column columns[] = {
    {"waiters", "WAITERS", "mean threads waiting for it", 0, .decimals = 2, .argument = WAITERS,
     .number = figure},
    {"peak", "PEAK", "the most seen waiting at once", 8, .argument = PEAK, .number = figure},
    {"contended", "CONT%", "share of the time with any waiter", 7, .argument = CONTENDED,
     .number = figure},
    {"total", "TOTAL", "seconds of waiting, over all threads", 10, .fit = true, .decimals = 1,
     .argument = TOTAL, .number = figure},
    {"longest", "LONGEST", "seconds of the longest wait seen", 9, .decimals = 2,
     .argument = LONGEST, .number = figure},
    {"kind", "KIND", "the kind of lock", 2, 10, 30, .fit = true, .preferred_width = 30,
     .text = kind, .style = lock_style},
    {"lock", "LOCK", "its symbol, or where it is", 0, 16, 60, .fit = true, .preferred_width = 36,
     .text = name, .shorten = short_name},
    {"address", "ADDRESS", "its address", 11, 0, 18, .fit = true, .text = address},
    {"holder", "HELD BY", "who mostly holds it, and in what state", 1, 18, 60, .fit = true,
     .preferred_width = 40, .text = holder, .style = holder_style},
};

const struct table lock_table = {columns, ARRAY_LEN(columns), "waiters"};
