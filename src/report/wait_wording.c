#include "wait_wording.h"

#include "threadtop/base/mem.h"

#define JAVA_BLIND_SPOT                                                                            \
    "A java.util.concurrent lock parks just as an idle pool does: jstack tells them apart."
#define PYTHON_BLIND_SPOT                                                                          \
    "A threading.Lock waits just as an empty queue does: py-spy tells them apart."

static const struct wait_wording by_cause[WAIT_CAUSES] = {
    [CAUSE_MMAP_LOCK] = {.verb = "wait for the process's memory-map lock",
                         .advice = "Map, unmap and protect less often: reuse buffers, or raise the "
                                   "allocator's mmap and trim thresholds."},
    [CAUSE_KERNEL_LOCK] = {.verb = "wait for a lock in the kernel",
                           .before_target = " on ",
                           .advice = "The wait channel names the kernel function; as root, the "
                                     "thread's detail shows its kernel stack."},
    [CAUSE_FILE_LOCK] =
        {.verb = "wait for a file lock",
         .before_target = " on ",
         .advice = "See why the holder keeps it: watch that process. lslocks lists all holders."},
    [CAUSE_STORAGE] = {.verb = "wait for storage",
                       .before_target = " for ",
                       .advice = "iostat -x shows whether the device is at its limit. If not, keep "
                                 "more requests in flight, or make them larger."},
    [CAUSE_MEMORY] =
        {.verb = "wait for the kernel to free memory",
         .advice =
             "Memory is short: check free, the cgroup's memory.max and /proc/pressure/memory."},
    [CAUSE_SLOW_READER] =
        {.verb = "wait to write to a full pipe",
         .before_target = ", read by ",
         .advice = "The reader sets the pace: watch it, or check that anything reads at all."},
    [CAUSE_SLOW_WRITER] =
        {.verb = "wait for input from a pipe",
         .before_target = ", written by ",
         .advice =
             "The writer sets the pace: watch it. If no input is due, this is only idleness."},
    [CAUSE_NETWORK] = {.verb = "wait for an answer",
                       .before_target = " from ",
                       .advice = "Look at that server; ss -ti shows whether the network is at "
                                 "fault. A subscriber with nothing due looks the same."},
    [CAUSE_FULL_QUEUE] = {.verb = "wait for room in a queue",
                          .advice = "The consumer sets the pace: make it faster, or run more of "
                                    "them. A longer queue only adds delay."},
    [CAUSE_RESOURCE] = {.verb = "wait in mid-task",
                        .advice = "Shorten the time for which each task keeps what they wait for, "
                                  "or raise its limit."},
    [CAUSE_STOP] = {.verb = "are stopped by a signal",
                    .advice = "kill -CONT, or fg in its shell, lets it go on."},
};

static const struct wait_wording by_kind[WAIT_KINDS] = {
    [WAIT_INODE_LOCK] = {.verb = "wait for the kernel's lock on one file or directory",
                         .before_target = ": ",
                         .advice = "Writes to one file, and changes to one directory, go one at a "
                                   "time. Spread them over several."},
    [WAIT_FILE_OFFSET_LOCK] = {.verb = "wait for a shared descriptor's offset",
                               .before_target = ": ",
                               .advice =
                                   "Use pread and pwrite, or open the file once for each thread."},
    [WAIT_USERFAULTFD] = {.verb = "wait for a userfaultfd handler to supply a page",
                          .advice = "Look at the thread or process that serves the faults."},
    [WAIT_PAGE_MIGRATION] = {.verb = "wait for pages that the kernel is moving",
                             .advice = "Compaction for huge pages or NUMA balancing moves them: "
                                       "see compact_ and numa_ in /proc/vmstat."},
    [WAIT_FSYNC] = {.verb = "wait for storage to flush",
                    .before_target = " ",
                    .advice = "Flush less often, for instance once for a group of writes. iostat "
                              "-x shows whether the device is slow."},
    [WAIT_DIRTY_THROTTLING] = {.verb = "are throttled for writing faster than storage takes it",
                               .before_target = ", to ",
                               .advice = "Write less, or to a faster device. iostat -x shows its "
                                         "rate; vm.dirty_bytes sets how much may be pending."},
    [WAIT_PAGE_FAULT] = {.verb = "wait for mapped pages to be read from storage",
                         .advice = "What it maps is not in the page cache. Give it more memory, or "
                                   "read ahead with madvise."},
    [WAIT_NFS_SERVER] =
        {.verb = "wait for an NFS server",
         .before_target = " for ",
         .advice =
             "Check the server and the network: nfsiostat, and dmesg for \"not responding\"."},
    [WAIT_FUSE_DAEMON] = {.verb = "wait for a FUSE file system's daemon",
                          .before_target = " for ",
                          .advice = "Watch the daemon behind that mount: it is slow or stuck."},
    [WAIT_JOURNAL] = {.verb = "wait for the file system's journal",
                      .before_target = " for ",
                      .advice = "Some process's fsync or flood of metadata keeps the journal busy: "
                                "see iotop and iostat -x."},
    [WAIT_MEMORY_HIGH] =
        {.verb = "are throttled for passing the cgroup's memory.high",
         .advice =
             "Raise memory.high, or use less memory. memory.events counts how often it is passed."},
    [WAIT_SWAP] = {.verb = "wait for their memory to come back from swap",
                   .advice =
                       "It needs more memory than it has: check free and the cgroup's memory.max."},
    [WAIT_TERMINAL_OUTPUT] = {.verb = "wait for a slow or stopped terminal",
                              .before_target = ", ",
                              .advice =
                                  "Send the output to a file, or press Ctrl-Q in that terminal."},
    [WAIT_MESSAGE_QUEUE_FULL] = {.verb = "wait for room in a message queue",
                                 .advice = "The receiver sets the pace: watch it."},
    [WAIT_CONNECT] = {.verb = "wait for a connection to be accepted",
                      .before_target = " by ",
                      .advice = "The peer is down, filtered or has a full backlog: check with ss "
                                "and from the other side."},
    [WAIT_CONNECT_OR_WRITE] = {.verb = "wait for a peer to accept a connection or take their data",
                               .before_target = ": ",
                               .advice = "ss -ti tells which: SYN-SENT if the peer is down or "
                                         "filtered, a full send queue if it reads slowly."},
    [WAIT_SOCKET_WRITE] = {.verb = "wait for a peer to take their data",
                           .before_target = ": ",
                           .advice = "The peer reads slowly, or the path is slow: ss -ti shows the "
                                     "window and retransmissions."},
    [WAIT_TRACED] = {.verb = "are stopped by a debugger",
                     .advice =
                         "TracerPid in /proc/PID/status names it. Continue there, or detach."},
    [WAIT_FROZEN] = {.verb = "are frozen",
                     .advice =
                         "Its cgroup is frozen: docker unpause, or write 0 to cgroup.freeze."},

    [WAIT_MALLOC_LOCK] = {.advice = "Allocate less often, raise MALLOC_ARENA_MAX, or use an "
                                    "allocator with a cache for each thread, such as jemalloc."},
    [WAIT_STDIO_LOCK] =
        {.advice = "They share one stream. Write less, or give each thread a buffer of its own."},

    [WAIT_JAVA_MONITOR] = {.advice = "jstack names the monitor and its owner. Shorten that "
                                     "synchronized block, or split it.",
                           .blind_spot = JAVA_BLIND_SPOT},
    [WAIT_JAVA_WAIT] = {.blind_spot = JAVA_BLIND_SPOT},
    [WAIT_JAVA_PARK] = {.blind_spot = JAVA_BLIND_SPOT},
    [WAIT_JAVA_SLEEP] = {.blind_spot = JAVA_BLIND_SPOT},
    [WAIT_JVM_SAFEPOINT] =
        {.advice =
             "The JVM has stopped them, most often to collect garbage: see -Xlog:safepoint,gc."},

    [WAIT_PYTHON_GIL] = {.advice = "Only one thread runs Python code at a time. Use processes, a "
                                   "free-threaded build, or native code that releases the GIL.",
                         .blind_spot = PYTHON_BLIND_SPOT,
                         .unique = true},
    [WAIT_PYTHON_LOCK] = {.blind_spot = PYTHON_BLIND_SPOT},

    [WAIT_POSTGRESQL_LOCK] = {.advice = "They wait for rows or tables that another transaction has "
                                        "locked: pg_blocking_pids() names it."},
    [WAIT_POSTGRESQL_LWLOCK] =
        {.advice = "wait_event in pg_stat_activity names the lock. Fewer connections queue less."},
};

const struct wait_wording *wait_wording_of(const struct wait_kind *kind)
{
    return &by_kind[kind->id];
}

struct wait_wording wait_wording_for_cause(const struct wait_kind *kind, enum wait_cause cause)
{
    static const struct wait_wording general = {.verb = "are held up",
                                                .before_target = " by ",
                                                .advice = "Their stacks show what they wait in."};
    const struct wait_wording *const sources[] = {&by_kind[kind->id], &by_cause[cause], &general};
    struct wait_wording words = {0};
    ARRAY_EACH (source, sources) {
        if (!words.verb) {
            words.verb = (*source)->verb;
            words.before_target = (*source)->before_target;
        }
        if (!words.advice)
            words.advice = (*source)->advice;
    }
    return words;
}
