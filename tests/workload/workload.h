/* Parks real threads in each kind of wait. A part is a number of threads that do one thing. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

struct part {
    const char *name; /* also that of its threads, as NAME-0, NAME-1, ... */
    int count;        /* unless the command line says NAME:COUNT */
    void (*prepare)(int count);
    void (*run)(int index); /* in each thread */
    const char *help;
};

/* Each ends with a part that has no name. */
extern const struct part cpu_parts[], lock_parts[], io_parts[], life_parts[], timed_parts[],
    trap_parts[], elusive_parts[], storage_parts[];

/* Keeps a function from being inlined, so that tests can find it on a stack. */
#define VISIBLE __attribute__((noinline))

/* Ends the program if `result` is negative, and else returns it. */
long must(long result, const char *what);
double now_seconds(void);
/* The calling thread's CPU time. */
double thread_seconds(void);
/* Uses this much of the thread's own CPU time, in user space. */
void burn(double seconds);
void nap(double seconds);
/* Prints "ready". */
void announce(void);
void park(void) __attribute__((noreturn));
pthread_t start_thread(const char *name, int index, void (*run)(int index));
/* Confines the calling thread, and those that it starts, to one CPU. */
void pin_to_one_cpu(void);
