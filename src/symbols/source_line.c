#include "threadtop/symbols/source_line.h"

#include "threadtop/os/target_files.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SOURCE_FILE = 8 << 20 }; /* bytes */

void source_line_read(const struct target *target, const char *path, int number,
                      char text[MAX_SOURCE_LINE])
{
    struct opened_file opened;
    target_open_path(target, path, MAX_SOURCE_FILE, &opened);
    if (opened.status != FILE_OPENED)
        return;
    FILE *file = opened.size <= MAX_SOURCE_FILE ? fdopen(opened.fd, "r") : NULL;
    if (!file) {
        close(opened.fd);
        return;
    }
    char *line = NULL;
    size_t size = 0;
    for (int at = 1; at <= number && getline(&line, &size, file) > 0; at++) {
        const char *start = line + strspn(line, " \t");
        if (at == number)
            snprintf(text, MAX_SOURCE_LINE, "%.*s", (int)strcspn(start, "\r\n"), start);
    }
    free(line);
    fclose(file);
}
