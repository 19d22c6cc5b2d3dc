#include "running.h"

#include "code.h"
#include "gil.h"
#include "merge.h"

#include <string.h>

enum {
    /* A short function returns before its caller has been read, so one read can join frames that
     * were never together, and two can agree on that by chance. Only what this many further reads
     * all show is kept. */
    CONFIRMATIONS = 7,
    MAX_TORN_READS = 8,
    /* A function saves its caller's registers within this many bytes of its return address. */
    SAVED_REGISTERS_SIZE = 64,
};

static bool confirm(struct py_reader *reader, uint64_t state, struct py_chain *chain, int times)
{
    for (int torn = 0; times > 0 && torn < MAX_TORN_READS;) {
        block_cache_flush(&reader->memory);
        reader->memory.failed = false;
        if (py_chain_confirm(reader, state, chain))
            times--;
        else
            torn++;
    }
    return times == 0;
}

/* How much of the top of the sample's stack has changed since. */
static size_t changed_bytes(struct py_reader *reader, const struct snapshot *snapshot)
{
    size_t changed = snapshot->size;
    uint8_t *now = mem_zeroed(snapshot->size + 1, 1);
    if (memory_read_all(&reader->host->memory, snapshot->sp, now, snapshot->size))
        while (changed && now[changed - 1] == snapshot->bytes[changed - 1])
            changed--;
    free(now);
    return changed;
}

/* Whether the thread is still in the call that the sample has caught. The innermost evaluation
 * loop's frame must be unchanged, and so must the return address and the registers that its callee
 * has saved: any other call from the loop overwrites those. */
static bool is_in_same_call(struct py_reader *reader, const struct thread_query *query)
{
    if (py_innermost_loop(query->native) == query->native->depth)
        return false;
    struct snapshot changed = *query->snapshot;
    changed.size = changed_bytes(reader, query->snapshot) + SAVED_REGISTERS_SIZE;
    if (changed.size >= query->snapshot->size)
        return false;
    const struct stack *inner = reader->host->unwind(reader->host->context, &changed);
    return inner && py_innermost_loop(inner) == inner->depth;
}

/* Whether the thread runs Python code now, or would if it had the GIL. One that has blocked since
 * the sample has the frames of that wait, which has used no CPU time. */
static bool is_busy(struct py_reader *reader, pid_t tid, uint64_t state)
{
    if (py_state_has_gil(reader, state))
        return true;
    struct py_interpreters own = {.count = 1,
                                  .at = {py_word(reader, state + PY_THREAD_INTERPRETER)}};
    struct call call;
    return reader->host->current_call(reader->host->context, tid, &call) &&
           call.status == CALL_INSIDE && py_awaited_gil(reader, &own, &call);
}

static bool runs_collector(struct py_reader *reader, uint64_t state)
{
    return py_state_has_gil(reader, state) && py_is_collecting(reader, state);
}

const struct stack *py_running_stack(struct py_reader *reader, const struct thread_query *query,
                                     uint64_t state, struct py_chain *chain)
{
    bool was_collecting = runs_collector(reader, state);
    bool was_busy = is_busy(reader, query->tid, state);
    bool calls_library = query->native && py_calls_library(reader, query->native);
    if (!was_busy && !calls_library)
        return NULL;

    size_t first_depth = chain->depth;
    if (!confirm(reader, state, chain, CONFIRMATIONS - 1) || !py_chain_describe(reader, chain))
        return NULL;
    bool same_call = calls_library && is_in_same_call(reader, query);
    /* The last read also shows that the code was not freed while its names were read. */
    if (!confirm(reader, state, chain, 1))
        return NULL;
    bool is_whole = chain->depth == first_depth;
    struct py_merge merge = {.chain = chain,
                             .native = same_call && is_whole ? query->native : NULL,
                             .collecting = was_collecting && runs_collector(reader, state)};
    return was_busy || merge.native ? py_merge(reader, &merge) : NULL;
}
