/* CPU time that is mostly system time. */
#include "../detection.h"
#include "../spin_time.h"

#include <math.h>

/* System time is a finding from this share of all CPU time, and this many CPUs, on. */
#define MIN_IO_THREADS 0.05
#define KERNEL_SHARE 0.5
#define MIN_KERNEL_CPUS 0.35

/* Without the system time of a loop that yields or polls, which is reported as spinning. */
static double kernel_share(const struct summary *summary, const struct thread_row *row)
{
    if (row->cpu_seconds <= 0 || row->system_seconds <= 0)
        return 0;
    struct spin_time spin = spin_time_of(summary, row);
    double spinning = spin_time_is_notable(row, spin) ? spin.kernel * summary->seconds : 0;
    return fmax(row->system_seconds - spinning, 0) / row->cpu_seconds;
}

static bool queues_behind_kernel(double kernel_share)
{
    return kernel_share > KERNEL_SHARE / 2;
}

/* The one or two functions with most of the user time, which probably make the calls: the clock
 * that samples user space often runs out just as a call returns. */
static void find_likely_callers(const struct summary *summary, double user_cpus,
                                struct finding *finding)
{
    const struct code_site *top[2] = {0};
    size_t count = 0;
    VEC_EACH (site, summary->hotspots)
        if (site->frame && count < 2)
            top[count++] = site;
    if (count && top[0]->mean_threads >= user_cpus / 2) {
        finding->site = *top[0];
    } else if (count == 2 && top[0]->mean_threads + top[1]->mean_threads >= user_cpus / 2) {
        finding->site = *top[0];
        finding->figures.kernel_cpu.second_site = top[1];
    }
}

/* The commonest wait for I/O of the threads that mostly run in the kernel. The work for that I/O is
 * then probably what they run. */
static const struct wait_row *likely_io(const struct summary *summary)
{
    struct wait_time best = {0};
    ROW_EACH (row, summary) {
        const struct wait_row *wait = row->wait_time_count ? row->wait_times->wait : NULL;
        if (wait && wait->kind->state == STATE_IO && !wait_row_is_idle(wait) &&
            kernel_share(summary, row) >= KERNEL_SHARE && wait->mean_threads > best.mean_threads)
            best = (struct wait_time){wait, wait->mean_threads};
    }
    return best.mean_threads >= MIN_IO_THREADS ? best.wait : NULL;
}

void detect_kernel_cpu(struct detection *detection)
{
    const struct summary *summary = detection->summary;
    double cpus = 0, queued = 0, running = summary->states[STATE_RUNNING];
    ROW_EACH (row, summary) {
        double share = kernel_share(summary, row);
        cpus += share * thread_row_mean(row, STATE_RUNNING);
        queued += queues_behind_kernel(share) ? thread_row_mean(row, STATE_RUNNABLE) : 0;
    }
    if (!detection_holds(detection, FINDING_KERNEL_CPU, 0, cpus,
                         fmax(MIN_KERNEL_CPUS, KERNEL_SHARE * running)))
        return;
    struct candidate *candidate =
        detection_add(detection, FINDING_KERNEL_CPU, FORM_KERNEL_CPU, 0, cpus + queued);
    /* It holds threads up only by the CPU that it takes, and is often the effect of another
     * finding. */
    candidate->yields_to = cpus / 2;
    struct finding *finding = &candidate->finding;
    find_likely_callers(summary, running - cpus, finding);
    finding->suspect_lock = suspect_lock(summary);
    finding->figures.kernel_cpu.cpus = cpus;
    finding->figures.kernel_cpu.queued = queued;
    finding->figures.kernel_cpu.io = likely_io(summary);
    ROW_EACH (row, summary) {
        double share = kernel_share(summary, row);
        if (queues_behind_kernel(share))
            detection_explain_queue(detection, row);
        if (row->tid && share * row->shares[STATE_RUNNING] >= NOTABLE_SHARE)
            VEC_PUSH(finding->tids, row->tid);
    }
}
