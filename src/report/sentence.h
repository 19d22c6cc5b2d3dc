/* Builds the one sentence of a finding. Results are constants, or belong to `arena`. */
#pragma once

#include "threadtop/base/mem.h"

#include <stdbool.h>

enum { LONGEST_SENTENCE = 240 }; /* three lines of an 80-column terminal */

/* "1 thread waits for X", "3 threads wait for X", "2.6 threads wait for X". `predicate` is in the
 * plural, and begins with its verb; it may be NULL. */
const char *sentence_count(double count, const char *noun, const char *predicate,
                           struct arena *arena);
/* "1 more waits for X", "3 more wait for X". */
const char *sentence_more(double count, const char *predicate, struct arena *arena);
/* "1 CPU", "1.9 CPUs". */
const char *sentence_cpus(double count, struct arena *arena);
/* "1.5 of the 1.9 CPUs", "nearly all of the 2 CPUs". */
const char *sentence_part_of_cpus(double part, double whole, struct arena *arena);
/* As sentence_count(), for threads. */
const char *sentence_threads(double count, const char *predicate, struct arena *arena);
/* The same for goroutines or threads. */
const char *sentence_tasks(double count, bool goroutines, const char *predicate,
                           struct arena *arena);
/* "waits for its turn", of "wait for their turn". */
const char *sentence_singular(const char *predicate, struct arena *arena);
/* "40 ms", "2.5 s", "90 s". */
const char *sentence_duration(double seconds, struct arena *arena);
/* Adds a clause of minor importance, if there is room for it. */
const char *sentence_offer(const char *sentence, const char *clause, struct arena *arena);
/* Makes it short enough: first by leaving only the end of each path, and then by cutting it. */
const char *sentence_fit(const char *sentence, struct arena *arena);
