/* A garbage collector that takes the time: in pauses, or on the CPUs beside the program. */
#include "../detection.h"
#include "threadtop/runtime/rules.h"

#include <math.h>

/* Outside pauses, it must take this share of the process's CPU time, and this many CPUs; or hold
 * up this share of the tasks that are not idle. */
#define MIN_GC_SHARE 0.5
#define MIN_GC_CPUS 0.3

struct cpu_use {
    double running, sampled, collecting; /* in CPUs */
    double active;                       /* mean threads and goroutines that are not idle */
    double waiting;                      /* those of them that wait for the collector */
    struct code_site_tally own_work;
};

static bool waits_for_collector(const struct stack_time *time)
{
    return time->wait && time->wait->cause == CAUSE_GC && !wait_row_is_idle(time->wait);
}

static void add_running_time(struct cpu_use *use, const struct stack_time *time)
{
    const struct frame *site = stack_site(time->stack);
    use->sampled += time->mean_threads;
    if (stack_collects_garbage(time->stack))
        use->collecting += time->mean_threads;
    if (site && site->language != LANGUAGE_NATIVE)
        code_site_tally_add(&use->own_work, site, NULL, time->mean_threads);
}

static struct cpu_use cpu_use_of(const struct summary *summary, const struct process_row *process)
{
    struct cpu_use use = {0};
    TASK_EACH(row, summary)
    {
        if (row->process != process || (row->goroutines && row->goroutines->system))
            continue;
        use.active += row->mean_threads * (1 - row->idle_share);
        use.running += row->goroutines ? 0 : thread_row_mean(row, STATE_RUNNING);
        STACK_TIME_EACH (time, row) {
            if (!time->wait && time->stack)
                add_running_time(&use, time);
            if (waits_for_collector(time))
                use.waiting += time->mean_threads;
        }
    }
    return use;
}

static void check_process(struct detection *detection, const struct process_row *process)
{
    const struct summary *summary = detection->summary;
    struct cpu_use use = cpu_use_of(summary, process);
    code_site_list sites = code_site_tally_finish(&use.own_work);
    struct code_site site = code_sites_leader(&sites, use.sampled - use.collecting);
    VEC_FREE(sites);

    double paused = isnan(process->gc_pause_share) ? 0 : process->gc_pause_share;
    double cpus = use.sampled > 0 ? use.running * use.collecting / use.sampled : 0;
    /* A collector may use every CPU during its pauses, however short they are. */
    double beside = fmax(cpus - paused * summary->cpus, 0);
    double share = beside >= MIN_GC_CPUS ? beside / use.running : 0;
    if (use.waiting >= MIN_BLOCKED_TASKS)
        share = fmax(share, use.waiting / use.active);
    uint64_t instance = (uint64_t)process->pid;
    if (!detection_holds(detection, FINDING_GC, instance, paused, MIN_GC_PAUSE) &&
        !detection_holds(detection, FINDING_GC, instance, share, MIN_GC_SHARE))
        return;
    struct finding *finding = &detection_add(detection, FINDING_GC, FORM_GC, instance,
                                             fmin(paused + share, 1) * use.active)
                                   ->finding;
    finding->process = process;
    finding->site = site;
    finding->goroutines = process->goroutines > 0;
    finding->figures.gc.waiting = use.waiting;
    finding->figures.gc.cpus = cpus;
    finding->figures.gc.running = use.running;
    if (paused + share < MIN_GC_SHARE)
        return;
    VEC_EACH (row, summary->threads)
        if (row->process == process)
            detection_explain_queue(detection, row);
}

void detect_gc(struct detection *detection)
{
    const struct summary *summary = detection->summary;
    struct map busy = {0};
    TASK_EACH(row, summary)
    STACK_TIME_EACH (time, row)
        if (!map_get(&busy, (uintptr_t)row->process) &&
            (waits_for_collector(time) ||
             (!time->wait && time->stack && stack_collects_garbage(time->stack))))
            map_put(&busy, (uintptr_t)row->process, &busy);
    VEC_EACH (process, summary->processes)
        if (process->gc_pause_share > 0 || map_get(&busy, (uintptr_t)process))
            check_process(detection, process);
    map_free(&busy);
}
