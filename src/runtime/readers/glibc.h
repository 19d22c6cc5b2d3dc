/* The decoder that all versions of glibc share, since their mutexes have one layout. */
#pragma once

#include "futex_wait.h"
#include "threadtop/runtime/futex.h"

/* As decode_futex in runtime_ops.h, for a mutex alone. */
bool glibc_decode_mutex(const struct futex_wait *wait, struct futex_object *object);
