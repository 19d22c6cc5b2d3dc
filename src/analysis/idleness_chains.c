/* Decides idleness by what a wait is for: a holder, a consumer or another process. */
#include "idleness.h"
#include "threadtop/runtime/rules.h"
#include "thresholds.h"

/* A target that uses fewer CPUs than this may be short of input. */
#define SHORT_OF_WORK 0.6
/* A holder must wait for work for this share of its time. */
#define MOSTLY 0.8
/* A resource that has run out has about one user at all times, or more. */
#define ALWAYS_IN_USE 0.7

/* Below the function in which two stacks part, a wrapper or two may take the lock. */
enum { MAX_WRAPPERS = 2 };

/* Unlike a sleep, or a read from one client, which a holder is slow to return from. */
static bool awaits_work(const struct wait_row *wait)
{
    if (!wait || !wait_row_is_idle(wait) || wait->resource.kind == RESOURCE_ACCEPTED ||
        wait->resource.kind == RESOURCE_TERMINAL || wait_kind_is_sleep(wait->kind) ||
        call_flags_by_name(wait->syscall) & (SYSCALL_SLEEPS | SYSCALL_AWAITS_SIGNAL))
        return false;
    if (!(wait->kind->flags & KIND_AMBIGUOUS) || wait->site.hint == HINT_WORK)
        return true;
    /* A poll may also be a sleep, or a wait for one reply. */
    if (wait->kind->flags & KIND_AWAITS_EVENTS)
        return wait->serves_clients ||
               (wait->site.hint == HINT_LOOP && call_flags_by_name(wait->syscall) & SYSCALL_EPOLL);
    /* A parked thread in stripped code is most likely in a channel. */
    return wait->kind->id == WAIT_PARK && !call_site_function(&wait->site) && wait->no_requests;
}

/* Whether the waiters would make the holder's call next: both are in one loop. With no symbols, two
 * return addresses in one module may be in one function or not, so it takes a crowd of waiters. */
static bool would_do_the_same(const struct wait_row *wait, const struct holder_activity *holder)
{
    const struct call_site *site = &wait->site;
    const struct stack *held = holder->site.stack;
    if (!site->frame || !held)
        return holder->kind->id == WAIT_ACCEPT;
    if (site->frame->function && stack_has_function(held, site->frame->function))
        return true;
    size_t own = 0, apart = site->stack->depth - stacks_shared_depth(site->stack, held);
    for (size_t i = site->depth; i < apart; i++)
        own += !stack_is_runtime(site->stack->frames[i]);
    bool related = site->frame->function ? stacks_share_own_code(site->stack, held)
                                         : site->entry == holder->site.entry;
    return related && own <= MAX_WRAPPERS + !site->frame->function &&
           (wait->members > 1 || holder->kind->id == WAIT_ACCEPT);
}

static struct holder_activity activity_of_thread(const struct thread_row *row)
{
    const struct wait_row *wait = thread_row_is_busy(row) ? NULL : row->main_wait;
    if (!wait)
        return (struct holder_activity){0};
    return (struct holder_activity){.share = row->shares[wait->kind->state],
                                    .kind = wait->kind,
                                    .wait = wait,
                                    .site = wait->site};
}

/* All zeros if no holder is known or inferred. */
static struct holder_activity activity_of_holder(const struct wait_row *wait)
{
    if (wait->lock && wait->lock->holders.len)
        return wait->lock->held;
    const struct inferred *inferred = wait->lock ? wait->lock->inferred : wait->inferred;
    if (inferred)
        return inferred->activity;
    const struct wait_node *peer = wait->chain ? wait->chain->next : NULL;
    bool is_thread = peer && (peer->id.kind == NODE_THREAD || peer->id.kind == NODE_PROCESS);
    return is_thread && wait->cause == CAUSE_FILE_LOCK ? activity_of_thread(peer->id.subject)
                                                       : (struct holder_activity){0};
}

/* Idle workers often queue for a lock, so that only one at a time waits for the next job. */
static void judge_followers(struct wait_row *wait)
{
    struct holder_activity holder = activity_of_holder(wait);
    if (!(wait->kind->flags & KIND_HELD_BY_SESSION) && holder.share >= MOSTLY &&
        awaits_work(holder.wait) && would_do_the_same(wait, &holder))
        wait_row_judge(wait, IDLENESS_IDLE, wait->cause, BECAUSE_CHAIN);
}

static bool fills_its_cpus(const struct summary *summary)
{
    return summary->states[STATE_RUNNING] >= FULL_USE * summary->cpus;
}

static bool is_busy_or_unknown(const struct inferred *inferred)
{
    return !inferred || !state_is_blocked(inferred->activity.state);
}

/* Workers may rest at a barrier until the thread that paces them, in a loop of its own, arrives. */
static void judge_barrier(const struct summary *summary, struct wait_row *wait)
{
    const struct inferred *missing = wait->lock ? wait->lock->inferred : NULL;
    const struct holder_activity *activity = missing ? &missing->activity : NULL;
    if (fills_its_cpus(summary) && wait_row_has_turnover(wait) && is_busy_or_unknown(missing)) {
        wait_row_judge(wait, IDLENESS_IDLE, wait->cause, BECAUSE_PACED);
        return;
    }
    const struct wait_row *late = activity && activity->share >= MOSTLY ? activity->wait : NULL;
    if ((wait->lock && barrier_has_slack(summary, wait->lock)) || awaits_work(late) ||
        (late && wait_row_has_turnover(wait) && wait_row_sets_pace(late, &wait->site)))
        wait_row_judge(wait, IDLENESS_IDLE, wait->cause, BECAUSE_CHAIN);
}

/* Of the chain, as far as it is not known to be idle; may be NULL. */
static const struct thread_row *last_thread(const struct wait_node *chain)
{
    const struct thread_row *last = NULL;
    CHAIN_EACH (node, chain) {
        if (node->id.kind != NODE_THREAD && node->id.kind != NODE_PROCESS)
            continue;
        last = node->id.subject;
        if (!thread_row_is_busy(last) && last->main_wait->because == BECAUSE_CHAIN)
            break;
    }
    return last;
}

/* Whether a pipe leads to a busy stage, in a pipeline that uses all the CPUs. */
static bool is_paced_by_pipeline(const struct summary *summary, const struct wait_row *wait)
{
    const struct thread_row *last = last_thread(wait->chain);
    return last && thread_row_is_busy(last) && fills_its_cpus(summary);
}

/* As in a pipe to a pager. */
static bool ends_at_keyboard(const struct wait_row *wait)
{
    const struct thread_row *last = last_thread(wait->chain);
    return last && !thread_row_is_busy(last) &&
           last->main_wait->resource.kind == RESOURCE_TERMINAL && wait_row_is_idle(last->main_wait);
}

/* Of a cycle of reads; NULL unless it goes through a process with several threads. The thread that
 * stands for that process is a guess, and any of the others may be the one that writes. */
static const struct thread_row *guessed_writer(const struct wait_node *chain)
{
    if (chain && chain->cycle)
        CHAIN_EACH (node, chain)
            if (node->id.kind == NODE_PROCESS)
                return node->id.subject;
    return NULL;
}

/* A program often has one thread that writes to a helper process, and others that read from it. */
static void judge_helper_process(struct wait_row *wait, const struct thread_row *guessed)
{
    bool passes = false, no_requests = false;
    CHAIN_EACH (node, wait->chain) {
        const struct wait_row *step = node->id.kind == NODE_WAIT ? node->id.subject : NULL;
        passes |= step && wait_row_has_turnover(step);
        no_requests |= step && step->no_requests;
    }
    if (passes || no_requests)
        wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_CHAIN);
    else if (guessed->tid != guessed->pid)
        wait_row_judge(wait, IDLENESS_UNCLEAR, CAUSE_NONE, BECAUSE_KIND);
}

/* A thread of a server with no waiting client, outside any task, may be there just to read from a
 * helper process. Only that process's state could tell. */
static bool may_read_idle_helper(const struct wait_row *wait)
{
    return wait->no_requests && !wait->site.in_task && wait->example->tid != wait->example->pid;
}

/* A socket pair, or a pipe other than standard input, may be how a process is given work, or how it
 * wakes itself. If its writer is watched, the writer's own state is the finding. */
static void judge_read(const struct summary *summary, struct wait_row *wait)
{
    const struct thread_row *writer = last_thread(wait->chain);
    bool is_input = wait->idleness == IDLENESS_HELD_UP;
    /* Each may be waiting for the other. */
    if (writer && !thread_row_is_busy(writer) &&
        (wait->chain->cycle || writer->main_wait->idleness == IDLENESS_UNCLEAR))
        writer = NULL;
    if (guessed_writer(wait->chain))
        judge_helper_process(wait, guessed_writer(wait->chain));
    else if (writer && !thread_row_is_busy(writer) && wait_row_is_idle(writer->main_wait))
        wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_CHAIN);
    else if (writer && (!is_input || is_paced_by_pipeline(summary, wait)))
        wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_PACED);
    else if (wait->resource.kind == RESOURCE_OWN_PIPE && wait->members == 1)
        wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_AT_REST);
    else if (!is_input && wait->kind->id == WAIT_PIPE_READ &&
             (!resource_peer_process(&wait->resource) || may_read_idle_helper(wait) ||
              summary->states[STATE_RUNNING] >= SHORT_OF_WORK))
        wait->cause = CAUSE_NONE;
}

/* Whether the waiters are merely ahead of threads that use the CPUs as well as they can be used. */
static bool is_paced_by_work(const struct summary *summary, const struct wait_row *wait)
{
    bool outnumbered = summary->states[STATE_RUNNING] >= FULL_USE * wait->mean_threads;
    if (!is_busy_or_unknown(wait->inferred))
        return false;
    /* If none gets through, the CPU time may have nothing to do with them. */
    return wait_row_has_turnover(wait) ? outnumbered || fills_its_cpus(summary)
                                       : outnumbered && wait->inferred;
}

static bool is_confirmed(const struct wait_row *wait)
{
    const struct inferred *inferred = wait->inferred;
    bool sleeps = wait->kind->state == STATE_SLEEP || wait_row_is_sleep(wait);
    if (wait->cause == CAUSE_FULL_QUEUE)
        return inferred || (wait->passing && !sleeps);
    if (wait->members < 2 || wait_row_may_be_stream(wait))
        return false;
    if (inferred && inferred->mean_threads >= ALWAYS_IN_USE)
        return true;
    /* Several threads wait for futures: in turn, or for good from within their jobs. */
    if (wait->because == BECAUSE_KIND)
        return !wait->timed && (wait->passing || (wait->site.frame && !wait->site.in_entry));
    /* A long poll waits in its request too, but not on a semaphore. */
    if (wait->because == BECAUSE_REQUEST)
        return wait->passing || wait_row_is_semaphore(wait);
    /* The name and the place agree, or the threads do other things between their delays. */
    return wait->because == BECAUSE_NAME &&
           (wait->site.in_task || (wait->site.hint == HINT_DELAY && wait->passing));
}

/* A wait in a function that handles one task, while as many others as may are past it. */
static bool is_at_limit(const struct wait_row *wait)
{
    const struct inferred *inferred = wait->inferred;
    return inferred && wait_row_has_turnover(wait) && inferred->mean_threads >= ALWAYS_IN_USE &&
           wait->mean_threads >= inferred->mean_threads;
}

static void judge_mid_task(const struct summary *summary, struct wait_row *wait)
{
    if (wait_row_is_idle(wait)) {
        if (wait->site.hint == HINT_TASK && is_at_limit(wait) && !is_paced_by_work(summary, wait))
            wait_row_judge(wait, IDLENESS_HELD_UP, CAUSE_RESOURCE, BECAUSE_CONFIRMED);
    } else if (is_paced_by_work(summary, wait)) {
        wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_PACED);
    } else if (wait_row_is_suspected(wait) && is_confirmed(wait)) {
        wait_row_judge(wait, IDLENESS_HELD_UP, wait->cause, BECAUSE_CONFIRMED);
    } else if (wait_row_may_be_stream(wait) && wait->passing && wait->no_requests &&
               !wait->inferred) {
        wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_NO_REQUESTS);
    }
}

/* A thread that sleeps while it holds others up is in the middle of a task. Its wait's row must be
 * mostly such threads' time. */
static void judge_root(struct summary *summary, const struct wait_row *waiter)
{
    if (waiter->idleness != IDLENESS_HELD_UP || waiter->mean_threads < MIN_HELD_UP ||
        !(waiter->lock || waiter->inferred))
        return;
    const struct wait_row *root = activity_of_holder(waiter).wait;
    double holders = waiter->inferred ? waiter->inferred->mean_threads : 1;
    if (root && wait_row_is_open(root) && wait_row_is_idle(root) && root->because == BECAUSE_KIND &&
        root->site.stack && root->mean_threads * MOSTLY <= holders)
        wait_row_judge(summary_writable_wait(summary, root), IDLENESS_HELD_UP, CAUSE_OWN_TASK,
                       BECAUSE_AWAITED);
}

/* A hint that nothing has confirmed names no cause. */
static void drop_suspicion(struct wait_row *wait)
{
    if (wait_row_is_suspected(wait))
        wait->cause = wait->kind->state == STATE_FUTEX ? CAUSE_UNKNOWN_FUTEX : CAUSE_NONE;
}

void builder_judge_chains(struct builder *builder)
{
    struct summary *summary = builder->summary;
    VEC_EACH (entry, summary->waits) {
        struct wait_row *wait = *entry;
        if (wait->because == BECAUSE_USER || wait->in_incident)
            continue;
        if (wait->cause == CAUSE_FULL_QUEUE || wait->cause == CAUSE_RESOURCE ||
            wait_row_is_idle(wait))
            judge_mid_task(summary, wait);
        else if (wait->cause == CAUSE_SLOW_READER && is_paced_by_pipeline(summary, wait))
            wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_PACED);
        else if (wait->cause == CAUSE_SLOW_READER && ends_at_keyboard(wait))
            wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_CHAIN);
        else if (wait->cause == CAUSE_BARRIER)
            judge_barrier(summary, wait);
        else
            judge_followers(wait);
    }
    /* These depend on how the writers' own waits have been judged. */
    VEC_EACH (wait, summary->waits)
        if (((*wait)->cause == CAUSE_SLOW_WRITER || (*wait)->kind->id == WAIT_SOCKET_READ) &&
            (*wait)->because != BECAUSE_USER && !(*wait)->in_incident && !wait_row_is_idle(*wait))
            judge_read(summary, *wait);
    idleness_judge_backlog(summary);
    VEC_EACH (wait, summary->waits) {
        idleness_clear_goroutine(*wait);
        drop_suspicion(*wait);
        judge_root(summary, *wait);
    }
}
