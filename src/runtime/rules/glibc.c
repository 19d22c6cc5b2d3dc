/* The GNU C library. The rules and names that come from C and POSIX match in any module, so they
 * serve for musl too. */
#include "runtime_rules.h"

#include <string.h>

/* C reserves names that begin with two underscores for the implementation. Cython and gfortran
 * give such names to the program's own functions. */
static bool is_reserved_name(const char *function)
{
    return strncmp(function, "__", 2) == 0 && !name_matches("__pyx*", function) &&
           !strstr(function, "_MOD_");
}

/* In a static program, a function of the C library can be recognised only by its name. Names that
 * are not reserved are listed if a thread can block in or below them. */
static bool is_libc_name(const char *function)
{
    static const char names[] =
        /* descriptors */
        " read readv pread pread64 preadv preadv2 preadv64 write writev pwrite pwrite64 pwritev "
        "pwritev2 pwritev64 open open64 openat openat64 creat close fsync fdatasync sync syncfs "
        "sync_file_range flock fcntl fcntl64 lockf lockf64 ioctl splice tee vmsplice sendfile "
        "sendfile64 copy_file_range fallocate fallocate64 posix_fallocate posix_fallocate64 "
        "ftruncate ftruncate64 lseek lseek64 getdents64 readdir readdir64 opendir stat stat64 "
        "lstat lstat64 fstat fstat64 fstatat fstatat64 statx statfs access rename unlink mkdir "
        "rmdir tcdrain eventfd_read eventfd_write getrandom "
        /* sockets and polling */
        "accept accept4 connect recv recvfrom recvmsg recvmmsg send sendto sendmsg sendmmsg poll "
        "ppoll select pselect epoll_wait epoll_pwait epoll_pwait2 getaddrinfo gaih_inet "
        "getnameinfo gethostbyname gethostbyname_r gethostbyname2 gethostbyname2_r gethostbyaddr "
        "gethostbyaddr_r send_dg send_vc "
        /* time, signals, processes and threads */
        "sleep usleep nanosleep clock_nanosleep pause sigwait sigwaitinfo sigtimedwait sigsuspend "
        "raise abort exit wait waitpid waitid wait3 wait4 system do_system popen pclose fork _Fork "
        "vfork posix_spawn posix_spawnp clone clone3 start_thread sched_yield do_futex_wait "
        "thrd_join thrd_sleep mtx_lock mtx_timedlock cnd_wait cnd_timedwait call_once semop "
        "semtimedop msgrcv msgsnd mq_receive mq_timedreceive mq_send mq_timedsend aio_suspend "
        "syslog vsyslog futex_wait_simple futex_wait_cancelable futex_abstimed_wait "
        "futex_abstimed_wait_cancelable futex_reltimed_wait futex_reltimed_wait_cancelable "
        /* memory */
        "malloc calloc realloc free memalign aligned_alloc posix_memalign malloc_trim "
        "_mid_memalign arena_get2 arena_get_retry sysmalloc sysmalloc_mmap systrim new_heap "
        "alloc_new_heap heap_trim munmap_chunk mremap_chunk tcache_init mmap mmap64 munmap mremap "
        "mprotect madvise msync mlock brk sbrk malloc_hook_ini realloc_hook_ini memalign_hook_ini "
        /* stdio */
        "fopen fopen64 fclose fflush fread fwrite fgets fputs puts fgetc fputc getc putc getchar "
        "putchar getline getdelim printf fprintf vprintf vfprintf dprintf scanf fscanf perror "
        "flockfile new_do_write buffered_vfprintf ";
    if (is_reserved_name(function) ||
        name_is_listed(NAMES("_dl_*", "_int_*", "_nss_*", "_L_*"), function))
        return true;
    /* This runs for every wait in every summary, and one strstr() is faster than a long name_list.
     */
    size_t len = strlen(function);
    for (const char *at = names; len && (at = strstr(at + 1, function));)
        if (at[-1] == ' ' && at[len] == ' ')
            return true;
    return false;
}

/* A distribution's libc.a has no line numbers. Where one has, its paths have these folders. */
static bool may_be_libc_file(const char *file)
{
    return !file || strstr(file, "/sysdeps/") || strstr(file, "/glibc-") || strstr(file, "/musl-");
}

/* A program may have a function of its own that is called `send`, say. */
static bool is_libc_function(const struct frame *frame)
{
    return may_be_libc_file(frame->file) && is_libc_name(frame->function);
}

/* clang-format off */
const struct runtime_rules glibc_rules = {
    .name = "glibc",
    .frame_rules = FRAME_RULES(
        /* It may ask a DNS server, nscd or any NSS module's daemon. */
        {WAIT_NAME_LOOKUP, "*!?(__)@(getaddrinfo|getnameinfo|gethostby@(name|name2|addr)?(_r)|res_?(n|context_)@(query|search|send))",
         .io_or_sleep = true},
        /* On aarch64 it is a ppoll of no descriptors, like a sleep. */
        {WAIT_SIGNAL, "*!?(__libc_)pause", .direct = true},
        /* dlopen holds one of the loader's mutexes while constructors run. */
        {WAIT_LOADER_LOCK, "@(ld-*|*!?(_|__|___)@(dlsym|dlvsym|dlsym_implementation|dladdr?(1)|dl_addr|dl_open|dl_close|dl_iterate_phdr|cxa_thread_atexit_impl))",
         .callee = "*!*pthread_mutex_lock", .overrides_layout = true},
        /* The library's internal locks record no owner, so their layout does not identify them. */
        {WAIT_MALLOC_LOCK, "*!@(?(__libc_)@(malloc|free|calloc|realloc|memalign)|_int_@(malloc|free|realloc)|arena_get*)",
         .resource = RESOURCE_LOCK_WORD},
        {WAIT_STDIO_LOCK, "*!@(_IO_*|?(__)?(v)?(f)printf*|?(f)puts|?(f)putc|putchar|fwrite|fread|fflush|fgets|?(f)getc|flockfile)",
         .resource = RESOURCE_LOCK_WORD},
        {WAIT_MUTEX, "*!*pthread_mutex_*lock*", .resource = RESOURCE_LOCK_WORD},
        {WAIT_LOCK, "*!*__lll_lock_wait*", .resource = RESOURCE_LOCK_WORD},
        {WAIT_RWLOCK, "*!*pthread_rwlock_*lock*"},
        {WAIT_BARRIER, "*!*pthread_barrier_wait"},
        {WAIT_ONCE, "*!?(__)pthread_once*", .resource = RESOURCE_FUTEX, .innermost = true},
        /* Without symbols, the slow path has no name, and pthread_once calls it or jumps to it. The
         * other functions that are jumped to have a known layout, or call a helper to wait. */
        {WAIT_ONCE, "lib@(c.so.6|pthread*)!", "@(*!pthread_once|!(|libc.so.6!*|libpthread*))",
         .resource = RESOURCE_FUTEX, .innermost = true},
        /* Other libraries build their waits from these three, and their rules say more. */
        {WAIT_CONDVAR, "*!*pthread_cond_*wait*", .resource = RESOURCE_FUTEX, .fallback = true},
        {WAIT_SEMAPHORE, "*!*sem_*wait*", .resource = RESOURCE_FUTEX, .fallback = true},
        {WAIT_JOIN, "*!*pthread_*join*", .resource = RESOURCE_FUTEX, .fallback = true},
        /* If the waiter has left when the memory is read, these two layouts can be confused. */
        {WAIT_CONDVAR, "*!*pthread_cond_*wait*", .resource = RESOURCE_SEMAPHORE},
        {WAIT_SEMAPHORE, "*!*sem_*wait*", .resource = RESOURCE_CONDVAR, .overrides_layout = true}),

    /* "[*" is code with no file, such as the vDSO. */
    .modules = NAMES("libc.so*", "libc-2.*", "libpthread*", "ld-*", "[*", "libdl.so*", "libdl-2.*",
                     "libresolv*", "libnss_*"),
    .files = NAMES("/usr/include/*"),
    .functions = NAMES("pthread_*", "__pthread*", "___pthread*", "__lll*", "__futex*", "futex_wait",
                       "sem_*", "__new_sem*", "_IO_*", "__libc_*", "syscall", "_start", SIGNAL_FRAME),
    .is_library_function = is_libc_function,

    .contended_functions = NAMES("__lll_lock_wait*", "__lll_lock_wake*", "pthread_spin_lock"),
    .lock_functions = NAMES("pthread_mutex_lock"),
    .unlock_functions = NAMES("pthread_mutex_unlock*"),
};
/* clang-format on */
