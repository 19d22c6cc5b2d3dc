#include "sections.h"

/* A section as it stands so far. */
struct draft {
    struct page page;
    size_t items;
    bool complete;
};

struct fitting {
    const struct canvas *canvas;
    const void *report;
    size_t lines, max_lines; /* of all the drafts */
};

static struct draft make_draft(const struct fitting *fitting, const struct section *section,
                               size_t items)
{
    struct draft draft = {.items = items, .complete = items >= section->max};
    struct canvas canvas = *fitting->canvas;
    page_reset(&draft.page, canvas.page->width, canvas.page->ascii);
    canvas.page = &draft.page;
    section->put(&canvas, fitting->report, items);
    return draft;
}

static void add_item(struct fitting *fitting, const struct section *section, struct draft *draft)
{
    struct draft longer = make_draft(fitting, section, draft->items + 1);
    size_t lines = fitting->lines - draft->page.line_ends.len + longer.page.line_ends.len;
    if (lines > fitting->max_lines) {
        page_free(&longer.page);
        draft->complete = true;
        return;
    }
    page_free(&draft->page);
    *draft = longer;
    fitting->lines = lines;
}

void sections_put(const struct canvas *canvas, const struct section *sections, size_t count,
                  const void *report, size_t max_lines)
{
    struct fitting fitting = {.canvas = canvas, .report = report, .max_lines = max_lines};
    struct draft *drafts = mem_zeroed(count, sizeof *drafts);
    for (size_t i = 0; i < count; i++) {
        drafts[i] = make_draft(&fitting, &sections[i], sections[i].min);
        fitting.lines += drafts[i].page.line_ends.len;
    }
    for (bool growing = true; growing;) {
        growing = false;
        for (size_t i = 0; i < count; i++) {
            for (size_t n = 0; n < sections[i].per_turn && !drafts[i].complete; n++) {
                add_item(&fitting, &sections[i], &drafts[i]);
                growing = true;
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t line = 0; line < drafts[i].page.line_ends.len; line++) {
            page_copy(canvas->page, &drafts[i].page, line);
            page_newline(canvas->page);
        }
        page_free(&drafts[i].page);
    }
    free(drafts);
}
