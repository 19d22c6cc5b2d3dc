#include "mounts.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

/* mountinfo writes a space, tab, newline or backslash as \ooo. */
static char *unescape(char *path)
{
    char *out = path;
    for (const char *in = path; *in; out++) {
        if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
            in += 4;
        } else {
            *out = *in++;
        }
    }
    *out = '\0';
    return path;
}

/* A line is "ID PARENT DEVICE ROOT POINT OPTIONS [TAGS] - TYPE SOURCE OPTIONS". */
static bool parse_mount(char *line, struct mount *mount)
{
    char *tail = strstr(line, " - ");
    if (!tail)
        return false;
    tail += strlen(" - ");
    mount->type = strsep(&tail, " ");
    strsep(&tail, " ");
    mount->options = strsep(&tail, "\n");
    strsep(&line, " ");
    strsep(&line, " ");
    char *device = strsep(&line, " ");
    char *root = strsep(&line, " ");
    char *point = strsep(&line, " ");
    if (!point || !mount->options)
        return false;
    unsigned device_major = (unsigned)strtoul(device, &device, 10);
    mount->device = makedev(device_major, *device ? (unsigned)strtoul(device + 1, NULL, 10) : 0);
    mount->root = unescape(root);
    mount->point = unescape(point);
    return true;
}

mount_list mounts_read(const char *path, struct arena *arena)
{
    mount_list mounts = {0};
    FILE *file = fopen(path, "re");
    if (!file)
        return mounts;
    char *line = NULL;
    struct mount mount;
    for (size_t size = 0; getline(&line, &size, file) > 0;)
        if (parse_mount(arena_strdup(arena, line), &mount))
            VEC_PUSH(mounts, mount);
    free(line);
    fclose(file);
    return mounts;
}

const char *mount_path_within(const char *path, const char *dir)
{
    size_t len = strcmp(dir, "/") == 0 ? 0 : strlen(dir);
    if (strncmp(path, dir, len) != 0 || (path[len] && path[len] != '/'))
        return NULL;
    const char *rest = path + len;
    if (strcmp(rest, "/..") == 0 || strncmp(rest, "/../", strlen("/../")) == 0)
        return NULL;
    return strcmp(rest, "/") == 0 ? "" : rest;
}

/* A later mount hides an earlier one at the same point, and all beneath that. But the list is not
 * always in the order of mounting, so the deepest is taken. */
const struct mount *mounts_find_path(const mount_list *mounts, const char *path)
{
    const struct mount *found = NULL;
    VEC_EACH (mount, *mounts)
        if (mount_path_within(path, mount->point) &&
            (!found || strlen(mount->point) >= strlen(found->point)))
            found = mount;
    return found;
}

const struct mount *mounts_find_device(const mount_list *mounts, dev_t device)
{
    VEC_EACH (mount, *mounts)
        if (mount->device == device)
            return mount;
    return NULL;
}
