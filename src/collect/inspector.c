/* Connects samples to the workers, and keeps what their results say of each process. */
#include "threadtop/collect/inspector.h"

#include "busy_threads.h"
#include "demand_worker.h"
#include "lookup_scheduler.h"
#include "runtime_schedule.h"

#include <libelf.h>

#define RESOURCE_SHARE 0.4 /* of the budget; the rest is for the code worker */
/* Sockets may take this much more. Sampling makes up for it, by a lower rate if need be. */
#define DEMAND_SHARE 0.25

struct inspected_process {
    struct lookup_process lookups;
    unsigned missing_sources;  /* enum missing_source, as its jobs have reported */
    unsigned missing_language; /* likewise, of the last job that asked its runtime */
    struct runtime_schedule runtime;
};

struct inspector {
    struct budgeted_worker resources, code;
    struct lookup_scheduler *scheduler;
    struct demand_worker *demand;
    struct busy_threads busy;
    struct map processes; /* struct inspected_process, by id */
    bool thorough;

    /* What the last sample points to. */
    struct arena thread_names;
    VEC(struct process_reading *) readings;
};

struct inspector *inspector_new(double budget, bool thorough)
{
    elf_version(EV_CURRENT);
    struct inspector *inspector = NEW(struct inspector);
    inspector->thorough = thorough;
    budgeted_worker_open(&inspector->resources, &resource_worker_ops, budget * RESOURCE_SHARE);
    budgeted_worker_open(&inspector->code, &code_worker_ops, budget * (1 - RESOURCE_SHARE));
    inspector->scheduler = lookup_scheduler_new(&inspector->resources, &inspector->code);
    inspector->demand = demand_worker_new(budget * DEMAND_SHARE);
    return inspector;
}

static void free_sample_results(struct inspector *inspector)
{
    arena_free(&inspector->thread_names);
    VEC_EACH (reading, inspector->readings)
        process_reading_free(*reading);
    inspector->readings.len = 0;
}

void inspector_free(struct inspector *inspector)
{
    if (!inspector)
        return;
    budgeted_worker_close(&inspector->resources);
    budgeted_worker_close(&inspector->code);
    lookup_scheduler_free(inspector->scheduler);
    demand_worker_free(inspector->demand);
    map_free_all(&inspector->processes);
    VEC_FREE(inspector->busy.threads);
    free_sample_results(inspector);
    VEC_FREE(inspector->readings);
    free(inspector);
}

nanos inspector_cpu(const struct inspector *inspector, bool counted)
{
    nanos lookups = counted ? inspector->resources.counted + inspector->code.counted
                            : inspector->resources.used + inspector->code.used;
    return lookups + demand_worker_cpu(inspector->demand, counted);
}

bool inspector_has_thread(const struct inspector *inspector, pid_t tid)
{
    return lookup_scheduler_has_thread(inspector->scheduler, tid);
}

static struct inspected_process *find_process(const struct inspector *inspector, pid_t pid)
{
    return map_get(&inspector->processes, (uint64_t)pid);
}

/* Adds what the job has read from a language's runtime to the sample. */
static void take_language_results(struct inspector *inspector, struct job *job,
                                  struct sample *sample)
{
    if (job->thread_name &&
        lookup_scheduler_rename_thread(inspector->scheduler, job->tid, job->thread_name))
        VEC_PUSH(
            sample->thread_names,
            (struct thread_name){.tid = job->tid,
                                 .name = arena_strdup(&inspector->thread_names, job->thread_name)});
    if (!job->reading)
        return;
    VEC_PUSH(sample->runtimes, job->reading->sample);
    VEC_EACH (group, job->reading->groups)
        VEC_PUSH(sample->goroutines, *group);
    VEC_PUSH(inspector->readings, job->reading);
    job->reading = NULL;
}

/* Applies what a job says of its whole process, unless that has exec'd since. */
static void apply_to_process(struct inspector *inspector, struct job *job, struct sample *sample)
{
    struct inspected_process *process = find_process(inspector, job->pid);
    if (!process || process->lookups.image != job->image)
        return;
    runtime_schedule_take_result(&process->runtime, job);
    if (!job->done)
        return;
    take_language_results(inspector, job, sample);
    if (job->kind == JOB_STACK || job->kind == JOB_RUNTIME || job->kind == JOB_UNWIND) {
        process->missing_language = job->language.missing_sources;
        process->lookups.has_language = job->language.attached;
    }
    /* Locked memory can become available again. */
    if (job->kind == JOB_PROFILE)
        process->missing_sources &= ~(unsigned)MISSING_PERF_RINGS;
    process->missing_sources |= job->missing_sources;
    token_bucket_spend(&process->lookups.queued_reads, sample->time, job->queued_reads);
    if (job->missing_sources & MISSING_PERF)
        busy_forget(&inspector->busy, job->pid);
}

static void take_results(struct inspector *inspector, struct budgeted_worker *worker,
                         struct sample *sample)
{
    budgeted_worker_collect(worker, sample->time);
    if (!worker->batch) {
        /* With one process, another thread would have nothing to do. */
        if (inspector->processes.len > 1)
            budgeted_worker_bypass_stall(worker);
        return;
    }
    VEC_EACH (job, worker->batch->jobs) {
        apply_to_process(inspector, job, sample);
        lookup_scheduler_take_result(inspector->scheduler, job, sample);
    }
    VEC_EACH (cpu_sample, worker->batch->cpu_samples)
        VEC_PUSH(sample->cpu_samples, *cpu_sample);
    budgeted_worker_clear(worker);
}

static void end_runtime(struct sample *sample, pid_t pid)
{
    size_t kept = 0;
    VEC_EACH (group, sample->goroutines)
        if (group->pid != pid)
            sample->goroutines.at[kept++] = *group;
    sample->goroutines.len = kept;
    VEC_PUSH(sample->runtimes, (struct runtime_sample){.pid = pid, .gc_pause = -1});
}

static void update_process(struct inspector *inspector, struct sample *whole,
                           struct process_sample *sample)
{
    struct inspected_process *process = find_process(inspector, sample->pid);
    bool is_new = !process;
    if (is_new) {
        process = NEW(struct inspected_process);
        map_put(&inspector->processes, (uint64_t)sample->pid, process);
    }
    /* An empty reading ends the goroutines of the program that an exec has replaced. */
    if (process->runtime.job.kind == JOB_RUNTIME && process->lookups.image != sample->image)
        end_runtime(whole, sample->pid);
    if (is_new || process->lookups.image != sample->image)
        *process =
            (struct inspected_process){.lookups = lookup_process_new(sample->pid, sample->image),
                                       .runtime.thorough = inspector->thorough};
    sample->missing_sources |= process->missing_sources | process->missing_language;
    runtime_schedule_request(&process->runtime, &inspector->code, sample->cpu);
    if (budgeted_worker_is_overdue(&inspector->resources, sample->pid))
        sample->missing_sources |= MISSING_STALLED;
    if (budgeted_worker_is_overdue(&inspector->code, sample->pid))
        sample->missing_sources |= MISSING_SYMBOLS;
    /* Its samples could not be unwound, so stop taking them. */
    if (budgeted_worker_is_stalled(&inspector->code, sample->pid))
        busy_forget(&inspector->busy, sample->pid);
}

static void remove_process(struct inspector *inspector, pid_t pid)
{
    struct inspected_process *process = find_process(inspector, pid);
    if (!process)
        return;
    lookup_scheduler_remove_process(inspector->scheduler, &process->lookups);
    map_remove(&inspector->processes, (uint64_t)pid);
    free(process);
}

static bool can_profile(const struct inspector *inspector, const struct inspected_process *process)
{
    return !(process->missing_sources & MISSING_PERF) &&
           !budgeted_worker_is_stalled(&inspector->code, process->lookups.pid);
}

static void update_thread(struct inspector *inspector, struct thread_sample *sample, nanos now)
{
    /* It has exited, or it is a new thread that may have reused an id. */
    if (sample->event != EVENT_CHANGED)
        lookup_scheduler_remove_thread(inspector->scheduler, sample->tid);
    struct inspected_process *process = find_process(inspector, sample->pid);
    if (sample->event == EVENT_GONE || !process)
        return;
    struct usage *usage =
        lookup_scheduler_update_thread(inspector->scheduler, &process->lookups, sample);
    if (can_profile(inspector, process)) {
        struct job job = lookup_process_job(&process->lookups, sample);
        busy_observe(&inspector->busy, usage, sample, &job, now);
    }
}

void inspector_annotate(struct inspector *inspector, struct sample *sample)
{
    sample->late_details.len = 0;
    sample->relations.len = 0;
    sample->cpu_samples.len = 0;
    sample->thread_names.len = 0;
    sample->runtimes.len = 0;
    sample->goroutines.len = 0;
    free_sample_results(inspector);
    lookup_scheduler_advance(inspector->scheduler, sample->time);
    take_results(inspector, &inspector->resources, sample);
    take_results(inspector, &inspector->code, sample);
    lookup_scheduler_add_late_details(inspector->scheduler, sample);

    VEC_EACH (process, sample->processes)
        if (process->event != EVENT_GONE)
            update_process(inspector, sample, process);
    VEC_EACH (thread, sample->threads)
        update_thread(inspector, thread, sample->time);
    VEC_EACH (process, sample->processes)
        if (process->event == EVENT_GONE)
            remove_process(inspector, process->pid);

    busy_ask(&inspector->busy, &inspector->code);
    lookup_scheduler_request(inspector->scheduler);
    budgeted_worker_send(&inspector->resources);
    budgeted_worker_send(&inspector->code);
    demand_worker_annotate(inspector->demand, sample);
}
