#include "keys.h"
#include "threadtop/report/format.h"
#include "threadtop/report/header.h"
#include "views.h"

#include <limits.h>

enum { STATE_INDENT = 14 };

static void put_meaning(struct page *page, style text_style, char letter, const char *name,
                        const char *meaning)
{
    page_printf(page, text_style, "  %c %s", letter, name);
    page_pad(page, PLAIN, STATE_INDENT);
    page_wrap(page, PLAIN, meaning, INT_MAX);
}

static void build(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    struct page *page = canvas->page;
    page_line(page, BOLD, "States: each thread's time is split among them");
    for (enum state state = 0; state < STATES; state++)
        put_meaning(page, style_of_state(state), state_info[state].letter, state_info[state].name,
                    state_info[state].meaning);
    put_meaning(page, DIM, '.', "idle", "any of those waits, when it is for work to arrive");
    page_wrap(page, PLAIN,
              arena_printf(canvas->scratch,
                           "Parallelism is CPU time over wall time. Its bar has %s running, %s "
                           "runnable and %s held-up threads. Counts are means over the window. A "
                           "finding is marked ! if something is held up, ? if threadtop cannot "
                           "tell, and * otherwise.",
                           format_state_block(STATE_RUNNING, page->ascii),
                           format_state_block(STATE_RUNNABLE, page->ascii),
                           format_state_block(STATE_FUTEX, page->ascii)),
              INT_MAX);
    page_line(page, BOLD, "Keys (Down for more)");
    keys_draw_help(ui, page);
    header_missing(canvas);
}

const struct view help_view = {
    .title = "Help",
    .build = build,
    .no_header = true,
};
