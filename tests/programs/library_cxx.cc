/* The waits of the C++ library. */
#include "library_threads.h"

#include <future>

static std::promise<int> promise;

#if __has_include(<latch>) /* from GCC 11 */
#include <atomic>
#include <barrier>
#include <latch>
#include <semaphore>

static std::latch latch(1);
static std::barrier<> barrier(2);
static std::counting_semaphore<> semaphore(0);
static std::atomic<int> flag;
#endif

int main()
{
    start("future", [] { promise.get_future().get(); });
    start("async", [] { std::async(std::launch::async, rest).get(); });
#if __has_include(<latch>)
    start("latch", [] { latch.wait(); });
    start("barrier", [] { barrier.arrive_and_wait(); });
    start("semaphore", [] { semaphore.acquire(); });
    start("atomic", [] { flag.wait(0); });
#endif
    ready();
}
