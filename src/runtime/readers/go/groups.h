/* Sums a sample of goroutines into a bounded number of groups. */
#pragma once

#include "resources.h"
#include "sampling.h"

enum { GO_MAX_GROUPS = 400, GO_MAX_OBJECTS_PER_STACK = 4 };

/* The texts of the wait reasons, read as they are needed. All zeros is a new one. */
struct go_reasons {
    char texts[UINT8_MAX + 1][NAME_SIZE];
};

/* Fills in the groups and the two counts of `reading`. */
void go_groups_make(const struct go_sample *sample, struct go_resources *resources,
                    struct go_reasons *reasons, struct process_reading *reading);
