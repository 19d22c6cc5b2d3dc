/* The Waits view. */
#include "overrule.h"
#include "threadtop/report/format.h"
#include "view_parts.h"
#include "views.h"

enum { FOOTER_LINES = 4 };

static void build_waits(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    rows_of_waits(ui->summary, &ui->options.listing.selection, &ui->rows);
    struct layout_options layout_options = {.needed = {screen->order.column},
                                            .shift = screen->shift,
                                            .memory = &ui_screen(ui)->layout_memory,
                                            .top = screen->position.top};
    body_table(&ui->body, canvas, &wait_table, &ui->rows, &layout_options, screen->order,
               VIEW_WAIT_DETAIL, true);
    ui_explain_empty(ui, "No thread was seen waiting.");
}

/* All that a narrow table cuts or leaves out. */
static void footer_waits(struct ui *ui, const struct canvas *canvas, const struct item *selected)
{
    struct page *page = canvas->page;
    struct arena *arena = canvas->scratch;
    size_t end = page->line_ends.len + FOOTER_LINES;
    if (selected) {
        const struct wait_row *wait = selected->row;
        page_wrap(page, style_of_wait(wait), describe_wait_and_site(wait, arena), FOOTER_LINES / 2);
        page_wrap(page, PLAIN,
                  arena_printf(arena, "%s: %s", describe_idleness(wait->idleness),
                               describe_because(wait, arena)),
                  (int)(end - page->line_ends.len));
        if (page->line_ends.len < end && !wait->goroutines)
            page_line(page, PLAIN, "wchan %s  syscall %s", wait->wchan ? wait->wchan : "-",
                      wait->syscall ? wait->syscall : "-");
    }
    while (page->line_ends.len < end)
        page_newline(page);
}

static bool input(struct ui *ui, int key)
{
    struct position *position = &ui_screen(ui)->position;
    const struct item *item = body_selected(&ui->body, position);
    if (key == 'x' && item) {
        position->selected = item->key; /* so that the selection moves with the row */
        overrule(ui, item->row);
    }
    return key == 'x';
}

const struct view waits_view = {
    .title = "Waits",
    .table = &wait_table,
    .build = build_waits,
    .footer = footer_waits,
    .footer_lines = FOOTER_LINES,
    .input = input,
    .keys = "x Overrule",
    .help = "x counts the waits in the selected one's function as idle, or as held up; x again "
            "undoes that",
    .has_pane = true,
};
