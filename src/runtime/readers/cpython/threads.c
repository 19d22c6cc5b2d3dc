/* An interpreter lists its thread states with the newest first. The list is walked only for a
 * thread that is not known yet, only as far as that thread, and not again while it is unchanged.
 *
 * A new state has its creator's identity until its own thread starts, and a freed one keeps its
 * contents. So only a state that has a frame is believed. */
#include "threads.h"

#include "../futex_wait.h"
#include "chain.h"

enum { MAX_STATES = 1 << 14, MAX_FRAMELESS = 256 };

/* States are told apart by a serial number, since their addresses are reused. */
struct state {
    uint64_t address, id, pthread;
    pid_t tid;
};

struct state_table {
    struct map by_tid;        /* of struct state, owned */
    struct state walked_head; /* the first in the list when it was last walked to its end */
    VEC(uint64_t) frameless;  /* the states that this walk could not assign */
};

void py_interpreters_read(struct py_reader *reader, struct py_interpreters *interpreters)
{
    const struct py_layout *layout = &reader->layout;
    uint64_t last = py_word(reader, reader->runtime + layout->runtime.main_interpreter);
    uint64_t at = py_word(reader, reader->runtime + layout->runtime.interpreters);
    interpreters->count = 0;
    while (at && at != last && interpreters->count + 1 < PY_MAX_INTERPRETERS) {
        interpreters->at[interpreters->count++] = at;
        at = py_word(reader, at + layout->interpreter.next);
    }
    if (last)
        interpreters->at[interpreters->count++] = last;
}

/* The C library's id goes first: some versions do not renew their own after a fork. */
pid_t py_thread_of_state(struct py_reader *reader, uint64_t state)
{
    const struct py_layout *layout = &reader->layout;
    uint64_t field = state + layout->thread.tid;
    if (reader->pthread_tid)
        field = py_word(reader, state + layout->thread.pthread) + reader->pthread_tid;
    return as_tid(block_cache_u32(&reader->memory, field));
}

static struct state read_state(struct py_reader *reader, uint64_t address)
{
    return (struct state){.address = address,
                          .id = py_word(reader, address + reader->layout.thread.id),
                          .pthread = py_word(reader, address + reader->layout.thread.pthread)};
}

static bool is_current(struct py_reader *reader, const struct state *known)
{
    struct state now = read_state(reader, known->address);
    return now.id == known->id && now.pthread == known->pthread &&
           py_current_frame(reader, known->address);
}

/* Returns the state's thread; 0 if it has no frame. */
static pid_t learn_state(struct py_reader *reader, struct state_table *table, uint64_t address)
{
    if (!py_current_frame(reader, address))
        return 0;
    struct state state = read_state(reader, address);
    state.tid = py_thread_of_state(reader, address);
    if (!state.tid)
        return 0;
    struct state *known = map_get(&table->by_tid, (uint64_t)state.tid);
    if (!known) {
        known = NEW(struct state);
        map_put(&table->by_tid, (uint64_t)state.tid, known);
    }
    *known = state;
    return state.tid;
}

static uint64_t walk_states(struct py_reader *reader, struct state_table *table,
                            uint64_t interpreter, struct state head, pid_t tid)
{
    if (table->by_tid.len >= MAX_STATES)
        map_free_all(&table->by_tid);
    table->walked_head = (struct state){0};
    table->frameless.len = 0;
    uint64_t at = head.address;
    for (size_t count = 0; at && count < MAX_STATES; count++) {
        if (py_word(reader, at + PY_THREAD_INTERPRETER) != interpreter)
            return 0;
        pid_t found = learn_state(reader, table, at);
        if (found && found == tid)
            return at;
        if (!found && table->frameless.len < MAX_FRAMELESS)
            VEC_PUSH(table->frameless, at);
        at = py_word(reader, at + PY_THREAD_NEXT);
    }
    if (!reader->memory.failed && table->frameless.len < MAX_FRAMELESS)
        table->walked_head = head;
    return 0;
}

/* With a `tid` of 0, it learns all the states. */
static uint64_t search_states(struct py_reader *reader, struct state_table *table,
                              uint64_t interpreter, pid_t tid)
{
    uint64_t first = py_word(reader, interpreter + reader->layout.interpreter.threads);
    if (!first)
        return 0;
    struct state head = read_state(reader, first);
    if (head.address != table->walked_head.address || head.id != table->walked_head.id)
        return walk_states(reader, table, interpreter, head, tid);
    VEC_EACH (address, table->frameless) {
        bool is_listed = py_word(reader, *address + PY_THREAD_INTERPRETER) == interpreter;
        if (is_listed && learn_state(reader, table, *address) == tid && tid)
            return *address;
    }
    return 0;
}

static struct state_table *table_of(struct py_reader *reader, uint64_t interpreter)
{
    struct state_table *table = map_get(&reader->interpreters, interpreter);
    if (table)
        return table;
    if (reader->interpreters.len > PY_MAX_INTERPRETERS)
        py_threads_free(reader);
    table = NEW(struct state_table);
    map_put(&reader->interpreters, interpreter, table);
    return table;
}

/* Other threads' states may be freed while they are read, which is no reason to give up on this
 * one. So these functions leave `failed` as it was. */
uint64_t py_state_of_thread(struct py_reader *reader, uint64_t interpreter, pid_t tid)
{
    bool failed = reader->memory.failed;
    struct state_table *table = table_of(reader, interpreter);
    const struct state *known = map_get(&table->by_tid, (uint64_t)tid);
    uint64_t state = known && is_current(reader, known)
                         ? known->address
                         : search_states(reader, table, interpreter, tid);
    reader->memory.failed = failed;
    return state;
}

/* For a C library whose structure is not known. */
static pid_t search_ident(struct py_reader *reader, uint64_t interpreter, uint64_t ident)
{
    struct state_table *table = table_of(reader, interpreter);
    search_states(reader, table, interpreter, 0);
    size_t cursor = 0;
    for (const struct state *known; (known = map_next(&table->by_tid, &cursor));)
        if (known->pthread == ident && is_current(reader, known))
            return known->tid;
    return 0;
}

static pid_t find_ident(struct py_reader *reader, uint64_t interpreter, uint64_t ident, pid_t tid)
{
    if (!tid)
        return search_ident(reader, interpreter, ident);
    uint64_t state = py_state_of_thread(reader, interpreter, tid);
    return state && py_word(reader, state + reader->layout.thread.pthread) == ident ? tid : 0;
}

/* An ident is the address of the C library's structure. When the thread exits, the kernel clears
 * the id in it, and later it may be unmapped. */
struct py_owner py_thread_of_ident(struct py_reader *reader,
                                   const struct py_interpreters *interpreters, uint64_t ident)
{
    bool failed = reader->memory.failed;
    struct py_owner owner = {0};
    pid_t tid = reader->pthread_tid ? py_int(reader, ident + reader->pthread_tid) : 0;
    owner.gone = reader->pthread_tid && tid <= 0 && reader->memory.reads_left;
    for (size_t i = 0; !owner.gone && !owner.tid && i < interpreters->count; i++)
        owner.tid = find_ident(reader, interpreters->at[i], ident, tid);
    reader->memory.failed = failed;
    return owner;
}

void py_threads_free(struct py_reader *reader)
{
    size_t cursor = 0;
    for (struct state_table *table; (table = map_next(&reader->interpreters, &cursor));) {
        map_free_all(&table->by_tid);
        VEC_FREE(table->frameless);
    }
    map_free_all(&reader->interpreters);
}
