#include "threadtop/report/header.h"

#include "finding_text.h"
#include "threadtop/base/text.h"
#include "threadtop/report/format.h"
#include "threadtop/report/missing.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#define GRAPH_STEP (500 * MILLISECOND)
#define SHOWN 0.05 /* the least that does not round to 0.0 */

enum { BAR_WIDTH = 20, CLOCK_WIDTH = 8, TOP_CHANNELS = 16 };

void header_title(const struct canvas *canvas, const char *period, const char *status)
{
    const struct summary *summary = canvas->summary;
    struct page *page = canvas->page;
    if (summary->processes.len)
        page_printf(page, BOLD, "%s %d", summary->processes.at->name, summary->processes.at->pid);
    if (summary->processes.len > 1)
        page_printf(page, BOLD, " +%zu", summary->processes.len - 1);
    if (summary->children == CHILDREN_DETECTED)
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

void header_parallelism(const struct canvas *canvas, bool with_graph)
{
    const struct summary *summary = canvas->summary;
    struct page *page = canvas->page;
    double running = summary->states[STATE_RUNNING];
    page_put(page, PLAIN, "Parallelism ");
    page_printf(page, BOLD, "%.*f", running < 9.995 ? 2 : 1, running);
    page_printf(page, PLAIN, " of %.4g CPU%s  ", summary->cpus, text_plural(summary->cpus));
    if (page_room(page) >= BAR_WIDTH && summary->cpus > 0) {
        page_bar(page, HUE_GREEN, running / summary->cpus, BAR_WIDTH);
        page_pad(page, PLAIN, page->column + 2);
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
        parts[state] = arena_printf(canvas->scratch, "%s %.1f  ", state_info[state].name,
                                    summary->states[state]);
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

void header_findings(const struct canvas *canvas, int lines)
{
    struct page *page = canvas->page;
    size_t end = page->line_ends.len + (size_t)lines;
    size_t count = canvas->summary->findings.len;
    for (size_t i = 0; i < count && i < 2 && page->line_ends.len < end; i++) {
        const struct finding *finding = &canvas->summary->findings.at[i];
        int left = (int)(end - page->line_ends.len);
        page_put(page, style_of_finding(finding), format_finding_mark(finding));
        page_wrap(page, i ? PLAIN : BOLD,
                  finding_text(canvas->summary, finding, canvas->scratch).summary, left);
    }
    while (page->line_ends.len < end)
        page_newline(page);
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
