#include "threadtop/report/dump.h"

#include "dump_group.h"
#include "sentence.h"
#include "threadtop/report/format.h"
#include "threadtop/report/header.h"

#include <limits.h>

static void put_paragraph(const struct canvas *canvas, const char *text)
{
    page_wrap(canvas->page, PLAIN, text, INT_MAX);
}

static void put_title(const struct canvas *canvas, bool then_exited)
{
    const struct summary *summary = canvas->summary;
    struct arena *arena = canvas->scratch;
    const char *title = "Thread dump";
    if (summary->processes.len)
        title = arena_printf(arena, "%s of %s (pid %d)", title, summary->processes.at->name,
                             summary->processes.at->pid);
    size_t others = 0;
    VEC_EACH (process, summary->processes)
        others += process != summary->processes.at && !process->exited;
    if (others)
        title =
            arena_printf(arena, "%s and %zu more process%s", title, others, others > 1 ? "es" : "");
    put_paragraph(canvas, title);
    struct tm local;
    char date[64];
    if (localtime_r(&summary->wall, &local) && strftime(date, sizeof date, "%F %T %Z", &local))
        put_paragraph(canvas, arena_printf(arena, "Taken at %s%s", date,
                                           then_exited ? ", just before it exited" : ""));
}

/* "5 threads: 2 held up, 3 idle". */
static void put_counts(const struct canvas *canvas, const struct dump *dump, bool of_goroutines)
{
    struct arena *arena = canvas->scratch;
    size_t counts[DUMP_RANKS] = {0}, total = 0;
    VEC_EACH (group, dump->groups) {
        if (of_goroutines != (dump_group_goroutines(group) != NULL))
            continue;
        counts[group->rank] += group->count;
        total += group->count;
    }
    if (!total)
        return;
    const char *text =
        sentence_count((double)total, of_goroutines ? "goroutine" : "thread", NULL, arena);
    const char *joint = ":";
    for (enum dump_rank rank = 0; rank < DUMP_RANKS; rank++) {
        if (!counts[rank])
            continue;
        text = arena_printf(arena, "%s%s %zu %s", text, joint, counts[rank], dump_rank_name(rank));
        joint = ",";
    }
    put_paragraph(canvas, text);
}

static void put_sampling(const struct canvas *canvas)
{
    VEC_EACH (process, canvas->summary->processes)
        if (process->goroutines_read < process->goroutines)
            put_paragraph(
                canvas, arena_printf(canvas->scratch,
                                     "Counts are estimated from a sample of %zu of the %zu "
                                     "goroutines of pid %d; a small group may be absent.",
                                     process->goroutines_read, process->goroutines, process->pid));
}

/* The other findings rest on shares of time, of which a dump has too little. */
static void put_fatal_findings(const struct canvas *canvas)
{
    VEC_EACH (finding, canvas->summary->findings) {
        if (finding_severity(finding) == SEVERITY_FATAL) {
            page_newline(canvas->page);
            format_finding(canvas, finding);
        }
    }
}

static void put_lacking(const struct canvas *canvas, const struct dump *dump)
{
    if (dump_lacks_goroutines(dump)) {
        page_newline(canvas->page);
        put_paragraph(canvas, "No stack is known for its goroutines: they had not been read yet.");
    }
    if (!dump->lacking)
        return;
    page_newline(canvas->page);
    const char *all = sentence_threads((double)dump->summary->live_threads, NULL, canvas->scratch);
    put_paragraph(canvas, arena_printf(canvas->scratch, "No stack is known for %zu of %s.",
                                       dump->lacking, all));
}

static void put_dump(const struct canvas *canvas, const struct dump *dump,
                     const struct listing *listing, bool then_exited)
{
    put_title(canvas, then_exited);
    put_counts(canvas, dump, false);
    put_counts(canvas, dump, true);
    put_sampling(canvas);
    if (!dump->groups.len)
        put_paragraph(canvas, "No thread was seen for long enough.");
    put_fatal_findings(canvas);
    VEC_EACH (group, dump->groups) {
        if (group->rank == DUMP_IDLE && !group->holds.len && listing->selection.hide_idle)
            continue;
        page_newline(canvas->page);
        dump_group_put(canvas, group);
    }
    put_lacking(canvas, dump);
    header_missing(canvas);
}

void report_dump(FILE *file, const struct history *history, const struct listing *listing,
                 bool then_exited)
{
    struct dump *dump = dump_new(history);
    struct page page = {0};
    struct arena scratch = {0};
    page_reset(&page, listing->width, listing->ascii);
    put_dump(&(struct canvas){&page, history, dump->summary, &scratch}, dump, listing, then_exited);
    page_write(&page, file);
    page_free(&page);
    arena_free(&scratch);
    dump_free(dump);
}
