/* The PostgreSQL server. It exports all but its static functions, so stripping hides little. */
#include "runtime_rules.h"

#define LOCK_ACQUIRE "*!LockAcquire*"
#define IN_TRANSACTION "*idle in transaction*( )"

/* clang-format off */
const struct runtime_rules postgresql_rules = {
    .name = "PostgreSQL",
    .frame_rules = FRAME_RULES(
        /* A backend waits for an LWLock on its own semaphore. */
        {WAIT_POSTGRESQL_WAL, "*!XLogFlush", .callee = "*!LWLockAcquire*", .overrides_layout = true},
        {WAIT_POSTGRESQL_LWLOCK, "*!@(LWLockAcquire*|LWLockWaitForVar|PGSemaphoreLock)", .overrides_layout = true},
        {WAIT_POSTGRESQL_SPINLOCK, "*!perform_spin_delay"},
        /* It waits for a heavyweight lock on its latch. The first in line for a row waits for the
         * transaction that changed it, and the others for the tuple. */
        {WAIT_POSTGRESQL_ROW, "*!@(XactLockTableWait|LockTuple|SpeculativeInsertionWait)", .callee = LOCK_ACQUIRE},
        {WAIT_POSTGRESQL_TRANSACTION, "*!VirtualXactLock", .callee = LOCK_ACQUIRE},
        {WAIT_POSTGRESQL_EXTENSION, "*!LockRelationForExtension", .callee = LOCK_ACQUIRE},
        {WAIT_POSTGRESQL_TABLE, "*!LockRelation?(Oid|Id|IdForSession)", .callee = LOCK_ACQUIRE},
        {WAIT_POSTGRESQL_ADVISORY, "*!pg_advisory_*", .callee = LOCK_ACQUIRE},
        {WAIT_POSTGRESQL_LOCK, "*!ProcSleep"},

        {WAIT_POSTGRESQL_STANDBY, "*!SyncRepWaitForLSN"},
        {WAIT_SOCKET_WRITE, "*postgres*!secure_write", .io_or_sleep = true},
        {WAIT_TIMER, "*postgres*!pg_sleep"},
        /* The next command; COPY reads its data with the same function. */
        {WAIT_IDLE_EPOLL, "*!@(PostgresMain|ReadCommand|SocketBackend)", .callee = "*!pq_getbyte",
         .from = WAIT_EPOLL, .skips_unnamed = true},
        {WAIT_IDLE_EPOLL, "*postgres*!@(@(Checkpointer|BackgroundWriter|WalWriter|WalSummarizer|PgArchiver|ApplyLauncher|AutoVacLauncher|SysLogger|IoWorker|PgstatCollector)Main|StartAutoVacLauncher|SysLogger_Start|pgarch_MainLoop|CheckpointWriteDelay)",
         .from = WAIT_EPOLL, .direct = true}),

    /* Not "idle in transaction (aborted)": an abort releases the locks, unless a savepoint is set. */
    .title_rules = TITLE_RULES(
        {WAIT_POSTGRESQL_ROW, IN_TRANSACTION},
        {WAIT_POSTGRESQL_TRANSACTION, IN_TRANSACTION},
        {WAIT_POSTGRESQL_TABLE, IN_TRANSACTION},
        {WAIT_POSTGRESQL_ADVISORY, IN_TRANSACTION},
        {WAIT_POSTGRESQL_LOCK, IN_TRANSACTION}),

    .programs = NAMES("*postgres*"),
    .functions = NAMES("WaitEventSetWait*", "WaitLatch*", "PGSemaphoreLock", "LWLockAcquire*",
                       "LWLockWaitForVar", "ProcSleep", "ProcWaitForSignal", "WaitOnLock",
                       "LockAcquire*", "ConditionVariableSleep", "ConditionVariableTimedSleep",
                       "pg_usleep", "perform_spin_delay", "s_lock", "pg_fsync*", "pg_fdatasync"),
};
/* clang-format on */
