#include "threadtop/evidence/state.h"

const struct state_info state_info[STATES] = {
    [STATE_RUNNING] = {"running", 'R', "on a CPU", .sort_rank = 0},
    [STATE_RUNNABLE] = {"runnable", 'Q', "wants a CPU and has none, throttling included",
                        .sort_rank = 1},
    [STATE_FUTEX] = {"futex", 'F', "in a mutex, condition variable, semaphore, join or barrier",
                     .sort_rank = 2},
    [STATE_IO] = {"io", 'I', "waits for a disk, file system, socket, pipe or terminal",
                  .sort_rank = 3},
    [STATE_KERNEL] = {"kernel", 'K', "waits for mmap_lock, an inode or file lock, or memory",
                      .sort_rank = 4},
    [STATE_SLEEP] = {"sleep", 'S', "waits for a timer, event, connection, signal or child",
                     .sort_rank = 5},
    [STATE_STOPPED] = {"stopped", 'T', "stopped, traced, frozen or a zombie", .sort_rank = 6,
                       .rare = true},
    [STATE_UNKNOWN] = {"unknown", '?', "blocked, and nothing readable says why", .sort_rank = 7,
                       .rare = true},
};
