/* Thresholds that several parts of the analysis share. */
#pragma once

/* A small effect is no finding: this many threads, on average, must be held up. */
#define MIN_HELD_UP 0.1
/* A queue, a pool or a barrier at which threads wait now and then is doing its job. */
#define MIN_BLOCKED_TASKS 0.4
/* A thread that has not run for this many seconds may be waiting for good. */
#define LONG_WAIT 1.0
/* A thread takes part in a finding about CPU time from this share of its own time on. */
#define NOTABLE_SHARE 0.05
/* Every wake-up queues for a moment, and other programs have their turns. Waiting for a CPU is a
 * finding from this many threads on, and from this share of the time that is spent on one. */
#define MIN_QUEUED 0.3
#define MIN_QUEUED_SHARE 0.25
/* CPUs are as good as full from this share on. */
#define FULL_USE 0.85
/* This much of a CPU is enough to be worth using. */
#define FREE_CPU 0.4
/* Work is serial if one thread is busy for this share of the time, and does this share of it all.
 */
#define SERIAL_BUSY 0.75
#define SERIAL_SHARE 0.85
/* Pauses for garbage collection are a finding from this share of the time on. */
#define MIN_GC_PAUSE 0.2
/* Readings of goroutines catch bursts, so a queue of runnable ones counts from this share of the
 * time on. */
#define MOSTLY_QUEUEING 0.6
