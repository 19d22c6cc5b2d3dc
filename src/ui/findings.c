/* The Findings view. */
#include "threadtop/report/format.h"
#include "threadtop/report/header.h"
#include "views.h"

static void build(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    const struct summary *summary = ui->summary;
    struct page *page = canvas->page;
    VEC_EACH (finding, summary->findings) {
        page_printf(page, style_of_finding(finding), "%s", finding_kinds[finding->kind].name);
        page_newline(page);
        if (finding->lock || finding->wait)
            body_link_item(
                &ui->body,
                (struct item){.key = finding->key,
                              .opens = finding->lock ? VIEW_LOCK_DETAIL : VIEW_WAIT_DETAIL,
                              .row = finding,
                              .line = page->line_ends.len - 1,
                              .subject = finding->lock ? finding->lock->key : finding->wait->key});
        format_finding(canvas, finding);
        page_newline(page);
    }
    page_line(page, BOLD, "Share of the time with so many threads running");
    format_histogram(page, style_of_state(STATE_RUNNING), summary->concurrency.at,
                     summary->concurrency.len);
    header_machine(canvas);
    header_missing(canvas);
}

const struct view findings_view = {
    .title = "Findings",
    .build = build,
    .has_findings = true,
};
