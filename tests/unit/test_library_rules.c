#include "unit.h"

#include "named_stack.h"

/* Stacks as the libraries give them, less the frames that no rule looks at. */
struct library_wait {
    enum wait_kind_id kind, without_stack;
    enum resource_kind resource;
    const char *site; /* NULL if it is not checked */
    const char *frames[MAX_FRAMES];
};
#define ON(layout) WAIT_FUTEX, RESOURCE_##layout
#define IN(kind) WAIT_##kind, RESOURCE_NONE

static void check_library_wait(const struct library_wait *wait)
{
    struct stack_store store = {0};
    const struct stack *stack = stack_of(&store, wait->frames);
    struct wait_evidence evidence = {.detail = {.resource.kind = wait->resource, .stack = stack}};
    enum wait_kind_id kind = runtime_refine(&evidence, wait->without_stack).kind;
    if (kind != wait->kind)
        fail_msg("under %s: kind %d (%s), not %d (%s)", wait->frames[stack->depth - 1], kind,
                 wait_kinds[kind].label, wait->kind, wait_kinds[wait->kind].label);
    if (wait->site)
        assert_string_equal(stack_site(stack)->function, wait->site);
    stack_store_free(&store);
}

TEST(a_cxx_semaphore_is_told_from_its_atomic_wait_as_gcc_16_names_them)
{
    check_library_wait(&(struct library_wait){
        WAIT_SEMAPHORE,
        ON(FUTEX),
        "borrow",
        {"libc.so.6!syscall", "libstdc++.so.6!std::__detail::__wait_impl",
         "a!std::__atomic_wait_address_v", "a!std::__platform_semaphore_impl<false>::_M_acquire",
         "a!borrow"}});
}

TEST(postgresql_s_locks_are_told_apart)
{
    static const struct library_wait waits[] = {
        {WAIT_POSTGRESQL_ROW,
         IN(EPOLL),
         "XactLockTableWait",
         {"libc.so.6!epoll_wait", "postgres!WaitEventSetWait", "postgres!WaitLatch",
          "postgres!ProcSleep", "postgres!WaitOnLock", "postgres!LockAcquireExtended",
          "postgres!XactLockTableWait", "postgres!heap_update"}},
        {WAIT_POSTGRESQL_ROW,
         IN(EPOLL),
         NULL,
         {"libc.so.6!epoll_wait", "postgres!WaitEventSetWait", "postgres!WaitLatch",
          "postgres!ProcSleep", "postgres!", "postgres!LockAcquireExtended", "postgres!LockTuple"}},
        {WAIT_POSTGRESQL_TABLE,
         IN(EPOLL),
         "LockRelationOid",
         {"libc.so.6!epoll_wait", "postgres!WaitEventSetWait", "postgres!WaitLatch",
          "postgres!ProcSleep", "postgres!WaitOnLock", "postgres!LockAcquireExtended",
          "postgres!LockRelationOid"}},
        {WAIT_POSTGRESQL_EXTENSION,
         IN(EPOLL),
         NULL,
         {"libc.so.6!epoll_wait", "postgres!WaitEventSetWait", "postgres!WaitLatch",
          "postgres!ProcSleep", "postgres!WaitOnLock", "postgres!LockAcquireExtended",
          "postgres!LockRelationForExtension"}},
        {WAIT_POSTGRESQL_ADVISORY,
         IN(EPOLL),
         NULL,
         {"libc.so.6!epoll_wait", "postgres!WaitEventSetWait", "postgres!WaitLatch",
          "postgres!ProcSleep", "postgres!WaitOnLock", "postgres!LockAcquireExtended",
          "postgres!pg_advisory_xact_lock_int8"}},
        {WAIT_POSTGRESQL_TRANSACTION,
         IN(EPOLL),
         NULL,
         {"libc.so.6!epoll_wait", "postgres!WaitEventSetWait", "postgres!WaitLatch",
          "postgres!ProcSleep", "postgres!WaitOnLock", "postgres!LockAcquireExtended",
          "postgres!VirtualXactLock"}},
        {WAIT_POSTGRESQL_LOCK,
         IN(EPOLL),
         "LockSharedObject",
         {"libc.so.6!epoll_wait", "postgres!WaitEventSetWait", "postgres!WaitLatch",
          "postgres!ProcSleep", "postgres!WaitOnLock", "postgres!LockAcquireExtended",
          "postgres!LockSharedObject"}},
        {WAIT_POSTGRESQL_WAL,
         ON(SEMAPHORE),
         "XLogFlush",
         {"libc.so.6!sem_wait", "postgres!PGSemaphoreLock", "postgres!LWLockAcquireOrWait",
          "postgres!XLogFlush"}},
        {WAIT_POSTGRESQL_LWLOCK,
         ON(SEMAPHORE),
         "LockBuffer",
         {"libc.so.6!sem_wait", "postgres!PGSemaphoreLock", "postgres!LWLockAcquire",
          "postgres!LockBuffer"}},
    };
    ARRAY_EACH (wait, waits)
        check_library_wait(wait);
}

TEST(postgresql_is_idle_only_between_commands_and_in_its_main_loops)
{
    static const struct library_wait waits[] = {
        {WAIT_IDLE_EPOLL,
         IN(EPOLL),
         NULL,
         {"libc.so.6!epoll_wait", "postgres!WaitEventSetWait", "postgres!secure_read", "postgres!",
          "postgres!pq_getbyte", "postgres!PostgresMain"}},
        {WAIT_EPOLL,
         IN(EPOLL),
         NULL,
         {"libc.so.6!epoll_wait", "postgres!WaitEventSetWait", "postgres!secure_read", "postgres!",
          "postgres!pq_getbyte", "postgres!", "postgres!CopyFrom", "postgres!PostgresMain"}},
        {WAIT_IDLE_EPOLL,
         IN(EPOLL),
         "CheckpointerMain",
         {"libc.so.6!epoll_wait", "postgres!WaitEventSetWait", "postgres!WaitLatch",
          "postgres!CheckpointerMain"}},
        {WAIT_IDLE_EPOLL,
         IN(EPOLL),
         NULL,
         {"libc.so.6!epoll_wait", "postgres!WaitEventSetWait", "postgres!WaitLatch", "postgres!",
          "postgres!StartAutoVacLauncher"}},
        {WAIT_EPOLL,
         IN(EPOLL),
         NULL,
         {"libc.so.6!epoll_wait", "postgres!WaitEventSetWait", "postgres!WaitLatch",
          "postgres!ConditionVariableSleep", "postgres!FlushBuffer", "postgres!CheckpointerMain"}},
        {WAIT_TIMER,
         IN(EPOLL),
         "pg_sleep",
         {"libc.so.6!epoll_wait", "postgres!WaitEventSetWait", "postgres!WaitLatch",
          "postgres!pg_sleep", "postgres!PostgresMain"}},
        {WAIT_POSTGRESQL_STANDBY,
         IN(EPOLL),
         "SyncRepWaitForLSN",
         {"libc.so.6!epoll_wait", "postgres!WaitEventSetWait", "postgres!WaitLatch",
          "postgres!SyncRepWaitForLSN"}},
        {WAIT_SOCKET_WRITE,
         IN(EPOLL),
         NULL,
         {"libc.so.6!epoll_wait", "postgres!WaitEventSetWait", "postgres!secure_write"}},
    };
    ARRAY_EACH (wait, waits)
        check_library_wait(wait);
}

TEST(mysql_s_locks_are_told_apart)
{
    static const struct library_wait waits[] = {
        {WAIT_MARIADB_METADATA,
         ON(CONDVAR),
         "open_table",
         {"libc.so.6!pthread_cond_timedwait", "mariadbd!MDL_wait::timed_wait",
          "mariadbd!MDL_context::acquire_lock", "mariadbd!open_table"}},
        {WAIT_MYSQL_METADATA,
         ON(CONDVAR),
         "open_table",
         {"libc.so.6!pthread_cond_timedwait", "mysqld!MDL_wait::timed_wait",
          "mysqld!MDL_context::acquire_lock", "mysqld!open_table"}},
        {WAIT_MYSQL_USER_LOCK,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_timedwait", "mariadbd!MDL_wait::timed_wait",
          "mariadbd!MDL_context::acquire_lock", "mariadbd!Item_func_get_lock::val_int"}},
        {WAIT_MYSQL_TABLE,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_timedwait", "mariadbd!", "mariadbd!thr_multi_lock"}},
        {WAIT_INNODB_ROW,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_timedwait", "mariadbd!", "mariadbd!", "mariadbd!",
          "mariadbd!handler::ha_rnd_next"}},
        {WAIT_CONDVAR,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "mariadbd!", "mariadbd!", "mariadbd!",
          "mariadbd!handler::ha_rnd_next"}},
        {WAIT_INNODB_ROW,
         ON(CONDVAR),
         "lock_wait_suspend_thread",
         {"libc.so.6!pthread_cond_wait", "mysqld!os_event::wait_low",
          "mysqld!lock_wait_suspend_thread"}},
        {WAIT_INNODB_LOG,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "mysqld!os_event::wait_low", "mysqld!log_write_up_to"}},
        {WAIT_INNODB_LATCH_OR_LOG, ON(FUTEX), NULL, {"libc.so.6!syscall", "mariadbd!"}},
        {WAIT_MYSQL_GROUP_COMMIT,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "mysqld!Commit_stage_manager::enroll_for"}},
    };
    ARRAY_EACH (wait, waits)
        check_library_wait(wait);
}

TEST(mysql_is_idle_only_between_commands_and_in_its_service_threads)
{
    static const struct library_wait waits[] = {
        {WAIT_IDLE_POLL,
         IN(POLL),
         NULL,
         {"libc.so.6!poll", "mariadbd!vio_io_wait", "mariadbd!vio_read", "mariadbd!",
          "mariadbd!my_net_read_packet", "mariadbd!do_command"}},
        {WAIT_POLL,
         IN(POLL),
         NULL,
         {"libc.so.6!poll", "mariadbd!vio_io_wait", "mariadbd!vio_read", "mariadbd!",
          "mariadbd!my_net_read_packet", "mariadbd!mysql_load", "mariadbd!dispatch_command",
          "mariadbd!do_command"}},
        {WAIT_IDLE_CONDVAR,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_timedwait", "mariadbd!do_handle_one_connection"}},
        {WAIT_CONDVAR,
         ON(CONDVAR),
         "Item_func_sleep::val_int",
         {"libc.so.6!pthread_cond_timedwait", "mariadbd!Interruptible_wait::wait",
          "mariadbd!Item_func_sleep::val_int", "mariadbd!do_handle_one_connection"}},
        {WAIT_IDLE_CONDVAR,
         ON(CONDVAR),
         "log_writer",
         {"libc.so.6!pthread_cond_wait", "mysqld!os_event::wait_low", "mysqld!log_writer"}},
        {WAIT_IDLE_IO_URING, IN(IO_URING), NULL, {"liburing.so.2!__io_uring_get_cqe", "mariadbd!"}},
        {WAIT_IO_URING, IN(IO_URING), NULL, {"liburing.so.2!__io_uring_get_cqe", "a!main"}},
        {WAIT_CONDVAR, ON(CONDVAR), "get_event", {"libc.so.6!pthread_cond_wait", "a!get_event"}},
    };
    ARRAY_EACH (wait, waits)
        check_library_wait(wait);
}

TEST(sqlite_s_sleeps_are_for_its_lock)
{
    static const struct library_wait waits[] = {
        {WAIT_SQLITE_BUSY,
         IN(TIMER),
         "save",
         {"libc.so.6!nanosleep", "libc.so.6!usleep", "libsqlite3.so.0!",
          "libsqlite3.so.0!sqlite3InvokeBusyHandler", "libsqlite3.so.0!sqlite3_step", "a!save"}},
        {WAIT_SQLITE_BUSY,
         IN(TIMER),
         "save",
         {"libc.so.6!nanosleep", "libc.so.6!usleep", "libsqlite3.so.0!", "libsqlite3.so.0!",
          "libsqlite3.so.0!sqlite3_step", "a!save"}},
        {WAIT_SQLITE_BUSY,
         IN(TIMER),
         NULL,
         {"libc.so.6!nanosleep", "libc.so.6!usleep", "a!", "a!", "a!sqlite3_step", "a!save"}},
        {WAIT_SQLITE_BUSY,
         IN(TIMER),
         NULL,
         {"libc.so.6!nanosleep", "libc.so.6!usleep", "a!on_busy",
          "libsqlite3.so.0!sqlite3InvokeBusyHandler"}},
        {WAIT_TIMER,
         IN(TIMER),
         NULL,
         {"libc.so.6!nanosleep", "libc.so.6!usleep", "libsqlite3.so.0!",
          "libsqlite3.so.0!sqlite3_sleep", "a!main"}},
        {WAIT_TIMER,
         IN(TIMER),
         "on_row",
         {"libc.so.6!nanosleep", "libc.so.6!usleep", "a!on_row", "libsqlite3.so.0!sqlite3_exec"}},
    };
    ARRAY_EACH (wait, waits)
        check_library_wait(wait);
}

TEST(rocksdb_s_writers_are_held_up_and_its_pools_idle)
{
    static const struct library_wait waits[] = {
        {WAIT_ROCKSDB_WRITE_GROUP,
         ON(CONDVAR),
         "rocksdb::WriteThread::JoinBatchGroup",
         {"libc.so.6!pthread_cond_wait", "a!rocksdb::WriteThread::BlockingAwaitState",
          "a!rocksdb::WriteThread::AwaitState", "a!rocksdb::WriteThread::JoinBatchGroup"}},
        {WAIT_ROCKSDB_STALL,
         ON(CONDVAR),
         "rocksdb::DBImpl::DelayWrite",
         {"libc.so.6!pthread_cond_wait", "a!rocksdb::port::CondVar::Wait",
          "a!rocksdb::InstrumentedCondVar::Wait", "a!rocksdb::DBImpl::DelayWrite"}},
        {WAIT_ROCKSDB_DELAY,
         IN(TIMER),
         NULL,
         {"libc.so.6!nanosleep", "libc.so.6!usleep", "a!rocksdb::DBImpl::DelayWrite"}},
        {WAIT_IDLE_CONDVAR,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "a!rocksdb::ThreadPoolImpl::Impl::BGThread"}},
        {WAIT_CONDVAR,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "a!rocksdb::port::CondVar::Wait",
          "a!rocksdb::FlushJob::Run", "a!rocksdb::ThreadPoolImpl::Impl::BGThread"}},
    };
    ARRAY_EACH (wait, waits)
        check_library_wait(wait);
}

TEST(abseil_s_mutex_is_told_from_its_conditions)
{
    static const struct library_wait waits[] = {
        {WAIT_ABSEIL_MUTEX,
         ON(FUTEX),
         "add",
         {"libc.so.6!syscall", "libabsl_synchronization.so!AbslInternalPerThreadSemWait_v1",
          "libabsl_synchronization.so!absl::v1::Mutex::Block",
          "libabsl_synchronization.so!absl::v1::Mutex::LockSlowLoop",
          "libabsl_synchronization.so!absl::v1::Mutex::LockSlowWithDeadline",
          "libabsl_synchronization.so!absl::v1::Mutex::LockSlow", "a!add"}},
        {WAIT_CONDVAR,
         ON(FUTEX),
         NULL,
         {"libc.so.6!syscall", "libabsl_synchronization.so!AbslInternalPerThreadSemWait_v1",
          "libabsl_synchronization.so!absl::v1::Mutex::Block",
          "libabsl_synchronization.so!absl::v1::Mutex::LockSlowWithDeadline",
          "libabsl_synchronization.so!absl::v1::Mutex::LockSlow", "a!take"}},
        {WAIT_CONDVAR,
         ON(FUTEX),
         NULL,
         {"libc.so.6!syscall", "libabsl_synchronization.so!AbslInternalPerThreadSemWait_v1",
          "libabsl_synchronization.so!absl::v1::Mutex::Block",
          "libabsl_synchronization.so!absl::v1::Mutex::LockSlowLoop",
          "libabsl_synchronization.so!absl::v1::Mutex::LockSlowWithDeadline",
          "libabsl_synchronization.so!absl::v1::Mutex::LockSlow",
          "libabsl_synchronization.so!absl::v1::Mutex::LockWhen"}},
        {WAIT_CONDVAR,
         ON(FUTEX),
         NULL,
         {"libc.so.6!syscall", "libabsl_synchronization.so!AbslInternalPerThreadSemWait_v1",
          "libabsl_synchronization.so!absl::v1::Mutex::Block",
          "libabsl_synchronization.so!absl::v1::Mutex::LockSlowLoop",
          "libabsl_synchronization.so!absl::v1::Mutex::AwaitCommon", "a!take"}},
    };
    ARRAY_EACH (wait, waits)
        check_library_wait(wait);
}

TEST(a_pool_s_worker_is_idle_but_not_a_task_that_it_runs)
{
    static const struct library_wait waits[] = {
        {WAIT_IDLE_CONDVAR,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "libuv.so.1!uv_cond_wait", "libuv.so.1!", "libc.so.6!"}},
        {WAIT_IDLE_CONDVAR,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "node!uv_cond_wait", "node!worker",
          "libc.so.6!start_thread"}},
        {WAIT_CONDVAR,
         ON(CONDVAR),
         "task",
         {"libc.so.6!pthread_cond_wait", "libuv.so.1!uv_cond_wait", "a!task", "libuv.so.1!",
          "libc.so.6!"}},
        {WAIT_IDLE_FUTEX,
         ON(FUTEX),
         NULL,
         {"libc.so.6!syscall", "libglib-2.0.so.0!g_cond_wait", "libglib-2.0.so.0!",
          "libglib-2.0.so.0!", "libglib-2.0.so.0!", "libc.so.6!"}},
        {WAIT_CONDVAR,
         ON(FUTEX),
         NULL,
         {"libc.so.6!syscall", "libglib-2.0.so.0!g_cond_wait", "a!", "libglib-2.0.so.0!",
          "libc.so.6!"}},
        {WAIT_IDLE_FUTEX,
         ON(LOCK_WORD),
         NULL,
         {"libc.so.6!syscall", "libtbb.so.12!", "libc.so.6!"}},
        {WAIT_TASK_GROUP,
         ON(LOCK_WORD),
         "sum",
         {"libc.so.6!syscall", "libtbb.so.12!", "libtbb.so.12!", "a!sum"}},
        {WAIT_FUTEX,
         ON(FUTEX),
         NULL,
         {"libc.so.6!syscall", "a!task", "libtbb.so.12!", "libc.so.6!"}},
        {WAIT_IDLE_CONDVAR,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "a!boost::asio::detail::scheduler::do_run_one"}},
        {WAIT_CONDVAR,
         ON(CONDVAR),
         "task",
         {"libc.so.6!pthread_cond_wait", "a!task", "a!boost::asio::detail::scheduler::do_run_one"}},
        {WAIT_IDLE_CONDVAR,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "libjemalloc.so.2!", "libjemalloc.so.2!",
          "libc.so.6!start_thread"}},
        {WAIT_IDLE_CONDVAR,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "apache2!ap_queue_pop_something"}},
        {WAIT_EMPTY_POOL,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "libaprutil-1.so.0!apr_reslist_acquire"}},
    };
    ARRAY_EACH (wait, waits)
        check_library_wait(wait);
}

TEST(openmp_s_rules_leave_the_waits_of_a_region_s_own_code_alone)
{
    static const struct library_wait waits[] = {
        {WAIT_OPENMP_TEAM,
         ON(FUTEX),
         NULL,
         {"libgomp.so.1!", "libgomp.so.1!", "libc.so.6!start_thread"}},
        {WAIT_OPENMP_TEAM,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "libomp.so.5!", "libomp.so.5!", "libc.so.6!start_thread"}},
        {WAIT_OPENMP_BARRIER, ON(FUTEX), "main", {"libgomp.so.1!", "libgomp.so.1!", "a!main"}},
        {WAIT_QUEUED_BARRIER,
         ON(CONDVAR),
         "main",
         {"libc.so.6!pthread_cond_wait", "libomp.so.5!", "libomp.so.5!__kmpc_fork_call", "a!main"}},
        {WAIT_SEMAPHORE,
         ON(SEMAPHORE),
         NULL,
         {"libc.so.6!sem_wait", "a!main._omp_fn.0", "libgomp.so.1!GOMP_parallel", "a!main"}},
        {WAIT_CONDVAR,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "a!main._omp_fn.0", "libgomp.so.1!",
          "libc.so.6!start_thread"}},
    };
    ARRAY_EACH (wait, waits)
        check_library_wait(wait);
}

TEST(rust_s_senders_are_held_up_and_its_receivers_idle)
{
    static const struct library_wait waits[] = {
        {WAIT_FULL_QUEUE,
         ON(FUTEX),
         "a::feed",
         {"libc.so.6!syscall", "a!std::thread::park",
          "a!std::sync::mpmc::array::Channel<T>::send::{{closure}}", "a!a::feed"}},
        {WAIT_FULL_QUEUE,
         ON(FUTEX),
         NULL,
         {"libc.so.6!syscall", "a!std::thread::park",
          "a!crossbeam_channel::flavors::zero::Channel<T>::send"}},
        {WAIT_IDLE_PARK,
         ON(FUTEX),
         NULL,
         {"libc.so.6!syscall", "a!std::thread::park",
          "a!<std::sync::mpmc::list::Channel<a::sender::Job>>::recv"}},
        {WAIT_IDLE_PARK,
         ON(FUTEX),
         "a::work",
         {"libc.so.6!syscall", "a!std::thread::park",
          "a!crossbeam_channel::channel::Receiver<T>::recv", "a!a::work"}},
        {WAIT_PARK,
         ON(FUTEX),
         NULL,
         {"libc.so.6!syscall", "a!std::thread::park", "a!crossbeam_channel::select::run_select"}},
        {WAIT_MUTEX,
         ON(LOCK_WORD),
         NULL,
         {"libc.so.6!syscall", "a!std::sys::sync::mutex::futex::Mutex::lock_contended",
          "a!crossbeam_channel::flavors::zero::Channel<T>::send"}},
    };
    ARRAY_EACH (wait, waits)
        check_library_wait(wait);
}

TEST(rust_s_crates_have_their_own_waits)
{
    static const struct library_wait waits[] = {
        {WAIT_QUEUED_MUTEX,
         ON(FUTEX),
         "a::add",
         {"libc.so.6!syscall", "a!parking_lot::raw_mutex::RawMutex::lock_slow", "a!a::add"}},
        {WAIT_QUEUED_RWLOCK,
         ON(FUTEX),
         NULL,
         {"libc.so.6!syscall", "a!parking_lot::raw_rwlock::RawRwLock::lock_shared_slow"}},
        {WAIT_IDLE_CONDVAR,
         ON(FUTEX),
         NULL,
         {"libc.so.6!syscall", "a!<std::sys::sync::condvar::futex::Condvar>::wait",
          "a!rayon_core::sleep::Sleep::sleep"}},
        {WAIT_TASK_GROUP,
         ON(FUTEX),
         NULL,
         {"libc.so.6!syscall", "a!<std::sys::sync::condvar::futex::Condvar>::wait",
          "a!rayon_core::latch::LockLatch::wait_and_reset"}},
        {WAIT_IDLE_CONDVAR,
         ON(FUTEX),
         NULL,
         {"libc.so.6!syscall", "a!<std::sys::sync::condvar::futex::Condvar>::wait",
          "a!tokio::runtime::scheduler::multi_thread::park::Parker::park"}},
        {WAIT_IDLE_CONDVAR,
         ON(FUTEX),
         NULL,
         {"libc.so.6!syscall", "a!<std::sys::sync::condvar::futex::Condvar>::wait",
          "a!tokio::runtime::blocking::pool::Inner::run"}},
        {WAIT_CONDVAR,
         ON(FUTEX),
         NULL,
         {"libc.so.6!syscall", "a!<std::sys::sync::condvar::futex::Condvar>::wait",
          "a!tokio::runtime::task::core::Core<T,S>::poll",
          "a!tokio::runtime::blocking::pool::Inner::run"}},
        {WAIT_CONDVAR,
         ON(FUTEX),
         "a::main",
         {"libc.so.6!syscall", "a!<std::sys::sync::condvar::futex::Condvar>::wait",
          "a!tokio::runtime::park::Inner::park", "a!tokio::runtime::runtime::Runtime::block_on",
          "a!a::main"}},
    };
    ARRAY_EACH (wait, waits)
        check_library_wait(wait);
}

TEST(ruby_s_waits_are_told_apart_as_far_as_its_symbols_go)
{
    static const struct library_wait waits[] = {
        {WAIT_RUBY_GVL,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "libruby.so.3!rb_native_cond_wait", "libruby.so.3!",
          "libruby.so.3!", "libruby.so.3!rb_threadptr_execute_interrupts"}},
        {WAIT_CONDVAR,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "libruby.so.3!rb_native_cond_wait", "libruby.so.3!",
          "libruby.so.3!rb_vm_exec", "libruby.so.3!rb_threadptr_execute_interrupts"}},
        {WAIT_RUBY_MUTEX,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "libruby.so.3!rb_native_cond_wait", "libruby.so.3!",
          "libruby.so.3!", "libruby.so.3!", "libruby.so.3!rb_mutex_synchronize"}},
        {WAIT_RUBY_MUTEX,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "libruby.so.3!rb_native_cond_wait", "libruby.so.3!",
          "libruby.so.3!", "monitor.so!"}},
        {WAIT_CONDVAR,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "libruby.so.3!rb_native_cond_wait", "libruby.so.3!",
          "libruby.so.3!rb_ensure", "libruby.so.3!rb_mutex_sleep", "libruby.so.3!rb_ensure",
          "libruby.so.3!rb_mutex_synchronize"}},
        {WAIT_FULL_QUEUE,
         ON(CONDVAR),
         NULL,
         {"libc.so.6!pthread_cond_wait", "libruby.so.3!rb_native_cond_wait",
          "libruby.so.3!sleep_forever", "libruby.so.3!queue_sleep", "libruby.so.3!rb_ensure",
          "libruby.so.3!rb_szqueue_push"}},
        {WAIT_IDLE_CONDVAR,
         ON(CONDVAR),
         "queue_do_pop",
         {"libc.so.6!pthread_cond_wait", "libruby.so.3!rb_native_cond_wait",
          "libruby.so.3!sleep_forever", "libruby.so.3!queue_sleep", "libruby.so.3!rb_ensure",
          "libruby.so.3!queue_do_pop"}},
    };
    ARRAY_EACH (wait, waits)
        check_library_wait(wait);
}

TEST(name_look_ups_and_the_loader_s_lock_are_named)
{
    static const struct library_wait waits[] = {
        {WAIT_NAME_LOOKUP,
         IN(POLL),
         "dial",
         {"libc.so.6!poll", "libc.so.6!", "libc.so.6!__res_context_send", "libc.so.6!getaddrinfo",
          "a!dial"}},
        {WAIT_NAME_LOOKUP,
         IN(SERVER_REPLY),
         NULL,
         {"libc.so.6!poll", "libc.so.6!", "libc.so.6!__res_context_send", "libc.so.6!getaddrinfo",
          "a!dial"}},
        {WAIT_DISK_READ,
         IN(DISK_READ),
         "dial",
         {"libc.so.6!read", "libnss_files.so.2!", "libc.so.6!getaddrinfo", "a!dial"}},
        {WAIT_LOADER_LOCK,
         ON(MUTEX),
         "load",
         {"libc.so.6!pthread_mutex_lock", "ld-linux-x86-64.so.2!", "libc.so.6!dlopen", "a!load"}},
        {WAIT_MUTEX,
         ON(MUTEX),
         "construct",
         {"libc.so.6!pthread_mutex_lock", "plugin.so!construct", "ld-linux-x86-64.so.2!",
          "libc.so.6!dlopen"}},
    };
    ARRAY_EACH (wait, waits)
        check_library_wait(wait);
}

TEST(a_server_s_wrappers_count_only_in_that_server)
{
    assert_true(stack_is_runtime(&(struct frame){.module = "postgres", .function = "WaitLatch"}));
    assert_false(stack_is_runtime(&(struct frame){.module = "a", .function = "WaitLatch"}));
}

TEST(a_backend_that_is_idle_in_a_transaction_holds_only_a_transaction_s_locks)
{
    const struct wait_kind *table = &wait_kinds[WAIT_POSTGRESQL_TABLE];
    const char *in_transaction = "postgres: app shop [local] idle in transaction";
    assert_true(runtime_title_holds_lock(table, in_transaction));
    assert_true(runtime_title_holds_lock(table, "postgres: idle in transaction  "));
    assert_false(runtime_title_holds_lock(table, "postgres: idle in transaction (aborted)"));
    assert_false(runtime_title_holds_lock(table, "postgres: app shop [local] idle"));
    assert_false(runtime_title_holds_lock(table, NULL));
    assert_false(runtime_title_holds_lock(&wait_kinds[WAIT_POSTGRESQL_LWLOCK], in_transaction));
}
