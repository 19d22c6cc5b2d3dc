/* Simple questions to a history. */
#include "threadtop/history/store.h"

nanos history_origin(const struct history *history)
{
    return history->origin;
}

pid_t history_first_pid(const struct history *history)
{
    return history->processes.len ? history->processes.at[0]->pid : 0;
}

nanos history_now(const struct history *history)
{
    return history->tick.now;
}

bool history_target_ended(const struct history *history)
{
    return !history->live_processes.len || history->command.phase == COMMAND_ENDED;
}

struct range history_window(nanos end, nanos length)
{
    nanos from = length >= end ? 0 : slot_floor(end - length + SLOT / 2);
    return (struct range){from < end ? from : slot_floor(end - 1), end};
}

struct range history_widen(const struct history *history, struct range range)
{
    return resolution_widen(history->resolution, history->tick.now, range);
}

double history_parallelism(const struct history *history, struct range range)
{
    if (range.to <= range.from)
        return 0;
    return time_series_total(&history->totals, range, TOTAL_CPU) / range_seconds(range);
}

static int compare_serial(const void *serial, const void *entry)
{
    return ORDER(*(const uint64_t *)serial, (*(struct thread *const *)entry)->serial);
}

const struct thread *history_thread(const struct history *history, uint64_t serial)
{
    if (!history->threads.len)
        return NULL;
    struct thread **found = bsearch(&serial, history->threads.at, history->threads.len,
                                    sizeof *history->threads.at, compare_serial);
    return found ? *found : NULL;
}
