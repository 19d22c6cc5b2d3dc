/* Finds processes: by name through libproc2, or from the id of any of their threads. */
#pragma once

#include "threadtop/base/error.h"
#include "threadtop/sample.h"

struct candidate {
    pid_t pid;
    int threads;
    char user[33];
    char name[NAME_SIZE];
};

typedef VEC(struct candidate) candidate_list;

/* Appends the live processes called `name`, other than this one. */
bool lookup_name(const char *name, candidate_list *found, struct error *error);
/* The process that has a thread with this id. */
bool lookup_id(pid_t id, pid_t *pid, struct error *error);
