/* Writes the debug log's line for one classification. */
#pragma once

#include "threadtop/runtime/rules.h"

#include <stdio.h>

/* The parts of the evidence that a rule matched on. */
enum matched_on {
    MATCHED_LETTER = 1 << 0,
    MATCHED_CALL = 1 << 1,
    MATCHED_WCHAN = 1 << 2,
    MATCHED_RESOURCE = 1 << 3,
    MATCHED_TEST = 1 << 4, /* the rule's own test function */
};

struct decision {
    int rule_line;       /* in classify.c; 0 if no rule matched */
    unsigned matched_on; /* enum matched_on */
    enum wait_kind_id rule_kind;
    struct refinement refinement; /* its kind is the result */
};

/* Writes one line of key=value pairs, and flushes it. Keys without a value are left out. */
void classify_log_write(FILE *log, const struct wait_evidence *evidence,
                        const struct decision *decision);
