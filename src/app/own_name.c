#include "own_name.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static const char *shell_word(const char *text, struct arena *arena)
{
    if (!strpbrk(text, " \t\n!\"#$&'()*;<=>?[\\]^`{|}~"))
        return text;
    const char *quoted = "'";
    for (const char *at = text; *at; at++)
        quoted = *at == '\'' ? arena_printf(arena, "%s'\\''", quoted)
                             : arena_printf(arena, "%s%c", quoted, *at);
    return arena_printf(arena, "%s'", quoted);
}

const char *own_name_for_sudo(struct arena *arena)
{
    /* The one directory that every distribution's secure_path has. */
    static const char installed[] = "/usr/bin/threadtop";
    char path[PATH_MAX];
    if (!realpath("/proc/self/exe", path) || strcmp(path, installed) == 0)
        return "threadtop";
    bool typed_a_path = strchr(program_invocation_name, '/');
    return shell_word(arena_strdup(arena, typed_a_path ? program_invocation_name : path), arena);
}
