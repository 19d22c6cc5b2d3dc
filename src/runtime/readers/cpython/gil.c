#include "gil.h"

#include <pthread.h>

/* The target has our architecture, and on one architecture the C libraries agree on these sizes. */
enum { GIL_SIZE = PY_GIL_CONDITIONS + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t)) };

static uint64_t gil_of(struct py_reader *reader, uint64_t interpreter)
{
    const struct py_layout *layout = &reader->layout;
    if (layout->runtime.gil)
        return reader->runtime + layout->runtime.gil;
    return py_word(reader, interpreter + layout->interpreter.gil);
}

uint64_t py_awaited_gil(struct py_reader *reader, const struct py_interpreters *interpreters,
                        const struct call *call)
{
    if (!(call_flags(call) & SYSCALL_FUTEX_ARGS))
        return 0;
    for (size_t i = 0; i < interpreters->count; i++) {
        uint64_t gil = gil_of(reader, interpreters->at[i]);
        if (gil && call->args[0] - gil < GIL_SIZE)
            return gil;
    }
    return 0;
}

/* The last holder stays recorded after it has let go. */
static uint64_t holding_state(struct py_reader *reader, uint64_t gil)
{
    return py_int(reader, gil + PY_GIL_LOCKED) == 1 ? py_word(reader, gil + PY_GIL_HOLDER) : 0;
}

pid_t py_gil_holder(struct py_reader *reader, uint64_t gil)
{
    bool failed = reader->memory.failed;
    uint64_t state = holding_state(reader, gil);
    pid_t holder = state ? py_thread_of_state(reader, state) : 0;
    reader->memory.failed = failed;
    return holder;
}

bool py_state_has_gil(struct py_reader *reader, uint64_t state)
{
    uint64_t gil = gil_of(reader, py_word(reader, state + PY_THREAD_INTERPRETER));
    return holding_state(reader, gil) == state;
}

bool py_is_collecting(struct py_reader *reader, uint64_t state)
{
    const struct py_layout *layout = &reader->layout;
    if (layout->runtime.collecting)
        return py_int(reader, reader->runtime + layout->runtime.collecting) == 1;
    uint64_t interpreter = py_word(reader, state + PY_THREAD_INTERPRETER);
    return py_int(reader, interpreter + layout->interpreter.collecting) == 1;
}
