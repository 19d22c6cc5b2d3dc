#include "spin_time.h"

#include "threadtop/runtime/rules.h"
#include "threadtop/runtime/rules/waiting_code.h"
#include "thresholds.h"

#include <math.h>
#include <string.h>

/* A thread is a busy waiter if it spins, or queues for a CPU to spin on, for this share of its
 * life. */
#define SPINNER_SHARE 0.4
/* A poll's timeout cannot be read while its thread runs. So a thread is taken to poll in vain if it
 * hardly sleeps, and this share of its time in user space is in the call itself. An event loop that
 * has work makes other calls at least as often. */
#define POLLING_SHARE 0.7
#define NEVER_SLEEPS 0.95
/* System time is not sampled. It is put down to yielding or polling only if the thread has run this
 * long in user space, which gives a few samples. */
#define MIN_USER_SECONDS 0.06
#define MIN_POLLING_SECONDS 0.15
/* Two threads are alike if their shares of system time differ by less. */
#define ALIKE 0.15

/* Frames that may lie between a system call and the library function that a program called. */
enum { WRAPPER_DEPTH = 3 };

/* One thread's CPU samples. */
struct profile {
    VEC(const struct stack *) library_loops; /* those in a spin loop of a runtime's library */
    double sampled, kernel;                  /* CPUs */
    bool polls;
};

static double busy_share(const struct thread_row *row)
{
    return row->shares[STATE_RUNNING] + row->shares[STATE_RUNNABLE];
}

static bool is_cpu_sample(const struct stack_time *time)
{
    return !time->wait && time->stack && time->stack->depth;
}

/* The frame of the call that yields or polls; NULL if the stack is in none. */
static const struct frame *find_call(const struct stack *stack, enum waiting_code code)
{
    for (size_t i = 0; i < stack->depth && i < WRAPPER_DEPTH; i++)
        if (runtime_waiting_code(stack->frames[i]) == code)
            return stack_is_runtime(stack->frames[0]) ? stack->frames[i] : NULL;
    return NULL;
}

static struct profile profile_of(const struct summary *summary, const struct thread_row *row)
{
    struct profile profile = {0};
    bool never_sleeps = busy_share(row) >= NEVER_SLEEPS;
    double polling = 0;
    STACK_TIME_EACH (time, row) {
        profile.kernel += time->in_kernel ? time->mean_threads : 0;
        if (!is_cpu_sample(time))
            continue;
        const struct frame *leaf = time->stack->frames[0];
        profile.sampled += time->mean_threads;
        if (leaf->instruction == INSTRUCTION_SPIN && stack_is_runtime_module(leaf->module))
            VEC_PUSH(profile.library_loops, time->stack);
        if (never_sleeps && find_call(time->stack, WAITING_CODE_POLL))
            polling += time->mean_threads;
    }
    profile.polls = polling > POLLING_SHARE * profile.sampled &&
                    polling * summary->seconds >= MIN_POLLING_SECONDS;
    return profile;
}

/* A runtime's wait loop can be too long to recognise, as in LLVM's OpenMP. But it pauses, itself or
 * in a function that it calls, and the rest of the same call is waiting too. */
static bool is_in_library_loop(const struct profile *profile, const struct stack *stack)
{
    const struct frame *leaf = stack->frames[0];
    VEC_EACH (entry, profile->library_loops) {
        const struct stack *loop = *entry;
        for (size_t i = 0; i < 2 && i + 1 < loop->depth && stack->depth > 1; i++)
            if (loop->frames[i + 1] == stack->frames[1] &&
                loop->frames[i]->function == leaf->function &&
                loop->frames[i]->module == leaf->module && loop->frames[0]->module == leaf->module)
                return true;
    }
    return false;
}

static const struct frame *waiting_call(const struct profile *profile, const struct stack *stack)
{
    const struct frame *yield = find_call(stack, WAITING_CODE_YIELD);
    return yield || !profile->polls ? yield : find_call(stack, WAITING_CODE_POLL);
}

static bool is_spinning(const struct profile *profile, const struct stack *stack)
{
    return stack->frames[0]->instruction == INSTRUCTION_SPIN || waiting_call(profile, stack) ||
           is_in_library_loop(profile, stack);
}

bool site_has_sleepers(const struct summary *summary, const struct frame *site)
{
    if (!site || !site->function)
        return false;
    VEC_EACH (lock, summary->locks) {
        const char *function = (*lock)->sites.len ? (*lock)->sites.at->frame->function : NULL;
        if (function && (*lock)->waiters >= MIN_HELD_UP && strcmp(function, site->function) == 0)
            return true;
    }
    return false;
}

static bool is_for_known_lock(const struct summary *summary, const struct stack *stack)
{
    return runtime_locking_code(stack) != CODE_OTHER ||
           site_has_sleepers(summary, stack_site(stack));
}

static struct spin_time from_samples(const struct summary *summary, const struct thread_row *row)
{
    struct spin_time spin = {0};
    struct profile profile = profile_of(summary, row);
    bool makes_calls = false;
    STACK_TIME_EACH (time, row) {
        if (!is_cpu_sample(time) || !is_spinning(&profile, time->stack))
            continue;
        spin.user += time->mean_threads;
        if (is_for_known_lock(summary, time->stack))
            spin.in_locks += time->mean_threads;
        else if (waiting_call(&profile, time->stack))
            makes_calls = true;
    }
    if (makes_calls && profile.sampled * summary->seconds >= MIN_USER_SECONDS)
        spin.kernel = profile.kernel * (spin.user - spin.in_locks) / profile.sampled;
    VEC_FREE(profile.library_loops);
    return spin;
}

static bool has_samples(const struct thread_row *row)
{
    STACK_TIME_EACH (time, row)
        if (is_cpu_sample(time))
            return true;
    return false;
}

static double system_share(const struct thread_row *row)
{
    return row->cpu_seconds > 0 ? row->system_seconds / row->cpu_seconds : 0;
}

static bool may_be_yielding(const struct thread_row *row)
{
    return busy_share(row) >= NEVER_SLEEPS && system_share(row) > 2 * ALIKE;
}

/* Threads that yield to each other switch so often that they are sampled only now and then, and
 * some not at all. Such a thread is taken to do what a like thread of its process does. */
static struct spin_time from_like_thread(const struct summary *summary,
                                         const struct thread_row *row)
{
    if (!may_be_yielding(row) || summary->missing_sources & (MISSING_PERF | MISSING_PERF_RINGS))
        return (struct spin_time){0};
    VEC_EACH (other, summary->threads) {
        if (other->pid != row->pid || !may_be_yielding(other) ||
            fabs(system_share(other) - system_share(row)) > ALIKE || !has_samples(other))
            continue;
        struct spin_time time = from_samples(summary, other);
        double scale = time.kernel > 0 ? row->cpu_seconds / other->cpu_seconds : 0;
        return (struct spin_time){.user = time.user * scale,
                                  .kernel = time.kernel * scale,
                                  .in_locks = time.in_locks * scale};
    }
    return (struct spin_time){0};
}

struct spin_time spin_time_of(const struct summary *summary, const struct thread_row *row)
{
    if (row->cpu_seconds <= 0)
        return (struct spin_time){0};
    return has_samples(row) ? from_samples(summary, row) : from_like_thread(summary, row);
}

bool spin_time_is_notable(const struct thread_row *row, struct spin_time time)
{
    double spinning = time.user - time.in_locks + time.kernel;
    return spinning > 0 &&
           spinning * busy_share(row) >= SPINNER_SHARE * thread_row_mean(row, STATE_RUNNING);
}

double spin_time_work(const struct summary *summary, const struct thread_row *row)
{
    struct spin_time time = spin_time_of(summary, row);
    return thread_row_mean(row, STATE_RUNNING) - time.user - time.kernel;
}

/* The frame that says how the thread waits. */
static const struct frame *waiting_frame(const struct profile *profile, const struct stack *stack)
{
    const struct frame *own = stack_site(stack);
    for (size_t i = 0; i < stack->depth && stack->frames[i] != own; i++)
        if (runtime_is_openmp(stack->frames[i]))
            return stack->frames[i];
    const struct frame *call = waiting_call(profile, stack);
    return call ? call : stack_leaf(stack);
}

void spin_time_add_sites(const struct summary *summary, const struct thread_row *row,
                         struct code_site_tally *tally)
{
    struct profile profile = profile_of(summary, row);
    STACK_TIME_EACH (time, row) {
        if (!is_cpu_sample(time) || !is_spinning(&profile, time->stack) ||
            is_for_known_lock(summary, time->stack))
            continue;
        const struct frame *frame = waiting_frame(&profile, time->stack);
        const struct frame *caller = stack_is_runtime(frame)
                                         ? stack_site(time->stack)
                                         : code_sites_telling_caller(time->stack, frame);
        code_site_tally_add(tally, frame, caller, time->mean_threads);
    }
    VEC_FREE(profile.library_loops);
}
