/* The waits of Boost's thread, asio and interprocess libraries. */
#include "library_threads.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/interprocess/sync/interprocess_mutex.hpp>
#include <boost/interprocess/sync/interprocess_sharable_mutex.hpp>
#include <boost/thread/barrier.hpp>
#include <boost/thread/concurrent_queues/sync_bounded_queue.hpp>
#include <boost/thread/future.hpp>
#include <boost/thread/latch.hpp>
#include <boost/thread/shared_mutex.hpp>

static boost::shared_mutex shared;
static boost::barrier barrier(2);
static boost::latch latch(1);
static boost::promise<int> promise;
static boost::sync_bounded_queue<int> empty(1), full(1);
static boost::asio::io_context context;
static boost::interprocess::interprocess_mutex mutex;
static boost::interprocess::interprocess_sharable_mutex sharable;

int main()
{
    auto guard = boost::asio::make_work_guard(context);
    shared.lock();
    mutex.lock();
    sharable.lock();
    full.push_back(0);
    start("shared-mutex", [] { shared.lock_shared(); });
    start("barrier", [] { barrier.wait(); });
    start("latch", [] { latch.wait(); });
    start("future", [] { promise.get_future().get(); });
    start("push", [] { full.push_back(0); });
    start("pull", [] { empty.pull_front(); });
    start("asio", [] { context.run(); });
    start("ipc-mutex", [] { mutex.lock(); });
    start("ipc-sharable", [] { sharable.lock_sharable(); });
    ready();
}
