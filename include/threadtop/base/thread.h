/* Starts threads that leave signals to the main one. */
#pragma once

#include <pthread.h>

/* Returns 0 or an errno. */
int thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);

/* Asks that the calling thread get a CPU as soon as it wakes. Its share of CPU time is the same. */
void thread_request_short_slice(void);
