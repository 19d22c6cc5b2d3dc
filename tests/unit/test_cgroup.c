/* Quotas and freezers, in made-up trees of /proc and /sys. */
#include "unit.h"

#include "threadtop/os/cgroup.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static void put_file(const char *path, const char *text)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(copy, S_IRWXU);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static struct quota quota_under(const char *root)
{
    struct quota quota = {.cpus = -1};
    struct cgroup *cgroup = cgroup_new(root, 7);
    cgroup_read(cgroup, 8, &quota);
    cgroup_free(cgroup);
    return quota;
}

TEST(the_tightest_v2_ancestor_sets_the_quota)
{
    put_file("v2/proc/7/task/8/cgroup", "0::/pod/app\n");
    put_file("v2/proc/self/mountinfo", "30 1 0:26 / /my\\040cg rw shared:4 - cgroup2 cgroup2 rw\n");
    put_file("v2/my cg/pod/app/cpu.max", "200000 100000\n");
    put_file("v2/my cg/pod/cpu.max", "50000 100000\n");
    put_file("v2/my cg/pod/cpu.stat", "usage_usec 9\nnr_periods 40\nnr_throttled 30\n");
    struct quota quota = quota_under("v2");
    assert_near(quota.cpus, 0.5, 0);
    assert_int_equal(quota.periods, 40);
    assert_int_equal(quota.throttled, 30);

    put_file("v2/my cg/pod/cpu.max", "max 100000\n");
    assert_near(quota_under("v2").cpus, 2, 0);
    put_file("v2/proc/7/task/8/cgroup", "0::/../elsewhere\n");
    assert_near(quota_under("v2").cpus, 0, 0);
}

TEST(a_hybrid_host_takes_the_quota_from_v1_even_if_only_a_subtree_is_mounted)
{
    put_file("v1/proc/7/task/8/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n0::/other\n");
    put_file("v1/proc/self/mountinfo",
             "1 1 0:1 / /unified rw - cgroup2 cgroup2 rw\n"
             "2 1 0:2 / /cpuset rw - cgroup cgroup rw,cpuset\n"
             "3 1 0:3 /docker/abc /cpu rw - cgroup cgroup rw,cpu,cpuacct\n");
    put_file("v1/unified/other/cpu.max", "10000 100000\n");
    put_file("v1/cpu/cpu.cfs_quota_us", "25000\n");
    put_file("v1/cpu/cpu.cfs_period_us", "50000\n");
    assert_near(quota_under("v1").cpus, 0.5, 0);
    put_file("v1/cpu/cpu.cfs_quota_us", "-1\n");
    assert_near(quota_under("v1").cpus, 0, 0);
}

TEST(a_group_in_another_namespace_is_reached_through_the_targets_mounts)
{
    const char *mount = "9 1 0:26 /../app /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n";
    put_file("ns/proc/7/task/8/cgroup", "0::/../app\n");
    put_file("ns/proc/self/mountinfo", "30 1 0:26 / /cg rw - cgroup2 cgroup2 rw\n");
    put_file("ns/proc/7/task/8/mountinfo", mount);
    put_file("ns/proc/7/task/8/root/sys/fs/cgroup/cpu.max", "50000 100000\n");
    assert_near(quota_under("ns").cpus, 0.5, 0);

    const char *const unsafe[] = {"1 0 0:9 / / rw - fuse.sshfs host: rw\n",
                                  "10 9 0:9 / /sys/fs/cgroup/cpu.max rw - ext4 /dev/vda rw\n",
                                  "10 9 0:9 / /sys/fs/cgroup rw - tmpfs none rw\n"};
    ARRAY_EACH (other, unsafe) {
        char both[256];
        snprintf(both, sizeof both, "%s%s", mount, *other);
        put_file("ns/proc/7/task/8/mountinfo", both);
        assert_near(quota_under("ns").cpus, 0, 0);
    }
}

static enum freezer freezer_under(const char *root)
{
    struct cgroup *cgroup = cgroup_new(root, 7);
    cgroup_read(cgroup, 8, &(struct quota){0});
    enum freezer freezer = cgroup_read_freezer(cgroup);
    cgroup_free(cgroup);
    return freezer;
}

TEST(a_process_on_a_hybrid_host_may_be_frozen_by_v1_or_v2)
{
    put_file("fz/proc/7/task/8/cgroup", "6:freezer:/job\n0::/job\n");
    put_file("fz/proc/self/mountinfo", "1 1 0:1 / /unified rw - cgroup2 cgroup2 rw\n"
                                       "2 1 0:2 / /freezer rw - cgroup cgroup rw,freezer\n");
    static const struct {
        const char *v1, *v2;
        enum freezer freezer;
    } cases[] = {{"THAWED\n", "populated 1\nfrozen 0\n", FREEZER_THAWED},
                 {"FROZEN\n", "populated 1\nfrozen 0\n", FREEZER_FROZEN},
                 {"FREEZING\n", "populated 1\nfrozen 0\n", FREEZER_UNKNOWN},
                 {"THAWED\n", "populated 1\nfrozen 1\n", FREEZER_FROZEN}};
    ARRAY_EACH (each, cases) {
        put_file("fz/freezer/job/freezer.state", each->v1);
        put_file("fz/unified/job/cgroup.events", each->v2);
        assert_int_equal(freezer_under("fz"), each->freezer);
    }
    put_file("fz/proc/7/task/8/cgroup", "6:freezer:/\n0::/\n");
    assert_int_equal(freezer_under("fz"), FREEZER_THAWED);
    put_file("fz/proc/7/task/8/cgroup", "6:freezer:/../other\n0::/\n");
    assert_int_equal(freezer_under("fz"), FREEZER_UNKNOWN);
}
