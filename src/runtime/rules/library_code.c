/* Tells the frames of runtimes and system libraries from those of the program. */
#include "threadtop/base/text.h"
#include "threadtop/runtime/rules.h"

#include <string.h>

bool stack_is_runtime_module(const char *module)
{
    return text_listed("libc.so* libc-2.* libpthread* ld-* libc.musl* libstdc++* libc++* libgcc_s* "
                       "libgomp* libomp* libjvm* libstd-* [*",
                       module);
}

bool stack_is_runtime_file(const char *file)
{
    return file &&
           (strncmp(file, "/rustc/", strlen("/rustc/")) == 0 || strstr(file, "/include/c++/") ||
            strstr(file, "/library/std/") || strstr(file, "/library/core/") ||
            strncmp(file, "/usr/include/", strlen("/usr/include/")) == 0);
}

/* C reserves names that begin with two underscores for the implementation. Cython and gfortran
 * give such names to the program's own functions. */
static bool is_reserved_name(const char *function)
{
    return strncmp(function, "__", 2) == 0 && !text_listed("__pyx*", function) &&
           !strstr(function, "_MOD_");
}

/* In a static program only its name tells a function of the C library. Those that are not reserved
 * are listed if a thread can block in or below them. */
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
        "getnameinfo gethostbyname gethostbyname_r send_dg send_vc "
        /* time, signals, processes and threads */
        "sleep usleep nanosleep clock_nanosleep pause sigwait sigwaitinfo sigtimedwait sigsuspend "
        "raise abort exit wait waitpid waitid wait3 wait4 system do_system popen pclose fork _Fork "
        "vfork posix_spawn posix_spawnp clone clone3 start_thread sched_yield do_futex_wait "
        "thrd_join thrd_sleep mtx_lock mtx_timedlock cnd_wait cnd_timedwait call_once semop "
        "semtimedop msgrcv msgsnd mq_receive mq_timedreceive mq_send mq_timedsend aio_suspend "
        "syslog vsyslog "
        /* memory */
        "malloc calloc realloc free memalign aligned_alloc posix_memalign malloc_trim "
        "_mid_memalign arena_get2 arena_get_retry sysmalloc sysmalloc_mmap systrim new_heap "
        "alloc_new_heap heap_trim munmap_chunk mremap_chunk tcache_init mmap mmap64 munmap mremap "
        "mprotect madvise msync mlock brk sbrk "
        /* stdio */
        "fopen fopen64 fclose fflush fread fwrite fgets fputs puts fgetc fputc getc putc getchar "
        "putchar getline getdelim printf fprintf vprintf vfprintf dprintf scanf fscanf perror "
        "flockfile new_do_write buffered_vfprintf ";
    if (is_reserved_name(function) || text_listed("_dl_* _int_*", function))
        return true;
    /* This runs for every wait in every summary, and text_listed() is slow on a long list. */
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

bool stack_is_runtime(const struct frame *frame)
{
    /* These give a runtime away when it is linked in, or has no line numbers. */
    static const char functions[] =
        "std::* <std::* core::* <core::* __gthread* pthread_* __pthread* ___pthread* __lll* "
        "__futex* sccp __syscall_cp* __timedwait* __wait sem_* __new_sem* _IO_* __libc_* syscall "
        "futex_wait _start runtime.*";
    if (stack_is_runtime_module(frame->module) || stack_is_runtime_file(frame->file))
        return true;
    return frame->function && (text_listed(functions, frame->function) ||
                               (may_be_libc_file(frame->file) && is_libc_name(frame->function)));
}

const struct frame *stack_site(const struct stack *stack)
{
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (!stack_is_runtime(stack->frames[i]))
            return stack->frames[i];
    return NULL;
}

const struct frame *stack_leaf(const struct stack *stack)
{
    size_t at = 0;
    while (at + 1 < stack->depth && stack->frames[at]->inlined &&
           stack_is_runtime(stack->frames[at]))
        at++;
    return stack->frames[at];
}
