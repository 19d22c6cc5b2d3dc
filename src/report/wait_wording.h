/* What findings say about particular kinds and causes of wait. */
#pragma once

#include "threadtop/evidence/wait_kind.h"

/* Any member may be unset. */
struct wait_wording {
    const char *verb;          /* follows "3.0 threads" */
    const char *before_target; /* NULL if the target is left out */
    const char *advice;
    const char *blind_spot; /* trouble that looks like idleness where this wait is seen */
    const char *noun;       /* a lock with its article, where "a LABEL" would be wrong */
    bool unique;            /* a lock of which a process has just one */
};

const struct wait_wording *wait_wording_of(const struct wait_kind *kind);
/* Whether the kind or its own cause has a verb. */
bool wait_wording_has_verb(const struct wait_kind *kind);
/* Always has a verb and advice. Each is the kind's own if it has one, and otherwise that of
 * `cause`. */
struct wait_wording wait_wording_for_cause(const struct wait_kind *kind, enum wait_cause cause);
