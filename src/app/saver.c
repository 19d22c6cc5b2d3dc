#include "saver.h"

#include "threadtop/base/thread.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STEM_SIZE = 64, FILE_NAME_SIZE = STEM_SIZE + 16, MAX_COPIES = 1000, CLOSE_SECONDS = 2 };

/* It belongs to its thread until that has been joined. */
struct save {
    pthread_t thread;
    bool started;
    char stem[STEM_SIZE];
    char *text;
    size_t len;
    char name[FILE_NAME_SIZE];
    int failure; /* an errno */
};

/* O_EXCL fails on any name that exists, and on a symbolic link even if it leads nowhere. */
static int create_file(struct save *save)
{
    for (int copy = 1;; copy++) {
        char *suffix = stpcpy(save->name, save->stem);
        snprintf(suffix, FILE_NAME_SIZE - STEM_SIZE, copy == 1 ? ".txt" : "-%d.txt", copy);
        int fd = open(save->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
        if (fd >= 0 || errno != EEXIST || copy == MAX_COPIES)
            return fd;
    }
}

/* Returns 0 or an errno. */
static int write_all(int fd, const char *text, size_t len)
{
    for (size_t done = 0; done < len;) {
        ssize_t written = write(fd, text + done, len - done);
        if (written < 0 && errno != EINTR)
            return errno;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

static void *write_file(void *argument)
{
    struct save *save = argument;
    int fd = create_file(save);
    if (fd < 0) {
        save->failure = errno;
        return NULL;
    }
    save->failure = write_all(fd, save->text, save->len);
    /* NFS reports a full disk only here. */
    if (close(fd) && !save->failure)
        save->failure = errno;
    if (save->failure)
        unlink(save->name);
    return NULL;
}

/* "threadtop-4121-20270104-120341", after the target and the end of the report's window. */
static void choose_stem(struct save *save, const struct summary *summary)
{
    struct tm local = {0};
    char time_text[STEM_SIZE / 2] = "";
    if (localtime_r(&summary->wall, &local))
        strftime(time_text, sizeof time_text, "-%Y%m%d-%H%M%S", &local);
    snprintf(save->stem, sizeof save->stem, "threadtop-%d%s",
             summary->processes.len ? summary->processes.at->pid : 0, time_text);
}

bool saver_is_busy(const struct saver *saver)
{
    return saver->pending;
}

void saver_start(struct saver *saver, const struct history *history, const struct summary *summary,
                 const struct listing *listing)
{
    assert(!saver->pending);
    struct save *save = NEW(struct save);
    FILE *file = open_memstream(&save->text, &save->len);
    if (!file)
        abort();
    report_text(file, history, summary, listing);
    fclose(file);
    choose_stem(save, summary);
    int failure = thread_start(&save->thread, write_file, save);
    save->started = !failure;
    if (failure)
        save->failure = failure;
    saver->pending = save;
}

static void finish(struct saver *saver)
{
    struct save *save = saver->pending;
    if (save->failure)
        snprintf(saver->message, sizeof saver->message,
                 "Cannot save the report in the current directory: %s", strerror(save->failure));
    else
        snprintf(saver->message, sizeof saver->message, "Saved %s", save->name);
    free(save->text);
    free(save);
    saver->pending = NULL;
}

bool saver_poll(struct saver *saver)
{
    struct save *save = saver->pending;
    if (!save || (save->started && pthread_tryjoin_np(save->thread, NULL)))
        return false;
    finish(saver);
    return true;
}

bool saver_close(struct saver *saver)
{
    struct save *save = saver->pending;
    if (!save)
        return false;
    struct timespec deadline = {0};
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += CLOSE_SECONDS;
    if (!save->started || pthread_timedjoin_np(save->thread, NULL, &deadline) == 0) {
        finish(saver);
        return true;
    }
    /* The thread is blocked in the file system, and keeps the save until the process exits. */
    pthread_detach(save->thread);
    snprintf(saver->message, sizeof saver->message,
             "Cannot save the report: the current directory does not answer");
    saver->pending = NULL;
    return true;
}
