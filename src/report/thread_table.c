#include "threadtop/report/format.h"
#include "threadtop/report/shorten.h"
#include "threadtop/report/tables.h"

#include <math.h>

#define HISTORY_STEP (500 * MILLISECOND)
/* A share tells nothing while it is this close to what STATE implies: all of the time, or none. */
#define NEGLIGIBLE_SHARE 0.05

static double tid(const void *data, int unused)
{
    const struct thread_row *row = data;
    return row->tid ? (double)row->tid : NAN;
}

static double pid(const void *data, int unused)
{
    const struct thread_row *row = data;
    return row->pid ? (double)row->pid : NAN;
}

static double share(const void *data, int state)
{
    return ((const struct thread_row *)data)->shares[state] * 100;
}

static double cpu_time(const void *data, int unused)
{
    return ((const struct thread_row *)data)->cpu_seconds;
}

static double system_share(const void *data, int unused)
{
    const struct thread_row *row = data;
    return row->cpu_seconds > 0 ? share(row, STATE_RUNNING) * row->system_seconds / row->cpu_seconds
                                : 0;
}

static double last_cpu(const void *data, int unused)
{
    const struct thread_row *row = data;
    return row->cpu >= 0 ? (double)row->cpu : NAN;
}

static double waited(const void *data, int unused)
{
    const struct thread_row *row = data;
    return row->wait_now ? row->waited : NAN;
}

static const char *name(const void *data, struct arena *scratch)
{
    return thread_row_label(data);
}

static const char *short_name(const struct canvas *canvas, const void *row, int width)
{
    return shorten_thread(canvas, row, width);
}

static const char *process(const void *data, struct arena *scratch)
{
    return ((const struct thread_row *)data)->process->name;
}

static const char *state(const void *data, struct arena *scratch)
{
    const struct thread_row *row = data;
    if (row->left_early)
        return row->process->dropped ? "dropped" : "exited";
    return state_info[row->state].name;
}

/* A thread that mostly runs is not described by where it rests. */
static const struct wait_row *shown_wait(const void *data)
{
    const struct thread_row *row = data;
    bool rests = row->main_wait && wait_row_is_idle(row->main_wait);
    return rests && !state_is_blocked(row->state) ? NULL : row->main_wait;
}

static const char *waiting_on(const void *data, struct arena *scratch)
{
    const struct wait_row *wait = shown_wait(data);
    return wait ? describe_wait(wait, scratch) : "";
}

static const char *short_wait(const struct canvas *canvas, const void *data, int width)
{
    const struct wait_row *wait = shown_wait(data);
    return wait ? shorten_wait(canvas, wait, width) : "";
}

static const char *function(const void *row, struct arena *scratch)
{
    const char *place = describe_thread_place(row, scratch);
    return place ? place : "";
}

static const char *short_function(const struct canvas *canvas, const void *row, int width)
{
    return shorten_function(canvas, function(row, canvas->scratch), width);
}

static bool share_tells(const void *data, int which)
{
    const struct thread_row *row = data;
    return fabs(row->shares[which] - (row->state == (enum state)which)) >= NEGLIGIBLE_SHARE;
}

static bool has_run(const void *row, int which)
{
    return share(row, which) >= 0.5;
}

static const char *wchan(const void *data, struct arena *scratch)
{
    const struct wait_row *wait = shown_wait(data);
    return wait && wait->wchan ? wait->wchan : "";
}

static const char *syscall_name(const void *data, struct arena *scratch)
{
    const struct wait_row *wait = shown_wait(data);
    return wait && wait->syscall ? wait->syscall : "";
}

static void draw_history(const struct canvas *canvas, const void *row, int width)
{
    format_strip(canvas, row, canvas->summary->range.to, HISTORY_STEP, width);
}

static style row_style(const void *data, int unused)
{
    const struct thread_row *row = data;
    return row->left_early || thread_row_is_idle(row) ? DIM : PLAIN;
}

static style state_style(const void *data, int unused)
{
    const struct thread_row *row = data;
    return row_style(row, 0) == DIM ? DIM : style_of_state(row->state);
}

static style share_style(const void *row, int which)
{
    return share(row, which) < 0.5 || row_style(row, 0) == DIM ? DIM : style_of_state(which);
}

static style wait_style(const void *data, int unused)
{
    const struct thread_row *row = data;
    const struct wait_row *wait = row->main_wait;
    return wait && row_style(row, 0) != DIM ? style_of_wait(wait) : DIM;
}

static double state_rank(const void *row)
{
    return thread_row_rank(row);
}

static double idle_rank(const void *data)
{
    return rint(((const struct thread_row *)data)->idle_share * 100);
}

#define SHARE(name, heading, help, rank, state)                                                    \
    {                                                                                              \
        name, heading, "share of its time " help, rank, 3,                                         \
            .argument = (state), .number = share, .tells = share_tells, .style = share_style       \
    }

static const struct column columns[] = {
    {"pid", "PID", "process id", OPTIONAL, .fit = true, .ascending = true, .number = pid,
     .style = row_style, .top_name = "TGID"},
    {"process", "PROCESS", "process name", OPTIONAL, 0, 15, .fit = true, .text = process,
     .style = row_style},
    {"tid", "TID", "thread id", 0, .fit = true, .ascending = true, .number = tid,
     .style = row_style},
    {"name", "NAME", "thread name, or the title that a server gives its process", 0, 16, 60,
     .fit = true, .preferred_width = 30, .text = name, .shorten = short_name, .style = row_style,
     .top_name = "COMMAND"},
    {"state", "STATE", "where most of its time went; sorts by wait state", 1, 6, 8, .fit = true,
     .text = state, .style = state_style, .rank = state_rank, .top_name = "S"},
    {"running", "RUN%", "share of its time on a CPU", 2, 3, .argument = STATE_RUNNING,
     .number = share, .tells = has_run, .style = share_style, .top_name = "%CPU"},
    SHARE("runnable", "RUNQ%", "waiting for a CPU", 4, STATE_RUNNABLE),
    SHARE("futex", "FUTEX%", "in a futex", 5, STATE_FUTEX),
    SHARE("io", "IO%", "waiting for I/O", 5, STATE_IO),
    SHARE("kernel", "KERN%", "waiting for a kernel lock or resource", 5, STATE_KERNEL),
    SHARE("sleep", "SLEEP%", "waiting for a timer or event", 9, STATE_SLEEP),
    SHARE("stopped", "STOP%", "stopped", OPTIONAL, STATE_STOPPED),
    SHARE("unknown", "UNKN%", "blocked for no known reason", OPTIONAL, STATE_UNKNOWN),
    {"system", "SYS%", "share of its time on a CPU in the kernel", 11, .number = system_share,
     .style = row_style},
    {"time", "TIME", "CPU seconds in the period shown", 10, .fit = true, .decimals = 2,
     .number = cpu_time, .style = row_style, .top_name = "TIME+"},
    {"cpu", "CPU#", "the CPU that it last ran on", 13, .ascending = true, .number = last_cpu,
     .style = row_style, .top_name = "P"},
    {"waited", "WAITED", "seconds that it has been seen blocked without running", 12, .fit = true,
     .decimals = 1, .number = waited, .style = row_style},
    {"history", "HISTORY", "its state in each half second; sorts by time not idle", 7, 8, 30,
     .draw = draw_history, .rank = idle_rank},
    {"wait", "WAITING ON", "its main wait, and what that is for", 3, 20, 80, .fit = true,
     .preferred_width = 40, .text = waiting_on, .shorten = short_wait, .style = wait_style},
    {"function", "IN", "the function in which it waits, or mostly runs", 3, 16, 60, .fit = true,
     .preferred_width = 30, .text = function, .shorten = short_function, .style = row_style},
    {"wchan", "WCHAN", "the kernel function in which it waits", 8, 0, 26, .fit = true,
     .text = wchan, .style = row_style},
    {"syscall", "SYSCALL", "the system call in which it waits", 9, 0, 16, .fit = true,
     .text = syscall_name, .style = row_style},
};

const struct table thread_table = {columns, ARRAY_LEN(columns), "state", .uniform_yields = true};
