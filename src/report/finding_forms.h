/* A function for each form of finding. finding_text.c chooses among them. */
#pragma once

#include "finding_text.h"
#include "sentence.h"
#include "threadtop/report/describe.h"
#include "wait_places.h"

typedef struct finding_text form_function(const struct summary *summary,
                                          const struct finding *finding, struct arena *arena);

/* finding_text_stuck.c */
form_function word_deadlock, word_abandoned_lock, word_stuck_process, word_probable_deadlock;
/* finding_text_locks.c */
form_function word_one_lock, word_many_locks;
/* finding_text_tasks.c */
form_function word_blocked_tasks, word_backlog, word_thread_growth;
/* finding_text_spinning.c */
form_function word_spinning, word_busy_waiting;
/* finding_text_waits.c */
form_function word_slow_waits, word_unclear_waits;
/* finding_text_idle.c */
form_function word_all_well;
/* finding_text_cpu.c */
form_function word_kernel_cpu, word_quota, word_affinity, word_saturation, word_one_thread,
    word_taking_turns;
/* finding_text_runtime.c */
form_function word_gc, word_runnable_goroutines;
/* finding_text_exit.c */
form_function word_crash, word_too_short;
