/* Chooses the goroutines to read, and how many each one stands for.
 *
 * Up to a few thousand, all are read. Beyond that, a reading takes every nth run of neighbours in
 * the runtime's list, and the next reading takes the runs after those. Up to a few dozen of each
 * class (a state, reason and stack) are then tracked: they are read every time and stand only for
 * themselves. So a small class has its exact count once it is found. */
#pragma once

#include "goroutines.h"

struct sampled_goroutine {
    struct goroutine *goroutine;
    double weight;
    size_t run; /* which run of neighbours it was drawn with, from 1; 0 if it was sure to be read */
};

/* All zeros is a new one. */
struct go_sample {
    VEC(struct sampled_goroutine) members; /* dead ones too */
    VEC(bool) tracked;                     /* by index in the runtime's list */
    size_t readings;
};

/* Reads the next sample. Its pointers are valid until goroutines_list() is called again. */
void go_sample_read(struct go_sample *sample, struct goroutines *goroutines, nanos now);
void go_sample_free(struct go_sample *sample);

/* Equal for goroutines of one class. */
uint64_t goroutine_class(const struct goroutine *goroutine);

/* Counts the different runs among members that come in order. */
struct run_count {
    size_t runs, last;
};
void run_count_add(struct run_count *count, const struct sampled_goroutine *member);
/* Whether what was seen in these runs can be scaled. One or two may hold all that there is. */
bool run_count_is_enough(struct run_count count);
