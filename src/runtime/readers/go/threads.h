/* The Go frames of a thread: one that is blocked, or a CPU sample. */
#pragma once

#include "walk.h"

#include <limits.h>

/* Zeros, apart from `sites`, are a new one. */
struct go_threads {
    struct go_sites *sites;
    struct map m_by_tid;           /* the values are allocated addresses */
    char executable[NAME_MAX + 1]; /* its base name, once it is needed */
    struct block_cache memory;
};

enum reading_result go_threads_read(struct go_threads *threads, const struct thread_query *query,
                                    struct thread_reading *reading);
void go_threads_free(struct go_threads *threads);
