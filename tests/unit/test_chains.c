/* Chains of waits of any length, and findings about several processes. */
#include "report/finding_text.h"
#include "unit.h"

#include <string.h>

enum { FIRST_ID = 100, X86_WRITE = 1, X86_FLOCK = 73, SAMPLES = 20 };

/* Like struct play, but with any number of threads and processes, none of which ever changes its
 * wait. Thread n has the id FIRST_ID + n. */
struct scene {
    struct history *history;
    struct sample sample;
    struct summary *summary;
    struct arena arena;
};

static pid_t add_process(struct scene *scene, int main_thread)
{
    VEC_PUSH(scene->sample.processes,
             (struct process_sample){.pid = FIRST_ID + main_thread, .name = "scene", .cpus = 4});
    return FIRST_ID + main_thread;
}

/* It belongs to the latest process, and is in state R if `call` is -1. */
static struct thread_sample *add_thread(struct scene *scene, int call, struct resource resource)
{
    struct sample *sample = &scene->sample;
    int index = (int)sample->threads.len;
    VEC_PUSH(sample->threads, (struct thread_sample){
                                  .pid = sample->processes.at[sample->processes.len - 1].pid,
                                  .tid = FIRST_ID + index,
                                  .letter = call < 0 ? 'R' : 'S',
                                  .name = arena_printf(&scene->arena, "t%d", index),
                                  .call = {call < 0 ? CALL_UNREAD : CALL_INSIDE, ABI_X86_64, call},
                                  .detail.resource = resource});
    return &sample->threads.at[index];
}

static struct resource mutex(int number)
{
    return (struct resource){.kind = RESOURCE_MUTEX, .address = 64 * ((uint64_t)number + 1)};
}

static struct resource with_peer(enum resource_kind kind, enum role role, int main_thread)
{
    return (struct resource){
        .kind = kind,
        .name = kind == RESOURCE_FILE ? "/data" : NULL,
        .peer = {.task = task_of_process(FIRST_ID + main_thread), .role = role, .certain = true}};
}

static struct relation *set_owner(struct scene *scene, struct resource lock, int thread)
{
    VEC_PUSH(scene->sample.relations,
             (struct relation){.resource = resource_identity(&lock, FIRST_ID),
                               .related = {.task = task_of_thread(0, FIRST_ID + thread),
                                           .role = ROLE_HOLDS,
                                           .certain = true}});
    return &scene->sample.relations.at[scene->sample.relations.len - 1];
}

/* Threads in state R run all the time, or half of it if their process has a quota. */
static void advance(struct sample *sample)
{
    sample->time += PLAY_PERIOD;
    VEC_EACH (process, sample->processes) {
        process->event = EVENT_CHANGED;
        bool limited = process->quota.cpus > 0;
        process->quota.periods += limited;
        process->quota.throttled += limited;
        VEC_EACH (thread, sample->threads) {
            thread->event = EVENT_CHANGED;
            if (thread->pid != process->pid || thread->letter != 'R')
                continue;
            nanos run = limited ? PLAY_PERIOD / 2 : PLAY_PERIOD;
            thread->counters.run += run;
            thread->counters.queued += PLAY_PERIOD - run;
            process->cpu += run;
        }
    }
}

/* Returns the first finding. */
static const struct finding *watch(struct scene *scene)
{
    struct sample *sample = &scene->sample;
    sample->period = PLAY_PERIOD;
    sample->machine = (struct machine_sample){.cpus = 4, .busy = -1, .steal = -1, .load = -1};
    scene->history = history_new(false, classifier_new(NULL));
    for (int i = 0; i < SAMPLES; i++) {
        history_feed(scene->history, sample);
        VEC_EACH (relation, sample->relations)
            relation->asked = sample->time;
        advance(sample);
    }
    scene->summary =
        summary_new(scene->history, (struct range){0, history_now(scene->history)}, NULL);
    return scene->summary->findings.at;
}

static const struct finding *finding_of_kind(const struct scene *scene, enum finding_kind kind)
{
    VEC_EACH (finding, scene->summary->findings)
        if (finding->kind == kind)
            return finding;
    return NULL;
}

static void end(struct scene *scene)
{
    summary_free(scene->summary);
    history_free(scene->history);
    sample_free(&scene->sample);
    arena_free(&scene->arena);
}

static void add_ring(struct scene *scene, int size)
{
    add_process(scene, 0);
    for (int i = 0; i < size; i++) {
        add_thread(scene, X86_FUTEX, mutex(i));
        set_owner(scene, mutex(i), (i + 1) % size);
    }
}

TEST(a_ring_of_any_size_is_one_deadlock)
{
    static const int sizes[] = {1, 2, 300, 5000};
    ARRAY_EACH (size, sizes) {
        struct scene scene = {0};
        add_ring(&scene, *size);
        const struct finding *finding = watch(&scene);
        assert_int_equal(finding->kind, FINDING_DEADLOCK);
        assert_int_equal(finding->tids.len, *size);
        assert_int_equal(scene.summary->findings.len, 1);
        end(&scene);
    }
}

TEST(a_ring_with_an_inferred_owner_is_not_called_a_deadlock)
{
    struct scene scene = {0};
    add_ring(&scene, 3);
    scene.sample.relations.at[1].related.certain = false;
    assert_int_equal(watch(&scene)->kind, FINDING_LOCK_CONTENTION);
    end(&scene);
}

TEST(a_long_chain_is_followed_to_its_end_and_told_briefly)
{
    enum { LOCKS = 1000 };
    struct scene scene = {0};
    add_process(&scene, 0);
    for (int i = 0; i < LOCKS; i++) {
        add_thread(&scene, X86_FUTEX, mutex(i));
        set_owner(&scene, mutex(i), i + 1);
    }
    add_thread(&scene, X86_FSYNC, (struct resource){0});
    watch(&scene);
    const struct wait_node *chain = scene.summary->locks.at[0]->chain;
    assert_int_equal(chain->last->id.kind, NODE_HOLDER);
    const struct lock_row *last = chain->last->id.subject;
    assert_int_equal(last->holders.at->tid, FIRST_ID + LOCKS);
    assert_int_equal(last->held.kind->id, WAIT_FSYNC);
    assert_ptr_equal(finding_of_kind(&scene, FINDING_DISK_IO)->knock_on.lock,
                     scene.summary->locks.at[0]);

    struct finding first = {.form = FORM_ONE_LOCK, .lock = chain->id.subject, .chain = chain};
    const char *text = finding_text(scene.summary, &first, &scene.arena).summary;
    assert_non_null(strstr(text, "t1000"));
    assert_in_range(strlen(text), 1, 400);
    end(&scene);
}

TEST(a_chain_crosses_from_a_lock_through_a_pipe_and_a_file_lock_into_other_processes)
{
    struct scene scene = {0};
    add_process(&scene, 0);
    add_thread(&scene, X86_FUTEX, mutex(0));
    set_owner(&scene, mutex(0), 1);
    add_thread(&scene, X86_WRITE, with_peer(RESOURCE_PIPE, ROLE_READS, 2));
    add_process(&scene, 2);
    add_thread(&scene, X86_FLOCK, with_peer(RESOURCE_FILE, ROLE_HOLDS, 3));
    add_process(&scene, 3);
    add_thread(&scene, -1, (struct resource){0});
    watch(&scene);
    const struct wait_node *last = finding_of_kind(&scene, FINDING_LOCK_CONTENTION)->chain->last;
    assert_int_equal(last->id.kind, NODE_THREAD);
    assert_int_equal(((const struct thread_row *)last->id.subject)->tid, FIRST_ID + 3);
    assert_ptr_equal(finding_of_kind(&scene, FINDING_PIPE_FULL)->chain->last, last);
    assert_ptr_equal(finding_of_kind(&scene, FINDING_FILE_LOCK)->chain->last, last);
    end(&scene);
}

/* A lock's holder writes to a process in which an unrelated thread waits for another lock. */
TEST(a_chain_does_not_go_on_through_a_guessed_thread_to_a_lock)
{
    for (int holder_known = 0; holder_known <= 1; holder_known++) {
        struct scene scene = {0};
        add_process(&scene, 0);
        add_thread(&scene, X86_FUTEX, mutex(0));
        add_thread(&scene, X86_FUTEX, mutex(0));
        add_thread(&scene, X86_WRITE, with_peer(RESOURCE_PIPE, ROLE_READS, 3));
        set_owner(&scene, mutex(0), 2);
        pid_t reader = add_process(&scene, 3);
        add_thread(&scene, X86_NANOSLEEP, (struct resource){0});
        add_thread(&scene, X86_FUTEX, mutex(1));
        add_thread(&scene, X86_FSYNC, (struct resource){0});
        if (holder_known)
            set_owner(&scene, mutex(1), 5)->resource.space = (uint64_t)reader;
        const struct finding *first = watch(&scene);
        assert_int_equal(first->chain->last->id.kind, NODE_PROCESS);
        assert_true(first->chain->guessed);
        assert_false(first->figures.one_lock.may_be_deadlock);
        assert_ptr_not_equal(finding_of_kind(&scene, FINDING_DISK_IO)->knock_on.lock, first->lock);
        end(&scene);
    }
}

TEST(a_file_lock_of_the_holders_own_process_ends_the_chain)
{
    struct scene scene = {0};
    add_process(&scene, 0);
    add_thread(&scene, X86_NANOSLEEP, (struct resource){0});
    add_thread(&scene, X86_FUTEX, mutex(0));
    add_thread(&scene, X86_FLOCK, with_peer(RESOURCE_FILE, ROLE_HOLDS, 0));
    set_owner(&scene, mutex(0), 2);
    watch(&scene);
    assert_int_equal(scene.summary->locks.at[0]->chain->last->id.kind, NODE_HOLDER);
    assert_null(scene.summary->locks.at[0]->chain->cycle);
    end(&scene);
}

TEST(a_shared_lock_is_one_lock_at_any_address_and_a_private_one_is_not)
{
    for (int shared = 0; shared <= 1; shared++) {
        struct scene scene = {0};
        for (int process = 0; process < 3; process++) {
            struct resource lock = mutex(shared ? process : 0);
            if (shared)
                lock.id = (struct resource_id){.scope = SCOPE_SHARED_MEMORY, .space = 7, .id = 64};
            add_process(&scene, process);
            add_thread(&scene, X86_FUTEX, lock);
        }
        watch(&scene);
        assert_int_equal(scene.summary->locks.len, shared ? 1 : 3);
        end(&scene);
    }
}

TEST(a_waiter_that_cannot_name_a_shared_locks_owner_does_not_hide_a_deadlock)
{
    struct scene scene = {0};
    for (int process = 0; process < 2; process++) {
        struct resource lock = mutex(process);
        lock.id =
            (struct resource_id){.scope = SCOPE_SHARED_MEMORY, .space = 7, .id = lock.address};
        add_process(&scene, process);
        add_thread(&scene, X86_FUTEX, lock);
        set_owner(&scene, lock, 1 - process);
        set_owner(&scene, lock, 0)->related.task = (struct task_id){0};
    }
    assert_int_equal(watch(&scene)->kind, FINDING_DEADLOCK);
    end(&scene);
}

TEST(a_quota_is_found_for_the_one_process_that_has_it)
{
    struct scene scene = {0};
    add_process(&scene, 0);
    add_thread(&scene, -1, (struct resource){0});
    add_process(&scene, 1);
    add_thread(&scene, -1, (struct resource){0});
    scene.sample.processes.at[1].quota.cpus = 0.5;
    const struct finding *finding = watch(&scene);
    assert_int_equal(finding->kind, FINDING_CPU_QUOTA);
    assert_near(finding->figures.quota.cpus, 0.5, 0);
    assert_int_equal(finding->tids.len, 1);
    assert_int_equal(finding->tids.at[0], FIRST_ID + 1);
    assert_null(finding_of_kind(&scene, FINDING_CPU_SATURATED));
    assert_near(scene.summary->processes.at[0].quota_cpus, 0, 0);
    end(&scene);
}

TEST(a_source_that_one_process_lacks_is_not_blamed_for_the_waits_of_another)
{
    struct scene scene = {0};
    add_process(&scene, 0);
    add_thread(&scene, X86_FUTEX, (struct resource){.kind = RESOURCE_FUTEX, .address = 64});
    add_process(&scene, 1);
    add_thread(&scene, X86_NANOSLEEP, (struct resource){0});
    scene.sample.processes.at[1].missing_sources = MISSING_SYSCALL_OWNER;
    const struct finding *finding = watch(&scene);
    assert_int_equal(finding->kind, FINDING_FUTEX_WAIT);
    assert_int_equal(finding->figures.waits.missing_sources, 0);
    assert_int_equal(scene.summary->missing_sources, MISSING_SYSCALL_OWNER);
    end(&scene);
}

/* A thread reads a pipe that a process writes, which may be watched. Another may be busy. */
static enum wait_cause cause_of_pipe_read(bool writer_watched, bool busy)
{
    struct scene scene = {0};
    add_process(&scene, 0);
    add_thread(&scene, X86_READ, with_peer(RESOURCE_PIPE, ROLE_WRITES, 2));
    add_thread(&scene, busy ? -1 : X86_NANOSLEEP, (struct resource){0});
    if (writer_watched) {
        add_process(&scene, 2);
        add_thread(&scene, X86_NANOSLEEP, (struct resource){0});
    }
    watch(&scene);
    enum wait_cause cause = scene.summary->threads.at[0].main_wait->cause;
    end(&scene);
    return cause;
}

TEST(the_cause_of_a_pipe_read_depends_on_the_rest_of_the_range)
{
    assert_int_equal(cause_of_pipe_read(false, false), CAUSE_SLOW_WRITER);
    assert_int_equal(cause_of_pipe_read(false, true), CAUSE_NONE);
    assert_int_equal(cause_of_pipe_read(true, false), CAUSE_NONE);
}

/* Two backends wait for a table lock, and a third waits for its client under this title. */
static const struct inferred *holder_by_title(struct scene *scene, struct stack_store *store,
                                              const char *title)
{
    enum { X86_EPOLL_WAIT = 232 };
    static const char *const functions[] = {"epoll_wait", "ProcSleep", "LockAcquireExtended",
                                            "LockRelationOid"};
    const struct frame *frames[ARRAY_LEN(functions)];
    for (size_t i = 0; i < ARRAY_LEN(functions); i++)
        frames[i] =
            stack_keep_frame(store, (struct frame){.function = functions[i], .module = "postgres"});
    for (int i = 0; i < 3; i++) {
        add_process(scene, i);
        struct thread_sample *thread = add_thread(scene, X86_EPOLL_WAIT, (struct resource){0});
        thread->detail.stack = stack_keep(store, frames, i < 2 ? ARRAY_LEN(frames) : 1, false);
    }
    scene->sample.processes.at[2].title = title;
    const struct finding *finding = watch(scene);
    assert_int_equal(finding->kind, FINDING_LOCK_CONTENTION);
    return finding->lock->inferred;
}

TEST(only_a_backend_in_a_transaction_is_blamed_for_a_table_lock)
{
    struct stack_store store = {0};
    struct scene blocked = {0}, unexplained = {0};
    const struct inferred *holder =
        holder_by_title(&blocked, &store, "postgres: app db [local] idle in transaction");
    assert_int_equal(holder->thread->tid, FIRST_ID + 2);
    assert_null(holder_by_title(&unexplained, &store, "postgres: app db [local] idle"));
    end(&blocked);
    end(&unexplained);
    stack_store_free(&store);
}
