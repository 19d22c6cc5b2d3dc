#include "output.h"

#include "streams.h"
#include "threadtop/base/page.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static ssize_t write_to_sink(void *sink, const char *data, size_t len)
{
    sink_write(sink, data, len);
    return (ssize_t)len;
}

bool output_open(struct output *output, const char *path, int otherwise, struct error *error)
{
    int stream = path ? stream_of_path(path) : otherwise;
    const char *name = stream == STDOUT_FILENO   ? "standard output"
                       : stream == STDERR_FILENO ? "standard error"
                                                 : path;
    bool by_path = path && stream < 0;
    int fd = by_path ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE)
                     : stream_copy(stream);
    bool created = by_path && fd >= 0;
    if (by_path && fd < 0 && errno == EEXIST)
        fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, DEFFILEMODE);
    if (fd < 0)
        return sink_explain(errno, name, error);
    *output = (struct output){
        .sink = sink_new(fd), .fd = fd, .name = name, .by_path = by_path, .created = created};
    output->file = fopencookie(output->sink, "w", (cookie_io_functions_t){.write = write_to_sink});
    if (!output->file)
        abort();
    return true;
}

FILE *output_begin(struct output *output)
{
    /* ftruncate fails only on a pipe or a device, which has no content to remove. */
    if (output->by_path && !output->begun && ftruncate(output->fd, 0))
        errno = 0;
    output->begun = true;
    return output->file;
}

bool output_close(struct output *output, struct events *events, struct error *error)
{
    if (!output->file)
        return true;
    fclose(output->file);
    output->file = NULL;
    int failure = sink_close(output->sink, events);
    output->sink = NULL;
    if (output->created && !output->begun)
        unlink(output->name);
    output->reader_left = failure == EPIPE;
    return !failure || output->reader_left || sink_explain(failure, output->name, error);
}

void output_line(FILE *file, const char *format, ...)
{
    if (!file)
        return;
    struct arena arena = {0};
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(&arena, format, args);
    va_end(args);

    struct page page = {0};
    page_reset(&page, INT_MAX, false);
    page_line(&page, PLAIN, "%s", text);
    page_write(&page, file);
    fflush(file);
    page_free(&page);
    arena_free(&arena);
}
