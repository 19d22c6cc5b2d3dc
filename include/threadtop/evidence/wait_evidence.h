/* All that is known of one wait, and the function that tells its kind from that. */
#pragma once

#include "threadtop/evidence/sample.h"
#include "threadtop/evidence/wait_kind.h"

struct wait_evidence {
    char letter;
    const char *call;  /* a name from call_name(), FAULT_CALL, or NULL */
    const char *wchan; /* or NULL */
    struct wait_detail detail;
    struct condition condition;
};

/* The letter of a goroutine's wait. Its wait channel is the runtime's reason, with underscores for
 * spaces. */
#define LETTER_GOROUTINE 'G'

/* Stands in for the call of a thread that is blocked outside any. */
#define FAULT_CALL "(fault)"

/* The user's word on the waits under the functions that match `glob`, as fnmatch(3) sees it. */
struct user_rule {
    const char *glob;
    enum idleness idleness;
};
typedef VEC(struct user_rule) user_rule_list;

/* The result may depend on the resource's kind and flags, but not on its identity, name or peer: it
 * is reused for all waits that differ only in those. */
struct classifier {
    const struct wait_kind *(*classify)(const struct wait_evidence *evidence, void *context);
    void *context;
};
