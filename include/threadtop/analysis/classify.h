/* Says what a blocked thread is waiting for: from its state letter, system call and wait channel,
 * and from the object and the stack where those are known. */
#pragma once

#include "threadtop/analysis/finding.h"
#include "threadtop/evidence/sample.h"
#include "threadtop/evidence/state.h"

struct wait_evidence {
    char letter;
    const char *call;  /* a name from call_name(), FAULT_CALL, or NULL */
    const char *wchan; /* or NULL */
    struct wait_detail detail;
    struct condition condition;
    bool brief; /* as in the sample; it does not change the verdict */
};

/* Stands in for the call of a thread that is blocked outside any. */
#define FAULT_CALL "(fault)"

struct verdict {
    enum state state;
    const char *reason;
    enum idle idle;
    enum finding_kind finding; /* that such waits add up to, if not FINDING_NONE */
    /* Whether its waiters use different addresses, which name no lock, and how far they spread. */
    enum { NOT_SCATTERED, SCATTERED_IN_PROCESS, SCATTERED_IN_FAMILY } scattered;
};

const struct verdict *classify(const struct wait_evidence *evidence_seen);
/* By the stack and a futex's layout; `otherwise` is all that is known without them. */
const struct verdict *classify_closely(const struct wait_evidence *evidence_seen,
                                       const struct verdict *otherwise);
