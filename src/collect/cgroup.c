#include "threadtop/collect/cgroup.h"

#include "threadtop/base/file.h"
#include "threadtop/base/map.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

struct cgroup {
    const char *root;
    pid_t pid;
    uint64_t membership; /* a hash of /proc/PID/cgroup when `dir` was worked out */
    bool v1;
    char *dir;        /* NULL if the group is not mounted anywhere in sight */
    size_t mount_len; /* the part of `dir` that is the mount point */
};

struct cgroup *cgroup_new(const char *root, pid_t pid)
{
    struct cgroup *cgroup = NEW(struct cgroup);
    *cgroup = (struct cgroup){.root = root, .pid = pid};
    return cgroup;
}

void cgroup_free(struct cgroup *cgroup)
{
    free(cgroup->dir);
    free(cgroup);
}

static bool lists_cpu(char *controllers)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* On a hybrid host the controller is on v1 if any v1 line names it. */
static const char *find_group(char *membership, bool *v1)
{
    const char *unified = NULL;
    for (char *line; (line = strsep(&membership, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (!line)
            continue;
        if (!*controllers)
            unified = line;
        else if ((*v1 = lists_cpu(controllers)))
            return line;
    }
    return unified;
}

/* mountinfo writes a space, tab, newline or backslash as \ooo. */
static void unescape(char *path)
{
    char *out = path;
    for (; *path; out++) {
        if (*path == '\\' && strspn(path + 1, "01234567") >= 3) {
            *out = (char)((path[1] - '0') << 6 | (path[2] - '0') << 3 | (path[3] - '0'));
            path += 4;
        } else {
            *out = *path++;
        }
    }
    *out = '\0';
}

/* A line is "ID PARENT DEVICE ROOT POINT OPTIONS [TAGS] - TYPE SOURCE OPTIONS". Of several mounts
 * that hold the group, the one rooted highest shows the most ancestors. */
static void try_mount(struct cgroup *cgroup, char *line, const char *group, size_t *best_root)
{
    char *tail = strstr(line, " - ");
    if (!tail)
        return;
    tail += strlen(" - ");
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    if (strcmp(type, cgroup->v1 ? "cgroup" : "cgroup2") != 0 ||
        (cgroup->v1 && !lists_cpu(strsep(&tail, "\n"))))
        return;
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    char *root = strsep(&line, " ");
    char *point = strsep(&line, " ");
    if (!point)
        return;
    unescape(root);
    unescape(point);

    size_t len = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (len >= *best_root || strncmp(group, root, len) != 0 || (group[len] && group[len] != '/'))
        return;
    *best_root = len;
    char dir[PATH_MAX];
    snprintf(dir, sizeof dir, "%s%s%s", cgroup->root, point,
             strcmp(group + len, "/") == 0 ? "" : group + len);
    free(cgroup->dir);
    cgroup->dir = mem_strdup(dir);
    cgroup->mount_len = strlen(cgroup->root) + strlen(point);
}

static void locate(struct cgroup *cgroup, char *membership)
{
    free(cgroup->dir);
    cgroup->dir = NULL;
    cgroup->v1 = false;
    const char *group = find_group(membership, &cgroup->v1);
    /* A group outside our cgroup namespace starts with "/..", and cannot be reached. */
    if (!group || strncmp(group, "/..", 3) == 0)
        return;

    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/self/mountinfo", cgroup->root);
    FILE *mounts = fopen(path, "re");
    if (!mounts)
        return;
    char *line = NULL;
    size_t size = 0, best_root = SIZE_MAX;
    while (getline(&line, &size, mounts) > 0)
        try_mount(cgroup, line, group, &best_root);
    free(line);
    fclose(mounts);
}

/* The quota that one group sets, in CPUs; 0 for none, which is written "max" or "-1". */
static double read_limit(bool v1, int len, const char *dir)
{
    char text[64];
    char *rest = NULL;
    file_read(text, sizeof text, "%.*s/%s", len, dir, v1 ? "cpu.cfs_quota_us" : "cpu.max");
    long long quota = strtoll(text, &rest, 10);
    if (quota <= 0)
        return 0;
    if (v1) {
        file_read(text, sizeof text, "%.*s/cpu.cfs_period_us", len, dir);
        rest = text;
    }
    long long period = strtoll(rest, NULL, 10);
    return period > 0 ? (double)quota / (double)period : 0;
}

static uint64_t number_after(const char *text, const char *key)
{
    const char *value = file_field(text, key);
    return value ? strtoull(value, NULL, 10) : 0;
}

void cgroup_read(struct cgroup *cgroup, pid_t tid, struct quota *quota)
{
    char text[2 * PATH_MAX];
    if (file_read(text, sizeof text, "%s/proc/%d/task/%d/cgroup", cgroup->root, cgroup->pid, tid) <=
        0)
        return;
    uint64_t membership = hash_text(0, text);
    if (membership != cgroup->membership)
        locate(cgroup, text);
    cgroup->membership = membership;

    *quota = (struct quota){0};
    const char *dir = cgroup->dir;
    if (!dir)
        return;
    int binding = 0;
    for (int len = (int)strlen(dir); len >= (int)cgroup->mount_len; len--) {
        double cpus = !dir[len] || dir[len] == '/' ? read_limit(cgroup->v1, len, dir) : 0;
        if (cpus > 0 && (quota->cpus == 0 || cpus < quota->cpus)) {
            quota->cpus = cpus;
            binding = len;
        }
    }
    /* Throttling is counted in the group that sets the quota. */
    if (binding && file_read(text, sizeof text, "%.*s/cpu.stat", binding, dir) > 0) {
        quota->periods = number_after(text, "nr_periods ");
        quota->throttled = number_after(text, "nr_throttled ");
    }
}
