#include "threadtop/collect/lookup.h"

#include "threadtop/base/file.h"

#include <errno.h>
#include <libproc2/pids.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { COMM_LEN = 15 }; /* the kernel keeps this much of a program's name */

static bool is_called(const char *comm, const char *name)
{
    return strcmp(comm, name) == 0 ||
           (strlen(comm) == COMM_LEN && strncmp(comm, name, COMM_LEN) == 0);
}

bool lookup_name(const char *name, candidate_list *found, struct error *error)
{
    /* Not the command line: reading it hangs on any process whose memory map is locked. */
    enum { PID, NAME, USER, THREADS, STATE };
    enum pids_item items[] = {PIDS_ID_PID, PIDS_CMD, PIDS_ID_EUSER, PIDS_NLWP, PIDS_STATE};
    struct pids_info *info = NULL;
    int status = procps_pids_new(&info, items, ARRAY_LEN(items));
    if (status < 0)
        return FAIL(error, "cannot list processes: %s", strerror(-status));

    for (struct pids_stack *stack; (stack = procps_pids_get(info, PIDS_FETCH_TASKS_ONLY));) {
        /* The PIDS_VAL macro changed its arguments in 4.0.5; the stack itself did not. */
        const struct pids_result *row = stack->head;
        struct candidate candidate = {row[PID].result.s_int, row[THREADS].result.s_int, "", ""};
        bool ended = row[STATE].result.s_ch == 'Z' && candidate.threads <= 1;
        if (ended || candidate.pid == getpid() ||
            (!is_called(row[NAME].result.str, name) &&
             !is_called(row[NAME].result.str, basename(name))))
            continue;
        snprintf(candidate.user, sizeof candidate.user, "%s", row[USER].result.str);
        snprintf(candidate.name, sizeof candidate.name, "%s", row[NAME].result.str);
        VEC_PUSH(*found, candidate);
    }
    procps_pids_unref(&info);
    return true;
}

bool lookup_id(pid_t id, pid_t *pid, struct error *error)
{
    char text[1024];
    ssize_t len = file_read(text, sizeof text, "/proc/%d/status", id);
    const char *tgid = file_field(text, "Tgid:");
    if (tgid) {
        *pid = (pid_t)strtol(tgid, NULL, 10);
        return true;
    }
    /* The scheduler answers for any thread, also one that /proc hides. */
    if (getpgid(id) >= 0)
        return FAIL(error, "process %d is hidden from this user by /proc's hidepid; use sudo", id);
    if (len >= 0 || len == -ENOENT || len == -ESRCH)
        return FAIL(error, "no process has the id %d", id);
    return FAIL(error, "cannot read /proc/%d: %s", id, strerror((int)-len));
}
