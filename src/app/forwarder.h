/* Passes a signal on to the command, unless the command has had it already.
 *
 * The command shares threadtop's process group, as job control requires, and siginfo does not say
 * whether a signal was sent to the process or to its group. So a witness process waits in the same
 * group with all signals blocked: one that is pending there was sent to the group. */
#pragma once

#include "threadtop/base/clock.h"

#include <sys/types.h>

/* All zeros is one that has not been started. A set has bit N-1 for signal N, as in /proc. */
struct forwarder {
    pid_t witness;    /* a child, which is replaced after each signal to the group; 0 for none */
    int witness_pipe; /* it exits when this is closed */
    uint64_t held;    /* received, and not yet passed on or dropped */
    uint64_t carried; /* seen by an earlier witness, and not yet received */
    nanos due;        /* when to call forwarder_flush, if any are held */
};

/* Call it before the command is started. */
void forwarder_start(struct forwarder *forwarder);
void forwarder_stop(struct forwarder *forwarder);

/* Holds a signal for 0.2 s, because timeout(1) signals its child first and then the group. */
void forwarder_hold(struct forwarder *forwarder, int number);
/* Sends the command those held signals that it has not had. */
void forwarder_flush(struct forwarder *forwarder, pid_t command);
