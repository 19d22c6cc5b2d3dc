/* The Chains view. */
#include "threadtop/report/chains.h"
#include "threadtop/base/text.h"
#include "views.h"

#include <limits.h>

enum { LISTED_TREES = 200 };

/* A step opens its thread, or else its lock, or else its wait. */
static struct item link_of(const struct chain_line *line)
{
    struct item item = {.key = line->key, .opens = VIEW_WAIT_DETAIL, .subject = line->wait->key};
    if (line->thread) {
        item.opens = VIEW_THREAD_DETAIL;
        item.subject = line->thread->key;
    } else if (line->wait->lock) {
        item.opens = VIEW_LOCK_DETAIL;
        item.subject = line->wait->lock->key;
    }
    return item;
}

static const char *explain_empty(const struct ui *ui)
{
    if (*ui->filter)
        return "No chain matches the filter. Esc clears it.";
    if (ui->summary->seconds <= 0)
        return "Sampling...";
    if (chains_have_waiters(ui->summary))
        return "The waits that are not idle are each too small for a chain. Waits (2) lists them.";
    VEC_EACH (finding, ui->summary->findings)
        if (finding_is_warning(finding))
            return "No blocked thread is held up in this window. Findings (6) explains the "
                   "warning, and Stacks (4) shows what runs or spins.";
    return "No wait counts as held up in this window. Waits (2) says why each is idle, and x there "
           "overrules that. Stacks (4) shows what runs or spins.";
}

static void build(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    struct page *page = canvas->page;
    chain_line_list lines = {0};
    size_t trees =
        chains_list(canvas, &(struct chain_query){.filter = ui->filter}, LISTED_TREES, &lines);
    page_line(page, BOLD, CHAINS_HEADING);
    body_pin(&ui->body);
    VEC_EACH (line, lines) {
        if (line > lines.at && !*line->prefix)
            page_newline(page);
        struct item item = link_of(line);
        item.line = page->line_ends.len;
        chain_line_put(page, line);
        body_link_item(&ui->body, item);
    }
    if (trees > LISTED_TREES)
        page_line(page, PLAIN, "and %zu smaller chain%s, which the filter can find",
                  trees - LISTED_TREES, text_plural((double)(trees - LISTED_TREES)));
    if (!trees)
        page_wrap(page, PLAIN, explain_empty(ui), INT_MAX);
    VEC_FREE(lines);
}

const struct view chains_view = {.title = "Chains", .build = build, .keys = "/ Filter"};
