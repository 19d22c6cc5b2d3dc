/* RocksDB. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules rocksdb_rules = {
    .name = "RocksDB",
    .frame_rules = FRAME_RULES(
        /* In a stall the leader waits in DelayWrite, and new writers in LinkOne. */
        {WAIT_ROCKSDB_STALL, "*!rocksdb::@(DBImpl::DelayWrite|DBImpl::WriteBufferManagerStallWrites|WriteThread::LinkOne)",
         .resource = RESOURCE_CONDVAR},
        {WAIT_ROCKSDB_DELAY, "*!rocksdb::DBImpl::DelayWrite"},
        {WAIT_ROCKSDB_WRITE_GROUP, "*!rocksdb::WriteThread::?(Blocking)AwaitState"},
        {WAIT_ROCKSDB_RATE_LIMIT, "*!rocksdb::GenericRateLimiter::Request", .resource = RESOURCE_CONDVAR},
        {WAIT_ROCKSDB_ROW, "*!rocksdb::TransactionDBCondVarImpl::Wait*"},
        {WAIT_IDLE_CONDVAR, "*!rocksdb::@(ThreadPoolImpl::Impl::BGThread|Timer::Run|DeleteScheduler::BackgroundEmptyTrash)",
         .callee = "*!@(*pthread_cond_*wait*|std::*condition_variable::wait*|rocksdb::*CondVar::*Wait)"}),
    .functions = NAMES("rocksdb::port::*", "rocksdb::Instrumented*", "rocksdb::MutexLock::*",
                       "rocksdb::WriteThread::AwaitState", "rocksdb::WriteThread::BlockingAwaitState",
                       "rocksdb::TransactionDBCondVarImpl::*"),
};
/* clang-format on */
