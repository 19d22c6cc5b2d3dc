/* Unit tests register themselves: TEST(name) { ... } in any file of this folder. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* Version 2 deprecates assert_in_range, and version 1 lacks what replaces it. */
#define CMOCKA_DISABLE_DEPRECATION_WARNINGS
#include <cmocka.h>

#include "threadtop/analysis/classify.h"
#include "threadtop/analysis/summary.h"
#include "threadtop/runtime/rules.h"

void unit_register(const char *name, CMUnitTestFunction test);

#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        unit_register(#name, name);                                                                \
    }                                                                                              \
    static void name(void **state)

#define assert_near(value, expected, tolerance)                                                    \
    unit_near(value, expected, tolerance, #value, __FILE__, __LINE__)
void unit_near(double value, double expected, double tolerance, const char *what, const char *file,
               int line);

/* A seeded number below `bound`. */
uint64_t unit_random(uint64_t *seed, uint64_t bound);

static inline const struct wait_kind *unit_classify(const struct wait_evidence *evidence)
{
    struct classifier classifier = classifier_new(NULL);
    return classifier.classify(evidence, classifier.context);
}

/* A made-up process, for feeding a history. Change its threads, then take a sample. */
enum { PLAY_PID = 100, PLAY_THREADS = 256 };
#define PLAY_PERIOD (50 * MILLISECOND)

struct play {
    struct history *history;
    struct sample sample;
    struct process_sample process;
    struct thread_sample threads[PLAY_THREADS]; /* thread n has the id PLAY_PID + n */
    bool changed[PLAY_THREADS];
};

void play_begin(struct play *play, int cpus);
void play_end(struct play *play);
/* Adds to a thread's counters, creating it if need be, and leaves it in state R. */
struct thread_sample *play_run(struct play *play, int thread, nanos run, nanos queued);
/* Leaves a thread blocked in an x86-64 call, or with -1 in one that cannot be read. */
struct thread_sample *play_block(struct play *play, int thread, char letter, int call,
                                 const char *wchan);
/* Adds a reading of who holds the lock at this address. */
struct relation *play_owner(struct play *play, uint64_t address, pid_t tid);
void play_exit(struct play *play, int thread);
/* Feeds the changes as a sample taken `elapsed` after the last. */
void play_sample(struct play *play, nanos elapsed);
/* The same, but the samples that were due meanwhile are missing. */
void play_gap(struct play *play, nanos elapsed);
/* Over all the time so far. */
struct summary *play_summary(struct play *play);

enum { X86_READ = 0, X86_NANOSLEEP = 35, X86_FSYNC = 74, X86_FUTEX = 202 };
