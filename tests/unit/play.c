#include "unit.h"

void play_begin(struct play *play, int cpus)
{
    *play = (struct play){
        .history = history_new(false, classifier_new(NULL)),
        .sample = {.machine = {cpus, -1, -1, -1}},
        .process = {.pid = PLAY_PID, .event = EVENT_FOUND, .name = "play", .cpus = cpus},
    };
}

void play_end(struct play *play)
{
    history_free(play->history);
    sample_free(&play->sample);
}

static struct thread_sample *change(struct play *play, int thread)
{
    struct thread_sample *sample = &play->threads[thread];
    if (!sample->tid)
        *sample = (struct thread_sample){.pid = PLAY_PID,
                                         .tid = PLAY_PID + thread,
                                         .event = play->process.event == EVENT_FOUND ? EVENT_FOUND
                                                                                     : EVENT_BORN,
                                         .cpu = thread % play->process.cpus,
                                         .affinity = {1, play->process.cpus},
                                         .name = "thread"};
    play->changed[thread] = true;
    return sample;
}

struct thread_sample *play_run(struct play *play, int thread, nanos run, nanos queued)
{
    struct thread_sample *sample = play_block(play, thread, 'R', -1, NULL);
    sample->counters.run += run;
    sample->counters.queued += queued;
    sample->counters.switches += run > 0;
    play->process.cpu += run;
    return sample;
}

struct thread_sample *play_block(struct play *play, int thread, char letter, int call,
                                 const char *wchan)
{
    struct thread_sample *sample = change(play, thread);
    sample->letter = letter;
    sample->wchan = wchan;
    sample->detail = (struct wait_detail){0};
    sample->call = (struct call){call < 0 ? CALL_UNREAD : CALL_INSIDE, ABI_X86_64, call};
    return sample;
}

struct relation *play_owner(struct play *play, uint64_t address, pid_t tid)
{
    VEC_PUSH(play->sample.relations,
             (struct relation){
                 .resource = {.scope = SCOPE_PRIVATE_MEMORY, .space = PLAY_PID, .id = address},
                 .related = {.task = task_of_thread(0, tid), .role = ROLE_HOLDS, .certain = true},
                 .asked = play->sample.time});
    return &play->sample.relations.at[play->sample.relations.len - 1];
}

void play_exit(struct play *play, int thread)
{
    change(play, thread)->event = EVENT_GONE;
}

static void feed(struct play *play, nanos elapsed, nanos period)
{
    struct sample *sample = &play->sample;
    sample->period = period;
    sample->time += elapsed;
    sample->threads.len = sample->processes.len = 0;
    VEC_PUSH(sample->processes, play->process);
    play->process.event = EVENT_CHANGED;
    for (int i = 0; i < PLAY_THREADS; i++) {
        if (!play->changed[i])
            continue;
        struct thread_sample *thread = &play->threads[i];
        VEC_PUSH(sample->threads, *thread);
        play->changed[i] = false;
        thread->tid = thread->event == EVENT_GONE ? 0 : thread->tid;
        thread->event = EVENT_CHANGED;
    }
    history_feed(play->history, sample);
    sample->late_details.len = sample->relations.len = sample->cpu_samples.len = 0;
}

void play_sample(struct play *play, nanos elapsed)
{
    feed(play, elapsed, elapsed > 3 * PLAY_PERIOD ? elapsed / 3 + 1 : PLAY_PERIOD);
}

void play_gap(struct play *play, nanos elapsed)
{
    feed(play, elapsed, PLAY_PERIOD);
}

struct summary *play_summary(struct play *play)
{
    return summary_new(play->history, (struct range){0, history_now(play->history)}, NULL);
}
