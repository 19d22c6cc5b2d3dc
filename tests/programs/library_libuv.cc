/* The waits of libuv, with a pool of one thread. */
#include "library_threads.h"

#include <cstdlib>
#include <uv.h>

static uv_mutex_t mutex;
static uv_cond_t cond;
static uv_work_t work;

static void name_thread(uv_work_t *)
{
    pthread_setname_np(pthread_self(), "worker");
}

int main()
{
    setenv("UV_THREADPOOL_SIZE", "1", 1);
    uv_mutex_init(&mutex);
    uv_cond_init(&cond);
    uv_queue_work(uv_default_loop(), &work, name_thread, nullptr);
    start("cond", [] {
        uv_mutex_lock(&mutex);
        uv_cond_wait(&cond, &mutex);
    });
    ready();
}
