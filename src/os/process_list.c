#include "threadtop/os/process_list.h"

#include "threadtop/base/file.h"
#include "threadtop/os/proc_parse.h"

#include <errno.h>
#include <libproc2/misc.h>
#include <libproc2/pids.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { COMM_LEN = 15 }; /* the kernel keeps this much of a program's name */

/* A server that gives itself a title may put its start in comm too: "gunicorn: worke". */
static bool has_name(const char *comm, const char *name)
{
    size_t len = strlen(name);
    return strcmp(comm, name) == 0 ||
           (strlen(comm) == COMM_LEN && strncmp(comm, name, COMM_LEN) == 0) ||
           (strncmp(comm, name, len) == 0 && strncmp(comm + len, ": ", 2) == 0);
}

bool process_list_read(struct process_list *list, const char *name, process_list *found,
                       struct error *error)
{
    /* Not the command line: reading it hangs on any process whose memory map is locked. */
    enum { PID, NAME, USER, THREADS, STATE, TICKS, FLAGS };
    enum pids_item items[] = {
        [PID] = PIDS_ID_PID,   [NAME] = PIDS_CMD,    [USER] = PIDS_ID_EUSER,
        [THREADS] = PIDS_NLWP, [STATE] = PIDS_STATE, [TICKS] = PIDS_TICS_ALL_DELTA,
        [FLAGS] = PIDS_FLAGS};
    int status = list->info ? 0 : procps_pids_new(&list->info, items, ARRAY_LEN(items));
    const struct pids_fetch *all =
        status < 0 ? NULL : procps_pids_reap(list->info, PIDS_FETCH_TASKS_ONLY);
    if (!all)
        return FAIL(error, "cannot list processes: %s", strerror(status < 0 ? -status : errno));
    double ticks = list->listed_at
                       ? seconds_of(clock_now() - list->listed_at) * (double)procps_hertz_get()
                       : NAN;
    list->listed_at = clock_now();

    found->len = 0;
    for (int i = 0; i < all->counts->total; i++) {
        /* The PIDS_VAL macro changed its arguments in 4.0.5; the stack itself did not. */
        const struct pids_result *row = all->stacks[i]->head;
        pid_t pid = row[PID].result.s_int;
        const char *own_name = row[NAME].result.str;
        struct process_entry candidate = {.pid = pid,
                                          .threads = row[THREADS].result.s_int,
                                          .cpus = row[TICKS].result.u_int / ticks};
        bool ended = row[STATE].result.s_ch == 'Z' && candidate.threads <= 1;
        if (ended || pid == getpid() ||
            (name ? !has_name(own_name, name) && !has_name(own_name, basename(name))
                  : row[FLAGS].result.ul_int & TASK_FLAG_KTHREAD))
            continue;
        snprintf(candidate.user, sizeof candidate.user, "%s", row[USER].result.str);
        snprintf(candidate.name, sizeof candidate.name, "%s", own_name);
        VEC_PUSH(*found, candidate);
    }
    return true;
}

void process_list_close(struct process_list *list)
{
    if (list->info)
        procps_pids_unref(&list->info);
}

void process_list_parents(process_list *found)
{
    enum pids_item items[] = {PIDS_ID_PID, PIDS_ID_PPID};
    struct pids_info *info = NULL;
    if (procps_pids_new(&info, items, ARRAY_LEN(items)) < 0)
        return;
    for (struct pids_stack *stack; (stack = procps_pids_get(info, PIDS_FETCH_TASKS_ONLY));)
        VEC_PUSH(*found, (struct process_entry){.pid = stack->head[0].result.s_int,
                                                .parent = stack->head[1].result.s_int});
    procps_pids_unref(&info);
}

bool process_of_thread(pid_t id, pid_t *pid, struct error *error)
{
    char text[1024];
    ssize_t len = file_read(text, sizeof text, "/proc/%d/status", id);
    const char *tgid = file_field(text, "Tgid:");
    if (tgid) {
        *pid = (pid_t)strtol(tgid, NULL, 10);
        return true;
    }
    /* getpgid() works for any thread, even one that /proc hides. */
    if (getpgid(id) >= 0)
        return FAIL(error, "process %d is hidden from this user by /proc's hidepid; use sudo", id);
    if (len >= 0 || len == -ENOENT || len == -ESRCH)
        return FAIL(error, "no process has the id %d", id);
    return FAIL(error, "cannot read /proc/%d: %s", id, strerror((int)-len));
}
