/* The waits of the C++ library. */
#include "library_threads.h"

#include <atomic>
#include <barrier>
#include <future>
#include <latch>
#include <semaphore>

static std::promise<int> promise;
static std::latch latch(1);
static std::barrier<> barrier(2);
static std::counting_semaphore<> semaphore(0);
static std::atomic<int> flag;

int main()
{
    start("future", [] { promise.get_future().get(); });
    start("async", [] { std::async(std::launch::async, rest).get(); });
    start("latch", [] { latch.wait(); });
    start("barrier", [] { barrier.arrive_and_wait(); });
    start("semaphore", [] { semaphore.acquire(); });
    start("atomic", [] { flag.wait(0); });
    ready();
}
