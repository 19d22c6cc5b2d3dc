/* Sums the time of some threads into one inferred holder. */
#pragma once

#include "builder.h"

/* One thread's time with one stack. */
struct share {
    const struct thread_row *row;
    const struct stack_time *time;
    size_t rank; /* how it relates to the waiters */
};
typedef VEC(struct share) share_list;

/* `shares` must not be empty. The result belongs to the summary. */
struct inferred *holder_shares_sum(struct builder *builder, const share_list *shares);
