#include "own_name.h"

#include "threadtop/base/text.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

const char *own_name_for_sudo(struct arena *arena)
{
    /* The one directory that every distribution's secure_path has. */
    static const char installed[] = "/usr/bin/threadtop";
    char path[PATH_MAX];
    if (!realpath("/proc/self/exe", path) || strcmp(path, installed) == 0)
        return "threadtop";
    bool typed_a_path = strchr(program_invocation_name, '/');
    return text_shell_word(arena_strdup(arena, typed_a_path ? program_invocation_name : path),
                           arena);
}
