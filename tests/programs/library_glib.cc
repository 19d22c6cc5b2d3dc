/* The waits of GLib. */
#include "library_threads.h"

#include <glib.h>

static GMutex held, free_mutex;
static GRWLock rwlock;
static GCond cond;
static gsize once;

static void name_thread(gpointer, gpointer)
{
    pthread_setname_np(pthread_self(), "worker");
}

int main()
{
    g_mutex_lock(&held);
    g_rw_lock_writer_lock(&rwlock);
    (void)g_once_init_enter(&once);
    start("mutex", [] { g_mutex_lock(&held); });
    start("rwlock", [] { g_rw_lock_reader_lock(&rwlock); });
    start("once", [] { (void)g_once_init_enter(&once); });
    start("cond", [] {
        g_mutex_lock(&free_mutex);
        g_cond_wait(&cond, &free_mutex);
    });
    start("pop", [] { g_async_queue_pop(g_async_queue_new()); });
    start("loop", [] { g_main_loop_run(g_main_loop_new(nullptr, FALSE)); });
    g_thread_pool_push(g_thread_pool_new(name_thread, nullptr, 1, TRUE, nullptr), &once, nullptr);
    ready();
}
