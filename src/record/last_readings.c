#include "last_readings.h"

struct reading {
    struct runtime_sample runtime;
    goroutine_group_list groups;
    struct arena text;
};

static void free_reading(struct reading *reading)
{
    if (!reading)
        return;
    VEC_FREE(reading->groups);
    arena_free(&reading->text);
    free(reading);
}

static void forget(struct last_readings *readings, pid_t pid)
{
    free_reading(map_get(&readings->by_pid, (uint64_t)pid));
    map_remove(&readings->by_pid, (uint64_t)pid);
}

static bool is_live(const struct sample *sample, pid_t pid)
{
    VEC_EACH (process, sample->processes)
        if (process->pid == pid)
            return true;
    return false;
}

void last_readings_update(struct last_readings *readings, const struct sample *sample)
{
    VEC_EACH (runtime, sample->runtimes) {
        forget(readings, runtime->pid);
        if (!runtime->goroutines || !is_live(sample, runtime->pid))
            continue;
        struct reading *reading = NEW(struct reading);
        reading->runtime = *runtime;
        reading->runtime.gc_pause = -1; /* the pauses since then are not the replay's */
        map_put(&readings->by_pid, (uint64_t)runtime->pid, reading);
    }
    VEC_EACH (group, sample->goroutines) {
        struct reading *reading = map_get(&readings->by_pid, (uint64_t)group->pid);
        if (!reading || reading->groups.len == MAX_GOROUTINE_GROUPS)
            continue;
        struct goroutine_group copy = *group;
        copy.reason = arena_strdup(&reading->text, group->reason);
        copy.detail.resource = resource_copy(&group->detail.resource, &reading->text);
        VEC_PUSH(reading->groups, copy);
    }
    VEC_EACH (process, sample->processes)
        if (process->event == EVENT_GONE)
            forget(readings, process->pid);
}

void last_readings_put(const struct last_readings *readings, struct sample *sample)
{
    sample->runtimes.len = 0;
    sample->goroutines.len = 0;
    size_t cursor = 0;
    for (const struct reading *reading; (reading = map_next(&readings->by_pid, &cursor));) {
        VEC_PUSH(sample->runtimes, reading->runtime);
        VEC_EACH (group, reading->groups)
            VEC_PUSH(sample->goroutines, *group);
    }
}

void last_readings_free(struct last_readings *readings)
{
    size_t cursor = 0;
    for (struct reading *reading; (reading = map_next(&readings->by_pid, &cursor));)
        free_reading(reading);
    map_free(&readings->by_pid);
}
