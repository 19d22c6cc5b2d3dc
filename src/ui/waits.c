/* The Waits view. */
#include "threadtop/report/format.h"
#include "view_parts.h"
#include "views.h"

static void build_waits(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    rows_of_waits(ui->summary, &ui->options.listing.selection, &ui->rows);
    struct layout_options layout_options = {.needed = {screen->order.column},
                                            .shift = screen->shift};
    body_table(&ui->body, canvas, &wait_table, &ui->rows, &layout_options, screen->order,
               VIEW_WAIT_DETAIL, true);
    ui_explain_empty(ui, "No thread was seen waiting.");
}

static void footer_waits(struct ui *ui, const struct canvas *canvas, const struct item *selected)
{
    if (selected)
        page_put(canvas->page, style_of_wait(selected->row),
                 describe_wait(selected->row, canvas->scratch));
    page_newline(canvas->page);
}

const struct view waits_view = {
    .title = "Waits",
    .table = &wait_table,
    .build = build_waits,
    .footer = footer_waits,
    .footer_lines = 1,
};
