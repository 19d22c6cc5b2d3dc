/* To add a wait, add a rule. The first that matches wins, so specific rules go before general ones.
 *
 * Inlining decides which function a kernel names as the wait channel, so each list holds the names
 * from several versions and compilers. A rule also gives the classes of calls
 * (evidence/syscalls.def) that identify the wait by themselves. */
#include "threadtop/analysis/classify.h"

#include "classify_log.h"
#include "threadtop/base/mem.h"
#include "threadtop/base/text.h"
#include "threadtop/runtime/rules.h"

#include <string.h>

/* A rule matches if the state letter is listed (or none is), and either the call is in one of the
 * classes or the wait channel is listed. The letter B stands for a wait that ended before it could
 * be read. */
struct rule {
    int line; /* for the debug log */
    enum wait_kind_id kind;
    const char *letters;
    uint64_t calls; /* enum syscall_flag; any of them */
    const char *wchans;
    bool both;                   /* the call and the wait channel must both match */
    enum resource_kind resource; /* if set, the wait must also be on such an object */
    bool writing;                /* if set, it must be a poll for room to write */
    bool (*test)(const struct wait_evidence *evidence); /* if set, it must pass too */
};

#define NO_WCHAN "-"
#define ANY_LOCK_WCHANS                                                                            \
    "rwsem_* call_rwsem_* down_read* down_write* __down* mutex_lock* __mutex_lock* "               \
    "percpu_rwsem_wait"
#define UNSPECIFIC_WCHANS NO_WCHAN " do_syscall_64 " ANY_LOCK_WCHANS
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
    "jbd2_* __jbd2_* wait_transaction_locked add_transaction_credits start_this_handle "           \
    "do_get_write_access xlog_* xfs_log_force* wait_for_commit wait_log_commit"
#define INPUT_CALLS (SYSCALL_READS | SYSCALL_RECEIVES)
#define OUTPUT_CALLS (SYSCALL_WRITES | SYSCALL_SENDS | SYSCALL_COPIES_TO_FD)
#define FILE_CALLS (SYSCALL_READS | SYSCALL_WRITES | SYSCALL_COPIES | SYSCALL_FILE_SYSTEM)
/* Not sendfile: in state D it is more likely reading its file than waiting for its socket. */
#define TRANSFER_CALLS (INPUT_CALLS | SYSCALL_WRITES | SYSCALL_SENDS)

static bool is_in_fault(const struct wait_evidence *evidence)
{
    return evidence->call && strcmp(evidence->call, FAULT_CALL) == 0;
}

static bool is_call_hidden(const struct wait_evidence *evidence)
{
    return !evidence->call;
}

static bool is_frozen(const struct wait_evidence *evidence)
{
    return evidence->condition.freezer == FREEZER_FROZEN;
}

static bool may_be_frozen(const struct wait_evidence *evidence)
{
    return evidence->condition.freezer == FREEZER_UNKNOWN;
}

static bool is_dumping_core(const struct wait_evidence *evidence)
{
    return evidence->condition.dumping_core;
}

static bool is_kernel_thread(const struct wait_evidence *evidence)
{
    return evidence->condition.kernel_thread;
}

static bool is_on_socket(const struct wait_evidence *evidence)
{
    return resource_kind_is(evidence->detail.resource.kind, RESOURCE_IS_SOCKET);
}

static bool is_on_pipe(const struct wait_evidence *evidence)
{
    return resource_kind_is(evidence->detail.resource.kind, RESOURCE_IS_PIPE);
}

/* clang-format off */
#define RULE(...) {__LINE__, __VA_ARGS__}

static const struct rule rules[] = {
    /* Goroutines. runtime/rules/go.c tells the kinds of "semacquire" apart. */
    RULE(WAIT_GO_IDLE, "G", .wchans = "chan_receive_(nil_chan) chan_send_(nil_chan) select_(no_cases)"),
    RULE(WAIT_GO_RECEIVE, "G", .wchans = "chan_receive*"),
    RULE(WAIT_GO_SEND, "G", .wchans = "chan_send*"),
    RULE(WAIT_GO_SELECT, "G", .wchans = "select*"),
    RULE(WAIT_GO_MUTEX, "G", .wchans = "sync.Mutex.*"),
    RULE(WAIT_GO_RWMUTEX, "G", .wchans = "sync.RWMutex.*"),
    RULE(WAIT_GO_COND, "G", .wchans = "sync.Cond.*"),
    RULE(WAIT_GO_WAIT_GROUP, "G", .wchans = "sync.WaitGroup.*"),
    RULE(WAIT_GO_GC, "G", .wchans = "GC_* garbage_collection* wait_for_GC_cycle stopping_the_world"),
    RULE(WAIT_TIMER, "G", .wchans = "sleep"),
    RULE(WAIT_PIPE_WRITE, "G", .writing = true, .test = is_on_pipe),
    RULE(WAIT_SOCKET_WRITE, "G", .writing = true),
    RULE(WAIT_SERVER_REPLY, "G", .resource = RESOURCE_OUTBOUND),
    RULE(WAIT_CLIENT_REQUEST, "G", .resource = RESOURCE_ACCEPTED),
    RULE(WAIT_DATAGRAM, "G", .resource = RESOURCE_BOUND),
    RULE(WAIT_TERMINAL_INPUT, "G", .resource = RESOURCE_TERMINAL),
    RULE(WAIT_EVENT, "G", .resource = RESOURCE_EVENT),
    RULE(WAIT_PIPE_READ, "G", .test = is_on_pipe),
    RULE(WAIT_SOCKET_READ, "G", .wchans = "IO_wait"),
    RULE(WAIT_GO_PARKED, "G"),

    /* A stopped thread still shows the call that it was in. */
    RULE(WAIT_STOPPED, "T"),
    RULE(WAIT_TRACED, "t"),
    RULE(WAIT_EXITED, "ZXx"),
    RULE(WAIT_KERNEL_PARKED, "P"),
    RULE(WAIT_CORE_DUMP, .test = is_dumping_core),
    RULE(WAIT_FROZEN, .test = is_frozen),
    RULE(WAIT_FROZEN, .wchans = "__refrigerator do_freezer_trap"),
    /* For when the cgroup cannot be read. The v2 freezer's function may be inlined into get_signal.
     * The v1 freezer turns these waits from S to D in place, and nothing else makes them D. */
    RULE(WAIT_FROZEN, "S", .wchans = "get_signal", .test = may_be_frozen),
    RULE(WAIT_FROZEN, "D",
         .wchans = "futex_wait_queue* __futex_wait futex_do_wait do_sigtimedwait " TIMER_WCHANS,
         .test = may_be_frozen),
    RULE(WAIT_KERNEL_WORK, "I", .test = is_kernel_thread),

    /* Wait channels that say more than any call can: D is not always I/O. */
    RULE(WAIT_MMAP_LOCK, "D",
         .wchans = "vm_mmap_pgoff __vm_munmap vm_munmap munmap do_mprotect_pkey mprotect brk "
                   "mremap do_mremap madvise do_madvise madvise_lock __mm_populate do_mlock "
                   "dup_mmap dup_mm exit_mm mmap_read_lock* mmap_write_lock* lock_mm_and_find_vma "
                   "get_mmap_lock_carefully do_user_addr_fault do_page_fault __do_page_fault "
                   "__vma_start_write vma_start_write __vma_enter_locked "
                   "__vma_start_exclude_readers"),
    RULE(WAIT_MMAP_LOCK, "DB", SYSCALL_MAPS_MEMORY, UNSPECIFIC_WCHANS, .both = true),
    RULE(WAIT_MEMORY_HIGH,
         .wchans = "mem_cgroup_handle_over_high __mem_cgroup_handle_over_high"),
    RULE(WAIT_MEMORY_RECLAIM,
         .wchans = "throttle_direct_reclaim reclaim_throttle shrink_* try_to_free_* "
                   "congestion_wait wait_iff_congested __alloc_pages_slowpath "
                   "mem_cgroup_oom_synchronize"),
    RULE(WAIT_PAGE_MIGRATION, .wchans = "migration_entry_wait* __migration_entry_wait"),
    RULE(WAIT_USERFAULTFD, .wchans = "handle_userfault"),
    RULE(WAIT_INODE_LOCK, "D",
         .wchans = "ext4_buffered_write_iter ext4_file_write_iter ext4_dio_write_* ext4_llseek "
                   "xfs_ilock btrfs_inode_lock shmem_file_write_iter generic_file_write_iter "
                   "ovl_write_iter do_unlinkat filename_unlinkat vfs_unlink filename_create "
                   "do_rmdir lock_rename lookup_slow walk_component open_last_lookups path_openat "
                   "do_last iterate_dir start_dirop __start_dirop do_truncate chmod_common "
                   "chown_common"),
    RULE(WAIT_FILE_OFFSET_LOCK, "D", .wchans = "fdget_pos __fdget_pos"),
    RULE(WAIT_KERNEL_LOCK, "D", .wchans = ANY_LOCK_WCHANS " __access_remote_vm"),
    RULE(WAIT_DIRTY_THROTTLING, .wchans = "balance_dirty_pages*"),
    RULE(WAIT_NFS_SERVER, .wchans = "rpc_wait_bit_killable nfs_* nfs4_*"),
    RULE(WAIT_FUSE_REQUESTS, .wchans = "fuse_dev_do_read fuse_dev_read"),
    RULE(WAIT_FUSE_DAEMON,
         .wchans = "request_wait_answer wait_answer_interruptible fuse_* __fuse_*"),
    RULE(WAIT_VFORK_CHILD, "D", SYSCALL_VFORKS,
         "wait_for_vfork_done kernel_clone _do_fork do_fork"),

    /* Without a wait channel, the descriptor tells these from storage. */
    RULE(WAIT_SOCKET_LOCK, "D", TRANSFER_CALLS, NO_WCHAN, .both = true, .test = is_on_socket),
    RULE(WAIT_PIPE_LOCK, "D", TRANSFER_CALLS, NO_WCHAN, .both = true, .test = is_on_pipe),

    /* Storage. A wait for a page shows the same channel on every file system. */
    RULE(WAIT_FUSE_DAEMON, "DB", FILE_CALLS, PAGE_WCHANS, .resource = RESOURCE_FUSE_FILE),
    RULE(WAIT_NFS_SERVER, "DB", FILE_CALLS, PAGE_WCHANS, .resource = RESOURCE_NFS_FILE),
    /* FUSE alone waits interruptibly. */
    RULE(WAIT_FUSE_DAEMON, "S", FILE_CALLS, NO_WCHAN, .both = true, .resource = RESOURCE_FUSE_FILE),
    RULE(WAIT_FUSE_DAEMON, .resource = RESOURCE_FUSE_FILE, .test = is_in_fault),
    RULE(WAIT_NFS_SERVER, .resource = RESOURCE_NFS_FILE, .test = is_in_fault),
    RULE(WAIT_PAGE_FAULT, .resource = RESOURCE_FILE, .test = is_in_fault),
    RULE(WAIT_SWAP, .resource = RESOURCE_SWAP),
    RULE(WAIT_DISK_READ, "B", SYSCALL_READS, .resource = RESOURCE_FILE),
    RULE(WAIT_FILE_WRITE, "B", SYSCALL_WRITES, .resource = RESOURCE_FILE),
    RULE(WAIT_SWAP, .wchans = "do_swap_page swap_read*"),
    RULE(WAIT_PAGE_FAULT, .wchans = PAGE_WCHANS " " DISK_WCHANS, .test = is_in_fault),
    RULE(WAIT_FSYNC, .calls = SYSCALL_SYNCS),
    RULE(WAIT_JOURNAL, .wchans = JOURNAL_WCHANS),
    RULE(WAIT_DISK_READ, "D", SYSCALL_READS, NO_WCHAN " " PAGE_WCHANS " " DISK_WCHANS,
         .both = true),
    RULE(WAIT_DISK_WRITE, "D", SYSCALL_WRITES, PAGE_WCHANS " " DISK_WCHANS, .both = true),
    RULE(WAIT_PAGE_IO, .wchans = PAGE_WCHANS, .test = is_call_hidden),
    RULE(WAIT_DISK, .wchans = PAGE_WCHANS " " DISK_WCHANS),
    RULE(WAIT_FILE_SYSTEM, "D",
         .wchans = "d_alloc_parallel d_wait_lookup ext4_* xfs_* btrfs_* f2fs_* zfs_* ceph_* cifs_*"),
    RULE(WAIT_PIPE_LOCK, "D", .wchans = "pipe_* anon_pipe_*"),
    RULE(WAIT_SOCKET_LOCK, "D", .wchans = "__lock_sock lock_sock_nested unix_*"),
    RULE(WAIT_TERMINAL_LOCK, "D", .wchans = "tty_* n_tty_* __flush_work"),
    RULE(WAIT_FILE_SYSTEM, "D", FILE_CALLS),
    RULE(WAIT_MEMORY_MANAGEMENT, "D", SYSCALL_MAPS_MEMORY),
    RULE(WAIT_UNINTERRUPTIBLE, "DI"),

    /* Locks. */
    RULE(WAIT_MUTEX, .wchans = "futex_lock_pi rt_mutex_*"),
    RULE(WAIT_FUTEX, .calls = SYSCALL_FUTEX, .wchans = FUTEX_WCHANS),
    RULE(WAIT_FILE_LOCK, .calls = SYSCALL_FILE_LOCK,
         .wchans = "locks_lock_inode_wait flock_lock_* posix_lock_* do_lock_file_wait fcntl_setlk* flock"),
    RULE(WAIT_SYSV_SEMAPHORE, .calls = SYSCALL_SEMAPHORE,
         .wchans = "__do_semtimedop do_semtimedop sys_semtimedop semtimedop"),

    /* The kind of descriptor is more specific than the call. */
    RULE(WAIT_CONNECT_OR_WRITE, .resource = RESOURCE_OUTBOUND, .writing = true),
    RULE(WAIT_SOCKET_WRITE, .resource = RESOURCE_ACCEPTED, .writing = true),
    RULE(WAIT_SOCKET_WRITE, .resource = RESOURCE_SOCKET, .writing = true),
    RULE(WAIT_SOCKET_WRITE, .resource = RESOURCE_UNIX_SOCKET, .writing = true),
    RULE(WAIT_PIPE_WRITE, .resource = RESOURCE_PIPE, .writing = true),
    RULE(WAIT_PIPE_WRITE, .resource = RESOURCE_OWN_PIPE, .writing = true),
    RULE(WAIT_SERVER_REPLY, .calls = INPUT_CALLS | SYSCALL_POLLS, .resource = RESOURCE_OUTBOUND),
    RULE(WAIT_CLIENT_REQUEST, .calls = INPUT_CALLS, .resource = RESOURCE_ACCEPTED),
    RULE(WAIT_DATAGRAM, .calls = INPUT_CALLS, .resource = RESOURCE_BOUND),
    RULE(WAIT_SOCKET_READ, .calls = INPUT_CALLS, .resource = RESOURCE_SOCKET),
    RULE(WAIT_UNIX_READ, .calls = INPUT_CALLS, .resource = RESOURCE_UNIX_SOCKET),
    RULE(WAIT_SOCKET_WRITE, .calls = OUTPUT_CALLS, .resource = RESOURCE_OUTBOUND),
    RULE(WAIT_SOCKET_WRITE, .calls = OUTPUT_CALLS, .resource = RESOURCE_ACCEPTED),
    RULE(WAIT_SOCKET_WRITE, .calls = OUTPUT_CALLS, .resource = RESOURCE_SOCKET),
    RULE(WAIT_SOCKET_WRITE, .calls = OUTPUT_CALLS, .resource = RESOURCE_UNIX_SOCKET),
    RULE(WAIT_STDIN_READ, .calls = SYSCALL_READS, .resource = RESOURCE_STDIN),
    RULE(WAIT_PIPE_READ, .calls = SYSCALL_READS, .resource = RESOURCE_PIPE),
    RULE(WAIT_PIPE_READ, .calls = SYSCALL_READS, .resource = RESOURCE_OWN_PIPE),
    RULE(WAIT_PIPE_WRITE, .calls = OUTPUT_CALLS, .resource = RESOURCE_PIPE),
    RULE(WAIT_PIPE_WRITE, .calls = OUTPUT_CALLS, .resource = RESOURCE_OWN_PIPE),
    RULE(WAIT_TERMINAL_INPUT, .calls = SYSCALL_READS, .resource = RESOURCE_TERMINAL),
    RULE(WAIT_TERMINAL_OUTPUT, .calls = SYSCALL_WRITES, .resource = RESOURCE_TERMINAL),
    RULE(WAIT_EVENT, .calls = SYSCALL_READS, .resource = RESOURCE_EVENT),

    /* Events. */
    RULE(WAIT_TIMER, .resource = RESOURCE_NO_DESCRIPTORS),
    RULE(WAIT_EPOLL, .calls = SYSCALL_EPOLL, .wchans = "ep_poll do_epoll_wait do_epoll_pwait"),
    RULE(WAIT_SELECT, .calls = SYSCALL_SELECTS, .wchans = "do_select core_sys_select"),
    RULE(WAIT_POLL, .calls = SYSCALL_POLLS, .wchans = "do_sys_poll do_poll poll_schedule_timeout"),
    RULE(WAIT_TIMER, .calls = SYSCALL_SLEEPS, .wchans = TIMER_WCHANS " timerfd_read*"),
    RULE(WAIT_TIMER, .calls = SYSCALL_RESTARTS, .wchans = "do_syscall_64 restart_syscall", .both = true),
    RULE(WAIT_ACCEPT, .calls = SYSCALL_ACCEPTS,
         .wchans = "inet_csk_accept inet_csk_wait_for_connect unix_accept"),
    RULE(WAIT_CHILD_PROCESS, .calls = SYSCALL_AWAITS_CHILD, .wchans = "do_wait kernel_wait4"),
    RULE(WAIT_SIGNAL, .calls = SYSCALL_AWAITS_SIGNAL,
         .wchans = "pause do_sigtimedwait sigsuspend rt_sigsuspend signalfd_*"),
    RULE(WAIT_EVENT, .wchans = "eventfd_read do_wait_intr_irq inotify_read fanotify_read"),
    RULE(WAIT_MESSAGE_QUEUE, .calls = SYSCALL_DEQUEUES, .wchans = "do_msgrcv"),
    RULE(WAIT_IO_URING_WORK, .wchans = "io_wq_worker io_wqe_worker io_sq_thread"),
    /* A completion may be a disk's answer or a client's next request. */
    RULE(WAIT_IO_URING, .calls = SYSCALL_IO_URING, .wchans = "io_cqring_* __io_cqring_*"),
    RULE(WAIT_AIO, .calls = SYSCALL_AIO, .wchans = "read_events do_io_getevents"),

    /* Pipes, sockets and terminals. */
    RULE(WAIT_PIPE_WRITE, .wchans = "pipe_write anon_pipe_write pipe_wait_writable wait_for_space"),
    RULE(WAIT_PIPE_READ, .wchans = "pipe_read anon_pipe_read pipe_wait_readable"),
    RULE(WAIT_FIFO_OPEN, .wchans = "wait_for_partner fifo_open"),
    RULE(WAIT_TERMINAL_INPUT, .wchans = "n_tty_read n_tty_wait_for_input"),
    RULE(WAIT_MESSAGE_QUEUE_FULL, .calls = SYSCALL_ENQUEUES, .wchans = "do_msgsnd"),
    RULE(WAIT_CONNECT, .calls = SYSCALL_CONNECTS, .wchans = "inet_wait_for_connect __inet_stream_connect"),
    RULE(WAIT_SOCKET_WRITE, .calls = SYSCALL_SENDS,
         .wchans = "sk_stream_wait_memory sock_alloc_send_pskb sock_wait_for_wmem unix_wait_for_peer"),
    RULE(WAIT_SOCKET_READ, .calls = SYSCALL_RECEIVES,
         .wchans = "sk_wait_data unix_stream_data_wait unix_stream_read_generic __skb_wait_for_more_packets"),
    RULE(WAIT_READ, .calls = SYSCALL_READS),
    RULE(WAIT_WRITE, .calls = SYSCALL_WRITES),
    RULE(WAIT_COPY, .calls = SYSCALL_COPIES),
    RULE(WAIT_OPEN, .calls = SYSCALL_OPENS),
    RULE(WAIT_PIPE, .wchans = "pipe_wait"),
    RULE(WAIT_SOCKET_OR_TERMINAL, .wchans = "wait_woken"),
    RULE(WAIT_TOO_BRIEF, "B"),
};
/* clang-format on */

/* What the rule matches on (enum matched_on), or 0 if it does not match. */
static unsigned match(const struct rule *rule, const struct wait_evidence *evidence,
                      uint64_t call_classes)
{
    const struct resource *resource = &evidence->detail.resource;
    if (rule->letters && !strchr(rule->letters, evidence->letter))
        return 0;
    if ((rule->resource && rule->resource != resource->kind) ||
        (rule->writing && !resource->writing))
        return 0;
    if (rule->test && !rule->test(evidence))
        return 0;
    bool call = rule->calls & call_classes;
    bool wchan =
        rule->wchans && text_listed(rule->wchans, evidence->wchan ? evidence->wchan : NO_WCHAN);
    bool listed = rule->both ? call && wchan : call || wchan;
    if ((rule->calls || rule->wchans) && !listed)
        return 0;
    return (rule->letters ? MATCHED_LETTER : 0) | (call ? MATCHED_CALL : 0) |
           (wchan ? MATCHED_WCHAN : 0) | (rule->resource || rule->writing ? MATCHED_RESOURCE : 0) |
           (rule->test ? MATCHED_TEST : 0);
}

static struct decision decide(const struct wait_evidence *evidence)
{
    uint64_t call_classes = call_flags_by_name(evidence->call);
    ARRAY_EACH (rule, rules) {
        unsigned matched_on = match(rule, evidence, call_classes);
        if (matched_on)
            return (struct decision){.rule_line = rule->line,
                                     .matched_on = matched_on,
                                     .rule_kind = rule->kind,
                                     .refinement = runtime_refine(evidence, rule->kind)};
    }
    return (struct decision){.refinement.kind = WAIT_UNKNOWN};
}

static const struct wait_kind *classify(const struct wait_evidence *evidence, void *log)
{
    struct decision decision = decide(evidence);
    if (log)
        classify_log_write(log, evidence, &decision);
    return &wait_kinds[decision.refinement.kind];
}

struct classifier classifier_new(FILE *log)
{
    return (struct classifier){.classify = classify, .context = log};
}
