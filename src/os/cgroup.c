#include "threadtop/os/cgroup.h"

#include "cgroup_dir.h"
#include "threadtop/base/file.h"
#include "threadtop/base/map.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

struct cgroup {
    const char *root;
    pid_t pid;
    uint64_t identity; /* hashes the thread and its cgroup file */
    bool cpu_on_v1, freezer_on_v1;
    struct cgroup_dir cpu, freezer_v1, unified;
    /* A root group cannot be frozen, and has no freezer file. */
    bool freezer_v1_is_root, unified_is_root;
};

struct cgroup *cgroup_new(const char *root, pid_t pid)
{
    struct cgroup *cgroup = NEW(struct cgroup);
    *cgroup = (struct cgroup){.root = root, .pid = pid};
    return cgroup;
}

static void free_dirs(struct cgroup *cgroup)
{
    free(cgroup->cpu.path);
    free(cgroup->freezer_v1.path);
    free(cgroup->unified.path);
}

void cgroup_free(struct cgroup *cgroup)
{
    free_dirs(cgroup);
    free(cgroup);
}

static bool lacks_file(const struct cgroup_dir *dir, const char *name)
{
    char text[2];
    return dir->path && file_read(text, sizeof text, "%s/%s", dir->path, name) == -ENOENT &&
           file_read(text, sizeof text, "%s", dir->path) == -EISDIR;
}

static void locate(struct cgroup *cgroup, const struct cgroup_query *query)
{
    free_dirs(cgroup);
    cgroup->cpu_on_v1 = cgroup_is_on_v1(query, "cpu");
    cgroup->freezer_on_v1 = cgroup_is_on_v1(query, "freezer");
    cgroup->cpu = cgroup_find_dir(query, "cpu");
    cgroup->freezer_v1 = cgroup_find_dir(query, "freezer");
    cgroup->unified = cgroup_find_dir(query, NULL);
    cgroup->freezer_v1_is_root = lacks_file(&cgroup->freezer_v1, "freezer.state");
    cgroup->unified_is_root = lacks_file(&cgroup->unified, "cgroup.events");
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
    /* The thread is part of the identity, since a directory may be reached through
     * /proc/PID/task/TID/root. */
    uint64_t identity = hash_text((uint64_t)tid, text);
    if (identity != cgroup->identity)
        locate(cgroup, &(struct cgroup_query){cgroup->root, cgroup->pid, tid, text});
    cgroup->identity = identity;

    *quota = (struct quota){0};
    const struct cgroup_dir *group = cgroup->cpu_on_v1 ? &cgroup->cpu : &cgroup->unified;
    const char *dir = group->path;
    if (!dir)
        return;
    int tightest_len = 0;
    for (int len = (int)strlen(dir); len >= (int)group->mount_len; len--) {
        double cpus = !dir[len] || dir[len] == '/' ? read_limit(cgroup->cpu_on_v1, len, dir) : 0;
        if (cpus > 0 && (quota->cpus == 0 || cpus < quota->cpus)) {
            quota->cpus = cpus;
            tightest_len = len;
        }
    }
    /* Throttling is counted in the group that sets the quota. */
    if (tightest_len && file_read(text, sizeof text, "%.*s/cpu.stat", tightest_len, dir) > 0) {
        quota->periods = number_after(text, "nr_periods ");
        quota->throttled = number_after(text, "nr_throttled ");
    }
}

/* Both files take a frozen ancestor into account. */
enum freezer cgroup_read_freezer(const struct cgroup *cgroup)
{
    char text[128];
    if (cgroup->unified.path && !cgroup->unified_is_root) {
        file_read(text, sizeof text, "%s/cgroup.events", cgroup->unified.path);
        if (number_after(text, "frozen "))
            return FREEZER_FROZEN;
    }
    if (!cgroup->freezer_on_v1)
        return cgroup->unified.path ? FREEZER_THAWED : FREEZER_UNKNOWN;
    if (!cgroup->freezer_v1.path)
        return FREEZER_UNKNOWN;
    if (cgroup->freezer_v1_is_root)
        return FREEZER_THAWED;
    file_read(text, sizeof text, "%s/freezer.state", cgroup->freezer_v1.path);
    if (strcmp(text, "FROZEN\n") == 0)
        return FREEZER_FROZEN;
    /* While it is FREEZING, only some of its threads are frozen. */
    return strcmp(text, "THAWED\n") == 0 ? FREEZER_THAWED : FREEZER_UNKNOWN;
}
