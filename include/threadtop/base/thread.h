/* Starts threads that leave signals to the main one. */
#pragma once

#include <pthread.h>

/* Returns 0 or an errno. */
int thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);
