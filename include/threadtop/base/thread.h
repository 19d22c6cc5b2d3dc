/* Starting and scheduling threadtop's own threads. */
#pragma once

#include <pthread.h>

/* Starts a thread with all signals blocked but those for faults, so that the main thread receives
 * them. Returns 0 or an errno. */
int thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);

/* Shortens the calling thread's scheduler time slice, so that it runs sooner after a wake-up. Its
 * share of CPU time does not change. */
void thread_request_short_slice(void);
