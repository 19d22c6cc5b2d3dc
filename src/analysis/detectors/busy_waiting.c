/* CPU time that goes on waiting, where no lock can be named. */
#include "../detection.h"
#include "../spin_time.h"

/* Spinning is a finding from this many threads on, with those that queue for a CPU to spin on. */
#define MIN_SPINNERS 0.4
/* A thread does nothing else from this share of its CPU time on, if it hardly sleeps either. */
#define ENDLESS_SHARE 0.98
/* One thread works alone if it does this share of all the work, and is busy for this share of the
 * time. */
#define ALONE_SHARE 0.7
#define ALONE_BUSY 0.5

struct busy_waiting {
    double spinning, sampled; /* CPUs */
    double queued;            /* mean threads that wait for a CPU to spin on */
    bool endless;
    VEC(const struct thread_row *) spinners;

    double work, top_work; /* CPUs: of all the threads, and of `top_worker` */
    const struct thread_row *top_worker;
};

static double busy_threads(const struct thread_row *row)
{
    return thread_row_mean(row, STATE_RUNNING) + thread_row_mean(row, STATE_RUNNABLE);
}

static void add_thread(const struct summary *summary, struct busy_waiting *all,
                       const struct thread_row *row)
{
    struct spin_time time = spin_time_of(summary, row);
    double running = thread_row_mean(row, STATE_RUNNING), work = running - time.user - time.kernel;
    all->work += work;
    STACK_TIME_EACH (sample, row)
        all->sampled += !sample->wait && sample->stack ? sample->mean_threads : 0;
    if (spin_time_is_notable(row, time)) {
        double spinning = time.user - time.in_locks + time.kernel;
        all->spinning += spinning;
        all->queued += thread_row_mean(row, STATE_RUNNABLE) * spinning / running;
        all->endless |= spinning / running * busy_threads(row) >= ENDLESS_SHARE;
        VEC_PUSH(all->spinners, row);
    } else if (row->tid && work > all->top_work) {
        all->top_work = work;
        all->top_worker = row;
    }
}

static struct code_site largest_site(const struct summary *summary, const struct busy_waiting *all)
{
    struct code_site_tally tally = {0};
    VEC_EACH (row, all->spinners)
        spin_time_add_sites(summary, *row, &tally);
    code_site_list sites = code_site_tally_finish(&tally);
    struct code_site largest = code_sites_largest(&sites);
    VEC_FREE(sites);
    return largest;
}

static void add_finding(struct detection *detection, const struct busy_waiting *all)
{
    const struct summary *summary = detection->summary;
    struct code_site site = largest_site(summary, all);
    if (!site.frame)
        return;
    struct candidate *candidate = detection_add(detection, FINDING_SPINNING, FORM_BUSY_WAITING, 0,
                                                all->spinning + all->queued);
    struct finding *finding = &candidate->finding;
    finding->site = site;
    VEC_EACH (row, all->spinners) {
        detection_explain_queue(detection, *row);
        if ((*row)->tid)
            VEC_PUSH(finding->tids, (*row)->tid);
    }
    finding->figures.busy_waiting.spinning = all->spinning;
    finding->figures.busy_waiting.sampled = all->sampled;
    finding->figures.busy_waiting.working = all->work;
    finding->figures.busy_waiting.endless = all->endless;
    if (all->top_worker && all->top_work >= ALONE_SHARE * all->work &&
        busy_threads(all->top_worker) >= ALONE_BUSY) {
        finding->thread = all->top_worker;
        finding->figures.busy_waiting.work = code_sites_thread_leader(summary, all->top_worker);
    }
}

void detect_busy_waiting(struct detection *detection)
{
    struct busy_waiting all = {0};
    ROW_EACH (row, detection->summary)
        if (row->cpu_seconds > 0)
            add_thread(detection->summary, &all, row);
    if (detection_holds(detection, FINDING_SPINNING, 0, all.spinning + all.queued, MIN_SPINNERS))
        add_finding(detection, &all);
    VEC_FREE(all.spinners);
}
