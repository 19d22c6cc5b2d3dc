#include "sink.h"

#include "threadtop/base/thread.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define STALL_TIMEOUT (2 * SECOND)

/* A blocking write shows no progress until it returns, so each is kept small. */
enum { MAX_WRITE = 16 * 1024 };

typedef VEC(char) byte_list;

struct sink {
    int fd;
    int emptied; /* an eventfd, signalled when the backlog reaches 0 */
    pthread_t thread;
    bool started;

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t has_work;
    byte_list queue;
    size_t backlog;    /* the queue, and what the thread has taken from it */
    nanos progress_at; /* when a write last returned, or the backlog began */
    int failure;
    bool closing;
};

/* Returns the number of bytes written, or a negative errno. */
static ssize_t write_some(int fd, const char *data, size_t len)
{
    for (;;) {
        ssize_t written = write(fd, data, len < MAX_WRITE ? len : MAX_WRITE);
        if (written >= 0)
            return written;
        if (errno != EAGAIN && errno != EINTR)
            return -errno;
        /* The descriptor may be non-blocking: the debug log's is, and another process that shares
         * an inherited one can make it so. */
        poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
    }
}

/* Called with the lock held, which it releases around each write. */
static void write_queue(struct sink *sink)
{
    byte_list taken = sink->queue;
    sink->queue = (byte_list){0};
    for (size_t done = 0; done < taken.len && !sink->failure;) {
        pthread_mutex_unlock(&sink->lock);
        ssize_t written = write_some(sink->fd, taken.at + done, taken.len - done);
        pthread_mutex_lock(&sink->lock);
        if (written < 0) {
            sink->failure = (int)-written;
            sink->backlog = sink->queue.len = 0;
        } else {
            done += (size_t)written;
            sink->backlog -= (size_t)written;
            sink->progress_at = clock_now();
        }
    }
    VEC_FREE(taken);
    if (!sink->backlog)
        eventfd_write(sink->emptied, 1);
}

static void *run(void *argument)
{
    struct sink *sink = argument;
    pthread_mutex_lock(&sink->lock);
    while (!sink->closing) {
        if (sink->queue.len)
            write_queue(sink);
        else
            pthread_cond_wait(&sink->has_work, &sink->lock);
    }
    pthread_mutex_unlock(&sink->lock);
    return NULL;
}

struct sink *sink_new(int fd)
{
    struct sink *sink = NEW(struct sink);
    *sink = (struct sink){.fd = fd,
                          .emptied = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .has_work = PTHREAD_COND_INITIALIZER};
    sink->failure = sink->emptied < 0 ? errno : 0;
    return sink;
}

void sink_write(struct sink *sink, const void *data, size_t len)
{
    pthread_mutex_lock(&sink->lock);
    if (!sink->started && !sink->failure) {
        sink->failure = thread_start(&sink->thread, run, sink);
        sink->started = !sink->failure;
    }
    if (!sink->failure) {
        VEC_RESERVE(sink->queue, sink->queue.len + len);
        memcpy(sink->queue.at + sink->queue.len, data, len);
        sink->queue.len += len;
        if (!sink->backlog)
            sink->progress_at = clock_now();
        sink->backlog += len;
    }
    pthread_mutex_unlock(&sink->lock);
    pthread_cond_signal(&sink->has_work);
}

size_t sink_backlog(struct sink *sink)
{
    pthread_mutex_lock(&sink->lock);
    size_t backlog = sink->backlog;
    pthread_mutex_unlock(&sink->lock);
    return backlog;
}

int sink_failure(struct sink *sink)
{
    pthread_mutex_lock(&sink->lock);
    int failure = sink->failure;
    pthread_mutex_unlock(&sink->lock);
    return failure;
}

unsigned sink_wait(struct sink *sink, struct events *events, nanos deadline)
{
    eventfd_read(sink->emptied, &(eventfd_t){0});
    return sink_backlog(sink) ? events_wait(events, deadline, sink->emptied) : 0;
}

static nanos give_up_time(struct sink *sink, const struct events *events)
{
    if (!events->stop_asked_at)
        return NEVER;
    pthread_mutex_lock(&sink->lock);
    nanos progress_at = sink->progress_at;
    pthread_mutex_unlock(&sink->lock);
    return STALL_TIMEOUT +
           (progress_at > events->stop_asked_at ? progress_at : events->stop_asked_at);
}

int sink_close(struct sink *sink, struct events *events)
{
    while (sink_backlog(sink)) {
        nanos deadline = give_up_time(sink, events);
        if (clock_now() >= deadline) {
            /* The thread is blocked in write, and keeps the sink until the process exits. */
            pthread_detach(sink->thread);
            return ETIME;
        }
        sink_wait(sink, events, deadline);
    }
    pthread_mutex_lock(&sink->lock);
    sink->closing = true;
    pthread_cond_signal(&sink->has_work);
    pthread_mutex_unlock(&sink->lock);
    if (sink->started)
        pthread_join(sink->thread, NULL);

    int failure = sink->failure;
    if (close(sink->fd) && !failure)
        failure = errno;
    close(sink->emptied);
    VEC_FREE(sink->queue);
    free(sink);
    return failure;
}

bool sink_explain(int failure, const char *name, struct error *error)
{
    if (failure == ETIME)
        return FAIL(error, "cannot write %s: it has stalled, so its end is lost", name);
    if (failure == ENOBUFS)
        return FAIL(error, "cannot write %s: it has fallen %d MB behind, so it ends there", name,
                    MAX_BACKLOG_MB);
    return FAIL(error, "cannot write %s: %s", name, strerror(failure));
}
