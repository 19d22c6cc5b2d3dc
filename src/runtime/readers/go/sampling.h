/* Chooses the goroutines to read, and how many each one stands for.
 *
 * Up to a few thousand, all are read. Beyond that, the runtime's list is divided into blocks. A
 * reading takes one run of neighbours from each block, and the next reading takes the next run. Up
 * to a few dozen of each class (a state, reason and stack) are then tracked: they are read every
 * time and stand only for themselves. So a small class has its exact count once it is found, by the
 * sample or by rare_search.h. */
#pragma once

#include "rare_search.h"

struct sampled_goroutine {
    struct goroutine *goroutine;
    double weight;
    size_t run; /* which run of neighbours it was drawn with, from 1; 0 if it was sure to be read */
};

/* All zeros is a new one. */
struct go_sample {
    VEC(struct sampled_goroutine) members; /* dead ones too */
    goroutine_flags tracked;
    struct rare_search search;
    bool partial; /* the last reading has not read them all */
    size_t readings;
    size_t quiet_readings; /* in a row, that have found no new wait */
};

/* Reads the next sample, which is far larger if `thorough`. Its pointers are valid until
 * goroutines_list() is called again. */
void go_sample_read(struct go_sample *sample, struct goroutines *goroutines, nanos now,
                    bool thorough);
/* Whether more readings would add nothing, as long as the process does not run. */
bool go_sample_is_finished(const struct go_sample *sample);
void go_sample_free(struct go_sample *sample);

/* Counts the different runs among members that come in order. */
struct run_count {
    size_t runs, last;
};
void run_count_add(struct run_count *count, const struct sampled_goroutine *member);
/* Whether what was seen in these runs can be scaled. One or two may hold all that there is. */
bool run_count_is_enough(struct run_count count);
