#include "finding_list.h"

#include "finding_text.h"
#include "sentence.h"
#include "threadtop/report/format.h"

#include <limits.h>

enum { LISTED_OF_A_KIND = 2 };

/* "and 998 more findings: 997 deadlock, 1 disk_io". */
static void put_unlisted(const struct canvas *canvas, const size_t unlisted[FINDING_KINDS])
{
    const char *kinds = "";
    size_t total = 0;
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        if (!unlisted[kind])
            continue;
        kinds = arena_printf(canvas->scratch, "%s%s %zu %s", kinds, total ? "," : "",
                             unlisted[kind], finding_kinds[kind].name);
        total += unlisted[kind];
    }
    if (!total)
        return;
    const char *count = sentence_count((double)total, "more finding", NULL, canvas->scratch);
    page_put(canvas->page, PLAIN, "  ");
    page_wrap(canvas->page, PLAIN, arena_printf(canvas->scratch, "and %s:%s", count, kinds),
              INT_MAX);
}

void finding_list_put(const struct canvas *canvas, size_t max, size_t in_full)
{
    size_t listed[FINDING_KINDS] = {0}, unlisted[FINDING_KINDS] = {0}, count = 0;
    VEC_EACH (finding, canvas->summary->findings) {
        if (count == max || listed[finding->kind] == LISTED_OF_A_KIND) {
            unlisted[finding->kind]++;
            continue;
        }
        if (count < in_full) {
            format_finding(canvas, finding);
        } else {
            const char *text = finding_text(canvas->summary, finding, canvas->scratch).summary;
            page_put(canvas->page, PLAIN, format_finding_mark(finding));
            page_wrap(canvas->page, PLAIN, arena_printf(canvas->scratch, "%s.", text), INT_MAX);
        }
        listed[finding->kind]++;
        count++;
    }
    put_unlisted(canvas, unlisted);
}
