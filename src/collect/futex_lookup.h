/* Finds out what a futex is part of, who holds it, and its identity across processes. */
#pragma once

#include "threadtop/os/target.h"
#include "worker.h"

/* Fills in the results of a JOB_FUTEX. */
void futex_look_up(struct target *target, struct job *job);
