#include "threadtop/report/format.h"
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

static const char *holder(const void *data, struct arena *scratch)
{
    const struct lock_row *lock = data;
    if (!lock->holders.len)
        return "not known";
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
    {"peak", "PEAK", "the most seen waiting at once", 3, .argument = PEAK, .number = figure},
    {"contended", "CONT%", "share of the time with any waiter", 2, .argument = CONTENDED,
     .number = figure},
    {"total", "TOTAL", "seconds of waiting, over all threads", 6, .fit = true, .decimals = 1,
     .argument = TOTAL, .number = figure},
    {"longest", "LONGEST", "seconds of the longest wait seen", 5, .decimals = 2,
     .argument = LONGEST, .number = figure},
    {"kind", "KIND", "the kind of lock", 1, 0, 18, .fit = true, .text = kind, .style = lock_style},
    {"lock", "LOCK", "its symbol, or where it is", 0, 0, 32, .fit = true, .text = name},
    {"address", "ADDRESS", "its address", 7, 0, 18, .fit = true, .text = address},
    {"holder", "HELD BY", "who mostly holds it, and in what state", 4, 0, 40, .fit = true,
     .text = holder, .style = holder_style},
};

const struct table lock_table = {columns, ARRAY_LEN(columns), "waiters"};
