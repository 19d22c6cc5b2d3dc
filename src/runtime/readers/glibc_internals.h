/* Recognises glibc's private structures around a futex, by fields that chance is unlikely to
 * imitate. It needs no symbols. */
#pragma once

#include "futex_wait.h"

/* Whether the futex is the tid field of a thread descriptor. Before 2.43, pthread_join waits on
 * that field. */
bool glibc_is_tid_field(const struct futex_wait *wait);
/* Whether the futex lies in a thread descriptor, past the tid field. From 2.43, pthread_join waits
 * there. `tid` is set to that field, which is not a valid id once the thread has been joined. */
bool glibc_find_tid_before(const struct futex_wait *wait, uint32_t *tid);
/* Whether the futex is the first field of a malloc arena, which is its lock. */
bool glibc_is_arena(const struct futex_wait *wait);
