/* Refines the kind of a wait by its stack and its futex's layout. */
#pragma once

#include "threadtop/evidence/wait_evidence.h"

/* `otherwise` is all that is known without them. */
enum wait_kind_id classify_closely(const struct wait_evidence *evidence,
                                   enum wait_kind_id otherwise);

/* What a running thread's innermost frames are: locking code at all, and a part of it that only
 * contention reaches. */
enum locking_code { CODE_OTHER, CODE_LOCKING, CODE_CONTENDED };
enum locking_code runtime_locking_code(const struct stack *stack);

/* Whether the stack is inside a channel whose receiver a pool's threads may share behind a lock. */
bool runtime_uses_shared_receiver(const struct stack *stack);
