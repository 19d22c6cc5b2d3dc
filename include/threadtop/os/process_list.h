/* Finds processes: through libproc2, or from the id of any of their threads. */
#pragma once

#include "threadtop/base/error.h"
#include "threadtop/evidence/sample.h"

struct process_entry {
    pid_t pid, parent;
    int threads;
    double cpus; /* since the last listing; NAN in the first */
    char user[33];
    char name[NAME_SIZE];
};

typedef VEC(struct process_entry) process_list;

/* State that is kept between listings; all zeros at first. */
struct process_list {
    struct pids_info *info;
    nanos listed_at;
};

/* Replaces `found` with the live processes, except threadtop and kernel threads. With `name`, only
 * those of that name. */
bool process_list_read(struct process_list *list, const char *name, process_list *found,
                       struct error *error);
void process_list_close(struct process_list *list);

/* Appends every process with its id and parent alone, which is much faster. */
void process_list_parents(process_list *found);
/* The process that has a thread with this id. */
bool process_of_thread(pid_t id, pid_t *pid, struct error *error);
