/* The look-ups of a thread's stack, and of what a language's runtime knows of the thread. */
#pragma once

#include "threadtop/runtime/language.h"
#include "worker.h"

/* Zeros, apart from the pointers in its first two members, are a new one. */
struct stack_reader {
    struct unwinder unwinder;
    struct language_readers languages;
    VEC(uint8_t) stack_copy;
};

/* Each takes a job whose `language` is set. */

/* JOB_STACK */
void stack_look_up(struct stack_reader *reader, struct target *target, struct job *job);
/* JOB_OWNER */
void stack_look_up_owner(struct stack_reader *reader, struct target *target, struct job *job);
/* JOB_UNWIND */
void stack_unwind_sample(struct stack_reader *reader, struct target *target, struct job *job,
                         const struct snapshot *snapshot);
void stack_reader_free(struct stack_reader *reader);
