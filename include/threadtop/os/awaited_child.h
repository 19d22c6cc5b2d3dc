/* Finds the child process that a thread waits for. */
#pragma once

#include "threadtop/os/target.h"

/* Whether a thread in this call and state may be waiting for a child to exit or to exec. */
bool awaited_child_is_possible(const struct call *call, char letter);
/* A RESOURCE_CHILD, which has a peer if only one child can end the wait. RESOURCE_NONE for a clone
 * that waits for no child. The call is that of target->tid. */
struct resource awaited_child(struct target *target, const struct call *call);
