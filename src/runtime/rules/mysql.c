/* The MySQL and MariaDB servers. A stripped MariaDB exports its SQL layer, but nothing of InnoDB.
 */
#include "runtime_rules.h"

#define SERVER "@(mysqld|mariadbd)*!"
/* The frame itself waits on a condition variable. */
#define CONDVAR_IN .resource = RESOURCE_CONDVAR, .direct = true

/* clang-format off */
const struct runtime_rules mysql_rules = {
    .name = "MySQL",
    .frame_rules = FRAME_RULES(
        /* GET_LOCK() is built on metadata locks. */
        {WAIT_MYSQL_USER_LOCK, "*!Item_func_get_lock::val_int", .callee = "*!MDL_context::acquire_lock"},
        {WAIT_MARIADB_METADATA, "mariadbd*!MDL_wait::timed_wait"},
        {WAIT_MYSQL_METADATA, "*!MDL_wait::timed_wait"},
        {WAIT_MYSQL_TABLE, SERVER "@(thr_multi_lock|thr_lock|thr_upgrade_write_delay_lock)", CONDVAR_IN},
        {WAIT_MYSQL_GROUP_COMMIT, SERVER "@(?(Commit_s|S)tage_manager::enroll_for|THD::wait_for_wakeup_ready|MYSQL_BIN_LOG::@(write_transaction_to_binlog_events|queue_for_group_commit))",
         CONDVAR_IN},
        {WAIT_MYSQL_REPLICA, "*!@(Repl_semi_sync_master::commit_trx|ReplSemiSyncMaster::commitTrx)", CONDVAR_IN},

        {WAIT_INNODB_ROW, SERVER "lock_wait?(_suspend_thread)", CONDVAR_IN},
        {WAIT_INNODB_LATCH, SERVER "@(sync_array_wait_event|ssux_lock_impl<*|srw_mutex_impl<*)"},
        {WAIT_INNODB_LOG, SERVER "@(log_write_up_to|log_wait_for_@(write|flush)|group_commit_lock::acquire)", .direct = true},
        {WAIT_INNODB_FLUSH, SERVER "@(buf_flush_wait?(_flushed)|buf_LRU_get_free_block|log_free_check_wait)", .direct = true},
        /* Without symbols. Nearly all of a storage engine's timed waits are for row locks, and only
         * InnoDB's latches and its log's group commit call futex() themselves. */
        {WAIT_INNODB_ROW, SERVER "handler::*", .callee = "*!*pthread_cond_timedwait*", .skips_unnamed = true},
        {WAIT_INNODB_LATCH_OR_LOG, "mariadbd*!", .callee = "*!syscall"},

        /* The next command; LOAD DATA reads its file with the same functions. */
        {WAIT_IDLE_POLL, SERVER "do_command", .callee = "*!@(my_net_read*|Protocol_classic::get_command)", .from = WAIT_POLL},
        /* Threads that wait for a connection or a task. */
        {WAIT_IDLE_CONDVAR, SERVER "@(do_handle_one_connection|Thread_cache::park|*::block_until_new_connection|get_event|tpool::thread_pool_generic::@(wait_for_tasks|get_task))",
         CONDVAR_IN},
        {WAIT_IDLE_EPOLL, SERVER "io_poll_wait", .from = WAIT_EPOLL},
        /* Service threads. */
        {WAIT_IDLE_CONDVAR, SERVER "@(handle_manager|slave_deadlock_handler|binlog_background_thread|Event_queue::cond_wait|compress_gtid_table|timer_handler|my_service_thread_sleep|Rpl_opt_tracker::worker|MYSQL_BIN_LOG::wait_for_update*)",
         CONDVAR_IN},
        {WAIT_IDLE_CONDVAR, SERVER "@(srv_*_thread|buf_*_thread|buf_flush_page_cleaner|dict_stats_thread|lock_wait_timeout_thread|ib_wqueue_timedwait|os_aio_simulated_handler|log_@(writer|flusher|checkpointer|*_notifier|files_governor)|Clone_persist_gtid::periodic_write)",
         CONDVAR_IN},
        {WAIT_IDLE_TIMER, SERVER "srv_master_@(thread|sleep)", .from = WAIT_TIMER, .direct = true},
        /* Only the threads that collect completions wait for them. */
        {WAIT_IDLE_IO_URING, SERVER "*", .from = WAIT_IO_URING},
        {WAIT_IDLE_AIO, SERVER "*", .from = WAIT_AIO}),

    .programs = NAMES("mysqld*", "mariadbd*"),
    .functions = NAMES("my_cond_*", "my_mutex_*", "native_cond_*", "native_mutex_*", "inline_mysql_*",
                       "psi_cond_*", "psi_mutex_*", "psi_rwlock_*", "safe_cond_*", "my_sleep",
                       "my_sync", "my_read", "my_write", "my_pread", "my_pwrite", "vio_*",
                       "MDL_wait::*", "MDL_context::acquire_lock*", "Interruptible_wait::*",
                       "wait_for_lock", "os_event*", "sync_array_wait_event", "ssux_lock_impl<*",
                       "srw_mutex_impl<*", "binary_semaphore::*", "group_commit_lock::*"),
};
/* clang-format on */
