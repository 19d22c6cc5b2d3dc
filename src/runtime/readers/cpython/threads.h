/* Finds interpreters, and the thread states that belong to a thread. */
#pragma once

#include "reader.h"

enum { PY_MAX_INTERPRETERS = 64 };

struct py_interpreters {
    size_t count;
    uint64_t at[PY_MAX_INTERPRETERS]; /* the newest first, and so the main one last */
};

void py_interpreters_read(struct py_reader *reader, struct py_interpreters *interpreters);

/* The state in which a thread has frames in this interpreter; 0 if there is none. */
uint64_t py_state_of_thread(struct py_reader *reader, uint64_t interpreter, pid_t tid);
/* 0 if it cannot be read. */
pid_t py_thread_of_state(struct py_reader *reader, uint64_t state);

struct py_owner {
    pid_t tid; /* 0 if not known */
    bool gone;
};
/* The thread with this value of threading.get_ident(). */
struct py_owner py_thread_of_ident(struct py_reader *reader,
                                   const struct py_interpreters *interpreters, uint64_t ident);

void py_threads_free(struct py_reader *reader);
