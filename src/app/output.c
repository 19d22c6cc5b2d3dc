#include "threadtop/app/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool output_open(struct output *output, const char *path, FILE *otherwise, struct error *error)
{
    if (!path || strcmp(path, "-") == 0) {
        FILE *file = path ? stdout : otherwise;
        *output = (struct output){file, file == stdout ? "standard output" : "standard error"};
        return true;
    }
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    *output = (struct output){.name = path, .created = fd >= 0};
    if (fd < 0 && errno == EEXIST)
        fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, DEFFILEMODE);
    output->file = fd < 0 ? NULL : fdopen(fd, "w");
    output->ours = output->file;
    return output->file || FAIL(error, "cannot write %s: %s", path, strerror(errno));
}

FILE *output_begin(struct output *output)
{
    /* It fails only for what has no content to drop, such as a pipe. */
    if (output->ours && !output->begun && ftruncate(fileno(output->file), 0))
        errno = 0;
    output->begun = true;
    return output->file;
}

bool output_flush(struct output *output, struct error *error)
{
    return (fflush(output->file) == 0 && !ferror(output->file)) ||
           FAIL(error, "cannot write %s: %s", output->name, strerror(errno));
}

void output_close(struct output *output)
{
    if (output->ours)
        fclose(output->file);
    if (output->created && !output->begun)
        unlink(output->name);
    *output = (struct output){0};
}
