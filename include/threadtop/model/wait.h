/* The distinct waits that have been seen, each classified once and given a small number. */
#pragma once

#include "threadtop/base/map.h"
#include "threadtop/model/classify.h"
#include "threadtop/sample.h"

struct wait {
    uint32_t id;
    uint64_t key; /* equal for waits that share a row in a list */
    const struct verdict *verdict;
    const char *wchan, *syscall; /* each may be NULL */
    bool blank;                  /* nothing but the state letter could be read */
};

/* Waits that no sample shows, for time that the counters leave over. */
enum {
    WAIT_BRIEF, /* too brief for any sample to catch */
    WAIT_DELAY, /* none at all: time lost to a hypervisor or to interrupts */
};

struct waits {
    struct map by_evidence;
    VEC(struct wait *) by_id;
    struct strings strings;
};

void waits_init(struct waits *waits);
void waits_free(struct waits *waits);
/* The wait that a blocked thread is in. It belongs to `waits`. */
const struct wait *waits_intern(struct waits *waits, const struct thread_sample *thread);
