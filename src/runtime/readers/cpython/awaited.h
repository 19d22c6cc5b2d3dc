/* Finds the Python object behind a futex. */
#pragma once

#include "chain.h"
#include "objects.h"

struct py_awaited {
    enum py_type type; /* a lock, a queue or a file; PY_OTHER if none is found */
    uint64_t object;
};

/* `top` is the innermost frame of the thread that is in `call`, a futex wait. */
struct py_awaited py_find_awaited(struct py_reader *reader, const struct py_link *top,
                                  const struct call *call);
/* Whether a second thread waits for the plain lock that `call` waits for. */
bool py_has_other_waiter(struct py_reader *reader, uint64_t lock, const struct call *call);
