/* The first reading of threads that have just been found. */
#pragma once

#include "task.h"

/* Polls each task once. One that could not be read is left with no state letter. */
void initial_scan(struct task **tasks, size_t count, struct task_dir *dir);
