/* Finds the parked threads that have run, in as few reads as it can. */
#pragma once

#include "thread_set.h"

/* Reads parked threads until `set->counted_cpu` has reached `goal`. False if it is still short of
 * that after all have been read. */
bool woken_search(struct thread_set *set, nanos goal);
/* Reads a few parked threads, likely ones and others spread over all. Returns whether any has
 * changed. */
bool woken_probe(struct thread_set *set);
