/* /proc gives both a group's path and a mount's root relative to the reader's cgroup namespace. So
 * a group outside ours, which starts with "/..", still matches a mount in the target's own list. */
#include "cgroup_dir.h"

#include "mounts.h"
#include "threadtop/base/mem.h"
#include "threadtop/base/text.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* `list` is separated by commas, and ends after `len` bytes. */
static bool has_controller(const char *list, size_t len, const char *controller)
{
    for (const char *end = list + len; list < end;) {
        size_t word = strcspn(list, ",:");
        if (word == strlen(controller) && strncmp(list, controller, word) == 0)
            return true;
        list += word + 1;
    }
    return false;
}

/* A line is "ID:CONTROLLERS:PATH", with no controllers for v2. NULL if there is none such. */
static const char *find_group(const char *membership, const char *controller, struct arena *arena)
{
    char *text = arena_strdup(arena, membership);
    for (char *line; (line = strsep(&text, "\n"));) {
        strsep(&line, ":");
        const char *list = strsep(&line, ":");
        if (line && (controller ? has_controller(list, strlen(list), controller) : !*list))
            return line;
    }
    return NULL;
}

bool cgroup_is_on_v1(const struct cgroup_query *query, const char *controller)
{
    struct arena arena = {0};
    bool found = find_group(query->membership, controller, &arena);
    arena_free(&arena);
    return found;
}

static bool is_of_hierarchy(const struct mount *mount, const char *controller)
{
    if (!controller)
        return strcmp(mount->type, "cgroup2") == 0;
    return strcmp(mount->type, "cgroup") == 0 &&
           has_controller(mount->options, strlen(mount->options), controller);
}

/* The sampling thread opens this path, so it must cross no network or FUSE file system, which could
 * hang it. Nor may anything be mounted over the group's files. */
static bool is_safe_to_enter(const mount_list *mounts, const struct mount *cgroup)
{
    VEC_EACH (other, *mounts) {
        if (text_listed("cgroup cgroup2", other->type))
            continue;
        const char *beneath = mount_path_within(other->point, cgroup->point);
        if ((beneath && (*beneath || other > cgroup)) ||
            (mount_path_within(cgroup->point, other->point) &&
             text_listed("fuse* nfs* cifs smb* ceph 9p virtiofs afs lustre autofs", other->type)))
            return false;
    }
    return true;
}

struct view {
    const char *mountinfo, *root; /* paths */
    bool trusted;
};

/* Of several mounts that hold the group, the one rooted highest shows the most ancestors. */
static struct cgroup_dir search(struct view view, const char *group, const char *controller,
                                struct arena *arena)
{
    mount_list mounts = mounts_read(view.mountinfo, arena);
    const struct mount *best = NULL;
    const char *best_rest = NULL;
    VEC_EACH (mount, mounts) {
        const char *rest =
            is_of_hierarchy(mount, controller) ? mount_path_within(group, mount->root) : NULL;
        if (rest && (!best || strlen(rest) > strlen(best_rest))) {
            best = mount;
            best_rest = rest;
        }
    }
    struct cgroup_dir dir = {0};
    if (best && (view.trusted || is_safe_to_enter(&mounts, best))) {
        dir.path = mem_strdup(arena_printf(arena, "%s%s%s", view.root, best->point, best_rest));
        dir.mount_len = strlen(view.root) + strlen(best->point);
    }
    VEC_FREE(mounts);
    return dir;
}

struct cgroup_dir cgroup_find_dir(const struct cgroup_query *query, const char *controller)
{
    struct arena arena = {0};
    const char *group = find_group(query->membership, controller, &arena);
    const char *task =
        arena_printf(&arena, "%s/proc/%d/task/%d", query->root, query->pid, query->tid);
    const struct view views[] = {
        {arena_printf(&arena, "%s/proc/self/mountinfo", query->root), query->root, true},
        {arena_printf(&arena, "%s/mountinfo", task), arena_printf(&arena, "%s/root", task), false},
    };
    struct cgroup_dir dir = {0};
    for (size_t i = 0; group && !dir.path && i < ARRAY_LEN(views); i++)
        dir = search(views[i], group, controller, &arena);
    arena_free(&arena);
    return dir;
}
