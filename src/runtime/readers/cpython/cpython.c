/* The CPython interpreter: reads one thread's name, frames and awaited object. */
#include "../runtime_ops.h"
#include "attach.h"
#include "code.h"
#include "dicts.h"
#include "gil.h"
#include "locks.h"
#include "merge.h"
#include "objects.h"
#include "running.h"
#include "threadtop/evidence/sample.h"

enum {
    MAX_READS = 1 << 16, /* for one thread; it allows for a first walk of all the threads */
    MAX_FIRST_READS = 4, /* of a running thread's frames */
};

/* One thread, as it is being read. */
struct thread {
    struct py_interpreters interpreters;
    size_t state_count;
    uint64_t states[PY_MAX_INTERPRETERS]; /* with frames; one that has called another follows it */
    struct py_chain chain;
};

static void find_states(struct py_reader *reader, pid_t tid, struct thread *thread)
{
    thread->state_count = 0;
    for (size_t i = 0; i < thread->interpreters.count; i++) {
        uint64_t state = py_state_of_thread(reader, thread->interpreters.at[i], tid);
        if (state)
            thread->states[thread->state_count++] = state;
    }
}

/* Reads the frames of the states from `first` on. */
static bool walk_states(struct py_reader *reader, struct thread *thread, size_t first, size_t limit)
{
    thread->chain.depth = 0;
    thread->chain.beyond = 0;
    for (size_t i = first; i < thread->state_count && !thread->chain.beyond; i++)
        if (!py_chain_walk(reader, py_current_frame(reader, thread->states[i]), limit,
                           &thread->chain))
            return false;
    return true;
}

/* A threading.Thread is the `self` of its outermost frame. The main thread has no such frame, and
 * keeps the kernel's name, which says more than "MainThread". */
static void read_name(struct py_reader *reader, const struct py_chain *chain,
                      struct thread_reading *reading)
{
    reader->memory.failed = false;
    struct py_link outermost = py_chain_outermost(reader, chain);
    if (!outermost.address ||
        !py_frame_is(py_link_frame(reader, &outermost), "threading.py", "_bootstrap"))
        return;
    uint64_t self = py_local(reader, &outermost, 0);
    uint64_t name = py_attribute(reader, self, PY_ATTRIBUTE_NAME);
    py_string(reader, name, reading->name, sizeof reading->name);
    /* Another thread may rename it, and free the string. */
    block_cache_flush(&reader->memory);
    if (py_attribute(reader, self, PY_ATTRIBUTE_NAME) != name || reader->memory.failed)
        reading->name[0] = '\0';
}

/* Before 3.13, a subinterpreter's state names the thread that has made it, whichever runs it. */
static bool read_blocked_chain(struct py_reader *reader, const struct thread_query *query,
                               struct thread *thread)
{
    size_t limit = query->snapshot ? MAX_STACK_DEPTH : PY_LOCK_FRAMES;
    if (!walk_states(reader, thread, 0, limit))
        return false;
    if (thread->state_count > 1 && query->native &&
        !py_stacks_agree(&thread->chain, query->native) &&
        !walk_states(reader, thread, thread->state_count - 1, limit))
        return false;
    return py_chain_describe(reader, &thread->chain);
}

static bool read_gil_wait(struct py_reader *reader, const struct thread_query *query,
                          const struct thread *thread, struct thread_reading *reading)
{
    uint64_t gil = py_awaited_gil(reader, &thread->interpreters, query->call);
    if (!gil)
        return false;
    pid_t holder = py_gil_holder(reader, gil);
    reading->resource = (struct resource){.kind = RESOURCE_GIL, .address = gil};
    reading->owner = holder == query->tid ? 0 : holder;
    return true;
}

static enum reading_result read_blocked(struct py_reader *reader, const struct thread_query *query,
                                        struct thread *thread, struct thread_reading *reading)
{
    bool awaits_gil = read_gil_wait(reader, query, thread, reading);
    if (awaits_gil && !query->snapshot)
        return READING_OK;
    find_states(reader, query->tid, thread);
    if (!read_blocked_chain(reader, query, thread))
        return READING_TORN;
    if (!thread->chain.depth) {
        reading->stack = awaits_gil ? query->native : NULL;
        return awaits_gil ? READING_OK : READING_NATIVE;
    }
    if (!awaits_gil)
        py_read_resource(reader, &thread->interpreters, query, &thread->chain, reading);
    if (reader->memory.failed)
        return READING_TORN;
    if (!query->snapshot)
        return READING_OK;
    struct py_merge merge = {
        .chain = &thread->chain, .native = query->native, .with_builtins = true};
    reading->stack = py_merge(reader, &merge);
    read_name(reader, &thread->chain, reading);
    return reading->stack ? READING_OK : READING_TORN;
}

/* Of a thread that has entered a subinterpreter, only the frames in that are read. */
static const struct stack *read_running_stack(struct py_reader *reader,
                                              const struct thread_query *query,
                                              struct thread *thread)
{
    thread->state_count = 1;
    for (int i = 0; i < MAX_FIRST_READS; i++) {
        if (walk_states(reader, thread, 0, MAX_STACK_DEPTH) && thread->chain.depth)
            return py_running_stack(reader, query, thread->states[0], &thread->chain);
        block_cache_flush(&reader->memory);
        reader->memory.failed = false;
    }
    thread->chain.depth = 0;
    thread->chain.beyond = 0;
    return NULL;
}

static enum reading_result read_running(struct py_reader *reader, const struct thread_query *query,
                                        struct thread *thread, struct thread_reading *reading)
{
    find_states(reader, query->tid, thread);
    if (!thread->state_count)
        return READING_NATIVE;
    reading->stack = read_running_stack(reader, query, thread);
    if (!reading->stack && query->native)
        reading->stack = py_stack_without_chain(reader, query->native);
    read_name(reader, &thread->chain, reading);
    return reading->stack ? READING_OK : READING_TORN;
}

static enum reading_result read_thread(void *context, const struct thread_query *query,
                                       struct thread_reading *reading)
{
    struct py_reader *reader = context;
    struct thread thread;
    block_cache_reset(&reader->memory, &reader->host->memory, MAX_READS);
    py_interpreters_read(reader, &thread.interpreters);
    if (reader->memory.failed)
        return READING_TORN;
    enum reading_result result = query->call ? read_blocked(reader, query, &thread, reading)
                                             : read_running(reader, query, &thread, reading);
    if (result == READING_TORN)
        *reading = (struct thread_reading){0};
    return result;
}

static void detach(void *context)
{
    struct py_reader *reader = context;
    py_threads_free(reader);
    map_free(&reader->types);
    map_free(&reader->frames);
    map_free(&reader->library_code);
    map_free_all(&reader->lock_names);
    map_free(&reader->exclusive_locks);
    free(reader->module);
    free(reader);
}

static enum attach_result attach(const struct language_host *host, void **context)
{
    struct py_reader *reader = NEW(struct py_reader);
    reader->host = host;
    enum attach_result result = py_attach(reader);
    if (result == ATTACH_OK)
        *context = reader;
    else
        detach(reader);
    return result;
}

/* A wait for the GIL is a timed wait on a condition variable. */
static bool needs_stack(const struct resource *resource)
{
    return resource->kind == RESOURCE_CONDVAR && resource->timed;
}

static const struct language_ops cpython_language = {
    .attach = attach,
    .detach = detach,
    .read_thread = read_thread,
    .missing_sources = MISSING_PYTHON,
};

const struct runtime_ops cpython_ops = {
    .modules = "python* libpython*",
    .sections = ".PyRuntime",
    .needs_stack = needs_stack,
    .language = &cpython_language,
};
