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

void ui_list_threads(struct ui *ui, const struct summary *summary, size_t heading_lines)
{
    struct selection selection = ui->options.listing.selection;
    selection.goroutines = ui_screen(ui)->id == VIEW_THREADS; /* they have no timeline */
    if (!ui->folding_chosen)
        selection.room = ui->body_height > heading_lines ? ui->body_height - heading_lines : 1;
    rows_of_threads(summary, &selection, &ui->scratch, &ui->rows);
}

void ui_thread_table(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    struct listing listing = ui->options.listing;
    listing.order = screen->order;
    struct layout_options layout_options = listing_layout_options(&listing, ui->summary);
    /* Where no process has a second thread, PID would only repeat TID. */
    if (ui->summary->threads.len == ui->summary->processes.len)
        layout_options.needed[1] = NULL;
    layout_options.shift = screen->shift;
    layout_options.memory = &ui_screen(ui)->layout_memory;
    layout_options.top = screen->position.top;
    body_table(&ui->body, canvas, &thread_table, &ui->rows, &layout_options, screen->order,
               VIEW_THREAD_DETAIL, screen->id == VIEW_THREADS);
}
