/* Reads one thread of a JVM: its name, its stack, and the object that it waits on. */
#pragma once

#include "../language_ops.h"

enum reading_result hotspot_read_thread(void *attached, const struct thread_query *query,
                                        struct thread_reading *reading);
