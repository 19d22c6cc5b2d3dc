#include "threadtop/evidence/syscalls.h"

#include "threadtop/base/mem.h"

/* The numbers are those of the kernel's asm/unistd_64.h, asm/unistd_32.h, asm-generic/unistd.h,
 * linux/net.h and linux/ipc.h. They are listed here because a machine has only its own. */

/* From this number on, every architecture agrees. Add new calls to `shared`. */
enum { FIRST_SHARED = 424, I386_SOCKETCALL = 102, I386_IPC = 117, IPC_CALL_MASK = 0xffff };

/* clang-format off */
static const char *const shared[] = {
    [0] = "pidfd_send_signal", "io_uring_setup", "io_uring_enter", "io_uring_register",
    [4] = "open_tree", "move_mount", "fsopen", "fsconfig", "fsmount", "fspick",
    [10] = "pidfd_open", "clone3", "close_range", "openat2", "pidfd_getfd", "faccessat2",
    [16] = "process_madvise", "epoll_pwait2", "mount_setattr", "quotactl_fd",
    [20] = "landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self",
    [23] = "memfd_secret", "process_mrelease", "futex_waitv", "set_mempolicy_home_node",
    [27] = "cachestat", "fchmodat2", "map_shadow_stack", "futex_wake", "futex_wait",
    [32] = "futex_requeue", "statmount", "listmount", "lsm_get_self_attr",
    [36] = "lsm_set_self_attr", "lsm_list_modules", "mseal", "setxattrat", "getxattrat",
    [41] = "listxattrat", "removexattrat", "open_tree_attr", "file_getattr", "file_setattr",
};

static const char *const on_x86_64[] = {
    [0] = "read", "write", "open", "close", "stat", "fstat", "lstat", "poll", "lseek",
    [9] = "mmap", "mprotect", "munmap", "brk", "rt_sigaction", "rt_sigprocmask",
    [15] = "rt_sigreturn", "ioctl", "pread64", "pwrite64", "readv", "writev", "access",
    [22] = "pipe", "select", "sched_yield", "mremap", "msync", "mincore", "madvise",
    [29] = "shmget", "shmat", "shmctl", "dup", "dup2", "pause", "nanosleep", "getitimer",
    [37] = "alarm", "setitimer", "getpid", "sendfile", "socket", "connect", "accept",
    [44] = "sendto", "recvfrom", "sendmsg", "recvmsg", "shutdown", "bind", "listen",
    [51] = "getsockname", "getpeername", "socketpair", "setsockopt", "getsockopt", "clone",
    [57] = "fork", "vfork", "execve", "exit", "wait4", "kill", "uname", "semget", "semop",
    [66] = "semctl", "shmdt", "msgget", "msgsnd", "msgrcv", "msgctl", "fcntl", "flock",
    [74] = "fsync", "fdatasync", "truncate", "ftruncate", "getdents", "getcwd", "chdir",
    [81] = "fchdir", "rename", "mkdir", "rmdir", "creat", "link", "unlink", "symlink",
    [89] = "readlink", "chmod", "fchmod", "chown", "fchown", "lchown", "umask",
    [96] = "gettimeofday", "getrlimit", "getrusage", "sysinfo", "times", "ptrace", "getuid",
    [103] = "syslog", "getgid", "setuid", "setgid", "geteuid", "getegid", "setpgid",
    [110] = "getppid", "getpgrp", "setsid", "setreuid", "setregid", "getgroups",
    [116] = "setgroups", "setresuid", "getresuid", "setresgid", "getresgid", "getpgid",
    [122] = "setfsuid", "setfsgid", "getsid", "capget", "capset", "rt_sigpending",
    [128] = "rt_sigtimedwait", "rt_sigqueueinfo", "rt_sigsuspend", "sigaltstack", "utime",
    [133] = "mknod", "uselib", "personality", "ustat", "statfs", "fstatfs", "sysfs",
    [140] = "getpriority", "setpriority", "sched_setparam", "sched_getparam",
    [144] = "sched_setscheduler", "sched_getscheduler", "sched_get_priority_max",
    [147] = "sched_get_priority_min", "sched_rr_get_interval", "mlock", "munlock",
    [151] = "mlockall", "munlockall", "vhangup", "modify_ldt", "pivot_root", "_sysctl",
    [157] = "prctl", "arch_prctl", "adjtimex", "setrlimit", "chroot", "sync", "acct",
    [164] = "settimeofday", "mount", "umount2", "swapon", "swapoff", "reboot",
    [170] = "sethostname", "setdomainname", "iopl", "ioperm", "create_module",
    [175] = "init_module", "delete_module", "get_kernel_syms", "query_module", "quotactl",
    [180] = "nfsservctl", "getpmsg", "putpmsg", "afs_syscall", "tuxcall", "security",
    [186] = "gettid", "readahead", "setxattr", "lsetxattr", "fsetxattr", "getxattr",
    [192] = "lgetxattr", "fgetxattr", "listxattr", "llistxattr", "flistxattr",
    [197] = "removexattr", "lremovexattr", "fremovexattr", "tkill", "time", "futex",
    [203] = "sched_setaffinity", "sched_getaffinity", "set_thread_area", "io_setup",
    [207] = "io_destroy", "io_getevents", "io_submit", "io_cancel", "get_thread_area",
    [212] = "lookup_dcookie", "epoll_create", "epoll_ctl_old", "epoll_wait_old",
    [216] = "remap_file_pages", "getdents64", "set_tid_address", "restart_syscall",
    [220] = "semtimedop", "fadvise64", "timer_create", "timer_settime", "timer_gettime",
    [225] = "timer_getoverrun", "timer_delete", "clock_settime", "clock_gettime",
    [229] = "clock_getres", "clock_nanosleep", "exit_group", "epoll_wait", "epoll_ctl",
    [234] = "tgkill", "utimes", "vserver", "mbind", "set_mempolicy", "get_mempolicy",
    [240] = "mq_open", "mq_unlink", "mq_timedsend", "mq_timedreceive", "mq_notify",
    [245] = "mq_getsetattr", "kexec_load", "waitid", "add_key", "request_key", "keyctl",
    [251] = "ioprio_set", "ioprio_get", "inotify_init", "inotify_add_watch",
    [255] = "inotify_rm_watch", "migrate_pages", "openat", "mkdirat", "mknodat", "fchownat",
    [261] = "futimesat", "newfstatat", "unlinkat", "renameat", "linkat", "symlinkat",
    [267] = "readlinkat", "fchmodat", "faccessat", "pselect6", "ppoll", "unshare",
    [273] = "set_robust_list", "get_robust_list", "splice", "tee", "sync_file_range",
    [278] = "vmsplice", "move_pages", "utimensat", "epoll_pwait", "signalfd",
    [283] = "timerfd_create", "eventfd", "fallocate", "timerfd_settime", "timerfd_gettime",
    [288] = "accept4", "signalfd4", "eventfd2", "epoll_create1", "dup3", "pipe2",
    [294] = "inotify_init1", "preadv", "pwritev", "rt_tgsigqueueinfo", "perf_event_open",
    [299] = "recvmmsg", "fanotify_init", "fanotify_mark", "prlimit64", "name_to_handle_at",
    [304] = "open_by_handle_at", "clock_adjtime", "syncfs", "sendmmsg", "setns", "getcpu",
    [310] = "process_vm_readv", "process_vm_writev", "kcmp", "finit_module",
    [314] = "sched_setattr", "sched_getattr", "renameat2", "seccomp", "getrandom",
    [319] = "memfd_create", "kexec_file_load", "bpf", "execveat", "userfaultfd",
    [324] = "membarrier", "mlock2", "copy_file_range", "preadv2", "pwritev2",
    [329] = "pkey_mprotect", "pkey_alloc", "pkey_free", "statx", "io_pgetevents", "rseq",
};

static const char *const on_i386[] = {
    [0] = "restart_syscall", "exit", "fork", "read", "write", "open", "close", "waitpid",
    [8] = "creat", "link", "unlink", "execve", "chdir", "time", "mknod", "chmod", "lchown",
    [17] = "break", "oldstat", "lseek", "getpid", "mount", "umount", "setuid", "getuid",
    [25] = "stime", "ptrace", "alarm", "oldfstat", "pause", "utime", "stty", "gtty",
    [33] = "access", "nice", "ftime", "sync", "kill", "rename", "mkdir", "rmdir", "dup",
    [42] = "pipe", "times", "prof", "brk", "setgid", "getgid", "signal", "geteuid",
    [50] = "getegid", "acct", "umount2", "lock", "ioctl", "fcntl", "mpx", "setpgid",
    [58] = "ulimit", "oldolduname", "umask", "chroot", "ustat", "dup2", "getppid",
    [65] = "getpgrp", "setsid", "sigaction", "sgetmask", "ssetmask", "setreuid", "setregid",
    [72] = "sigsuspend", "sigpending", "sethostname", "setrlimit", "getrlimit", "getrusage",
    [78] = "gettimeofday", "settimeofday", "getgroups", "setgroups", "select", "symlink",
    [84] = "oldlstat", "readlink", "uselib", "swapon", "reboot", "readdir", "mmap",
    [91] = "munmap", "truncate", "ftruncate", "fchmod", "fchown", "getpriority",
    [97] = "setpriority", "profil", "statfs", "fstatfs", "ioperm", "socketcall", "syslog",
    [104] = "setitimer", "getitimer", "stat", "lstat", "fstat", "olduname", "iopl",
    [111] = "vhangup", "idle", "vm86old", "wait4", "swapoff", "sysinfo", "ipc", "fsync",
    [119] = "sigreturn", "clone", "setdomainname", "uname", "modify_ldt", "adjtimex",
    [125] = "mprotect", "sigprocmask", "create_module", "init_module", "delete_module",
    [130] = "get_kernel_syms", "quotactl", "getpgid", "fchdir", "bdflush", "sysfs",
    [136] = "personality", "afs_syscall", "setfsuid", "setfsgid", "_llseek", "getdents",
    [142] = "_newselect", "flock", "msync", "readv", "writev", "getsid", "fdatasync",
    [149] = "_sysctl", "mlock", "munlock", "mlockall", "munlockall", "sched_setparam",
    [155] = "sched_getparam", "sched_setscheduler", "sched_getscheduler", "sched_yield",
    [159] = "sched_get_priority_max", "sched_get_priority_min", "sched_rr_get_interval",
    [162] = "nanosleep", "mremap", "setresuid", "getresuid", "vm86", "query_module", "poll",
    [169] = "nfsservctl", "setresgid", "getresgid", "prctl", "rt_sigreturn", "rt_sigaction",
    [175] = "rt_sigprocmask", "rt_sigpending", "rt_sigtimedwait", "rt_sigqueueinfo",
    [179] = "rt_sigsuspend", "pread64", "pwrite64", "chown", "getcwd", "capget", "capset",
    [186] = "sigaltstack", "sendfile", "getpmsg", "putpmsg", "vfork", "ugetrlimit", "mmap2",
    [193] = "truncate64", "ftruncate64", "stat64", "lstat64", "fstat64", "lchown32",
    [199] = "getuid32", "getgid32", "geteuid32", "getegid32", "setreuid32", "setregid32",
    [205] = "getgroups32", "setgroups32", "fchown32", "setresuid32", "getresuid32",
    [210] = "setresgid32", "getresgid32", "chown32", "setuid32", "setgid32", "setfsuid32",
    [216] = "setfsgid32", "pivot_root", "mincore", "madvise", "getdents64", "fcntl64",
    [224] = "gettid", "readahead", "setxattr", "lsetxattr", "fsetxattr", "getxattr",
    [230] = "lgetxattr", "fgetxattr", "listxattr", "llistxattr", "flistxattr",
    [235] = "removexattr", "lremovexattr", "fremovexattr", "tkill", "sendfile64", "futex",
    [241] = "sched_setaffinity", "sched_getaffinity", "set_thread_area", "get_thread_area",
    [245] = "io_setup", "io_destroy", "io_getevents", "io_submit", "io_cancel", "fadvise64",
    [252] = "exit_group", "lookup_dcookie", "epoll_create", "epoll_ctl", "epoll_wait",
    [257] = "remap_file_pages", "set_tid_address", "timer_create", "timer_settime",
    [261] = "timer_gettime", "timer_getoverrun", "timer_delete", "clock_settime",
    [265] = "clock_gettime", "clock_getres", "clock_nanosleep", "statfs64", "fstatfs64",
    [270] = "tgkill", "utimes", "fadvise64_64", "vserver", "mbind", "get_mempolicy",
    [276] = "set_mempolicy", "mq_open", "mq_unlink", "mq_timedsend", "mq_timedreceive",
    [281] = "mq_notify", "mq_getsetattr", "kexec_load", "waitid", [286] = "add_key",
    [287] = "request_key", "keyctl", "ioprio_set", "ioprio_get", "inotify_init",
    [292] = "inotify_add_watch", "inotify_rm_watch", "migrate_pages", "openat", "mkdirat",
    [297] = "mknodat", "fchownat", "futimesat", "fstatat64", "unlinkat", "renameat",
    [303] = "linkat", "symlinkat", "readlinkat", "fchmodat", "faccessat", "pselect6",
    [309] = "ppoll", "unshare", "set_robust_list", "get_robust_list", "splice",
    [314] = "sync_file_range", "tee", "vmsplice", "move_pages", "getcpu", "epoll_pwait",
    [320] = "utimensat", "signalfd", "timerfd_create", "eventfd", "fallocate",
    [325] = "timerfd_settime", "timerfd_gettime", "signalfd4", "eventfd2", "epoll_create1",
    [330] = "dup3", "pipe2", "inotify_init1", "preadv", "pwritev", "rt_tgsigqueueinfo",
    [336] = "perf_event_open", "recvmmsg", "fanotify_init", "fanotify_mark", "prlimit64",
    [341] = "name_to_handle_at", "open_by_handle_at", "clock_adjtime", "syncfs", "sendmmsg",
    [346] = "setns", "process_vm_readv", "process_vm_writev", "kcmp", "finit_module",
    [351] = "sched_setattr", "sched_getattr", "renameat2", "seccomp", "getrandom",
    [356] = "memfd_create", "bpf", "execveat", "socket", "socketpair", "bind", "connect",
    [363] = "listen", "accept4", "getsockopt", "setsockopt", "getsockname", "getpeername",
    [369] = "sendto", "sendmsg", "recvfrom", "recvmsg", "shutdown", "userfaultfd",
    [375] = "membarrier", "mlock2", "copy_file_range", "preadv2", "pwritev2",
    [380] = "pkey_mprotect", "pkey_alloc", "pkey_free", "statx", "arch_prctl",
    [385] = "io_pgetevents", "rseq", [393] = "semget", "semctl", "shmget", "shmctl",
    [397] = "shmat", "shmdt", "msgget", "msgsnd", "msgrcv", "msgctl", "clock_gettime64",
    [404] = "clock_settime64", "clock_adjtime64", "clock_getres_time64",
    [407] = "clock_nanosleep_time64", "timer_gettime64", "timer_settime64",
    [410] = "timerfd_gettime64", "timerfd_settime64", "utimensat_time64", "pselect6_time64",
    [414] = "ppoll_time64", [416] = "io_pgetevents_time64", "recvmmsg_time64",
    [418] = "mq_timedsend_time64", "mq_timedreceive_time64", "semtimedop_time64",
    [421] = "rt_sigtimedwait_time64", "futex_time64", "sched_rr_get_interval_time64",
};

static const char *const on_aarch64[] = {
    [0] = "io_setup", "io_destroy", "io_submit", "io_cancel", "io_getevents", "setxattr",
    [6] = "lsetxattr", "fsetxattr", "getxattr", "lgetxattr", "fgetxattr", "listxattr",
    [12] = "llistxattr", "flistxattr", "removexattr", "lremovexattr", "fremovexattr",
    [17] = "getcwd", "lookup_dcookie", "eventfd2", "epoll_create1", "epoll_ctl",
    [22] = "epoll_pwait", "dup", "dup3", "fcntl", "inotify_init1", "inotify_add_watch",
    [28] = "inotify_rm_watch", "ioctl", "ioprio_set", "ioprio_get", "flock", "mknodat",
    [34] = "mkdirat", "unlinkat", "symlinkat", "linkat", "renameat", "umount2", "mount",
    [41] = "pivot_root", "nfsservctl", "statfs", "fstatfs", "truncate", "ftruncate",
    [47] = "fallocate", "faccessat", "chdir", "fchdir", "chroot", "fchmod", "fchmodat",
    [54] = "fchownat", "fchown", "openat", "close", "vhangup", "pipe2", "quotactl",
    [61] = "getdents64", "lseek", "read", "write", "readv", "writev", "pread64", "pwrite64",
    [69] = "preadv", "pwritev", "sendfile", "pselect6", "ppoll", "signalfd4", "vmsplice",
    [76] = "splice", "tee", "readlinkat", "newfstatat", "fstat", "sync", "fsync",
    [83] = "fdatasync", "sync_file_range", "timerfd_create", "timerfd_settime",
    [87] = "timerfd_gettime", "utimensat", "acct", "capget", "capset", "personality",
    [93] = "exit", "exit_group", "waitid", "set_tid_address", "unshare", "futex",
    [99] = "set_robust_list", "get_robust_list", "nanosleep", "getitimer", "setitimer",
    [104] = "kexec_load", "init_module", "delete_module", "timer_create", "timer_gettime",
    [109] = "timer_getoverrun", "timer_settime", "timer_delete", "clock_settime",
    [113] = "clock_gettime", "clock_getres", "clock_nanosleep", "syslog", "ptrace",
    [118] = "sched_setparam", "sched_setscheduler", "sched_getscheduler", "sched_getparam",
    [122] = "sched_setaffinity", "sched_getaffinity", "sched_yield",
    [125] = "sched_get_priority_max", "sched_get_priority_min", "sched_rr_get_interval",
    [128] = "restart_syscall", "kill", "tkill", "tgkill", "sigaltstack", "rt_sigsuspend",
    [134] = "rt_sigaction", "rt_sigprocmask", "rt_sigpending", "rt_sigtimedwait",
    [138] = "rt_sigqueueinfo", "rt_sigreturn", "setpriority", "getpriority", "reboot",
    [143] = "setregid", "setgid", "setreuid", "setuid", "setresuid", "getresuid",
    [149] = "setresgid", "getresgid", "setfsuid", "setfsgid", "times", "setpgid", "getpgid",
    [156] = "getsid", "setsid", "getgroups", "setgroups", "uname", "sethostname",
    [162] = "setdomainname", "getrlimit", "setrlimit", "getrusage", "umask", "prctl",
    [168] = "getcpu", "gettimeofday", "settimeofday", "adjtimex", "getpid", "getppid",
    [174] = "getuid", "geteuid", "getgid", "getegid", "gettid", "sysinfo", "mq_open",
    [181] = "mq_unlink", "mq_timedsend", "mq_timedreceive", "mq_notify", "mq_getsetattr",
    [186] = "msgget", "msgctl", "msgrcv", "msgsnd", "semget", "semctl", "semtimedop",
    [193] = "semop", "shmget", "shmctl", "shmat", "shmdt", "socket", "socketpair", "bind",
    [201] = "listen", "accept", "connect", "getsockname", "getpeername", "sendto",
    [207] = "recvfrom", "setsockopt", "getsockopt", "shutdown", "sendmsg", "recvmsg",
    [213] = "readahead", "brk", "munmap", "mremap", "add_key", "request_key", "keyctl",
    [220] = "clone", "execve", "mmap", "fadvise64", "swapon", "swapoff", "mprotect",
    [227] = "msync", "mlock", "munlock", "mlockall", "munlockall", "mincore", "madvise",
    [234] = "remap_file_pages", "mbind", "get_mempolicy", "set_mempolicy", "migrate_pages",
    [239] = "move_pages", "rt_tgsigqueueinfo", "perf_event_open", "accept4", "recvmmsg",
    [260] = "wait4", "prlimit64", "fanotify_init", "fanotify_mark", "name_to_handle_at",
    [265] = "open_by_handle_at", "clock_adjtime", "syncfs", "setns", "sendmmsg",
    [270] = "process_vm_readv", "process_vm_writev", "kcmp", "finit_module",
    [274] = "sched_setattr", "sched_getattr", "renameat2", "seccomp", "getrandom",
    [279] = "memfd_create", "bpf", "execveat", "userfaultfd", "membarrier", "mlock2",
    [285] = "copy_file_range", "preadv2", "pwritev2", "pkey_mprotect", "pkey_alloc",
    [290] = "pkey_free", "statx", "io_pgetevents", "rseq", "kexec_file_load",
};

static const char *const socketcalls[] = {
    [1] = "socket", "bind", "connect", "listen", "accept", "getsockname", "getpeername",
    [8] = "socketpair", "send", "recv", "sendto", "recvfrom", "shutdown", "setsockopt",
    [15] = "getsockopt", "sendmsg", "recvmsg", "accept4", "recvmmsg", "sendmmsg",
};

static const char *const ipc_calls[] = {
    [1] = "semop", "semget", "semctl", "semtimedop", [11] = "msgsnd", "msgrcv", "msgget",
    [14] = "msgctl", [21] = "shmat", "shmdt", "shmget", "shmctl",
};
/* clang-format on */

#define NAME_IN(table, index) ((index) < ARRAY_LEN(table) ? (table)[index] : NULL)

const char *call_name(const struct call *call)
{
    if (call->status != CALL_INSIDE)
        return NULL;
    unsigned number = (unsigned)call->number;
    if (number >= FIRST_SHARED)
        return NAME_IN(shared, number - FIRST_SHARED);
    switch (call->abi) {
    case ABI_X86_64:
        return NAME_IN(on_x86_64, number);
    case ABI_AARCH64:
        return NAME_IN(on_aarch64, number);
    case ABI_I386:
        if (number == I386_SOCKETCALL)
            return NAME_IN(socketcalls, (uint32_t)call->args[0]);
        if (number == I386_IPC)
            return NAME_IN(ipc_calls, call->args[0] & IPC_CALL_MASK);
        return NAME_IN(on_i386, number);
    default:
        return NULL;
    }
}

bool call_is_multiplexed(const struct call *call)
{
    return call->abi == ABI_I386 && (call->number == I386_SOCKETCALL || call->number == I386_IPC);
}
