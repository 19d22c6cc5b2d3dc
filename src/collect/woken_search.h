/* Finds the parked threads that have run, in as few reads as it can. */
#pragma once

#include "thread_set.h"

/* Reads parked threads until `roster->counted` has reached `goal`. False if all of them do not make
 * that up. */
bool woken_search(struct thread_set *set, nanos goal);
