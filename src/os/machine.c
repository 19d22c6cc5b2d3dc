#include "threadtop/os/machine.h"

#include <libproc2/misc.h>
#include <libproc2/stat.h>

void machine_open(struct machine *machine)
{
    machine->stat = NULL;
    if (procps_stat_new(&machine->stat) < 0)
        machine->stat = NULL;
}

void machine_close(struct machine *machine)
{
    if (machine->stat)
        procps_stat_unref(&machine->stat);
}

struct machine_sample machine_read(struct machine *machine)
{
    struct machine_sample sample = {.cpus = (int)procps_cpu_count(), .busy = -1, .steal = -1};
    if (procps_loadavg(&sample.load, NULL, NULL) < 0)
        sample.load = -1;

    /* Steal comes last; the rest is busy time. A guest's time is already in user and nice. */
    enum stat_item items[] = {STAT_TIC_USER, STAT_TIC_NICE,    STAT_TIC_SYSTEM,
                              STAT_TIC_IRQ,  STAT_TIC_SOFTIRQ, STAT_TIC_STOLEN};
    struct stat_stack *stack =
        machine->stat ? procps_stat_select(machine->stat, items, ARRAY_LEN(items)) : NULL;
    if (!stack)
        return sample;
    nanos tick = SECOND / procps_hertz_get();
    size_t last = ARRAY_LEN(items) - 1;
    sample.busy = 0;
    for (size_t i = 0; i < last; i++)
        sample.busy += (nanos)stack->head[i].result.ull_int * tick;
    sample.steal = (nanos)stack->head[last].result.ull_int * tick;
    return sample;
}
