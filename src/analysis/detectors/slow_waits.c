/* Threads that are held up in the kernel: by storage, memory, a peer, a kernel lock or a stop. */
#include "../wait_group.h"

#define MIN_IN_IO 0.3 /* mean threads */

static const struct {
    enum wait_cause cause;
    enum finding_kind kind;
} causes[] = {
    {CAUSE_MMAP_LOCK, FINDING_MMAP_LOCK},    {CAUSE_KERNEL_LOCK, FINDING_KERNEL_LOCK},
    {CAUSE_FILE_LOCK, FINDING_FILE_LOCK},    {CAUSE_STORAGE, FINDING_DISK_IO},
    {CAUSE_MEMORY, FINDING_MEMORY_PRESSURE}, {CAUSE_SLOW_READER, FINDING_PIPE_FULL},
    {CAUSE_SLOW_WRITER, FINDING_INPUT_WAIT}, {CAUSE_NETWORK, FINDING_NETWORK_WAIT},
    {CAUSE_STOP, FINDING_STOPPED},
};

/* A healthy program spends some of its time on I/O. */
static double min_for(enum wait_cause cause)
{
    bool is_io = cause == CAUSE_STORAGE || cause == CAUSE_NETWORK || cause == CAUSE_SLOW_READER ||
                 cause == CAUSE_SLOW_WRITER;
    return is_io ? MIN_IN_IO : MIN_HELD_UP;
}

void detect_slow_waits(struct detection *detection)
{
    ARRAY_EACH (row, causes) {
        struct wait_group group = {.cause = row->cause};
        double mean_threads = wait_group_mean_threads(detection->summary, &group);
        if (!detection_holds(detection, row->kind, 0, mean_threads, min_for(row->cause)))
            continue;
        struct candidate *candidate =
            detection_add(detection, row->kind, FORM_SLOW_WAITS, 0, mean_threads);
        candidate->finding.figures.waits =
            wait_group_describe(detection->summary, &group, &candidate->finding);
        candidate->explains_cause = row->cause;
        /* An event loop is one thread, however many requests it is held up with. */
        const struct wait_row *wait = candidate->finding.wait;
        if (wait->demand && !(wait->kind->flags & KIND_AWAITS_REPLY))
            candidate->finding.rank += wait->demand->connections;
    }
}
