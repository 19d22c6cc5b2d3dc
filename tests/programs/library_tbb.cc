/* The waits of oneTBB. Its own worker keeps the name "worker". */
#include "library_threads.h"

#include <oneapi/tbb/concurrent_queue.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/mutex.h>
#include <oneapi/tbb/rw_mutex.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

static tbb::concurrent_bounded_queue<int> empty, full;
static tbb::mutex mutex;
static tbb::rw_mutex rw_mutex;

int main()
{
    mutex.lock();
    rw_mutex.lock();
    full.set_capacity(1);
    full.push(0);
    start("push", [] { full.push(0); });
    start("pop", [] {
        int item;
        empty.pop(item);
    });
    start("mutex", [] { mutex.lock(); });
    start("rw-mutex", [] { rw_mutex.lock_shared(); });
    start("group", [] {
        tbb::task_group group;
        tbb::task_handle never_run = group.defer([] {});
        group.wait();
    });
    tbb::task_arena arena(2);
    arena.enqueue([] { pthread_setname_np(pthread_self(), "worker"); });
    ready();
}
