/* The list of processes to choose from. */
#include "threadtop/report/format.h"
#include "views.h"

#include <string.h>

#define SHOWN 0.05 /* the least that does not round to 0.0 */

enum { PID, CPU, THREADS, RUNNING, RUNNABLE, UNINTERRUPTIBLE };

static double figure(const void *data, int which)
{
    const struct picker_row *process = data;
    const double figures[] = {
        [PID] = (double)process->pid,   [CPU] = process->cpus * 100,
        [THREADS] = process->threads,   [RUNNING] = process->cpus,
        [RUNNABLE] = process->runnable, [UNINTERRUPTIBLE] = process->uninterruptible};
    return figures[which];
}

/* Zeros are dim, so that the few processes with something to see stand out. */
static style state_style(const void *data, int which)
{
    static const enum state states[] = {
        [RUNNING] = STATE_RUNNING, [RUNNABLE] = STATE_RUNNABLE, [UNINTERRUPTIBLE] = STATE_KERNEL};
    return figure(data, which) >= SHOWN ? style_of_state(states[which]) : DIM;
}

static const char *user(const void *data, struct arena *scratch)
{
    return ((const struct picker_row *)data)->user;
}

static const char *name(const void *data, struct arena *scratch)
{
    return ((const struct picker_row *)data)->name;
}

/* The ids "tid" and "running" are those that the keys N and P sort by. */
static const struct column columns[] = {
    {"tid", "PID", "process id", 0, .fit = true, .ascending = true, .argument = PID,
     .number = figure},
    {"user", "USER", "whose it is", 4, 0, 16, .fit = true, .text = user},
    {"running", "CPU%", "its use of one CPU", 0, 5, .argument = CPU, .number = figure},
    {"threads", "THREADS", "how many threads it has", 1, .argument = THREADS, .number = figure},
    {"on_cpu", "RUNNING", "its threads that are on a CPU, on average", 5, .decimals = 1,
     .argument = RUNNING, .number = figure, .style = state_style},
    {"runnable", "RUNNABLE", "its threads that want a CPU and have none, on average", 3,
     .decimals = 1, .argument = RUNNABLE, .number = figure, .style = state_style},
    {"in_d", "IN-D", "its threads in uninterruptible sleep, as for a disk or a kernel lock", 3,
     .argument = UNINTERRUPTIBLE, .number = figure, .style = state_style},
    {"name", "NAME", "its name", 0, 8, 40, .text = name},
};

static const struct table table = {columns, ARRAY_LEN(columns), "running"};

static void build(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    ui->rows.len = 0;
    VEC_EACH (process, *ui->options.picker_rows) {
        char id[16];
        snprintf(id, sizeof id, "%d", (pid_t)process->pid);
        if (strcasestr(process->name, ui->filter) || strcasestr(process->user, ui->filter) ||
            strstr(id, ui->filter))
            VEC_PUSH(ui->rows, process);
    }
    page_put(canvas->page, BOLD, "Choose a process to watch");
    if (*ui->filter)
        page_printf(canvas->page, BOLD, "  /%s", ui->filter);
    page_newline(canvas->page);
    /* The sort is stable, so among processes that use no CPU, those in state D come first. */
    table_sort(&ui->rows, (struct order){table_column(&table, "threads")}, &ui->scratch);
    table_sort(&ui->rows, (struct order){table_column(&table, "in_d")}, &ui->scratch);
    body_table(&ui->body, canvas, &table, &ui->rows, &(struct layout_options){0}, screen->order,
               VIEW_NONE, true);
    if (!ui->rows.len)
        page_line(canvas->page, DIM,
                  *ui->filter ? "Nothing matches the filter. Esc clears it." : "No processes.");
}

static bool input(struct ui *ui, int key)
{
    const struct item *item = body_selected(&ui->body, &ui_screen(ui)->position);
    if (key == '\n' && item)
        ui->choice = (pid_t)item->key;
    return key == '\n';
}

const struct view picker_view = {
    .title = "Processes",
    .table = &table,
    .build = build,
    .input = input,
    .keys = "Enter Watch (Esc comes back)",
    .no_header = true,
};
