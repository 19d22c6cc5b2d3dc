/* A look-up and its last answer, shared by all the waits that it is about.
 *
 * Most waits are over before a worker could look, and most repeat. So a wait is given the last
 * answer to its question at once, and the question is asked again: soon if its answers have
 * differed, and ever less often while they agree.
 *
 * Waits that share a question can have different callers or descriptors. Each look is a sample of
 * those, and its weight is the time until the next look. For shares to be unbiased, that time is
 * fixed before the look's result is known: a result affects only the intervals after the next. */
#pragma once

#include "threadtop/collect/worker.h"

/* Looks that all questions together may make ahead of their backoff, while they are new. These find
 * out early whether answers vary, at a cost that does not grow with the number of threads. */
enum { MAX_SPARE_LOOKS = 256 };

struct cached_lookup {
    struct job job; /* as it is to be asked next */
    struct wait_detail answer;
    char *name;                /* behind answer.object.name */
    char peer_name[NAME_SIZE]; /* behind answer.resource.peer.name */
    unsigned version;          /* goes up when the answer changes */
    nanos answered_at;         /* the sample after which it was last asked; -1 if never answered */
    nanos due;
    nanos backoff;               /* how long the next answer will be reused */
    unsigned answer_count;       /* answers so far */
    bool varies;                 /* two of them have differed */
    unsigned inconclusive_count; /* vague answers in a row, after a sure one */
    unsigned retries;            /* after provisional answers */
    bool wants_name;
    nanos name_due;

    unsigned users;
    nanos used_at;
    bool queued, name_queued, listed; /* for the inspector */
};

/* The look-up that says what a blocked thread's call is waiting on; JOB_NONE if there is none. */
enum job_kind cached_lookup_kind(const struct thread_sample *thread);

/* Finds or makes the question for `job`, and counts one more user of it. */
struct cached_lookup *cached_lookup_use(struct map *lookups, const struct job *job);
void cached_lookup_release(struct cached_lookup *lookup, nanos now);
/* Frees those that nobody has used since `before`. */
void cached_lookups_expire(struct map *lookups, nanos before);

/* Takes in a finished job, which was asked after the sample at `asked`. It may use up one of
 * `spare_lookups`. */
void cached_lookup_answer(struct cached_lookup *lookup, struct job *job, nanos asked,
                          unsigned *spare_lookups);
/* It is due, but cannot be asked now. A stack that goes unchecked for long is given up. */
void cached_lookup_put_off(struct cached_lookup *lookup, nanos now);
/* Whether it is about a lock that has an owner to be read. */
bool cached_lookup_has_owner(const struct cached_lookup *lookup);
