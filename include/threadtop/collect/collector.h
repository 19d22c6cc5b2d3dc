/* Takes samples of the processes under watch. Nothing here takes a target's mmap_lock. */
#pragma once

#include "threadtop/base/error.h"
#include "threadtop/evidence/sample.h"

struct collector;
struct procfs;

/* When the descendants of a process that is added are watched too. */
enum following {
    FOLLOW_NEVER,
    FOLLOW_ALWAYS,
    FOLLOW_IF_DELEGATING, /* from the moment that it is seen to leave its work to them */
};

/* Raises the soft limit on descriptors, so start any command first, and any thread after. */
struct collector *collector_new(enum following following, struct error *error);
/* The same with another /proc, which must outlive it. The machine's load is still the real one. */
struct collector *collector_new_on(const struct procfs *procfs, enum following following,
                                   struct error *error);
void collector_free(struct collector *collector);

/* `first` is EVENT_BORN for the command that was started for this watch, else EVENT_FOUND. */
bool collector_add(struct collector *collector, pid_t pid, enum event first, struct error *error);
/* Every sample does this. Thousands of children take a while, so call it before the time starts to
 * count, too. */
void collector_find_children(struct collector *collector);
bool collector_follows_children(const struct collector *collector);
/* From the next sample on, follows all descendants if it follows none, and otherwise none. Returns
 * false and changes nothing if only descendants are left. */
bool collector_toggle_children(struct collector *collector);
/* Names the one ordinary child of threadtop's that is not part of the command; or 0. */
void collector_set_own_child(struct collector *collector, pid_t pid);
/* Whether any process that was added is still there; with FOLLOW_ALWAYS, or any descendant. */
bool collector_has_targets(const struct collector *collector);

/* Samples at `time`. `thorough` reads every thread, as the last sample of a report should.
 * If it is interrupted for long, the sample has a later time. The caller fills in `period`,
 * `slowed`, `own_cpu` and `command`. */
struct sample *collector_sample(struct collector *collector, nanos time, bool thorough);

/* Makes a thread active, so that it is read in every sample for a while. */
void collector_activate_thread(struct collector *collector, pid_t tid);

/* A thread's kernel stack, a function a line. False if it cannot be read: that takes root. */
bool collector_kernel_stack(pid_t pid, pid_t tid, char *text, size_t size);
