/* Writes to a descriptor from a thread of its own, so that a stopped terminal, a full pipe or a
 * hung mount never blocks the caller. The queue has no limit: callers bound it by sink_backlog. */
#pragma once

#include "events.h"

/* Callers stop writing to an output whose backlog passes this. */
enum { MAX_BACKLOG_MB = 32, MAX_BACKLOG = MAX_BACKLOG_MB << 20 };

struct sink;

/* The sink owns the descriptor. Its thread starts with the first write. */
struct sink *sink_new(int fd);
/* Queues a copy. After a failure it discards the data. */
void sink_write(struct sink *sink, const void *data, size_t len);
/* The bytes that are queued and not yet written. */
size_t sink_backlog(struct sink *sink);
/* The errno of the first write that failed, or 0. */
int sink_failure(struct sink *sink);

/* Waits until the backlog is empty, an event comes or the deadline passes. Returns the HAPPENED
 * flags. */
unsigned sink_wait(struct sink *sink, struct events *events, nanos deadline);
/* Waits until all is written, and frees the sink. Returns 0 or an errno. Once threadtop has been
 * told to stop, it gives up with ETIME if the descriptor accepts nothing for two seconds. */
int sink_close(struct sink *sink, struct events *events);

/* Sets the message for an errno from these functions, and returns false. */
bool sink_explain(int failure, const char *name, struct error *error);
