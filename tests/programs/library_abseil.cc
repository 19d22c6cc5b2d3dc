/* The waits of Abseil. */
#include "library_threads.h"

#include <absl/synchronization/barrier.h>
#include <absl/synchronization/blocking_counter.h>
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>

static absl::Mutex held, free_mutex;
static absl::CondVar condvar;
static absl::Notification notification;
static absl::BlockingCounter counter(1);
static absl::Barrier barrier(2);
static bool never;

int main()
{
    held.Lock();
    start("mutex", [] { absl::MutexLock lock(&held); });
    start("reader", [] { absl::ReaderMutexLock lock(&held); });
    start("lock-when", [] { absl::MutexLock lock(&free_mutex, absl::Condition(&never)); });
    start("await", [] {
        absl::MutexLock lock(&free_mutex);
        free_mutex.Await(absl::Condition(&never));
    });
    start("condvar", [] {
        absl::MutexLock lock(&free_mutex);
        condvar.Wait(&free_mutex);
    });
    start("notification", [] { notification.WaitForNotification(); });
    start("counter", [] { counter.Wait(); });
    start("barrier", [] { barrier.Block(); });
    ready();
}
