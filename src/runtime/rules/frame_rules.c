/* Runtimes build their locks and their idle waits from the same few parts, so the frames above a
 * wait decide first, and a futex's layout second. To teach threadtop a runtime, add rows to
 * `rules`. A rule must not need a name that only debug symbols give, unless another rule or a
 * layout covers the stripped library. */
#include "threadtop/runtime/rules.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum {
    DEEPEST_SIGN = 14, /* further out are the callers, which say nothing of this wait */
    FRAME_TEXT_SIZE = 512,
};

/* A frame is written "module!function"; a frame with no symbol ends at the '!'. A rule is tried on
 * waits in the state that it gives. */
static const struct rule {
    enum wait_kind_id kind;
    const char *frame;           /* a pattern for fnmatch(3), with its extensions */
    const char *caller;          /* if set, a pattern for the next frame */
    enum resource_kind resource; /* if set, the futex must be of this kind */
    bool innermost;              /* `frame` must be the one that made the system call */
    bool overrules;              /* even a layout that leaves no doubt */
} rules[] = {
    /* clang-format off */
    /* HotSpot. Object.wait() ends by entering the monitor again, so that goes first. */
    {WAIT_JAVA_MONITOR, "*!ObjectMonitor::@(EnterI|ReenterI|enter*|reenter*)"},
    {WAIT_JAVA_WAIT, "*!ObjectMonitor::wait"},
    {WAIT_JAVA_PARK, "*!Parker::park"},
    {WAIT_JAVA_SLEEP, "*!@(JVM_Sleep*|JavaThread::sleep*)"},
    {WAIT_JVM_SAFEPOINT, "*!@(SafepointSynchronize::block|VMThread::wait_until_executed)"},
    {WAIT_FUTEX, "*!*pthread_cond_*wait*", "libjvm*!"},

    /* CPython uses a condition variable for the GIL alone. */
    {WAIT_PYTHON_GIL, "*!@(take_gil|drop_gil|_PyEval_AcquireLock)"},
    {WAIT_PYTHON_LOCK, "*!PyThread_acquire_lock*"},
    {WAIT_PYTHON_GIL, "*!*pthread_cond_timedwait*", "?(lib)python*"},

    /* Rust. A Condvar takes its Mutex again on the way out. */
    {WAIT_MUTEX, "*!*@(Mutex|RawMutex)?(>)::@(lock_contended|lock_slow)"},
    {WAIT_RWLOCK, "*!*RwLock?(>)::@(read_contended|write_contended|lock_*_slow)"},
    {WAIT_ONCE, "*!*::once::*Once?(>)::call"},
    {WAIT_CONDVAR, "*!*Condvar?(>)::wait*"},
    {WAIT_PARK, "*!*@(std::thread::*park|std::sys*Parker?(>)::park)*"},

    /* Servers that use one thing as another. Redis parks its I/O threads behind a mutex. */
    {WAIT_POSTGRESQL_LWLOCK, "*!LWLock@(Acquire*|WaitForVar)", .overrules = true},
    {WAIT_POSTGRESQL_LOCK, "*!ProcSleep"},
    {WAIT_GATE, "*!*pthread_mutex_lock*", "@(redis|valkey)*!IOThreadMain", .overrules = true},

    /* OpenMP's functions are mostly nameless. A wait under the program's own code is for the rest of
     * the team; one under the runtime alone is either the end of a region or the rest between two. */
    {WAIT_OPENMP_CRITICAL, "lib?(g)omp*", .resource = RESOURCE_LOCK_WORD},
    {WAIT_OPENMP_CRITICAL, "*!@(GOMP_critical*|gomp_mutex_lock*|omp_set_*lock*|__kmpc_critical*)"},
    {WAIT_OPENMP_BARRIER, "lib?(g)omp*", "!(|lib@(gomp|omp|c.|c-|pthread)*)"},
    {WAIT_OPENMP_TEAM, "lib?(g)omp*"},

    /* The C library's own locks have no owner to check. */
    {WAIT_MALLOC_LOCK, "*!@(?(__libc_)@(malloc|free|calloc|realloc|memalign)|_int_@(malloc|free|realloc)|arena_get*)",
     .resource = RESOURCE_LOCK_WORD},
    {WAIT_STDIO_LOCK, "*!@(_IO_*|?(__)?(v)?(f)printf*|?(f)puts|?(f)putc|putchar|fwrite|fread|fflush|fgets|?(f)getc|flockfile)",
     .resource = RESOURCE_LOCK_WORD},
    {WAIT_MUTEX, "*!*pthread_mutex_*lock*", .resource = RESOURCE_LOCK_WORD},
    {WAIT_LOCK, "*!*__lll_lock_wait*", .resource = RESOURCE_LOCK_WORD},
    {WAIT_RWLOCK, "*!*pthread_rwlock_*lock*"},
    {WAIT_BARRIER, "*!*pthread_barrier_wait"},
    {WAIT_ONCE, "*!?(__)pthread_once*", .resource = RESOURCE_FUTEX, .innermost = true},
    /* Without symbols, glibc's slow path has no name, and pthread_once calls it or jumps to it. The
     * other functions that are jumped to have a known layout, or call a helper to wait. */
    {WAIT_ONCE, "lib@(c.so.6|pthread*)!", "@(*!pthread_once|!(|libc.so.6!*|libpthread*))",
     .resource = RESOURCE_FUTEX, .innermost = true},
    {WAIT_STATIC_INITIALIZER, "*!__cxa_guard_acquire", .resource = RESOURCE_FUTEX},
    {WAIT_CONDVAR, "*!*pthread_cond_*wait*", .resource = RESOURCE_FUTEX},
    {WAIT_SEMAPHORE, "*!*sem_*wait*", .resource = RESOURCE_FUTEX},
    {WAIT_JOIN, "*!*pthread_*join*", .resource = RESOURCE_FUTEX},
    /* Once the waiter has left, these two can be taken for each other. */
    {WAIT_CONDVAR, "*!*pthread_cond_*wait*", .resource = RESOURCE_SEMAPHORE},
    {WAIT_SEMAPHORE, "*!*sem_*wait*", .resource = RESOURCE_CONDVAR, .overrules = true},
    {WAIT_FUTURE, "*!*::_M_futex_wait_until*"},
    /* clang-format on */
};

static const enum wait_kind_id by_resource[RESOURCE_KINDS] = {
    [RESOURCE_LOCK] = WAIT_LOCK,
    [RESOURCE_MUTEX] = WAIT_MUTEX,
    [RESOURCE_RWLOCK] = WAIT_RWLOCK,
    [RESOURCE_BARRIER] = WAIT_BARRIER,
    [RESOURCE_CONDVAR] = WAIT_CONDVAR,
    [RESOURCE_JOIN] = WAIT_JOIN,
    [RESOURCE_SEMAPHORE] = WAIT_SEMAPHORE,
    [RESOURCE_PARK] = WAIT_PARK,
    [RESOURCE_MALLOC_LOCK] = WAIT_MALLOC_LOCK,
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

static enum wait_kind_id by_frames(const struct wait_detail *detail, enum state state, bool plain)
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
        if (wait_kinds[rule->kind].state != state || (plain && !rule->overrules) ||
            (rule->resource && rule->resource != detail->resource.kind))
            continue;
        for (size_t i = 0; i < depth; i++)
            if ((!rule->innermost || i == innermost) &&
                fnmatch(rule->frame, texts[i], FNM_EXTMATCH) == 0 &&
                (!rule->caller || fnmatch(rule->caller, texts[i + 1], FNM_EXTMATCH) == 0))
                return rule->kind;
    }
    return WAIT_NONE;
}

static bool leaves_c_library(const struct stack *stack)
{
    return stack->frames[stack->depth - 1]->module != stack->frames[0]->module || !stack->cut;
}

static enum wait_kind_id refine(const struct wait_evidence *evidence, enum wait_kind_id otherwise)
{
    const struct wait_detail *detail = &evidence->detail;
    enum resource_kind kind = detail->resource.kind;
    if (wait_kinds[otherwise].state != STATE_FUTEX) {
        enum wait_kind_id found =
            detail->stack ? by_frames(detail, wait_kinds[otherwise].state, false) : WAIT_NONE;
        return found ? found : otherwise;
    }
    /* These layouts leave no doubt, whoever called. */
    bool plain =
        kind == RESOURCE_MUTEX || kind == RESOURCE_JOIN || kind == RESOURCE_MALLOC_LOCK ||
        (kind == RESOURCE_CONDVAR && !detail->resource.needs_stack && !detail->resource.timed);
    enum wait_kind_id found =
        detail->stack && kind ? by_frames(detail, STATE_FUTEX, plain) : WAIT_NONE;
    if (found)
        return found;
    bool unsure =
        detail->resource.needs_stack && (!detail->stack || !leaves_c_library(detail->stack));
    return by_resource[kind] && !unsure ? by_resource[kind] : otherwise;
}

struct refinement runtime_refine(const struct wait_evidence *evidence, enum wait_kind_id otherwise)
{
    return (struct refinement){.kind = refine(evidence, otherwise)};
}
