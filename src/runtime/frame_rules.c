/* Runtimes build their locks and their idle waits from the same few parts, so the frames above a
 * wait decide first, and a futex's layout second. To teach threadtop a runtime, add rows to
 * `rules`. A rule must not need a name that only debug symbols give, unless another rule or a
 * layout covers the stripped library. */
#include "threadtop/analysis/classify.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum {
    DEEPEST_SIGN = 14, /* further out are the callers, which say nothing of this wait */
    FRAME_TEXT_SIZE = 512,
};

/* clang-format off */
#define LOCK(reason) {STATE_FUTEX, reason, IDLE_NO, FINDING_LOCK_CONTENTION}
#define SCATTERED_LOCK(reason) {STATE_FUTEX, reason, IDLE_NO, FINDING_LOCK_CONTENTION, SCATTERED_IN_PROCESS}
#define SERVER_LOCK(state, reason) {state, reason, IDLE_NO, FINDING_LOCK_CONTENTION, SCATTERED_IN_FAMILY}
#define BARRIER(reason) {STATE_FUTEX, reason, IDLE_NO, FINDING_BARRIER_WAIT}
#define IDLE(reason) {STATE_FUTEX, reason, IDLE_YES}
#define UNSURE(reason) {STATE_FUTEX, reason, IDLE_UNKNOWN, FINDING_FUTEX_WAIT}
/* clang-format on */

/* A frame is written "module!function"; a frame with no symbol ends at the '!'. A rule is tried on
 * waits in the state that it gives. */
static const struct rule {
    struct verdict verdict;
    const char *frame;           /* a pattern for fnmatch(3), with its extensions */
    const char *caller;          /* if set, a pattern for the next frame */
    enum resource_kind resource; /* if set, the futex must be of this kind */
    bool innermost;              /* `frame` must be the one that made the system call */
    bool overrules;              /* even a layout that leaves no doubt */
} rules[] = {
    /* clang-format off */
    /* HotSpot. Object.wait() ends by entering the monitor again, so that goes first. */
    {SCATTERED_LOCK("Java monitor"), "*!ObjectMonitor::@(EnterI|ReenterI|enter*|reenter*)"},
    {IDLE("Java Object.wait"), "*!ObjectMonitor::wait"},
    {IDLE("Java park"), "*!Parker::park"},
    {IDLE("Java sleep"), "*!@(JVM_Sleep*|JavaThread::sleep*)"},
    {SCATTERED_LOCK("JVM safepoint"), "*!@(SafepointSynchronize::block|VMThread::wait_until_executed)"},
    {UNSURE("futex"), "*!*pthread_cond_*wait*", "libjvm*!"},

    /* CPython uses a condition variable for the GIL alone. */
    {SCATTERED_LOCK("Python GIL"), "*!@(take_gil|drop_gil|_PyEval_AcquireLock)"},
    {IDLE("Python lock or queue"), "*!PyThread_acquire_lock*"},
    {SCATTERED_LOCK("Python GIL"), "*!*pthread_cond_timedwait*", "?(lib)python*"},

    /* Rust. A Condvar takes its Mutex again on the way out. */
    {LOCK("mutex"), "*!*@(Mutex|RawMutex)?(>)::@(lock_contended|lock_slow)"},
    {LOCK("rwlock"), "*!*RwLock?(>)::@(read_contended|write_contended|lock_*_slow)"},
    {LOCK("once"), "*!*::once::*Once?(>)::call"},
    {IDLE("condvar"), "*!*Condvar?(>)::wait*"},
    {IDLE("park"), "*!*@(std::thread::*park|std::sys*Parker?(>)::park)*"},

    /* Servers that use one thing as another. Redis parks its I/O threads behind a mutex. */
    {SERVER_LOCK(STATE_FUTEX, "PostgreSQL LWLock"), "*!LWLock@(Acquire*|WaitForVar)", .overrules = true},
    {SERVER_LOCK(STATE_SLEEP, "PostgreSQL lock"), "*!ProcSleep"},
    {IDLE("gate"), "*!*pthread_mutex_lock*", "@(redis|valkey)*!IOThreadMain", .overrules = true},

    /* OpenMP's functions are mostly nameless. A wait under the program's own code is for the rest of
     * the team; one under the runtime alone is either the end of a region or the rest between two. */
    {LOCK("OpenMP critical"), "lib?(g)omp*", .resource = RESOURCE_LOCK_WORD},
    {LOCK("OpenMP critical"), "*!@(GOMP_critical*|gomp_mutex_lock*|omp_set_*lock*|__kmpc_critical*)"},
    {BARRIER("OpenMP barrier"), "lib?(g)omp*", "!(|lib@(gomp|omp|c.|c-|pthread)*)"},
    {UNSURE("OpenMP team"), "lib?(g)omp*"},

    /* The C library's own locks have no owner to check. */
    {LOCK("malloc lock"), "*!@(?(__libc_)@(malloc|free|calloc|realloc|memalign)|_int_@(malloc|free|realloc)|arena_get*)",
     .resource = RESOURCE_LOCK_WORD},
    {LOCK("stdio lock"), "*!@(_IO_*|?(__)?(v)?(f)printf*|?(f)puts|?(f)putc|putchar|fwrite|fread|fflush|fgets|?(f)getc|flockfile)",
     .resource = RESOURCE_LOCK_WORD},
    {LOCK("mutex"), "*!*pthread_mutex_*lock*", .resource = RESOURCE_LOCK_WORD},
    {LOCK("lock"), "*!*__lll_lock_wait*", .resource = RESOURCE_LOCK_WORD},
    {LOCK("rwlock"), "*!*pthread_rwlock_*lock*"},
    {BARRIER("barrier"), "*!*pthread_barrier_wait"},
    {LOCK("once"), "*!?(__)pthread_once*", .resource = RESOURCE_FUTEX, .innermost = true},
    /* Without symbols, glibc's slow path has no name, and pthread_once calls it or jumps to it. The
     * other functions that are jumped to have a known layout, or call a helper to wait. */
    {LOCK("once"), "lib@(c.so.6|pthread*)!", "@(*!pthread_once|!(|libc.so.6!*|libpthread*))",
     .resource = RESOURCE_FUTEX, .innermost = true},
    {LOCK("static initializer"), "*!__cxa_guard_acquire", .resource = RESOURCE_FUTEX},
    {IDLE("condvar"), "*!*pthread_cond_*wait*", .resource = RESOURCE_FUTEX},
    {IDLE("semaphore"), "*!*sem_*wait*", .resource = RESOURCE_FUTEX},
    {IDLE("join"), "*!*pthread_*join*", .resource = RESOURCE_FUTEX},
    /* Once the waiter has left, these two can be taken for each other. */
    {IDLE("condvar"), "*!*pthread_cond_*wait*", .resource = RESOURCE_SEMAPHORE},
    {IDLE("semaphore"), "*!*sem_*wait*", .resource = RESOURCE_CONDVAR, .overrules = true},
    {UNSURE("future"), "*!*::_M_futex_wait_until*"},
    /* clang-format on */
};

static const struct verdict by_resource[RESOURCE_KINDS] = {
    [RESOURCE_LOCK] = LOCK("lock"),
    [RESOURCE_MUTEX] = LOCK("mutex"),
    [RESOURCE_RWLOCK] = LOCK("rwlock"),
    [RESOURCE_BARRIER] = BARRIER("barrier"),
    [RESOURCE_CONDVAR] = IDLE("condvar"),
    [RESOURCE_JOIN] = IDLE("join"),
    [RESOURCE_SEMAPHORE] = IDLE("semaphore"),
    [RESOURCE_PARK] = IDLE("park"),
    [RESOURCE_MALLOC_LOCK] = LOCK("malloc lock"),
};

/* The frame that made the system call, past inlined code and i386's entry point in the vDSO. */
static size_t innermost_function(const struct stack *stack)
{
    size_t at = 0;
    while (at < stack->depth &&
           (stack->frames[at]->inlined || strcmp(stack->frames[at]->module, "[vdso]") == 0))
        at++;
    return at;
}

static const struct verdict *by_frames(const struct wait_detail *detail, enum state state,
                                       bool plain)
{
    char texts[DEEPEST_SIGN + 1][FRAME_TEXT_SIZE];
    size_t depth = detail->stack->depth < DEEPEST_SIGN ? detail->stack->depth : DEEPEST_SIGN;
    for (size_t i = 0; i < depth; i++) {
        const struct frame *frame = detail->stack->frames[i];
        snprintf(texts[i], FRAME_TEXT_SIZE, "%s!%s", frame->module,
                 frame->function ? frame->function : "");
    }
    texts[depth][0] = '\0';
    size_t innermost = innermost_function(detail->stack);
    ARRAY_EACH (rule, rules) {
        if (rule->verdict.state != state || (plain && !rule->overrules) ||
            (rule->resource && rule->resource != detail->resource.kind))
            continue;
        for (size_t i = 0; i < depth; i++)
            if ((!rule->innermost || i == innermost) &&
                fnmatch(rule->frame, texts[i], FNM_EXTMATCH) == 0 &&
                (!rule->caller || fnmatch(rule->caller, texts[i + 1], FNM_EXTMATCH) == 0))
                return &rule->verdict;
    }
    return NULL;
}

static bool leaves_c_library(const struct stack *stack)
{
    return stack->frames[stack->depth - 1]->module != stack->frames[0]->module || !stack->cut;
}

const struct verdict *classify_closely(const struct wait_evidence *evidence_seen,
                                       const struct verdict *otherwise)
{
    const struct wait_detail *detail = &evidence_seen->detail;
    enum resource_kind kind = detail->resource.kind;
    if (otherwise->state != STATE_FUTEX) {
        const struct verdict *verdict =
            detail->stack ? by_frames(detail, otherwise->state, false) : NULL;
        return verdict ? verdict : otherwise;
    }
    /* These layouts leave no doubt, whoever called. */
    bool plain =
        kind == RESOURCE_MUTEX || kind == RESOURCE_JOIN || kind == RESOURCE_MALLOC_LOCK ||
        (kind == RESOURCE_CONDVAR && !detail->resource.needs_stack && !detail->resource.timed);
    const struct verdict *verdict =
        detail->stack && kind ? by_frames(detail, STATE_FUTEX, plain) : NULL;
    if (verdict)
        return verdict;
    bool unsure =
        detail->resource.needs_stack && (!detail->stack || !leaves_c_library(detail->stack));
    return by_resource[kind].reason && !unsure ? &by_resource[kind] : otherwise;
}
