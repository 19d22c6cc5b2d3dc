/* When to read a process's runtime for its goroutines and its collector's pauses. */
#pragma once

#include "budgeted_worker.h"

/* All zeros is that of a process with nothing to read. */
struct runtime_schedule {
    struct job job; /* its kind is JOB_RUNTIME once a reader is known to be attached */
    bool thorough;  /* as in struct process_reading */
    bool queued;
    bool settled;     /* another reading is of use only once the process has run */
    nanos asked, cpu; /* at the last reading: the time, and the process's CPU time */
    nanos hurry_until;
    nanos interval; /* that the cost of that reading allows */
};

/* Takes any job of the process that the code worker has finished or skipped. */
void runtime_schedule_take_result(struct runtime_schedule *schedule, const struct job *job);
/* Adds the reading to the batch if it is due. `cpu` is the process's CPU time. */
void runtime_schedule_request(struct runtime_schedule *schedule, struct budgeted_worker *code,
                              nanos cpu);
