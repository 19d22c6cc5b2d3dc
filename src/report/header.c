#include "threadtop/report/header.h"

#include "finding_text.h"
#include "threadtop/base/text.h"
#include "threadtop/report/format.h"
#include "threadtop/report/missing.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#define GRAPH_STEP (500 * MILLISECOND)
#define MIN_CELLS 0.1 /* a state with this much of the bar gets a cell of it */
#define SHOWN 0.05    /* the least that does not round to 0.0 */

enum { BAR_WIDTH = 20, HELD_UP_WIDTH = 14, CLOCK_WIDTH = 8, TOP_CHANNELS = 16 };

void header_title(const struct canvas *canvas, const char *period, const char *status)
{
    const struct summary *summary = canvas->summary;
    struct page *page = canvas->page;
    if (summary->processes.len)
        page_printf(page, BOLD, "%s %d", summary->processes.at->name, summary->processes.at->pid);
    size_t processes = 0;
    VEC_EACH (process, summary->processes)
        processes += !process->dropped;
    if (processes > 1)
        page_printf(page, BOLD, " +%zu", processes - 1);
    if (summary->children != CHILDREN_IGNORED)
        page_put(page, PLAIN, " (with children)");
    if (status) {
        page_put(page, PLAIN, "  ");
        page_printf(page, REVERSE | BOLD, " %s ", status);
    }
    size_t threads = summary->ended ? summary->threads.len : summary->live_threads;
    page_offer(page, PLAIN, "  %zu thread%s", threads, text_plural((double)threads));
    struct goroutine_totals goroutines = summary_goroutine_totals(summary);
    if (goroutines.all)
        page_offer(page, PLAIN, ", %zu goroutine%s%s", goroutines.all,
                   text_plural((double)goroutines.all),
                   goroutines.read < goroutines.all ? " (sampled)" : "");
    page_offer(page, PLAIN, "  %s", period);
    if (summary->seconds > 0) {
        page_offer(page, summary->slowed ? HUE_AMBER : PLAIN, "  %.*f Hz%s",
                   summary->sample_hz < 9.5, summary->sample_hz,
                   summary->slowed ? " (slowed)" : "");
        page_offer(page, PLAIN, "  own CPU %.1f%%", summary->own_cpu * 100);
    }
    struct tm local;
    if (page_room(page) > CLOCK_WIDTH && localtime_r(&summary->wall, &local)) {
        page_pad(page, PLAIN, page->width - CLOCK_WIDTH);
        page_printf(page, PLAIN, "%02d:%02d:%02d", local.tm_hour, local.tm_min, local.tm_sec);
    }
    page_newline(page);
}

/* Running, runnable and held-up threads, and held-up goroutines. The whole bar is the CPUs, or the
 * threads if they are more. */
static void put_stacked_bar(struct page *page, const struct summary *summary)
{
    double threads[STATES] = {[STATE_RUNNING] = summary->states[STATE_RUNNING],
                              [STATE_RUNNABLE] = summary->states[STATE_RUNNABLE]};
    double held_up = 0;
    VEC_EACH (wait, summary->waits) {
        if ((*wait)->idleness != IDLENESS_HELD_UP || !state_is_blocked((*wait)->kind->state))
            continue;
        threads[(*wait)->kind->state] += (*wait)->mean_threads;
        held_up += (*wait)->mean_threads;
    }
    double whole = fmax(summary->cpus, threads[STATE_RUNNING] + threads[STATE_RUNNABLE] + held_up);
    double exact = 0;
    int left = page->column;
    for (enum state state = 0; state < STATES; state++) {
        double cells = threads[state] / whole * BAR_WIDTH;
        exact += cells;
        int end = (int)lround(exact), least = page->column - left + (cells >= MIN_CELLS);
        end = end > least ? end : least;
        while (page->column - left < end && page->column - left < BAR_WIDTH)
            page_put(page, style_of_state(state), format_state_block(state, page->ascii));
    }
    page_bar(page, PLAIN, 0, left + BAR_WIDTH - page->column);
    if (held_up >= SHOWN)
        page_offer(page, PLAIN, " %.*f held up", held_up < 9.95, held_up);
}

void header_parallelism(const struct canvas *canvas, bool with_graph)
{
    const struct summary *summary = canvas->summary;
    struct page *page = canvas->page;
    double running = summary->states[STATE_RUNNING];
    page_put(page, PLAIN, "Parallelism ");
    page_printf(page, BOLD, "%.*f", running < 9.995 ? 2 : 1, running);
    page_printf(page, PLAIN, " of %.4g CPU%s  ", summary->cpus, text_plural(summary->cpus));
    if (page_room(page) >= BAR_WIDTH && summary->cpus > 0) {
        int left = page->column;
        put_stacked_bar(page, summary);
        page_pad(page, PLAIN, left + BAR_WIDTH + HELD_UP_WIDTH);
        int cells = with_graph ? page_room(page) : 0;
        for (int cell = 0; cell < cells; cell++) {
            struct range range = format_cell(summary->range.to, GRAPH_STEP, cells, cell);
            page_level(page, HUE_GREEN,
                       history_parallelism(canvas->history, range) / summary->cpus);
        }
    }
    page_newline(page);
}

void header_states(const struct canvas *canvas)
{
    const struct summary *summary = canvas->summary;
    const char *parts[STATES + 1];
    double idle = 0;
    int width = 0;
    for (enum state state = 0; state < STATES; state++) {
        idle += summary->idle[state];
        parts[state] = arena_printf(canvas->scratch, "%s %.*f  ", state_info[state].name,
                                    summary->states[state] < 99.95, summary->states[state]);
        width += (int)strlen(parts[state]);
    }
    /* Where room is short, empty states are left out, from the right. */
    for (int state = STATES - 1; state >= 0; state--) {
        if (state != STATE_RUNNING && summary->states[state] < SHOWN &&
            (state_info[state].rare || width - 2 > canvas->page->width)) {
            width -= (int)strlen(parts[state]);
            parts[state] = NULL;
        }
    }
    for (enum state state = 0; state < STATES; state++)
        if (parts[state])
            page_offer(canvas->page, summary->states[state] < SHOWN ? DIM : style_of_state(state),
                       "%s%.*s", canvas->page->column ? "  " : "", (int)strlen(parts[state]) - 2,
                       parts[state]);
    if (idle >= SHOWN)
        page_offer(canvas->page, DIM, "  (%.*f idle)", idle < 9.95, idle);
    page_newline(canvas->page);
}

void header_machine(const struct canvas *canvas)
{
    const struct summary *summary = canvas->summary;
    struct page *page = canvas->page;
    page_printf(page, PLAIN, "Machine %d CPU%s", summary->machine_cpus,
                text_plural(summary->machine_cpus));
    if (!isnan(summary->machine_busy))
        page_offer(page, PLAIN, ", %.1f busy", summary->machine_busy);
    if (summary->machine_steal >= SHOWN)
        page_offer(page, HUE_AMBER, ", %.1f stolen", summary->machine_steal);
    if (summary->affinity_cpus < summary->machine_cpus)
        page_offer(page, PLAIN, "  affinity %d", summary->affinity_cpus);
    if (summary->quota_cpus > 0)
        page_offer(page, PLAIN, "  quota %.4g", summary->quota_cpus);
    if (summary->throttled > 0)
        page_offer(page, HUE_AMBER, ", throttled in %.0f%% of periods", summary->throttled * 100);
    if (summary->load >= 0)
        page_offer(page, PLAIN, "  load %.1f", summary->load);
    page_newline(page);
}

static bool same_channel(const struct wait_row *a, const struct wait_row *b)
{
    return strcmp(a->wchan, b->wchan) == 0 && (wait_row_is_idle(a)) == (wait_row_is_idle(b));
}

void header_wait_channels(const struct canvas *canvas)
{
    struct wait_time channels[TOP_CHANNELS];
    size_t count = 0;
    VEC_EACH (wait, canvas->summary->waits) {
        if (!(*wait)->wchan)
            continue;
        size_t at = 0;
        while (at < count && !same_channel(channels[at].wait, *wait))
            at++;
        if (at == count && count < TOP_CHANNELS)
            channels[count++] = (struct wait_time){*wait, 0};
        if (at < count)
            channels[at].mean_threads += (*wait)->mean_threads;
    }
    page_put(canvas->page, PLAIN, count ? "Top wait channels:" : "No wait channels seen");
    for (const struct wait_time *channel = channels; channel < channels + count; channel++) {
        bool idle = wait_row_is_idle(channel->wait);
        if (channel->mean_threads >= SHOWN &&
            !page_offer(canvas->page, style_of_wait(channel->wait), " %s %.1f%s ",
                        channel->wait->wchan, channel->mean_threads, idle ? " (idle)" : ""))
            break;
    }
    page_newline(canvas->page);
}

void header_concurrency(const struct canvas *canvas)
{
    page_put(canvas->page, PLAIN, "Running at once");
    format_histogram_line(canvas->page, canvas->summary->concurrency.at,
                          canvas->summary->concurrency.len);
}

static void put_finding(const struct canvas *canvas, const struct finding *finding, int lines)
{
    page_put(canvas->page, style_of_finding(finding), format_finding_mark(finding));
    page_wrap(canvas->page, finding == canvas->summary->findings.at ? BOLD : PLAIN,
              finding_text(canvas->summary, finding, canvas->scratch).summary, lines);
}

static void put_other_kinds(const struct canvas *canvas, size_t shown)
{
    const struct summary *summary = canvas->summary;
    bool named[FINDING_KINDS] = {0};
    const char *separator = ": ";
    page_printf(canvas->page, DIM, "  +%zu more in Findings", summary->findings.len - shown);
    for (size_t i = shown; i < summary->findings.len; i++) {
        enum finding_kind kind = summary->findings.at[i].kind;
        if (!named[kind] &&
            !page_offer(canvas->page, DIM, "%s%s", separator, finding_kinds[kind].name))
            break;
        named[kind] = true;
        separator = ", ";
    }
    page_newline(canvas->page);
}

int header_findings(const struct canvas *canvas, int usual, int most)
{
    const struct summary *summary = canvas->summary;
    struct page *page = canvas->page, trial = {0};
    struct canvas on_trial = *canvas;
    on_trial.page = &trial;
    size_t start = page->line_ends.len, shown = 0;
    usual = usual < most ? usual : most;
    for (; shown < summary->findings.len; shown++) {
        page_reset(&trial, page->width, page->ascii);
        put_finding(&on_trial, &summary->findings.at[shown], shown ? INT_MAX : most);
        bool last = shown + 1 == summary->findings.len;
        if (shown && page->line_ends.len + trial.line_ends.len + !last > start + (size_t)usual)
            break;
        for (size_t line = 0; line < trial.line_ends.len; line++) {
            page_copy(page, &trial, line);
            page_newline(page);
        }
    }
    page_free(&trial);
    if (shown < summary->findings.len && page->line_ends.len < start + (size_t)usual)
        put_other_kinds(canvas, shown);
    return (int)(page->line_ends.len - start);
}

void header_missing(const struct canvas *canvas)
{
    const struct summary *summary = canvas->summary;
    missing_list list = missing_in_full(summary, canvas->scratch);
    if (list.len || summary->slowed)
        page_newline(canvas->page);
    VEC_EACH (missing, list)
        page_wrap(canvas->page, PLAIN,
                  arena_printf(canvas->scratch, "Missing %s: %s.", missing->source, missing->why),
                  INT_MAX);
    VEC_FREE(list);
    if (summary->slowed)
        page_wrap(canvas->page, PLAIN, "The rate was lowered to stay within --max-overhead.",
                  INT_MAX);
}
