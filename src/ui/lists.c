/* The Threads view, and the menu that sorts a table. */
#include "threadtop/report/format.h"
#include "threadtop/report/header.h"
#include "threadtop/report/shorten.h"
#include "view_parts.h"
#include "views.h"

enum { MENU_INDENT = 14, NAME_PART = 4 /* of the footer */ };

static void build_threads(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    ui_list_threads(ui, ui->summary, 1);
    ui_thread_table(ui, canvas, screen);
    ui_explain_empty(ui, "No threads.");
}

/* What a narrow table leaves out or cuts, as far as it fits. */
static void put_wait(const struct canvas *canvas, const struct thread_row *row)
{
    const struct wait_row *wait = row->main_wait;
    struct page *page = canvas->page;
    if (wait->wchan)
        page_offer(page, PLAIN, "wchan %s  ", wait->wchan);
    if (wait->syscall)
        page_offer(page, PLAIN, "syscall %s  ", wait->syscall);
    struct call_site site = thread_row_site_in(row, row->main_wait);
    const struct frame *frame = site.under ? site.under : site.frame;
    if (frame && !page_offer(page, PLAIN, "%s  ", describe_frame(frame, canvas->scratch)) &&
        frame->file)
        page_offer(page, PLAIN, "%s:%d  ", frame->file, frame->line);
    page_offer(page, style_of_wait(wait), "%s", describe_wait(wait, canvas->scratch));
}

static void footer_threads(struct ui *ui, const struct canvas *canvas, const struct item *selected)
{
    if (selected) {
        const struct thread_row *row = selected->row;
        page_printf(canvas->page, BOLD,
                    "%s: ", shorten_thread(canvas, row, canvas->page->width / NAME_PART));
        if (row->main_wait)
            put_wait(canvas, row);
        else
            page_put(canvas->page, PLAIN, state_info[row->state].meaning);
    }
    page_newline(canvas->page);
    header_wait_channels(canvas);
}

const struct view threads_view = {
    .title = "Threads",
    .table = &thread_table,
    .build = build_threads,
    .footer = footer_threads,
    .footer_lines = 2,
    .has_pane = true,
};

/* The screen under the menu. */
static struct screen *sorted_screen(struct ui *ui)
{
    return ui->depth > 1 ? &ui->details[ui->depth - 2] : &ui->tabs[ui->tab];
}

static void build_menu(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    const struct screen *sorted = sorted_screen(ui);
    const struct table *table = sorted->view->table;
    page_line(canvas->page, BOLD, "Sort by");
    body_pin(&ui->body);
    for (size_t i = 0; table && i < table->count; i++) {
        const struct column *column = &table->columns[i];
        if (!column_sorts(column))
            continue;
        page_printf(canvas->page, BOLD, "%c %s", column == sorted->order.column ? '*' : ' ',
                    column->heading);
        page_pad(canvas->page, PLAIN, MENU_INDENT);
        page_line(canvas->page, PLAIN, "%s", column->help);
        body_link(&ui->body, i + 1, VIEW_NONE, column);
    }
}

static bool menu_input(struct ui *ui, int key)
{
    const struct item *item = body_selected(&ui->body, &ui_screen(ui)->position);
    if (key != '\n' || !item)
        return false;
    sorted_screen(ui)->order = (struct order){item->row};
    ui->depth--;
    return true;
}

const struct view sort_menu = {
    .title = "Sort",
    .build = build_menu,
    .input = menu_input,
    .keys = "Enter Sort",
};
