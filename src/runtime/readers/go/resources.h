/* Names what goroutines wait on: descriptors by their peers, and objects by their symbols. */
#pragma once

#include "wait_object.h"

/* Zeros, apart from `program`, are a new one. */
struct go_resources {
    const struct go_program *program;
    nanos now;
    int rations; /* that this reading may use; 0 before the first */

    struct map descriptors; /* by number */
    int lookups;            /* in this reading */
    nanos lookup_time;
    bool unfinished; /* the ration has not been enough for all the new descriptors */

    struct map symbols; /* allocated names, by address; "" for none */
    struct map holders; /* the addresses of globals, by the pointer that each holds */
    nanos next_holder_scan;
};

/* Starts a reading, with a new ration of look-ups. Earlier results are then no longer valid. */
void go_resources_begin(struct go_resources *resources, nanos now, bool thorough);
/* NULL if it is not known, as when this reading's ration is used up. */
const struct resource *go_descriptor_resource(struct go_resources *resources,
                                              const struct go_wait_object *object);
/* Sets `name` or `on_heap` of an object in memory. */
void go_name_object(struct go_resources *resources, struct resource *resource);
void go_resources_free(struct go_resources *resources);
