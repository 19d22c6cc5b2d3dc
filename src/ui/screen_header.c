#include "screen_header.h"

#include "state_graph.h"
#include "threadtop/base/text.h"
#include "threadtop/report/format.h"
#include "threadtop/report/header.h"
#include "threadtop/report/missing.h"

#include <string.h>

/* The window is widened to whole cells of the history. If that adds this much or more, the title
 * gives its true length. */
#define MAX_HIDDEN_WIDENING (1500 * MILLISECOND)

/* The fewest lines at which each part is drawn, so that a small terminal still shows a few rows. */
enum {
    HEIGHT_FOR_GRAPH = 40,
    HEIGHT_FOR_MACHINE = 30,
    HEIGHT_FOR_MISSING = 16,
    HEIGHT_FOR_STATES = 9,
    HEIGHT_FOR_FINDINGS = 6
};

enum {
    GRAPH_PART = 6, /* of the height */
    MAX_GRAPH_LINES = 10,
    MISSING_LINES = 3,
    FINDINGS_PART = 8, /* of the height, unless the first finding needs more */
    MIN_BELOW = 4,     /* lines that it leaves even then: the tabs, a heading, a row and the keys */
};

static const char *period_of(struct ui *ui)
{
    double seconds = ui->summary->seconds;
    if (ui->window == NEVER)
        return arena_printf(&ui->scratch, "all %.0f s", seconds);
    if (ui->window && ui->summary->range.from &&
        seconds < seconds_of(ui->window + MAX_HIDDEN_WIDENING))
        return arena_printf(&ui->scratch, "last %.0f s", seconds_of(ui->window));
    return arena_printf(&ui->scratch, "last %.1f s", seconds);
}

static const char *status_of(struct ui *ui)
{
    if (ui->moment == NEVER && ui->stalled_seconds)
        return arena_printf(&ui->scratch, "NO DATA for %d s", ui->stalled_seconds);
    if (ui->moment == NEVER)
        return ui->options.whole_recording ? "REPLAY"
               : ui->summary->ended        ? "EXITED"
               : ui->ended                 ? "ENDED"
                                           : NULL;
    return arena_printf(&ui->scratch, "%s %s", ui->options.whole_recording ? "AT" : "PAUSED at",
                        format_time(ui->moment + history_origin(ui->history), &ui->scratch));
}

/* What the user has chosen to see: " /filter no idle pools". */
static const char *selection_of(struct ui *ui)
{
    const struct selection *selection = &ui->options.listing.selection;
    return arena_printf(&ui->scratch, "%s%s%s%s", *ui->filter ? " /" : "", ui->filter,
                        selection->hide_idle ? " no idle" : "", selection->fold ? " pools" : "");
}

static const char *tab_title(struct ui *ui, size_t tab)
{
    const struct view *view = ui->views[tab_views[tab]];
    size_t count = ui->summary->findings.len;
    return view->has_findings && count > 1
               ? arena_printf(&ui->scratch, " %s (%zu)", view->title, count)
               : arena_printf(&ui->scratch, " %s", view->title);
}

/* Where room is short, tabs move closer, and then keep only their number, from the left; the
 * current one never does. */
static void draw_tabs(struct ui *ui)
{
    struct page *page = &ui->page;
    const char *titles[TABS], *selection = selection_of(ui);
    int width = text_width(selection, page->ascii);
    for (size_t tab = 0; tab < TABS; tab++) {
        titles[tab] = tab_title(ui, tab);
        width += (int)strlen(" 1 ") + (int)strlen(titles[tab]);
    }
    bool tight = width > page->width;
    width -= tight ? TABS : 0;
    for (size_t tab = 0; tab < TABS; tab++) {
        if (width > page->width && tab != ui->tab) {
            width -= (int)strlen(titles[tab]);
            titles[tab] = "";
        }
        int left = page->column;
        page_offer(page, tab == ui->tab ? REVERSE | BOLD : PLAIN, "%s%zu%s ", tight ? "" : " ",
                   tab + 1, titles[tab]);
        ui_add_button(ui, left, '1' + (int)tab);
    }
    page_put(page, BOLD, selection);
    page_newline(page);
}

static void draw_findings(struct ui *ui, const struct canvas *canvas, int height, int below)
{
    int most = height - (int)ui->page.line_ends.len - below;
    most = most > 1 ? most : 1;
    ui->finding_lines = ui->finding_lines < most ? ui->finding_lines : most;
    int usual = height / FINDINGS_PART;
    int lines =
        header_findings(canvas, usual > ui->finding_lines ? usual : ui->finding_lines, most);
    ui->finding_lines = lines > ui->finding_lines ? lines : ui->finding_lines;
    for (; lines < ui->finding_lines; lines++)
        page_newline(&ui->page);
}

static void draw_missing(struct ui *ui, const struct missing *missing)
{
    struct page *page = &ui->page;
    if (!missing->root_helps) {
        page_wrap(page, HUE_AMBER, missing->brief, MISSING_LINES);
        return;
    }
    const char *command = arena_printf(
        &ui->scratch, "Run: %s", missing_command(ui->summary, ui->options.program, &ui->scratch));
    page_printf(page, HUE_AMBER, "%s. ", missing->brief);
    if (text_width(command, page->ascii) > page_room(page))
        page_newline(page);
    page_wrap(page, HUE_AMBER | BOLD, command, MISSING_LINES - 1);
}

/* What a tall terminal has room for, unless a long finding has taken that. */
static void draw_background(struct ui *ui, const struct canvas *canvas, int height)
{
    if ((int)ui->page.line_ends.len > height / 2)
        return;
    if (height >= HEIGHT_FOR_MACHINE) {
        header_concurrency(canvas);
        header_machine(canvas);
    }
    if (height >= HEIGHT_FOR_GRAPH && ui_screen(ui)->id != VIEW_TIMELINE)
        state_graph_draw(ui, canvas,
                         height / GRAPH_PART < MAX_GRAPH_LINES ? height / GRAPH_PART
                                                               : MAX_GRAPH_LINES);
}

void ui_draw_header(struct ui *ui, const struct canvas *canvas, int height)
{
    const struct screen *screen = ui_screen(ui);
    header_title(canvas, period_of(ui), status_of(ui));
    header_parallelism(canvas, true);
    if (height >= HEIGHT_FOR_STATES)
        header_states(canvas);
    missing_list missing = missing_of_summary(ui->summary, &ui->scratch);
    ui->had_children |= ui->summary->children != CHILDREN_IGNORED;
    if (ui->had_children && ui->summary->children == CHILDREN_IGNORED && !missing.len)
        VEC_PUSH(missing,
                 (struct missing){.brief = "Its children are not watched; c follows them"});
    bool has_missing = missing.len && height >= HEIGHT_FOR_MISSING;
    if (height >= HEIGHT_FOR_FINDINGS && !screen->view->has_findings)
        draw_findings(ui, canvas, height, MIN_BELOW + (has_missing ? MISSING_LINES : 0));
    if (has_missing)
        draw_missing(ui, missing.at);
    VEC_FREE(missing);
    draw_background(ui, canvas, height);
    if (height >= HEIGHT_FOR_FINDINGS)
        draw_tabs(ui);
}
