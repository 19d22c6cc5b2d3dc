#include "pane.h"

#include "pane_stack.h"
#include "row_stacks.h"
#include "threadtop/report/chains.h"

enum { WIDTH_FOR_COLUMNS = 130, GAP = 2, FEWEST_STACK_LINES = 3 };

/* What the pane shows of a row. */
struct subject {
    merged_list stacks;
    struct chain_query chain;
    bool running; /* it is a thread that mostly runs or waits for a CPU */
};

static const struct wait_row *main_wait_for(const struct summary *summary,
                                            const struct lock_row *lock)
{
    VEC_EACH (wait, summary->waits)
        if ((*wait)->lock == lock)
            return *wait;
    return NULL;
}

/* What a row opens says what type it has. */
static struct subject subject_of(const struct summary *summary, const struct item *item)
{
    if (item->opens == VIEW_WAIT_DETAIL)
        return (struct subject){stacks_of_wait(summary, item->row), {.wait = item->row}};
    if (item->opens == VIEW_LOCK_DETAIL)
        return (struct subject){stacks_of_lock(summary, item->row),
                                {.wait = main_wait_for(summary, item->row)}};
    const struct thread_row *row = item->row;
    bool running = !state_is_blocked(row->state);
    bool only_rests = running && row->main_wait && wait_row_is_idle(row->main_wait);
    return (struct subject){stacks_of_thread(summary, row),
                            {.wait = only_rests ? NULL : row->main_wait, .thread = row},
                            running};
}

static void put_chain(const struct canvas *canvas, const struct chain_query *query, size_t lines)
{
    struct page *page = canvas->page;
    page_line(page, BOLD, CHAINS_HEADING);
    if (query->wait || query->thread)
        chains_put(canvas, query, 1, lines - 1);
    if (page->line_ends.len > 1)
        return;
    bool rests = query->thread && query->thread->main_wait;
    page_line(page, PLAIN, "%s, and no thread is known to wait for it.",
              rests ? "Its main wait is idle" : "It is hardly ever blocked");
}

static void put_rule(struct page *page)
{
    while (page_room(page) > 0)
        page_put(page, DIM, page->ascii ? "-" : "─");
    page_newline(page);
}

/* Side by side where there is room. Otherwise the stack has what the chain leaves over. */
static void put_subject(const struct canvas *canvas, const struct subject *subject, size_t lines)
{
    struct page *page = canvas->page, stack = {0}, chain = {0};
    bool wide = page->width >= WIDTH_FOR_COLUMNS;
    int left = wide ? page->width / 2 : 0;
    struct canvas part = *canvas;
    page_reset(&chain, page->width - left, page->ascii);
    part.page = &chain;
    put_chain(&part, &subject->chain, wide ? lines : lines - FEWEST_STACK_LINES);
    page_reset(&stack, wide ? left - GAP : page->width, page->ascii);
    part.page = &stack;
    pane_stack_put(&part, &subject->stacks, subject->running,
                   wide ? lines : lines - chain.line_ends.len);

    size_t chain_top = wide ? 0 : stack.line_ends.len;
    for (size_t line = 0; line < lines; line++) {
        if (line < stack.line_ends.len)
            page_copy(page, &stack, line);
        if (line >= chain_top && line - chain_top < chain.line_ends.len) {
            page_pad(page, PLAIN, left);
            page_copy(page, &chain, line - chain_top);
        }
        page_newline(page);
    }
    page_free(&stack);
    page_free(&chain);
}

void pane_draw(struct ui *ui, const struct canvas *canvas, const struct item *selected, int lines)
{
    enum { FEWEST_LINES = 3 + FEWEST_STACK_LINES }; /* with the rule, a heading and one step */
    size_t end = canvas->page->line_ends.len + (size_t)lines;
    if (selected && lines >= FEWEST_LINES) {
        struct subject subject = subject_of(ui->summary, selected);
        put_rule(canvas->page);
        put_subject(canvas, &subject, (size_t)lines - 1);
        VEC_FREE(subject.stacks);
    }
    while (canvas->page->line_ends.len < end)
        page_newline(canvas->page);
}
