/* To add a wait, add a rule. The first that matches wins, so the specific go before the general.
 *
 * Inlining decides which function a kernel names as the wait channel, so each list holds the names
 * of several versions and compilers, and a rule also lists the calls that alone settle it. */
#include "threadtop/analysis/classify.h"

#include "threadtop/base/mem.h"
#include "threadtop/base/text.h"

#include <string.h>

/* A rule matches if the letter is listed (or none is), and so is the call or the wait channel. B is
 * LETTER_BRIEF. */
struct rule {
    struct verdict verdict;
    const char *letters;
    const char *calls;
    const char *wchans;
    bool both;                   /* the call and the wait channel must both be listed */
    enum resource_kind resource; /* if set, the wait must also be on such an object */
    bool writing;                /* if set, it must be a poll for room to write */
    bool (*test)(const struct wait_evidence *evidence_seen); /* if set, it must pass too */
};

#define NO_WCHAN "-"
#define ANY_LOCK_WCHANS                                                                            \
    "rwsem_* call_rwsem_* down_read* down_write* __down* mutex_lock* __mutex_lock* "               \
    "percpu_rwsem_wait"
#define VAGUE_WCHANS NO_WCHAN " do_syscall_64 " ANY_LOCK_WCHANS
#define FUTEX_WCHANS "futex_wait* __futex_wait futex_do_wait futex_sleep_multiple do_futex futex"
#define TIMER_WCHANS                                                                               \
    "hrtimer_nanosleep* do_nanosleep common_nsleep* do_cpu_nanosleep alarm_timer_nsleep"
#define PAGE_WCHANS                                                                                \
    "folio_wait_* __folio_lock* wait_on_page_* __lock_page* filemap_* __filemap_* "                \
    "generic_file_buffered_read io_schedule*"
#define DISK_WCHANS                                                                                \
    "submit_bio_wait bio_await* blk_* __bio_queue_enter __wait_on_buffer __lock_buffer "           \
    "__sync_dirty_buffer __bread_gfp dio_await_one get_request rq_qos_wait wbt_wait "              \
    "iomap_dio_rw __iomap_dio_rw __blkdev_direct_IO* blkdev_direct_IO wb_wait_for_completion "     \
    "inode_wait_for_writeback __inode_wait_for_writeback ext4_read_bh xfs_buf_iowait "             \
    "btrfs_start_ordered_extent* read_extent_buffer_pages cv_wait_common"
#define JOURNAL_WCHANS                                                                             \
    "jbd2_* wait_transaction_locked add_transaction_credits start_this_handle "                    \
    "do_get_write_access xlog_* xfs_log_force* wait_for_commit wait_log_commit"
#define MAP_CALLS "mmap mmap2 munmap mprotect pkey_mprotect mremap brk madvise mlock* munlock*"
#define READ_CALLS "read readv pread64 preadv*"
#define WRITE_CALLS "write writev pwrite64 pwritev*"
#define RECEIVE_CALLS READ_CALLS " recv*"
#define SEND_CALLS WRITE_CALLS " send*"
#define TRANSFER_CALLS RECEIVE_CALLS " " WRITE_CALLS " send sendto sendmsg sendmmsg"
#define COPY_CALLS "sendfile* splice tee vmsplice copy_file_range"
#define PATH_CALLS                                                                                 \
    "open* creat close stat* lstat* fstat* newfstatat access faccessat* getdents* readlink* "      \
    "unlink* rename* mkdir* rmdir link* symlink* truncate* ftruncate* fallocate chmod fchmod* "    \
    "chown* fchown* utime* chdir getxattr lgetxattr fgetxattr readahead fadvise64* io_submit"

static bool is_frozen(const struct wait_evidence *evidence_seen)
{
    return evidence_seen->condition.freezer == FREEZER_FROZEN;
}

static bool may_be_frozen(const struct wait_evidence *evidence_seen)
{
    return evidence_seen->condition.freezer == FREEZER_UNKNOWN;
}

static bool is_dumping_core(const struct wait_evidence *evidence_seen)
{
    return evidence_seen->condition.dumping_core;
}

static bool is_kernel_thread(const struct wait_evidence *evidence_seen)
{
    return evidence_seen->condition.kernel_thread;
}

static bool is_on_socket(const struct wait_evidence *evidence_seen)
{
    enum resource_kind kind = evidence_seen->detail.resource.kind;
    return kind == RESOURCE_OUTBOUND || kind == RESOURCE_ACCEPTED || kind == RESOURCE_BOUND ||
           kind == RESOURCE_SOCKET;
}

static bool is_on_pipe(const struct wait_evidence *evidence_seen)
{
    enum resource_kind kind = evidence_seen->detail.resource.kind;
    return kind == RESOURCE_PIPE || kind == RESOURCE_STDIN || kind == RESOURCE_OWN_PIPE;
}

/* clang-format off */
static const struct rule rules[] = {
    /* A stopped thread still shows the call that it was in. */
    {{STATE_STOPPED, "stopped by a signal", IDLE_NO, FINDING_STOPPED}, "T"},
    {{STATE_STOPPED, "stopped by a tracer", IDLE_NO, FINDING_STOPPED}, "t"},
    {{STATE_STOPPED, "exited", IDLE_YES}, "ZXx"},
    {{STATE_STOPPED, "parked", IDLE_YES}, "P"},
    {{STATE_STOPPED, "core dump", IDLE_NO, FINDING_CRASHED}, .test = is_dumping_core},
    {{STATE_STOPPED, "frozen", IDLE_NO, FINDING_STOPPED}, .test = is_frozen},
    {{STATE_STOPPED, "frozen", IDLE_NO, FINDING_STOPPED}, .wchans = "__refrigerator do_freezer_trap"},
    /* Where the cgroup does not say. The v2 freezer's function may be inlined. The v1 freezer changes
     * the state of these waits in place, and they are never uninterruptible otherwise. */
    {{STATE_STOPPED, "frozen", IDLE_NO, FINDING_STOPPED}, "S", .wchans = "get_signal", .test = may_be_frozen},
    {{STATE_STOPPED, "frozen", IDLE_NO, FINDING_STOPPED}, "D",
     .wchans = "futex_wait_queue* __futex_wait futex_do_wait do_sigtimedwait " TIMER_WCHANS, .test = may_be_frozen},
    {{STATE_SLEEP, "kernel work", IDLE_YES}, "I", .test = is_kernel_thread},

    /* Wait channels that say more than any call can: D is not always I/O. */
    {{STATE_KERNEL, "mmap_lock", IDLE_NO, FINDING_MMAP_LOCK}, "D",
     .wchans = "vm_mmap_pgoff __vm_munmap vm_munmap munmap do_mprotect_pkey mprotect brk mremap do_mremap "
               "madvise do_madvise madvise_lock __mm_populate do_mlock dup_mmap dup_mm exit_mm "
               "mmap_read_lock* mmap_write_lock* lock_mm_and_find_vma get_mmap_lock_carefully "
               "do_user_addr_fault do_page_fault __do_page_fault "
               "__vma_start_write vma_start_write __vma_enter_locked __vma_start_exclude_readers"},
    {{STATE_KERNEL, "mmap_lock", IDLE_NO, FINDING_MMAP_LOCK}, "DB", MAP_CALLS, VAGUE_WCHANS, .both = true},
    {{STATE_KERNEL, "memory.high throttling", IDLE_NO, FINDING_MEMORY_PRESSURE},
     .wchans = "mem_cgroup_handle_over_high __mem_cgroup_handle_over_high"},
    {{STATE_KERNEL, "memory reclaim", IDLE_NO, FINDING_MEMORY_PRESSURE},
     .wchans = "throttle_direct_reclaim reclaim_throttle shrink_* try_to_free_* congestion_wait "
               "wait_iff_congested __alloc_pages_slowpath mem_cgroup_oom_synchronize"},
    {{STATE_KERNEL, "page migration", IDLE_NO, FINDING_KERNEL_LOCK}, .wchans = "migration_entry_wait* __migration_entry_wait"},
    {{STATE_KERNEL, "userfaultfd", IDLE_NO, FINDING_KERNEL_LOCK}, .wchans = "handle_userfault"},
    {{STATE_KERNEL, "inode lock", IDLE_NO, FINDING_KERNEL_LOCK}, "D",
     .wchans = "ext4_buffered_write_iter ext4_file_write_iter ext4_dio_write_* ext4_llseek xfs_ilock "
               "btrfs_inode_lock shmem_file_write_iter generic_file_write_iter ovl_write_iter "
               "do_unlinkat filename_unlinkat vfs_unlink filename_create do_rmdir lock_rename "
               "lookup_slow walk_component open_last_lookups path_openat do_last iterate_dir "
               "start_dirop __start_dirop do_truncate chmod_common chown_common"},
    {{STATE_KERNEL, "file offset lock", IDLE_NO, FINDING_KERNEL_LOCK}, "D", .wchans = "fdget_pos __fdget_pos"},
    {{STATE_KERNEL, "kernel lock", IDLE_NO, FINDING_KERNEL_LOCK}, "D", .wchans = ANY_LOCK_WCHANS " __access_remote_vm"},
    {{STATE_IO, "dirty page throttling", IDLE_NO, FINDING_DISK_IO}, .wchans = "balance_dirty_pages*"},
    {{STATE_IO, "NFS server", IDLE_NO, FINDING_DISK_IO}, .wchans = "rpc_wait_bit_killable nfs_* nfs4_*"},
    {{STATE_SLEEP, "FUSE requests", IDLE_YES}, .wchans = "fuse_dev_do_read fuse_dev_read"},
    {{STATE_IO, "FUSE daemon", IDLE_NO, FINDING_DISK_IO},
     .wchans = "request_wait_answer wait_answer_interruptible fuse_* __fuse_*"},
    {{STATE_SLEEP, "vfork child", IDLE_UNKNOWN}, "D", "vfork", "wait_for_vfork_done kernel_clone _do_fork do_fork"},

    /* Without a wait channel, the descriptor tells these from storage. */
    {{STATE_KERNEL, "socket lock", IDLE_NO, FINDING_KERNEL_LOCK}, "D", TRANSFER_CALLS, NO_WCHAN, .both = true, .test = is_on_socket},
    {{STATE_KERNEL, "pipe lock", IDLE_NO, FINDING_KERNEL_LOCK}, "D", TRANSFER_CALLS, NO_WCHAN, .both = true, .test = is_on_pipe},

    /* Storage. */
    {{STATE_IO, "disk read", IDLE_NO, FINDING_DISK_IO}, "B", READ_CALLS, .resource = RESOURCE_FILE},
    {{STATE_IO, "file write", IDLE_NO}, "B", WRITE_CALLS, .resource = RESOURCE_FILE},
    {{STATE_IO, "swap", IDLE_NO, FINDING_MEMORY_PRESSURE}, .wchans = "do_swap_page swap_read*"},
    {{STATE_IO, "page fault", IDLE_NO, FINDING_DISK_IO}, NULL, FAULT_CALL, PAGE_WCHANS " " DISK_WCHANS, .both = true},
    {{STATE_IO, "fsync", IDLE_NO, FINDING_DISK_IO}, NULL, "fsync fdatasync sync syncfs sync_file_range* msync"},
    {{STATE_IO, "file system journal", IDLE_NO, FINDING_DISK_IO}, .wchans = JOURNAL_WCHANS},
    {{STATE_IO, "disk read", IDLE_NO, FINDING_DISK_IO}, "D", READ_CALLS, NO_WCHAN " " PAGE_WCHANS " " DISK_WCHANS, .both = true},
    {{STATE_IO, "disk write", IDLE_NO, FINDING_DISK_IO}, "D", WRITE_CALLS, NO_WCHAN " " PAGE_WCHANS " " DISK_WCHANS, .both = true},
    {{STATE_IO, "disk", IDLE_NO, FINDING_DISK_IO}, .wchans = PAGE_WCHANS " " DISK_WCHANS},
    {{STATE_IO, "file system", IDLE_NO, FINDING_DISK_IO}, "D", .wchans = "ext4_* xfs_* btrfs_* f2fs_* zfs_* ceph_* cifs_*"},
    {{STATE_KERNEL, "pipe lock", IDLE_NO, FINDING_KERNEL_LOCK}, "D", .wchans = "pipe_* anon_pipe_*"},
    {{STATE_KERNEL, "socket lock", IDLE_NO, FINDING_KERNEL_LOCK}, "D", .wchans = "__lock_sock lock_sock_nested unix_*"},
    {{STATE_KERNEL, "terminal lock", IDLE_NO, FINDING_KERNEL_LOCK}, "D", .wchans = "tty_* n_tty_* __flush_work"},
    {{STATE_IO, "file system", IDLE_NO, FINDING_DISK_IO}, "D", READ_CALLS " " WRITE_CALLS " " COPY_CALLS " " PATH_CALLS},
    {{STATE_KERNEL, "memory management", IDLE_NO, FINDING_KERNEL_LOCK}, "D", MAP_CALLS},
    {{STATE_UNKNOWN, "uninterruptible wait", IDLE_NO, FINDING_UNKNOWN_WAIT}, "DI"},

    /* Locks. */
    {{STATE_FUTEX, "mutex", IDLE_NO, FINDING_LOCK_CONTENTION}, .wchans = "futex_lock_pi rt_mutex_*"},
    {{STATE_FUTEX, "futex", IDLE_UNKNOWN, FINDING_FUTEX_WAIT}, NULL, "futex*", FUTEX_WCHANS},
    {{STATE_KERNEL, "file lock", IDLE_NO, FINDING_FILE_LOCK}, NULL, "flock fcntl fcntl64",
     "locks_lock_inode_wait flock_lock_* posix_lock_* do_lock_file_wait fcntl_setlk* flock"},
    {{STATE_KERNEL, "SysV semaphore", IDLE_UNKNOWN}, NULL, "semop semtimedop*",
     "__do_semtimedop do_semtimedop sys_semtimedop semtimedop"},

    /* What the descriptor is says more than the call. */
    {{STATE_IO, "connect or write", IDLE_NO, FINDING_NETWORK_WAIT}, .resource = RESOURCE_OUTBOUND, .writing = true},
    {{STATE_IO, "socket write", IDLE_NO, FINDING_NETWORK_WAIT}, .resource = RESOURCE_ACCEPTED, .writing = true},
    {{STATE_IO, "socket write", IDLE_NO, FINDING_NETWORK_WAIT}, .resource = RESOURCE_SOCKET, .writing = true},
    {{STATE_IO, "pipe write", IDLE_NO, FINDING_PIPE_FULL}, .resource = RESOURCE_PIPE, .writing = true},
    {{STATE_IO, "pipe write", IDLE_NO, FINDING_PIPE_FULL}, .resource = RESOURCE_OWN_PIPE, .writing = true},
    {{STATE_IO, "server reply", IDLE_NO, FINDING_NETWORK_WAIT}, NULL, RECEIVE_CALLS " poll ppoll*", .resource = RESOURCE_OUTBOUND},
    {{STATE_IO, "client request", IDLE_YES}, NULL, RECEIVE_CALLS, .resource = RESOURCE_ACCEPTED},
    {{STATE_IO, "datagram", IDLE_YES}, NULL, RECEIVE_CALLS, .resource = RESOURCE_BOUND},
    {{STATE_IO, "socket read", IDLE_UNKNOWN}, NULL, RECEIVE_CALLS, .resource = RESOURCE_SOCKET},
    {{STATE_IO, "socket write", IDLE_NO, FINDING_NETWORK_WAIT}, NULL, SEND_CALLS, .resource = RESOURCE_OUTBOUND},
    {{STATE_IO, "socket write", IDLE_NO, FINDING_NETWORK_WAIT}, NULL, SEND_CALLS, .resource = RESOURCE_ACCEPTED},
    {{STATE_IO, "socket write", IDLE_NO, FINDING_NETWORK_WAIT}, NULL, SEND_CALLS, .resource = RESOURCE_SOCKET},
    {{STATE_IO, "pipe read", IDLE_NO, FINDING_INPUT_WAIT}, NULL, READ_CALLS, .resource = RESOURCE_STDIN},
    {{STATE_IO, "pipe read", IDLE_UNKNOWN, FINDING_INPUT_WAIT}, NULL, READ_CALLS, .resource = RESOURCE_PIPE},
    {{STATE_IO, "pipe read", IDLE_UNKNOWN, FINDING_INPUT_WAIT}, NULL, READ_CALLS, .resource = RESOURCE_OWN_PIPE},
    {{STATE_IO, "pipe write", IDLE_NO, FINDING_PIPE_FULL}, NULL, SEND_CALLS, .resource = RESOURCE_PIPE},
    {{STATE_IO, "pipe write", IDLE_NO, FINDING_PIPE_FULL}, NULL, SEND_CALLS, .resource = RESOURCE_OWN_PIPE},
    {{STATE_IO, "terminal input", IDLE_YES}, NULL, READ_CALLS, .resource = RESOURCE_TERMINAL},
    {{STATE_IO, "terminal output", IDLE_NO, FINDING_PIPE_FULL}, NULL, WRITE_CALLS, .resource = RESOURCE_TERMINAL},
    {{STATE_SLEEP, "event", IDLE_YES}, NULL, READ_CALLS, .resource = RESOURCE_EVENT},

    /* Events. */
    {{STATE_SLEEP, "epoll", IDLE_YES}, NULL, "epoll_wait epoll_pwait*", "ep_poll do_epoll_wait do_epoll_pwait"},
    {{STATE_SLEEP, "select", IDLE_YES}, NULL, "select _newselect pselect6*", "do_select core_sys_select"},
    {{STATE_SLEEP, "poll", IDLE_YES}, NULL, "poll ppoll*", "do_sys_poll do_poll poll_schedule_timeout"},
    {{STATE_SLEEP, "timer", IDLE_YES}, NULL, "nanosleep clock_nanosleep*", TIMER_WCHANS " timerfd_read*"},
    {{STATE_SLEEP, "timer", IDLE_YES}, NULL, "restart_syscall", "do_syscall_64 restart_syscall", .both = true},
    {{STATE_SLEEP, "accept", IDLE_YES}, NULL, "accept accept4", "inet_csk_accept inet_csk_wait_for_connect unix_accept"},
    {{STATE_SLEEP, "child process", IDLE_YES}, NULL, "wait4 waitid waitpid", "do_wait kernel_wait4"},
    {{STATE_SLEEP, "signal", IDLE_YES}, NULL, "pause rt_sigtimedwait* rt_sigsuspend sigsuspend",
     "pause do_sigtimedwait sigsuspend rt_sigsuspend signalfd_*"},
    {{STATE_SLEEP, "event", IDLE_YES}, .wchans = "eventfd_read do_wait_intr_irq inotify_read fanotify_read"},
    {{STATE_SLEEP, "message queue", IDLE_YES}, NULL, "msgrcv mq_timedreceive*", "do_msgrcv"},
    {{STATE_SLEEP, "io_uring work", IDLE_YES}, .wchans = "io_wq_worker io_wqe_worker io_sq_thread"},
    /* A completion may be a disk's answer or a client's next request. */
    {{STATE_SLEEP, "io_uring", IDLE_UNKNOWN}, NULL, "io_uring_enter", "io_cqring_* __io_cqring_*"},
    {{STATE_SLEEP, "asynchronous I/O", IDLE_UNKNOWN}, NULL, "io_getevents io_pgetevents*", "read_events do_io_getevents"},

    /* Pipes, sockets and terminals. */
    {{STATE_IO, "pipe write", IDLE_NO, FINDING_PIPE_FULL}, .wchans = "pipe_write anon_pipe_write pipe_wait_writable wait_for_space"},
    {{STATE_IO, "pipe read", IDLE_UNKNOWN, FINDING_INPUT_WAIT}, .wchans = "pipe_read anon_pipe_read pipe_wait_readable"},
    {{STATE_IO, "FIFO open", IDLE_UNKNOWN, FINDING_INPUT_WAIT}, .wchans = "wait_for_partner fifo_open"},
    {{STATE_IO, "terminal input", IDLE_YES}, .wchans = "n_tty_read n_tty_wait_for_input"},
    {{STATE_IO, "message queue full", IDLE_NO, FINDING_PIPE_FULL}, NULL, "msgsnd mq_timedsend*", "do_msgsnd"},
    {{STATE_IO, "connect", IDLE_NO, FINDING_NETWORK_WAIT}, NULL, "connect", "inet_wait_for_connect __inet_stream_connect"},
    {{STATE_IO, "socket write", IDLE_NO, FINDING_NETWORK_WAIT}, NULL, "send sendto sendmsg sendmmsg",
     "sk_stream_wait_memory sock_alloc_send_pskb sock_wait_for_wmem unix_wait_for_peer"},
    {{STATE_IO, "socket read", IDLE_UNKNOWN}, NULL, "recv*",
     "sk_wait_data unix_stream_data_wait unix_stream_read_generic __skb_wait_for_more_packets"},
    {{STATE_IO, "read", IDLE_UNKNOWN}, NULL, READ_CALLS},
    {{STATE_IO, "write", IDLE_NO}, NULL, WRITE_CALLS},
    {{STATE_IO, "copy", IDLE_UNKNOWN}, NULL, COPY_CALLS},
    {{STATE_IO, "open", IDLE_UNKNOWN}, NULL, "open openat openat2"},
    {{STATE_IO, "pipe", IDLE_UNKNOWN}, .wchans = "pipe_wait"},
    {{STATE_IO, "socket or terminal", IDLE_UNKNOWN}, .wchans = "wait_woken"},
    {{STATE_UNKNOWN, "too brief to sample", IDLE_UNKNOWN}, "B"},
};
/* clang-format on */

static bool matches(const struct rule *rule, const struct wait_evidence *evidence_seen)
{
    if (rule->letters && !strchr(rule->letters, evidence_seen->letter))
        return false;
    if ((rule->resource && rule->resource != evidence_seen->detail.resource.kind) ||
        (rule->writing && !evidence_seen->detail.resource.writing))
        return false;
    if (rule->test && !rule->test(evidence_seen))
        return false;
    if (!rule->calls && !rule->wchans)
        return true;
    bool call = rule->calls && evidence_seen->call && text_listed(rule->calls, evidence_seen->call);
    bool wchan = rule->wchans &&
                 text_listed(rule->wchans, evidence_seen->wchan ? evidence_seen->wchan : NO_WCHAN);
    return rule->both ? call && wchan : call || wchan;
}

const struct verdict *classify(const struct wait_evidence *evidence_seen)
{
    static const struct verdict unknown = {STATE_UNKNOWN, "unknown", IDLE_UNKNOWN};
    ARRAY_EACH (rule, rules)
        if (matches(rule, evidence_seen))
            return classify_closely(evidence_seen, &rule->verdict);
    return &unknown;
}
