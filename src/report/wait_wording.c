#include "wait_wording.h"

#include "threadtop/base/mem.h"

#define METADATA_ADVICE                                                                            \
    "An open transaction or LOCK TABLES is in the way, and a waiting ALTER TABLE holds up all "    \
    "later queries. Find it in SHOW PROCESSLIST and information_schema.innodb_trx, and end it; "   \
    "lower lock_wait_timeout for schema changes."
#define STALL_VERB "are held back by a RocksDB write stall"
#define STALL_ADVICE                                                                               \
    "Flushes or compactions have fallen behind: the database's LOG says which. Raise "             \
    "max_background_jobs or the write buffers, or write less."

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
    [CAUSE_NETWORK] =
        {.verb = "wait for an answer",
         .before_target = " from ",
         .advice = "Look at that server. Over TCP, ss -ti shows whether the network is at fault. "
                   "Over a Unix socket, a subscriber with nothing due looks the same."},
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
                         .before_target = ": ",
                         .advice =
                             "What it maps is not in the page cache. Give it more memory, or "
                             "read ahead with madvise. If no file is named, it may be swap: see "
                             "VmSwap in /proc/PID/status."},
    [WAIT_PAGE_IO] = {.verb = "wait for pages of a file or of swap to be read or written",
                      .advice = "A disk, NFS, FUSE and swap look alike without the system call. "
                                "Run threadtop with sudo to tell them apart."},
    [WAIT_FILE_SYSTEM] = {.verb = "wait in a file system",
                          .before_target = " for ",
                          .advice = "Its storage may be slow, which iostat -x shows, or they may "
                                    "queue for one of its locks. As root, the thread's detail "
                                    "shows its kernel stack."},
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
    [WAIT_CLIENT_REQUEST] = {.verb = "wait for their client to send more"},
    [WAIT_FIFO_OPEN] = {.verb = "wait for another process to open a FIFO",
                        .before_target = ": ",
                        .advice = "An open of a FIFO blocks until its other end is opened too. "
                                  "Start that process, or open with O_NONBLOCK."},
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

    [WAIT_GO_SEND] = {.verb = "wait to send on a channel",
                      .advice = "The receivers set the pace: make them faster, or run more. If "
                                "none is left, these goroutines have leaked."},
    [WAIT_GO_GC] = {.verb = "wait for the garbage collector"},
    [WAIT_GO_PARKED] = {.verb = "are parked"},
    [WAIT_GO_DIAL] = {.verb = "wait for a connection to a server",
                      .advice = "The server is slow to accept, or the Transport's MaxConnsPerHost "
                                "is reached. Other goroutines show which."},
    [WAIT_GO_EMPTY_POOL] = {.verb = "wait for a database connection",
                            .advice = "All that SetMaxOpenConns allows are in use. Look for slow "
                                      "queries, and for a Rows or Tx that is never closed."},
#include "wait_wording_java.def"
#include "wait_wording_python.def"

    [WAIT_RUBY_GVL] = {.advice = "Only one thread runs Ruby code at a time. Use more processes and "
                                 "fewer threads in each, or Ractors.",
                       .unique = true},
    [WAIT_RUBY_MUTEX] = {.advice = "Thread.list with each thread's backtrace shows who is inside "
                                   "it. Do less in that synchronize block, or split it."},

    [WAIT_FUTURE] = {.verb = "wait for a future",
                     .advice = "See what the thread that is to supply the result does. If the task "
                               "is still queued, its pool is too small or waits for itself."},
    [WAIT_LATCH] =
        {.verb = "wait at a latch",
         .advice = "See what holds up the threads that have yet to count it down or notify it."},
    [WAIT_TASK_GROUP] = {.verb = "wait for parallel tasks to finish",
                         .advice = "The slowest task sets the pace. Split the work more finely, or "
                                   "see what holds up the workers."},
    [WAIT_EMPTY_POOL] = {.verb = "wait for a pool that has nothing free",
                         .advice = "See what its users do. If they are only many, raise its size: "
                                   "in Apache, MaxRequestWorkers or a backend's max."},
    [WAIT_LOADER_LOCK] =
        {.advice =
             "dlopen holds it while it reads a library and runs its constructors. Load libraries "
             "at the start, keep constructors short, and keep the results of dlsym."},
    [WAIT_NAME_LOOKUP] =
        {.verb = "wait for a name look-up",
         .before_target = " from ",
         .advice = "Time it with getent hosts NAME, and check the servers and search domains in "
                   "/etc/resolv.conf. Cache the addresses, or run a caching resolver."},
    [WAIT_ABSEIL_MUTEX] = {.noun = "an Abseil mutex"},

    [WAIT_POSTGRESQL_LOCK] = {.advice = "Another transaction has locked what they need: "
                                        "pg_blocking_pids() names it, and pg_locks the object."},
    [WAIT_POSTGRESQL_ROW] =
        {.advice = "They change rows that an open transaction has changed: pg_blocking_pids() "
                   "names it. Commit sooner, or spread the updates over more rows."},
    [WAIT_POSTGRESQL_TABLE] = {.advice =
                                   "pg_blocking_pids() names the transaction in the way. A waiting "
                                   "ALTER TABLE holds up all later queries: set lock_timeout for "
                                   "it, and idle_in_transaction_session_timeout."},
    [WAIT_POSTGRESQL_TRANSACTION] = {.advice =
                                         "They wait for older transactions to end, as CREATE INDEX "
                                         "CONCURRENTLY does: pg_blocking_pids() names them."},
    [WAIT_POSTGRESQL_ADVISORY] = {.advice = "The application takes this lock: pg_locks, where "
                                            "locktype is advisory, shows its key and its holder."},
    [WAIT_POSTGRESQL_EXTENSION] = {.advice =
                                       "They all add pages to one table or index. Insert with COPY "
                                       "or from fewer connections, or partition it."},
    [WAIT_POSTGRESQL_LWLOCK] =
        {.advice = "wait_event in pg_stat_activity names the lock. Fewer connections queue less."},
    [WAIT_POSTGRESQL_SPINLOCK] =
        {.advice = "Its holder has probably lost its CPU. Run fewer active connections."},
    [WAIT_POSTGRESQL_WAL] =
        {.advice =
             "Commits queue for the WAL's flush. Put more work in each transaction, move pg_wal to "
             "faster storage, or turn off synchronous_commit where the last commits may be lost.",
         .unique = true},
    [WAIT_POSTGRESQL_STANDBY] =
        {.verb = "wait for a synchronous standby to confirm their commits",
         .advice = "pg_stat_replication shows whether the standbys in synchronous_standby_names "
                   "are connected, and how far they lag."},

    [WAIT_MARIADB_METADATA] = {.advice = METADATA_ADVICE},
    [WAIT_MYSQL_METADATA] = {.advice = METADATA_ADVICE},
    [WAIT_MYSQL_TABLE] = {.advice = "MyISAM, Aria and MEMORY lock whole tables: SHOW PROCESSLIST "
                                    "shows the statement in the way. InnoDB locks only rows."},
    [WAIT_MYSQL_USER_LOCK] =
        {.advice =
             "The application takes this lock: IS_USED_LOCK() names the connection that holds it."},
    [WAIT_MYSQL_GROUP_COMMIT] =
        {.verb = "wait for the binary log's group commit",
         .advice = "Its leader writes and flushes for all. Put more work in each transaction, or "
                   "move the logs to faster storage; see sync_binlog."},
    [WAIT_MYSQL_REPLICA] =
        {.verb = "wait for a semisynchronous replica to confirm their commits",
         .advice = "Check the replicas and the network: SHOW STATUS LIKE 'Rpl_semi_sync%'."},
    [WAIT_INNODB_ROW] =
        {.advice = "An open transaction has locked their rows: sys.innodb_lock_waits names it. "
                   "Commit sooner, or index the search so that it locks fewer rows.",
         .noun = "an InnoDB row lock"},
    [WAIT_INNODB_LATCH] = {.advice = "They need the same pages or index: see SEMAPHORES in SHOW "
                                     "ENGINE INNODB STATUS. Fewer connections queue less.",
                           .noun = "an InnoDB latch"},
    [WAIT_INNODB_LOG] = {.verb = "wait for InnoDB to write its redo log",
                         .advice = "Put more work in each transaction, or move the log to faster "
                                   "storage; see innodb_flush_log_at_trx_commit."},
    [WAIT_INNODB_LATCH_OR_LOG] =
        {.verb = "wait for an InnoDB latch or redo log write",
         .advice = "If a thread is flushing ib_logfile0, commits set the pace: put more work in "
                   "each. The server's debug symbols tell the two apart."},
    [WAIT_INNODB_FLUSH] = {.verb = "wait for InnoDB to write out dirty pages",
                           .advice = "The buffer pool or the redo log is full. Enlarge it, or "
                                     "raise innodb_io_capacity if the device can take more."},

    [WAIT_SQLITE_BUSY] = {.advice =
                              "A database has one writer at a time, and the others sleep and "
                              "retry. Shorten the transactions, or hand all writes to one thread. "
                              "Outside WAL mode, readers and the writer block each other too.",
                          .noun = "SQLite's write lock"},

    [WAIT_ROCKSDB_WRITE_GROUP] = {.verb = "wait for the leader of a RocksDB write group",
                                  .advice = "The leader writes the log for all. Put more in each "
                                            "WriteBatch, or set sync on fewer writes."},
    [WAIT_ROCKSDB_STALL] = {.verb = STALL_VERB, .advice = STALL_ADVICE},
    [WAIT_ROCKSDB_DELAY] = {.verb = STALL_VERB, .advice = STALL_ADVICE},
    [WAIT_ROCKSDB_RATE_LIMIT] =
        {.verb = "wait for RocksDB's rate limiter",
         .advice = "It paces flushes and compactions. Raise its rate if writes stall."},
    [WAIT_ROCKSDB_ROW] = {.advice =
                              "Another transaction has locked their keys: GetLockStatusData() "
                              "names it. Commit sooner, or spread the keys."},
};

const struct wait_wording *wait_wording_of(const struct wait_kind *kind)
{
    return &by_kind[kind->id];
}

bool wait_wording_has_verb(const struct wait_kind *kind)
{
    return by_kind[kind->id].verb || by_cause[kind->cause].verb;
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
