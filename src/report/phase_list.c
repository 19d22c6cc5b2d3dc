#include "phase_list.h"

#include "finding_text.h"
#include "sentence.h"
#include "threadtop/report/format.h"

#include <math.h>

enum { GRAPH_MARGIN = 3 };

static double parallelism_in_cell(const struct canvas *canvas, nanos step, int cell)
{
    struct range whole = canvas->summary->range;
    nanos from = whole.from + cell * step;
    return history_parallelism(
        canvas->history, (struct range){from, from + step < whole.to ? from + step : whole.to});
}

static void put_graph(const struct canvas *canvas)
{
    const struct summary *summary = canvas->summary;
    struct page *page = canvas->page;
    nanos length = summary->range.to - summary->range.from;
    nanos step = (length / SLOT / (page->width - GRAPH_MARGIN) + 1) * SLOT;
    int cells = (int)((length + step - 1) / step);
    double top = fmin(summary->cpus, 1);
    for (int cell = 0; cell < cells; cell++)
        top = fmax(top, parallelism_in_cell(canvas, step, cell));
    page_line(page, BOLD, "Parallelism over time, from 0 to %s, %g s a column",
              sentence_cpus(top, canvas->scratch), seconds_of(step));
    page_put(page, PLAIN, "|");
    for (int cell = 0; cell < cells; cell++)
        page_level(page, PLAIN, parallelism_in_cell(canvas, step, cell) / top);
    page_line(page, PLAIN, "|");
}

static void put_phase(const struct canvas *canvas, const struct phase *phase)
{
    nanos origin = history_origin(canvas->history);
    const char *subject =
        finding_text_of_phase(canvas->history, canvas->summary, phase, canvas->scratch).subject;
    bool is_code = phase->kind == FINDING_SERIAL || phase->kind == FINDING_HEALTHY ||
                   phase->kind == FINDING_KERNEL_CPU;
    page_printf(canvas->page, PLAIN, "%.1f-%.1f s, %.1f CPUs, %s",
                seconds_of(origin + phase->range.from), seconds_of(origin + phase->range.to),
                phase->parallelism, finding_kinds[phase->kind].name);
    if (subject)
        page_printf(canvas->page, PLAIN, "%s%s", is_code ? " in " : ": ", subject);
    page_newline(canvas->page);
}

void phase_list_put(const struct canvas *canvas)
{
    struct phases phases = phases_find(canvas->history, canvas->summary);
    if (phases.list.len > 1) {
        page_newline(canvas->page);
        put_graph(canvas);
        VEC_EACH (phase, phases.list)
            put_phase(canvas, phase);
    }
    phases_free(&phases);
}
