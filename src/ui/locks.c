/* The Locks view, and one lock in detail. */
#include "pane_stack.h"
#include "row_stacks.h"
#include "threadtop/report/chains.h"
#include "threadtop/report/format.h"
#include "view_parts.h"
#include "views.h"

#include <inttypes.h>
#include <limits.h>

enum {
    LISTED_HOLDERS = 8,
    LISTED_STACKS = 6,
    HOLDER_STACK_LINES = 16,
    FOOTER_LINES = 4,
    TITLE_LINES = 2
};

static void build_locks(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    rows_of_locks(ui->summary, &ui->options.listing.selection, &ui->rows);
    struct layout_options layout_options = {.needed = {screen->order.column},
                                            .shift = screen->shift,
                                            .memory = &ui_screen(ui)->layout_memory,
                                            .top = screen->position.top};
    body_table(&ui->body, canvas, &lock_table, &ui->rows, &layout_options, screen->order,
               VIEW_LOCK_DETAIL, true);
    bool hidden = ui->summary->missing_sources &
                  (MISSING_SYSCALL_OWNER | MISSING_SYSCALL_PTRACE | MISSING_SYSCALL_ABSENT);
    ui_explain_empty(
        ui, hidden ? "Locks cannot be seen without the syscall file."
            : chains_have_waiters(ui->summary)
                ? "No thread was seen waiting for a lock. Waits (2) has others that are not idle."
                : "No thread was seen waiting for a lock.");
}

/* A lock with no name is called by its address already. */
static const char *name_with_address(const struct lock_row *lock, struct arena *arena)
{
    const char *name = describe_lock(lock, arena);
    return lock->address && lock->name
               ? arena_printf(arena, "%s at 0x%" PRIx64, name, lock->address)
               : name;
}

static const char *describe_selected(const struct canvas *canvas, const struct lock_row *lock)
{
    struct arena *arena = canvas->scratch;
    const char *text = name_with_address(lock, arena);
    if (lock->site.frame)
        text = arena_printf(arena, "%s, wanted%s", text, describe_lock_site(lock, arena));
    return arena_printf(arena, "%s%s", text,
                        describe_chain(canvas->summary, lock->chain, text, arena));
}

static void footer_locks(struct ui *ui, const struct canvas *canvas, const struct item *selected)
{
    size_t end = canvas->page->line_ends.len + FOOTER_LINES;
    if (selected)
        page_wrap(canvas->page, PLAIN, describe_selected(canvas, selected->row), FOOTER_LINES);
    while (canvas->page->line_ends.len < end)
        page_newline(canvas->page);
}

const struct view locks_view = {
    .title = "Locks",
    .table = &lock_table,
    .build = build_locks,
    .footer = footer_locks,
    .footer_lines = FOOTER_LINES,
    .has_pane = true,
};

/* The name of a waiter, preferring one that is not also the main holder. */
static const char *name_waiter(const struct lock_row *lock, struct arena *arena)
{
    if (lock->goroutines)
        return "A goroutine";
    VEC_EACH (row, lock->threads)
        if (!lock->holders.len || (*row)->tid != lock->holders.at->tid)
            return describe_thread(*row, arena);
    return lock->threads.len ? describe_thread(lock->threads.at[0], arena) : "A thread";
}

static style style_of_step(const struct wait_node *node)
{
    if (node->id.kind == NODE_INFERRED)
        return style_of_state(((const struct inferred *)node->id.subject)->activity.state);
    if (node->id.kind == NODE_HOLDER)
        return style_of_state(((const struct lock_row *)node->id.subject)->held.state);
    return style_of_state(((const struct thread_row *)node->id.subject)->state);
}

static void put_chain(struct ui *ui, struct page *page, const struct lock_row *lock)
{
    ui_section(page, "Wait chain");
    page_put(page, PLAIN, "  ");
    page_wrap(page, PLAIN,
              arena_printf(&ui->scratch, "%s waits for %s,", name_waiter(lock, &ui->scratch),
                           describe_lock(lock, &ui->scratch)),
              INT_MAX);
    const struct wait_node *previous = NULL;
    CHAIN_EACH (node, lock->chain) {
        const char *step = describe_step(ui->summary, previous, node, true, &ui->scratch);
        previous = node;
        if (!step)
            continue;
        bool continues = node->next && (node->next->next || node->next->id.kind == NODE_LOCK);
        page_put(page, PLAIN, "  ");
        page_wrap(page, style_of_step(node),
                  arena_printf(&ui->scratch, "%s%s", step, continues ? "," : ""), INT_MAX);
    }
    const char *end = describe_chain_end(lock->chain);
    if (end)
        page_line(page, lock->chain->cycle ? BOLD : PLAIN, "  %s", end);
}

static void put_holders(struct ui *ui, struct page *page, const struct lock_row *lock)
{
    for (size_t i = 0; i < lock->holders.len && i < LISTED_HOLDERS; i++) {
        const struct holder_row *holder = &lock->holders.at[i];
        if (!i)
            ui_section(page, "Held by, and what the holder mostly does");
        size_t line = page->line_ends.len;
        page_printf(page, PLAIN, "%5.0f%%  %s ", holder->share * 100,
                    describe_holder(holder, &ui->scratch));
        if (holder->name && !holder->name_shared)
            page_printf(page, PLAIN, "(%d) ", holder->tid);
        page_wrap(page, style_of_state(holder->activity.state),
                  describe_activity(&holder->activity, &ui->scratch), INT_MAX);
        if (holder->thread)
            body_link_line(&ui->body, line, holder->thread, VIEW_THREAD_DETAIL, holder);
    }
}

/* It has no row to open, as a known holder has. */
static void put_inferred_stack(const struct canvas *canvas, const struct inferred *inferred)
{
    merged_list stacks = stacks_of_inferred(canvas->summary, inferred);
    if (stacks.len) {
        ui_section(canvas->page, "The probable holder's commonest stack");
        pane_stack_put(canvas, &stacks, !inferred->activity.wait, HOLDER_STACK_LINES);
    }
    VEC_FREE(stacks);
}

static void build_lock(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    struct page *page = canvas->page;
    const struct lock_row *lock = summary_lock(ui->summary, screen->subject);
    if (!lock) {
        page_line(page, PLAIN, "No thread waited for this lock during this window.");
        return;
    }
    page_wrap(page, style_of_state(STATE_FUTEX) | BOLD, name_with_address(lock, canvas->scratch),
              TITLE_LINES);
    body_pin(&ui->body);
    page_printf(page, PLAIN, "%.2f waiting, %zu at most; contended %.0f%%; %.1f s in all",
                lock->waiters, lock->waiter_histogram.len - 1, lock_row_contended(lock) * 100,
                lock->wait_seconds);
    if (lock->longest > 0)
        page_offer(page, PLAIN, ", longest %.2f s", lock->longest);
    page_newline(page);
    if (lock->site.frame)
        page_wrap(
            page, PLAIN,
            arena_printf(canvas->scratch, "Wanted%s", describe_lock_site(lock, canvas->scratch)),
            INT_MAX);
    put_chain(ui, page, lock);
    put_holders(ui, page, lock);
    if (lock->inferred)
        put_inferred_stack(canvas, lock->inferred);
    ui_section(page, "Share of the time with so many waiting");
    format_histogram(page, style_of_state(STATE_FUTEX), lock->waiter_histogram.at,
                     lock->waiter_histogram.len);
    merged_list stacks = stacks_of_lock(ui->summary, lock);
    stacks_put(canvas, &stacks, LISTED_STACKS, false);
    VEC_FREE(stacks);
}

const struct view lock_detail_view = {
    .title = "Lock",
    .build = build_lock,
};
