/* Finds the thread that holds a monitor, a synchronizer or a class's initialisation. These read the
 * Java heap. */
#pragma once

#include "awaited.h"

/* 0 if it is free, or its owner is a virtual thread that is not mounted. */
pid_t monitor_owner(struct threads *threads, struct java_thread *waiter,
                    const struct awaited *awaited);
/* Sets `owner` and `owner_gone` for an AbstractOwnableSynchronizer. Returns whether it has one. */
bool synchronizer_owner(struct threads *threads, uint64_t object, struct thread_reading *reading);
/* The thread that a java.lang.Thread runs on; 0 if there is none. */
pid_t thread_object_tid(struct threads *threads, uint64_t object);

/* The class whose initialiser the thread waits for, and in `owner` the thread that runs it. NULL if
 * there is none. `lock` is the object that it waits on, and `sp` its stack pointer. */
const struct java_class *awaited_class(struct threads *threads, const struct java_thread *waiter,
                                       uint64_t lock, uint64_t sp, pid_t *owner);
