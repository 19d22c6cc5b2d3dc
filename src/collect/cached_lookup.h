/* A look-up and its last answer, shared by all the waits that have the same key.
 *
 * Most waits end before a worker could inspect them, and most repeat. So a wait gets the cached
 * answer at once, and the look-up is repeated: soon if its answers have differed, and with a
 * growing backoff while they agree.
 *
 * Waits with one key can have different callers or descriptors. Each answer is a sample of those,
 * weighted by the time until the next. For the shares to be unbiased, that time is fixed before the
 * answer is known: an answer affects only the later intervals. */
#pragma once

#include "budgeted_worker.h"

/* The budget, over all new entries, of look-ups ahead of their backoff. These show early whether
 * answers vary, at a cost that does not grow with the number of threads. */
enum { MAX_SPARE_LOOKUPS = 256 };

/* The inputs of a struct job. A process has an entry for each thread's stack, so these are kept
 * without the room for results. */
struct lookup_request {
    enum job_kind kind;
    pid_t pid, tid;
    bool may_read, on_resource, repeated, lacks_wchan;
    uint64_t key, image, switches;
    struct call call;
};

struct cached_lookup {
    struct lookup_request request; /* as it is to be asked next */
    struct wait_detail answer;
    char *name;        /* owns answer.resource.name */
    char *peer_name;   /* owns answer.resource.peer.name */
    unsigned version;  /* goes up when the answer changes */
    nanos answered_at; /* the sample after which it was last asked; -1 if never answered */
    nanos due;
    nanos backoff;               /* how long the next answer will be reused */
    unsigned answer_count;       /* not counting retries and inconclusive ones */
    bool varies;                 /* two of them have differed */
    unsigned inconclusive_count; /* in a row */
    unsigned retries;            /* after provisional answers */
    bool unsettled;              /* as in struct job */
    bool for_one_wait;           /* the answer does not hold for the thread's next wait */
    bool wants_name;
    nanos name_due;

    unsigned users;
    unsigned use_count; /* waits that have used it so far */
    nanos used_at;
    bool queued, name_queued, listed; /* for the inspector */
};

/* The look-up that says what a blocked thread's call is waiting on; JOB_NONE if there is none. */
enum job_kind cached_lookup_kind(const struct thread_sample *thread);

/* Whether a job of this kind is about the futex or descriptor in the call's first argument. */
bool cached_lookup_is_on_argument(enum job_kind kind);

/* Finds or makes the entry for `job`, and counts one more user of it. */
struct cached_lookup *cached_lookup_use(struct map *lookups, const struct job *job);
/* The job that repeats it. */
struct job cached_lookup_job(const struct cached_lookup *lookup);
/* Adds that job to the batch, unless it is under way or there is no room. */
void cached_lookup_request(struct cached_lookup *lookup, struct budgeted_worker *worker);
void cached_lookup_release(struct cached_lookup *lookup, nanos now);
/* Frees those that nobody has used since `before`. */
void cached_lookups_expire(struct map *lookups, nanos before);

/* Takes in a finished job, which was asked after the sample at `asked`. It may use up one of
 * `spare_lookups`. */
void cached_lookup_answer(struct cached_lookup *lookup, struct job *job, nanos asked,
                          struct token_bucket *spare_lookups);
/* For a look-up that is due but rate-limited. Drops a cached stack that is long overdue. */
void cached_lookup_put_off(struct cached_lookup *lookup, nanos now);
/* Whether it is worth asking for a wait that has not lasted. */
bool cached_lookup_is_wanted(const struct cached_lookup *lookup);
/* Whether it should be repeated for a wait that has lasted. */
bool cached_lookup_needs_recheck(const struct cached_lookup *lookup);
/* Whether it is about a lock that has an owner to be read. */
bool cached_lookup_has_owner(const struct cached_lookup *lookup);
