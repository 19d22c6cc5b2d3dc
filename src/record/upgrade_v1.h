/* Brings the entries of a version 1 recording to their present form. Their fields have been read
 * under their old keys (`v1_key` in line_kinds.c). */
#pragma once

#include "threadtop/evidence/resource.h"

/* `pid` is the waiter's process. New strings go to `arena`. */
void upgrade_v1_resource(struct resource *resource, pid_t pid, struct arena *arena);
void upgrade_v1_relation(struct relation *relation);
