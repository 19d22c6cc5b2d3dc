/* Tells the kind of a wait: from the thread's state letter, system call and wait channel, and from
 * the resource and the stack where those are known. */
#pragma once

#include "threadtop/evidence/wait_evidence.h"

#include <stdio.h>

/* With a `log`, which must outlive the result, each decision is written there with its reasons. */
struct classifier classifier_new(FILE *log);
