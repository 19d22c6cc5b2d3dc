#include "threadtop/collect/titles.h"

#include "threadtop/base/file.h"
#include "threadtop/base/map.h"
#include "threadtop/evidence/title.h"
#include "title_schedule.h"
#include "worker.h"

enum { CMDLINE_SIZE = 4096 };

struct titled_process {
    uint64_t key; /* of its jobs; a new one for each process, and after each exec */
    uint64_t image;
    struct title_schedule schedule;
    char *title; /* may be NULL */
};

struct titles {
    struct worker *worker;
    struct map processes; /* struct titled_process, by id */
    VEC(pid_t) ended;     /* in the last sample, which still points to their titles */
    uint64_t last_key;
    nanos cpu;
};

static void *new_context(void *shared)
{
    return mem_zeroed(1, CMDLINE_SIZE);
}

/* The command line of a process that is exiting is empty, which says nothing of its title. */
static void run_job(void *context, struct job *job)
{
    char *cmdline = context, title[TITLE_SIZE];
    ssize_t len = file_read(cmdline, CMDLINE_SIZE, "/proc/%d/cmdline", job->pid);
    job->provisional = len <= 0;
    if (len > 0 && title_parse(cmdline, (size_t)len, title))
        job->name = mem_strdup(title);
}

static void run_batch(void *context, struct worker_thread *thread, struct batch *batch)
{
    VEC_EACH (job, batch->jobs)
        if (!worker_run_job(thread, job))
            return;
}

static const struct worker_ops title_worker_ops = {.name = "titles",
                                                   .new_context = new_context,
                                                   .free_context = free,
                                                   .run_job = run_job,
                                                   .run_batch = run_batch};

struct titles *titles_new(void)
{
    struct titles *titles = NEW(struct titles);
    titles->worker = worker_new(&title_worker_ops);
    return titles;
}

void titles_free(struct titles *titles)
{
    worker_free(titles->worker);
    size_t cursor = 0;
    for (struct titled_process *process; (process = map_next(&titles->processes, &cursor));)
        free(process->title);
    map_free_all(&titles->processes);
    VEC_FREE(titles->ended);
    free(titles);
}

nanos titles_cpu(const struct titles *titles)
{
    return titles->cpu;
}

static void take_results(struct titles *titles, struct batch *batch)
{
    VEC_EACH (job, batch->jobs) {
        struct titled_process *process = map_get(&titles->processes, (uint64_t)job->pid);
        if (!process || process->key != job->key || !job->done) {
            free(job->name);
            continue;
        }
        title_schedule_record_result(&process->schedule, job->name != NULL);
        if (job->provisional)
            continue;
        free(process->title);
        process->title = job->name;
    }
    batch->jobs.len = 0;
    titles->cpu += batch->cpu;
    batch->cpu = 0;
}

static void forget_ended(struct titles *titles)
{
    VEC_EACH (pid, titles->ended) {
        struct titled_process *process = map_get(&titles->processes, (uint64_t)*pid);
        map_remove(&titles->processes, (uint64_t)*pid);
        free(process->title);
        free(process);
    }
    titles->ended.len = 0;
}

static struct titled_process *update_process(struct titles *titles,
                                             const struct process_sample *sample)
{
    struct titled_process *process = map_get(&titles->processes, (uint64_t)sample->pid);
    if (!process) {
        process = NEW(struct titled_process);
        map_put(&titles->processes, (uint64_t)sample->pid, process);
    }
    if (!process->key || process->image != sample->image) {
        free(process->title);
        *process = (struct titled_process){.key = ++titles->last_key, .image = sample->image};
    }
    title_schedule_observe(&process->schedule, sample->cpu);
    return process;
}

void titles_annotate(struct titles *titles, struct sample *sample)
{
    forget_ended(titles);
    struct batch *batch = worker_batch(titles->worker);
    if (batch)
        take_results(titles, batch);
    else if (titles->processes.len > 1)
        worker_bypass_stall(titles->worker, sample->time);

    VEC_EACH (entry, sample->processes) {
        struct titled_process *process = update_process(titles, entry);
        entry->title = process->title;
        if (entry->event == EVENT_GONE)
            VEC_PUSH(titles->ended, entry->pid);
        else if (batch && worker_stalled_since(titles->worker, entry->pid) == NEVER &&
                 title_schedule_take(&process->schedule, sample->time))
            VEC_PUSH(batch->jobs, (struct job){.key = process->key, .pid = entry->pid});
    }
    if (batch && batch->jobs.len)
        worker_start(titles->worker);
}
