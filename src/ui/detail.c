/* One thread, pool or wait in detail. */
#include "overrule.h"
#include "row_stacks.h"
#include "threadtop/report/chains.h"
#include "threadtop/report/format.h"
#include "view_parts.h"
#include "views.h"

#include <limits.h>
#include <string.h>

#define HISTORY_STEP (500 * MILLISECOND)
#define SHOWN_WAKER 0.02
#define SHOWN_SHARE 0.0005

enum { BAR_WIDTH = 20, LABEL_WIDTH = 11, LISTED_STACKS = 5, TITLE_LINES = 3 };

static const struct thread_row *find_thread(struct ui *ui, uint64_t key)
{
    return rows_find_thread(ui->summary, &ui->options.listing.selection, key, &ui->scratch);
}

static void put_identity(struct page *page, const struct thread_row *row)
{
    page_put(page, BOLD, row->name);
    if (row->tid)
        page_printf(page, PLAIN, "  thread %d of %s %d", row->tid, row->process->name, row->pid);
    if (row->exited)
        page_offer(page, PLAIN, row->process->dropped ? "  (no longer watched)" : "  (exited)");
    if (row->cpu >= 0)
        page_offer(page, PLAIN, "  last on CPU %d", row->cpu);
    if (row->affinity.cpus)
        page_offer(page, PLAIN, ", may use %d", row->affinity.cpus);
    page_newline(page);
    if (row->tid && row->process->title) {
        page_cell(page, PLAIN, "title", LABEL_WIDTH);
        page_wrap(page, PLAIN, row->process->title, TITLE_LINES);
    }
}

static void put_shares(const struct canvas *canvas, const struct thread_row *row)
{
    struct page *page = canvas->page;
    for (enum state state = 0; state < STATES; state++) {
        if (row->shares[state] < SHOWN_SHARE)
            continue;
        page_cell(page, style_of_state(state), state_info[state].name, LABEL_WIDTH);
        page_printf(page, PLAIN, "%5.1f%% ", row->shares[state] * 100);
        page_bar(page, style_of_state(state), row->shares[state], BAR_WIDTH);
        if (state == STATE_RUNNING)
            page_offer(page, PLAIN, "  %.2f s, %.2f in the kernel", row->cpu_seconds,
                       row->system_seconds);
        page_newline(page);
    }
    if (!row->goroutines) {
        page_cell(page, PLAIN, "history", LABEL_WIDTH);
        format_strip(canvas, row, canvas->summary->range.to, HISTORY_STEP, page_room(page));
        page_newline(page);
    }
    if (row->wait_now) {
        page_cell(page, PLAIN, "now", LABEL_WIDTH);
        const char *text = describe_wait(row->wait_now, canvas->scratch);
        if (row->waited >= seconds_of(SLOT))
            text = arena_printf(canvas->scratch, "%s, for %s%.1f s", text,
                                row->waited_longer ? "over " : "", row->waited);
        page_wrap(page, style_of_wait(row->wait_now), text, INT_MAX);
    }
}

/* The wait's row may sum several places, so the thread's own is given where that is known. */
static const char *describe_own_wait(const struct thread_row *row, const struct wait_row *wait,
                                     struct arena *arena)
{
    struct call_site site =
        row->member_keys ? (struct call_site){0} : thread_row_site_in(row, wait);
    return site.frame ? describe_wait_at(wait, &site, arena) : describe_wait_and_site(wait, arena);
}

static void put_wait_times(struct ui *ui, const struct canvas *canvas, const struct thread_row *row)
{
    struct page *page = canvas->page;
    for (size_t i = 0; i < row->wait_time_count; i++) {
        const struct wait_row *wait = row->wait_times[i].wait;
        double share = row->wait_times[i].mean_threads / row->mean_threads;
        if (share < SHOWN_SHARE)
            break;
        if (i == 0)
            ui_section(page, "Waits");
        size_t line = page->line_ends.len;
        page_printf(page, PLAIN, "%5.1f%% ", share * 100);
        page_wrap(page, style_of_wait(wait), describe_own_wait(row, wait, canvas->scratch),
                  INT_MAX);
        body_link_line(&ui->body, line, wait->key, VIEW_WAIT_DETAIL, wait);
        page_line(page, PLAIN, "       wchan %s  syscall %s", wait->wchan ? wait->wchan : "-",
                  wait->syscall ? wait->syscall : "-");
    }
}

static void put_wakers(struct ui *ui, const struct canvas *canvas, const struct thread_row *row)
{
    for (size_t i = 0; i < row->waker_count && row->wakers[i].share >= SHOWN_WAKER; i++) {
        const struct waker_row *waker = &row->wakers[i];
        if (i == 0)
            ui_section(canvas->page, "Woken by");
        page_line(canvas->page, PLAIN, "%5.1f%% %s", waker->share * 100,
                  describe_waker(waker, canvas->scratch));
        if (waker->thread)
            body_link(&ui->body, waker->thread->key, VIEW_THREAD_DETAIL, waker->thread);
    }
}

static void put_kernel_stack(struct page *page, const struct kernel_stack *stack)
{
    if (!stack->given)
        return;
    ui_section(page, "Kernel stack");
    if (!stack->text)
        page_line(page, DIM, "  Only root can read it.");
    else if (!*stack->text)
        page_line(page, DIM, "  None: the thread is running.");
    else
        for (const char *line = stack->text, *end; (end = strchr(line, '\n')); line = end + 1)
            page_line(page, PLAIN, "  %.*s", (int)(end - line), line);
}

/* Frees the list. */
static void put_stacks(const struct canvas *canvas, merged_list stacks)
{
    stacks_put(canvas, &stacks, LISTED_STACKS, false);
    VEC_FREE(stacks);
}

static void build_thread(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    const struct thread_row *row = find_thread(ui, screen->subject);
    if (!row) {
        page_line(canvas->page, PLAIN, "The thread has no time in this window.");
        return;
    }
    put_identity(canvas->page, row);
    body_pin(&ui->body);
    if (row == &ui->summary->short_lived)
        page_wrap(canvas->page, DIM, "Threads and processes that came and went too fast for a row.",
                  INT_MAX);
    put_shares(canvas, row);
    put_wait_times(ui, canvas, row);
    put_wakers(ui, canvas, row);
    if (row->member_keys) {
        ui->rows.len = 0;
        for (size_t i = 0; i < row->members; i++)
            VEC_PUSH(ui->rows, summary_thread(ui->summary, row->member_keys[i]));
        page_newline(canvas->page);
        ui_thread_table(ui, canvas, screen);
    }
    put_stacks(canvas, stacks_of_thread(ui->summary, row));
    put_kernel_stack(canvas->page, &ui->kernel_stack);
}

/* NULL for a pool, which has no row in the summary. */
static const struct thread_row *subject_thread(const struct ui *ui, const struct screen *screen)
{
    return summary_thread(ui->summary, screen->subject);
}

const struct view thread_detail_view = {
    .title = "Thread",
    .table = &thread_table,
    .build = build_thread,
    .kernel_stack_thread = subject_thread,
};

static const struct wait_row *find_wait(const struct summary *summary, uint64_t key)
{
    VEC_EACH (wait, summary->waits)
        if ((*wait)->key == key)
            return *wait;
    return NULL;
}

static void build_wait(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    static const char *const meanings[] = {[IDLENESS_UNCLEAR] = "cannot tell whether it is idle",
                                           [IDLENESS_HELD_UP] = "held up",
                                           [IDLENESS_IDLE] = "waiting for work"};
    struct page *page = canvas->page;
    const struct wait_row *wait = find_wait(ui->summary, screen->subject);
    if (!wait) {
        page_line(page, PLAIN, "No thread was in this wait during this window.");
        return;
    }
    page_wrap(page, style_of_wait(wait) | BOLD, describe_wait_and_site(wait, canvas->scratch),
              TITLE_LINES);
    body_pin(&ui->body);
    page_line(page, PLAIN, "%.2f %s on average, %zu seen; %s, %s", wait->mean_threads,
              wait->goroutines ? "goroutines" : "threads", wait->members,
              state_info[wait->kind->state].name, meanings[wait->idleness]);
    page_wrap(
        page, PLAIN,
        arena_printf(canvas->scratch, "Evidence: %s", describe_because(wait, canvas->scratch)),
        INT_MAX);
    page_line(page, PLAIN, "wchan %s  syscall %s", wait->wchan ? wait->wchan : "-",
              wait->syscall ? wait->syscall : "-");

    if (wait->lock) {
        page_line(page, PLAIN, "The lock, its holders and the wait chain");
        body_link(&ui->body, wait->lock->key, VIEW_LOCK_DETAIL, wait->lock);
    }
    if (wait->chain) {
        ui_section(page, CHAINS_HEADING);
        chains_put(canvas, &(struct chain_query){.wait = wait}, 1, SIZE_MAX);
    }

    ui->rows.len = 0;
    VEC_EACH (row, ui->summary->threads) {
        for (size_t i = 0; i < row->wait_time_count; i++)
            if (row->wait_times[i].wait == wait)
                VEC_PUSH(ui->rows, row);
    }
    if (!wait->goroutines) {
        page_newline(page);
        ui_thread_table(ui, canvas, screen);
    }
    put_stacks(canvas, stacks_of_wait(ui->summary, wait));
    put_kernel_stack(page, &ui->kernel_stack);
}

static const struct thread_row *first_waiter(const struct ui *ui, const struct screen *screen)
{
    const struct wait_row *wait = find_wait(ui->summary, screen->subject);
    VEC_EACH (row, ui->summary->threads)
        if (wait && row->wait_now == wait)
            return row;
    return NULL;
}

static bool wait_input(struct ui *ui, int key)
{
    const struct wait_row *wait = find_wait(ui->summary, ui_screen(ui)->subject);
    if (key == 'x' && wait)
        overrule(ui, wait);
    return key == 'x';
}

const struct view wait_detail_view = {
    .title = "Wait",
    .table = &thread_table,
    .build = build_wait,
    .input = wait_input,
    .kernel_stack_thread = first_waiter,
    .keys = "x Overrule",
};
