#include "view_parts.h"

void ui_section(struct page *page, const char *title)
{
    page_newline(page);
    page_line(page, BOLD, "%s", title);
}

void ui_explain_empty(struct ui *ui, const char *otherwise)
{
    if (ui->rows.len)
        return;
    page_line(&ui->body.text, DIM, "%s",
              *ui->filter ? "Nothing matches the filter. Esc clears it."
              : ui->options.listing.selection.hide_idle ? "All are idle. i shows them."
              : ui->summary->seconds > 0                ? otherwise
                                                        : "Sampling...");
}

void ui_thread_table(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    struct listing listing = ui->options.listing;
    listing.order = screen->order;
    struct layout_options layout_options = listing_layout_options(&listing, ui->summary);
    layout_options.shift = screen->shift;
    body_table(&ui->body, canvas, &thread_table, &ui->rows, &layout_options, screen->order,
               VIEW_THREAD_DETAIL, screen->id == VIEW_THREADS);
}
