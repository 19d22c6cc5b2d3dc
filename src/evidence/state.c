#include "threadtop/evidence/state.h"

const struct state_info state_info[STATES] = {
    [STATE_RUNNING] = {"running", 'R', "on a CPU"},
    [STATE_RUNNABLE] = {"runnable", 'Q', "wants a CPU and has none, throttling included"},
    [STATE_FUTEX] = {"futex", 'F', "in a mutex, condition variable, semaphore, join or barrier"},
    [STATE_IO] = {"io", 'I', "waits for a disk, file system, socket, pipe or terminal"},
    [STATE_KERNEL] = {"kernel", 'K', "waits for mmap_lock, an inode or file lock, or memory"},
    [STATE_SLEEP] = {"sleep", 'S', "waits for a timer, event, connection, signal or child"},
    [STATE_STOPPED] = {"stopped", 'T', "stopped, traced, frozen or a zombie"},
    [STATE_UNKNOWN] = {"unknown", '?', "blocked, and nothing readable says why"},
};
